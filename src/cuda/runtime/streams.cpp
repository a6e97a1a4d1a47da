// Streams, events and host callbacks. A GPU runs its commands in the order of their submission,
// which every stream's ordering allows.

#include "cuda/runtime/api.hpp"
#include "stats/metrics.hpp"

namespace warpsim::cuda {
namespace {

constexpr unsigned kDisableTiming = 2;

struct Event {
  unsigned flags = 0;
  std::shared_ptr<const sim::Session::Marker> marker;
  std::shared_ptr<Graph> capture;  ///< Set if it was last recorded in a stream being captured.
};

Handles<Event>& events() {
  static Handles<Event> table;
  return table;
}

}  // namespace

Work prepare_callback(Runtime& runtime, std::function<void()> callback) {
  return [&runtime, callback = std::move(callback)](int device) {
    runtime.session.copy(device, {}, callback, trace::Command::Kind::marker);
    // The program may wait for the callback without calling CUDA again.
    runtime.session.synchronize();
  };
}

WARPSIM_API Status cudaStreamCreateWithPriority(Stream** out, unsigned flags, int priority) {
  return call([&](Runtime& runtime) {
    give(out, runtime.streams.add({Runtime::device(), flags, priority}));
    runtime.session.note(
        "streams do not overlap: each GPU runs its kernels and copies one after another.");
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
  return call([&](Runtime& runtime) { give(priority, runtime.stream(stream).priority); });
}
WARPSIM_ALIAS(cudaStreamGetPriority, _ptsz);

WARPSIM_API Status cudaStreamGetDevice(Stream* stream, int* device) {
  return call([&](Runtime& runtime) { give(device, runtime.stream(stream).device); });
}
WARPSIM_ALIAS(cudaStreamGetDevice, _ptsz);

WARPSIM_API Status cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  if (least != nullptr) *least = 0;
  if (greatest != nullptr) *greatest = -5;
  return Status::success;
}

WARPSIM_API Status cudaStreamSynchronize(Stream* stream) {
  return call([&](Runtime& runtime) { runtime.synchronize(stream); });
}
WARPSIM_ALIAS(cudaStreamSynchronize, _ptsz);

/// Simulated time passes only while the host waits, so asking has to wait too.
WARPSIM_API Status cudaStreamQuery(Stream* stream) { return cudaStreamSynchronize(stream); }
WARPSIM_ALIAS(cudaStreamQuery, _ptsz);

WARPSIM_API Status cudaDeviceSynchronize() { return cudaStreamSynchronize(nullptr); }
WARPSIM_API Status cudaThreadSynchronize() { return cudaDeviceSynchronize(); }

WARPSIM_API Status cudaLaunchHostFunc(Stream* stream, void (*function)(void*), void* data) {
  return call([&](Runtime& runtime) {
    runtime.submit(stream, prepare_callback(runtime, [=] { function(data); }));
  });
}
WARPSIM_ALIAS(cudaLaunchHostFunc, _ptsz);

WARPSIM_API Status cudaStreamAddCallback(Stream* stream, void (*function)(Stream*, Status, void*),
                                         void* data, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    runtime.submit(stream,
                   prepare_callback(runtime, [=] { function(stream, Status::success, data); }));
  });
}
WARPSIM_ALIAS(cudaStreamAddCallback, _ptsz);

WARPSIM_API Status cudaEventCreateWithFlags(Event** out, unsigned flags) {
  return call([&](Runtime&) { give(out, events().add({flags})); });
}

WARPSIM_API Status cudaEventCreate(Event** out) { return cudaEventCreateWithFlags(out, 0); }

WARPSIM_API Status cudaEventDestroy(Event* event) {
  return call([&](Runtime&) { events().remove(event); });
}

WARPSIM_API Status cudaEventRecord(Event* handle, Stream* stream) {
  return call([&](Runtime& runtime) {
    Event& event = events()[handle];
    event.capture = runtime.stream(stream).capture;
    if (!event.capture) event.marker = runtime.session.mark(runtime.stream(stream).device);
  });
}
WARPSIM_ALIAS(cudaEventRecord, _ptsz);
WARPSIM_ALIAS(cudaEventRecord, WithFlags);
WARPSIM_ALIAS(cudaEventRecord, WithFlags_ptsz);

WARPSIM_API Status cudaStreamWaitEvent(Stream* handle, Event* awaited, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    Stream& stream = runtime.stream(handle);
    const Event& event = events()[awaited];
    if (event.capture) {
      stream.capture = event.capture;  // It joins the capture.
    } else if (event.marker) {
      runtime.session.wait_for(stream.device, *event.marker);
    }
  });
}
WARPSIM_ALIAS(cudaStreamWaitEvent, _ptsz);

WARPSIM_API Status cudaEventSynchronize(Event* event) {
  return call([&](Runtime& runtime) {
    if (events()[event].marker) runtime.session.synchronize();
  });
}

WARPSIM_API Status cudaEventQuery(Event* event) { return cudaEventSynchronize(event); }

WARPSIM_API Status cudaEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return call([&](Runtime& runtime) {
    const auto cycle_of = [&](const Event& event) {
      require(event.marker && (event.flags & kDisableTiming) == 0, Status::invalid_handle);
      if (!event.marker->cycle) runtime.session.synchronize();
      return event.marker->cycle.value_or(0);
    };
    runtime.session.observe_clocks();
    give(milliseconds, stats::microseconds(cycle_of(events()[end]) - cycle_of(events()[start]),
                                           runtime.profile()) /
                           1000);
  });
}
WARPSIM_ALIAS(cudaEventElapsedTime, _v2);

}  // namespace warpsim::cuda
