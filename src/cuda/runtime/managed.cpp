// Prefetching managed memory, and advice about it.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

/// cudaMemLocation. CUDA 12's calls take a GPU's number instead, or -1 for the host.
struct Location {
  enum class Type : int { device = 1, host, host_numa, host_numa_current } type;
  int id;

  int place() const {
    require(type >= Type::device && type <= Type::host_numa_current);
    require(type != Type::device || id >= 0, Status::invalid_device);
    return type == Type::device ? id : trace::kHost;
  }
};

Location location_of(int place) {
  return {place == trace::kHost ? Location::Type::host : Location::Type::device, place};
}

void check_range(Runtime& runtime, const void* pointer, size_t bytes) {
  const exec::Allocation* allocation = runtime.session.memory().find(address_of(pointer));
  require(allocation != nullptr && allocation->kind == exec::Allocation::Kind::managed &&
          bytes > 0 && allocation->holds(address_of(pointer), bytes));
}

/// A GPU has to page on demand to be named, and for its streams to prefetch.
void check_place(Runtime& runtime, int place, bool needs_paging) {
  if (place != trace::kHost) runtime.check_device(place);
  runtime.session.observe("paging.on_demand");
  require(!needs_paging || runtime.profile().paging.on_demand, Status::invalid_device);
}

}  // namespace

WARPSIM_API Status cudaMemPrefetchAsync_v2(const void* pointer, size_t bytes, Location location,
                                           unsigned flags, void* stream) {
  return call([&](Runtime& runtime) {
    require(flags == 0);
    check_range(runtime, pointer, bytes);
    const int place = location.place();
    check_place(runtime, place, true);
    runtime.submit(stream, {Work::Kind::copy, [=, &runtime](sim::Stream& queue) {
                              runtime.session.prefetch(queue, address_of(pointer), bytes, place);
                            }});
  });
}
WARPSIM_ALIAS(cudaMemPrefetchAsync_v2, _ptsz);

WARPSIM_API Status cudaMemPrefetchAsync_v1(const void* pointer, size_t bytes, int place,
                                           void* stream) {
  return cudaMemPrefetchAsync_v2(pointer, bytes, location_of(place), 0, stream);
}
WARPSIM_ALIAS(cudaMemPrefetchAsync_v1, _ptsz);
WARPSIM_BY_TOOLKIT(cudaMemPrefetchAsync, cudaMemPrefetchAsync_v1, cudaMemPrefetchAsync_v2);
WARPSIM_BY_TOOLKIT(cudaMemPrefetchAsync_ptsz, cudaMemPrefetchAsync_v1_ptsz,
                   cudaMemPrefetchAsync_v2_ptsz);

WARPSIM_API Status cudaMemAdvise_v2(const void* pointer, size_t bytes, int number,
                                    Location location) {
  using enum trace::Advice;
  return call([&](Runtime& runtime) {
    check_range(runtime, pointer, bytes);
    require(number >= static_cast<int>(read_mostly) && number <= static_cast<int>(not_accessed_by));
    const auto advice = static_cast<trace::Advice>(number);
    const bool names_place = advice == preferred_location || advice >= accessed_by;
    const int place = names_place ? location.place() : trace::kHost;
    check_place(runtime, place, place != trace::kHost);
    runtime.session.advise(address_of(pointer), bytes, advice, place);
  });
}

WARPSIM_API Status cudaMemAdvise_v1(const void* pointer, size_t bytes, int advice, int place) {
  return cudaMemAdvise_v2(pointer, bytes, advice, location_of(place));
}
WARPSIM_BY_TOOLKIT(cudaMemAdvise, cudaMemAdvise_v1, cudaMemAdvise_v2);

/// Before Pascal this would keep other streams' launches from migrating the memory.
WARPSIM_API Status cudaStreamAttachMemAsync() {
  return call([](Runtime& runtime) {
    if (!runtime.profile().paging.on_demand)
      runtime.session.note(
          "cudaStreamAttachMemAsync was not applied; each launch fetches all managed memory.");
  });
}
WARPSIM_ALIAS(cudaStreamAttachMemAsync, _ptsz);

}  // namespace warpsim::cuda
