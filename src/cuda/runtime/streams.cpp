// Streams and host callbacks.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/hints.hpp"

namespace warpsim::cuda {
namespace {

using AttributeId = LaunchAttribute::Id;

Work callback_work(Runtime& runtime, std::function<void()> callback) {
  return {Work::Kind::host, [&runtime, callback = std::move(callback)](sim::Stream& stream) {
            runtime.session.mark(stream, false, callback);
            // The program may wait for the callback without calling CUDA again.
            runtime.session.synchronize(sim::Commands());
          }};
}

LaunchAttribute::Value& attribute_of(Stream& stream, AttributeId id) {
  constexpr int kAutomaticPolicy = 1;
  if (id != AttributeId::access_window && id != AttributeId::synchronisation_policy &&
      id != AttributeId::priority)
    fail("the stream attribute {} is not supported", static_cast<int>(id));
  const LaunchAttribute::Value initial{id == AttributeId::synchronisation_policy ? kAutomaticPolicy
                                                                                 : 0};
  return stream.attributes.try_emplace(id, initial).first->second;
}

void set_priority(Stream& stream, int priority) {
  stream.queue->priority = clamped_priority(priority);
  attribute_of(stream, AttributeId::priority) = {stream.queue->priority};
}

}  // namespace

Work prepare_callback(Runtime& runtime, const HostCall& host) {
  require(host.function != nullptr);
  Work work = callback_work(runtime, [host] { host.function(host.data); });
  work.parameters = host;
  return work;
}

WARPSIM_API Status cudaStreamCreateWithPriority(Stream** out, unsigned flags, int priority) {
  return call([&](Runtime& runtime) {
    give(out, runtime.add_stream(flags));
    set_priority(**out, priority);
  });
}

WARPSIM_API Status cudaStreamCreateWithFlags(Stream** out, unsigned flags) {
  return cudaStreamCreateWithPriority(out, flags, 0);
}
WARPSIM_API Status cudaStreamCreate(Stream** out) { return cudaStreamCreateWithFlags(out, 0); }

WARPSIM_API Status cudaStreamDestroy(Stream* stream) {
  return call([&](Runtime& runtime) { runtime.streams.remove(stream); });
}

WARPSIM_API Status cudaStreamGetFlags(Stream* stream, unsigned* flags) {
  return call([&](Runtime& runtime) { give(flags, runtime.stream(stream).flags); });
}
WARPSIM_ALIAS(cudaStreamGetFlags, _ptsz);

WARPSIM_API Status cudaStreamGetPriority(Stream* stream, int* priority) {
  return call([&](Runtime& runtime) {
    give(priority, attribute_of(runtime.stream(stream), AttributeId::priority)[0]);
  });
}
WARPSIM_ALIAS(cudaStreamGetPriority, _ptsz);

WARPSIM_API Status cudaStreamGetDevice(Stream* stream, int* device) {
  return call([&](Runtime& runtime) { give(device, runtime.stream(stream).queue->device); });
}
WARPSIM_ALIAS(cudaStreamGetDevice, _ptsz);

WARPSIM_API Status cudaStreamGetId(Stream* stream, uint64_t* id) {
  return call([&](Runtime& runtime) { give(id, runtime.stream(stream).id); });
}
WARPSIM_ALIAS(cudaStreamGetId, _ptsz);

WARPSIM_API Status cudaStreamGetAttribute(Stream* stream, AttributeId id,
                                          LaunchAttribute::Value* value) {
  return call([&](Runtime& runtime) { give(value, attribute_of(runtime.stream(stream), id)); });
}
WARPSIM_ALIAS(cudaStreamGetAttribute, _ptsz);

WARPSIM_API Status cudaStreamSetAttribute(Stream* stream, AttributeId id,
                                          const LaunchAttribute::Value* value) {
  return call([&](Runtime& runtime) {
    if (id == AttributeId::priority) return set_priority(runtime.stream(stream), given(value)[0]);
    attribute_of(runtime.stream(stream), id) = given(value);
    note_hint(runtime, {id, *value});
  });
}
WARPSIM_ALIAS(cudaStreamSetAttribute, _ptsz);

WARPSIM_API Status cudaStreamCopyAttributes(Stream* to, Stream* from) {
  return call([&](Runtime& runtime) {
    runtime.stream(to).attributes = runtime.stream(from).attributes;
    set_priority(runtime.stream(to), runtime.stream(from).queue->priority);
  });
}
WARPSIM_ALIAS(cudaStreamCopyAttributes, _ptsz);

WARPSIM_API Status cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = sim::kHighestPriority;
  return Status::success;
}

WARPSIM_API Status cudaStreamSynchronize(Stream* stream) {
  return call([&](Runtime& runtime) { runtime.synchronize(stream); });
}
WARPSIM_ALIAS(cudaStreamSynchronize, _ptsz);

/// The host's own code takes no simulated time, so asking has to wait too.
WARPSIM_API Status cudaStreamQuery(Stream* stream) { return cudaStreamSynchronize(stream); }
WARPSIM_ALIAS(cudaStreamQuery, _ptsz);

WARPSIM_API Status cudaDeviceSynchronize() {
  return call([](Runtime& runtime) {
    require(!runtime.stream(nullptr).capture, Status::capture_unsupported);
    runtime.session.synchronize_device(Runtime::device());
  });
}

WARPSIM_API Status cudaLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return call([&](Runtime& runtime) {
    runtime.submit(stream, prepare_callback(runtime, {function, data}));
  });
}
WARPSIM_ALIAS(cudaLaunchHostFunc, _ptsz);

WARPSIM_API Status cudaStreamAddCallback(Stream* stream, void (*function)(Stream*, Status, void*),
                                         void* data, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    runtime.submit(stream,
                   callback_work(runtime, [=] { function(stream, Status::success, data); }));
  });
}
WARPSIM_ALIAS(cudaStreamAddCallback, _ptsz);

}  // namespace warpsim::cuda
