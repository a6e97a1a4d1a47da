// Memory pools. Allocating takes no simulated time, so a pool has no reason to keep freed memory:
// it is only an account of what is in use.

#include "cuda/runtime/pools.hpp"

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

/// The first members of cudaMemPoolProps.
struct PoolProperties {
  static constexpr int kPinned = 1, kOnDevice = 1;

  int allocation_type, shareable_handles, location_type, device;
  void* security;
  size_t max_bytes;
};

/// cudaMemPoolAttr. The first three are ints, and the others have 64 bits.
enum class Attribute : int {
  reuse_after_events = 1,
  reuse_when_free,
  reuse_with_waits,
  release_threshold,
  reserved,
  most_reserved,
  used,
  most_used,
};

struct Pool {
  int device = 0;
  uint64_t max_bytes = 0;  ///< 0 means no limit.
  bool is_default = false;
  std::map<Attribute, uint64_t> values{{Attribute::reuse_after_events, 1},
                                       {Attribute::reuse_when_free, 1},
                                       {Attribute::reuse_with_waits, 1}};
  std::map<uint64_t, uint64_t> sizes;  ///< Of its allocations, by address.

  void set_use(uint64_t bytes) {
    values[Attribute::used] = values[Attribute::reserved] = bytes;
    for (const Attribute peak : {Attribute::most_used, Attribute::most_reserved})
      values[peak] = std::max(values[peak], bytes);
  }
};

struct DevicePools {
  Pool* initial = nullptr;
  Pool* current = nullptr;
};

Handles<Pool>& pools() {
  static Handles<Pool> table;
  return table;
}

DevicePools& pools_of(Runtime& runtime, int device) {
  static std::map<int, DevicePools> by_device;
  runtime.check_device(device);
  DevicePools& found = by_device[device];
  if (found.initial == nullptr)
    found.initial = found.current = pools().add({.device = device, .is_default = true});
  return found;
}

void allocate_from(Runtime& runtime, Pool& pool, void** out, size_t bytes) {
  give(out, nullptr);
  if (bytes == 0) return;
  const uint64_t used = pool.values[Attribute::used];
  require(pool.max_bytes == 0 || bytes <= pool.max_bytes - used, Status::out_of_memory);
  const exec::Allocation* allocation = runtime.session.memory().allocate(pool.device, bytes);
  require(allocation != nullptr, Status::out_of_memory);
  pool.sizes[allocation->address] = bytes;
  pool.set_use(used + bytes);
  *out = pointer_to(allocation->address);
}

}  // namespace

void return_to_pool(uint64_t address) {
  pools().for_each([&](Pool& pool) {
    if (const auto entry = pool.sizes.extract(address))
      pool.set_use(pool.values[Attribute::used] - entry.mapped());
  });
}

WARPSIM_API Status cudaMallocAsync(void** out, size_t bytes, Stream* stream) {
  return call([&](Runtime& runtime) {
    allocate_from(runtime, *pools_of(runtime, runtime.stream(stream).queue->device).current, out,
                  bytes);
  });
}
WARPSIM_ALIAS(cudaMallocAsync, _ptsz);

WARPSIM_API Status cudaMallocFromPoolAsync(void** out, size_t bytes, Pool* pool,
                                           Stream* /*stream*/) {
  return call([&](Runtime& runtime) { allocate_from(runtime, pools()[pool], out, bytes); });
}
WARPSIM_ALIAS(cudaMallocFromPoolAsync, _ptsz);

WARPSIM_API Status cudaDeviceGetDefaultMemPool(Pool** out, int device) {
  return call([&](Runtime& runtime) { give(out, pools_of(runtime, device).initial); });
}

WARPSIM_API Status cudaDeviceGetMemPool(Pool** out, int device) {
  return call([&](Runtime& runtime) { give(out, pools_of(runtime, device).current); });
}

WARPSIM_API Status cudaDeviceSetMemPool(int device, Pool* pool) {
  return call([&](Runtime& runtime) {
    require(pools()[pool].device == device);
    pools_of(runtime, device).current = pool;
  });
}

WARPSIM_API Status cudaMemPoolCreate(Pool** out, const PoolProperties* properties) {
  return call([&](Runtime& runtime) {
    const PoolProperties& wanted = given(properties);
    require(wanted.allocation_type > 0 && wanted.location_type > 0);
    if (wanted.allocation_type != PoolProperties::kPinned ||
        wanted.location_type != PoolProperties::kOnDevice)
      fail("cudaMemPoolCreate: pools of host or managed memory are not supported");
    runtime.check_device(wanted.device);
    give(out, pools().add({wanted.device, wanted.max_bytes}));
  });
}

/// Its allocations stay until they are freed.
WARPSIM_API Status cudaMemPoolDestroy(Pool* pool) {
  return call([&](Runtime& runtime) {
    require(!pools()[pool].is_default);
    DevicePools& owner = pools_of(runtime, pool->device);
    if (owner.current == pool) owner.current = owner.initial;
    pools().remove(pool);
  });
}

WARPSIM_API Status cudaMemPoolTrimTo(Pool* pool, size_t /*bytes_to_keep*/) {
  return call([&](Runtime&) { pools()[pool]; });
}

WARPSIM_API Status cudaMemPoolGetAttribute(Pool* pool, Attribute attribute, void* out) {
  return call([&](Runtime&) {
    require(attribute >= Attribute::reuse_after_events && attribute <= Attribute::most_used);
    const uint64_t value = pools()[pool].values[attribute];
    attribute < Attribute::release_threshold ? give(static_cast<int*>(out), value)
                                             : give(static_cast<uint64_t*>(out), value);
  });
}

WARPSIM_API Status cudaMemPoolSetAttribute(Pool* handle, Attribute attribute, const void* in) {
  return call([&](Runtime&) {
    Pool& pool = pools()[handle];
    const uint64_t value = attribute < Attribute::release_threshold
                               ? given(static_cast<const int*>(in))
                               : given(static_cast<const uint64_t*>(in));
    const bool is_peak = attribute == Attribute::most_used || attribute == Attribute::most_reserved;
    require(is_peak ? value == 0
                    : attribute >= Attribute::reuse_after_events &&
                          attribute <= Attribute::release_threshold);
    pool.values[attribute] = is_peak ? pool.values[Attribute::used] : value;
  });
}

}  // namespace warpsim::cuda
