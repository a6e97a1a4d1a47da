// Hints about caches and shared memory. They are remembered, but not applied.

#include "cuda/runtime/hints.hpp"

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

int& cache_preference() {
  static std::map<int, int> by_device;
  return by_device[Runtime::device()];
}

}  // namespace

void note_cache_preference(Runtime& runtime) {
  runtime.session.note(
      "the program's cache preferences were not applied; shared memory gets the smallest carve-out "
      "that fits.");
}

void note_l2_policy(Runtime& runtime) {
  runtime.session.note(
      "the program's L2 policies (access windows, persisting lines, fetch size) were not applied.");
}

void note_hint(Runtime& runtime, const LaunchAttribute& attribute) {
  if (attribute.id == LaunchAttribute::Id::access_window) note_l2_policy(runtime);
  if (attribute.id == LaunchAttribute::Id::carve_out) note_cache_preference(runtime);
  if (attribute.value[0] == 0) return;
  if (attribute.id == LaunchAttribute::Id::cluster_policy)
    runtime.session.note("the program's preference for placing clusters was not applied.");
  if (attribute.id == LaunchAttribute::Id::overlaps_previous)
    runtime.session.note(
        "programmatic dependent launches did not overlap the kernels before them.");
}

WARPSIM_API Status cudaFuncSetCacheConfig(const void* /*function*/, int /*preference*/) {
  return call(note_cache_preference);
}

WARPSIM_API Status cudaDeviceSetCacheConfig(int preference) {
  return call([&](Runtime& runtime) {
    cache_preference() = preference;
    note_cache_preference(runtime);
  });
}

WARPSIM_API Status cudaDeviceGetCacheConfig(int* preference) {
  return call([&](Runtime&) { give(preference, cache_preference()); });
}

WARPSIM_API Status cudaCtxResetPersistingL2Cache() { return call(note_l2_policy); }

// Since Maxwell, banks are four bytes wide whatever a program asks for.
WARPSIM_API Status cudaFuncSetSharedMemConfig(const void* /*function*/, int /*bank_size*/) {
  return accept();
}
WARPSIM_API Status cudaDeviceSetSharedMemConfig(int /*bank_size*/) { return accept(); }
WARPSIM_API Status cudaDeviceGetSharedMemConfig(int* bank_size) {
  constexpr int kFourBytes = 1;
  return call([&](Runtime&) { give(bank_size, kFourBytes); });
}

}  // namespace warpsim::cuda
