// Events, which mark points in simulated time, or in a capture.

#include "cuda/runtime/api.hpp"
#include "stats/metrics.hpp"

namespace warpsim::cuda {
namespace {

constexpr unsigned kDisableTiming = 2;
/// Makes a captured record or wait a node of its own, instead of an edge.
constexpr unsigned kExternal = 1;

struct Event {
  unsigned flags = 0;
  std::shared_ptr<const sim::Marker> marker;
  std::weak_ptr<Capture> capture;  ///< Set if it was last recorded in a stream being captured.
  Graph::Nodes tails;              ///< That stream's, at the time.
};

/// A graph's nodes share an event with the program, which may destroy it first.
using SharedEvent = std::shared_ptr<Event>;

Handles<SharedEvent>& events() {
  static Handles<SharedEvent> table;
  return table;
}

void join_capture(Stream& stream, const Event& event) {
  require(!stream.capture || stream.capture == event.capture.lock(), Status::capture_unsupported);
  stream.capture = event.capture.lock();
  for (Graph::Node* tail : event.tails) {
    if (!std::ranges::contains(stream.tails, tail)) stream.tails.push_back(tail);
  }
}

}  // namespace

Work prepare_event_record(Runtime& runtime, void* handle) {
  return {Work::Kind::event_record,
          [&runtime, event = events()[handle]](sim::Stream& stream) {
            *event = {event->flags, runtime.session.record_event(stream)};
          },
          handle};
}

Work prepare_event_wait(Runtime& runtime, void* handle) {
  return {Work::Kind::event_wait,
          [&runtime, event = events()[handle]](sim::Stream& stream) {
            if (event->marker) runtime.session.follow(stream, {event->marker->command});
          },
          handle};
}

WARPSIM_API Status cudaEventCreateWithFlags(void** out, unsigned flags) {
  return call([&](Runtime&) { give(out, events().add(std::make_shared<Event>(Event{flags}))); });
}

WARPSIM_API Status cudaEventCreate(void** out) { return cudaEventCreateWithFlags(out, 0); }

WARPSIM_API Status cudaEventDestroy(void* event) {
  return call([&](Runtime&) { events().remove(event); });
}

WARPSIM_API Status cudaEventRecordWithFlags(void* event, Stream* handle, unsigned flags) {
  return call([&](Runtime& runtime) {
    const Stream& stream = runtime.stream(handle);
    if (!stream.capture || flags == kExternal)
      return runtime.submit(handle, prepare_event_record(runtime, event));
    events()[event]->capture = stream.capture;
    events()[event]->tails = stream.tails;
  });
}
WARPSIM_ALIAS(cudaEventRecordWithFlags, _ptsz);

WARPSIM_API Status cudaEventRecord(void* event, Stream* stream) {
  return cudaEventRecordWithFlags(event, stream, 0);
}
WARPSIM_ALIAS(cudaEventRecord, _ptsz);

WARPSIM_API Status cudaStreamWaitEvent(Stream* handle, void* event, unsigned flags) {
  return call([&](Runtime& runtime) {
    Stream& stream = runtime.stream(handle);
    if (flags == kExternal) return runtime.submit(handle, prepare_event_wait(runtime, event));
    if (!events()[event]->capture.expired()) return join_capture(stream, *events()[event]);
    prepare_event_wait(runtime, event).run(*stream.queue);
  });
}
WARPSIM_ALIAS(cudaStreamWaitEvent, _ptsz);

WARPSIM_API Status cudaEventSynchronize(void* event) {
  return call([&](Runtime& runtime) {
    if (const auto& marker = events()[event]->marker)
      runtime.session.synchronize(sim::Commands{marker->command});
  });
}

WARPSIM_API Status cudaEventQuery(void* event) { return cudaEventSynchronize(event); }

WARPSIM_API Status cudaEventElapsedTime(float* milliseconds, void* start, void* end) {
  return call([&](Runtime& runtime) {
    const auto cycle_of = [&](const Event& event) {
      require(event.marker && (event.flags & kDisableTiming) == 0, Status::invalid_handle);
      if (!event.marker->cycle) runtime.session.synchronize(sim::Commands{event.marker->command});
      return event.marker->cycle.value_or(0);
    };
    runtime.session.observe_clocks();
    give(milliseconds, stats::microseconds(cycle_of(*events()[end]) - cycle_of(*events()[start]),
                                           runtime.profile()) /
                           1000);
  });
}
WARPSIM_ALIAS(cudaEventElapsedTime, _v2);

}  // namespace warpsim::cuda
