// Capturing the work of streams into a graph.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {

WARPSIM_API Status cudaStreamBeginCapture(Stream* handle, int /*mode*/) {
  static uint64_t last_id = 0;
  return call([&](Runtime& runtime) {
    Stream& stream = runtime.stream(handle);
    require(!stream.capture, Status::illegal_state);
    stream.capture = std::make_shared<Capture>(Capture{runtime.graphs.add({}), ++last_id});
  });
}
WARPSIM_ALIAS(cudaStreamBeginCapture, _ptsz);

WARPSIM_API Status cudaStreamEndCapture(Stream* handle, Graph** out) {
  return call([&](Runtime& runtime) {
    const std::shared_ptr<Capture> capture = runtime.stream(handle).capture;
    require(capture != nullptr, Status::illegal_state);
    const auto leave = [&](Stream& stream) {
      if (stream.capture != capture) return;
      stream.capture = nullptr;
      stream.tails.clear();
    };
    leave(runtime.stream(handle));
    leave(runtime.stream(nullptr));
    runtime.streams.for_each(leave);
    give(out, capture->graph);
  });
}
WARPSIM_ALIAS(cudaStreamEndCapture, _ptsz);

WARPSIM_API Status cudaStreamGetCaptureInfo_v3(Stream* handle, int* status, uint64_t* id,
                                               Graph** graph, Graph::Node* const** tails,
                                               const uint64_t** edges, size_t* count) {
  static std::vector<uint64_t> plain_edges;  // A plain edge's data is all zeros.
  return call([&](Runtime& runtime) {
    const Stream& stream = runtime.stream(handle);
    give(status, stream.capture ? 1 : 0);
    if (!stream.capture) return;
    plain_edges.resize(std::max(plain_edges.size(), stream.tails.size()));
    offer(id, stream.capture->id);
    offer(graph, stream.capture->graph);
    offer(tails, stream.tails.data());
    offer(edges, plain_edges.data());
    offer(count, stream.tails.size());
  });
}
WARPSIM_ALIAS(cudaStreamGetCaptureInfo_v3, _ptsz);

WARPSIM_API Status cudaStreamGetCaptureInfo_v2(Stream* stream, int* status, uint64_t* id,
                                               Graph** graph, Graph::Node* const** tails,
                                               size_t* count) {
  return cudaStreamGetCaptureInfo_v3(stream, status, id, graph, tails, nullptr, count);
}
WARPSIM_ALIAS(cudaStreamGetCaptureInfo_v2, _ptsz);
WARPSIM_BY_TOOLKIT(cudaStreamGetCaptureInfo, cudaStreamGetCaptureInfo_v2,
                   cudaStreamGetCaptureInfo_v3);
WARPSIM_BY_TOOLKIT(cudaStreamGetCaptureInfo_ptsz, cudaStreamGetCaptureInfo_v2_ptsz,
                   cudaStreamGetCaptureInfo_v3_ptsz);

WARPSIM_API Status cudaStreamIsCapturing(Stream* stream, int* status) {
  return call([&](Runtime& runtime) { give(status, runtime.stream(stream).capture ? 1 : 0); });
}
WARPSIM_ALIAS(cudaStreamIsCapturing, _ptsz);

WARPSIM_API Status cudaThreadExchangeStreamCaptureMode(int* /*mode*/) { return accept(); }

}  // namespace warpsim::cuda
