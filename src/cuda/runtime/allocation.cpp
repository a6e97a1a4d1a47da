// Allocating and freeing memory of every kind.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/copies.hpp"
#include "cuda/runtime/pools.hpp"

namespace warpsim::cuda {
namespace {

using MemoryKind = exec::Allocation::Kind;

constexpr size_t kPitchAlignment = 512;

struct PointerAttributes {
  enum class Type : int { unregistered, host, device, managed } type;
  int device;
  void* device_pointer;
  void* host_pointer;
};

/// The flags that host memory was pinned with, by its first byte.
std::map<const void*, unsigned>& host_flags() {
  static std::map<const void*, unsigned> table;
  return table;
}

Status allocate(void** out, size_t bytes, MemoryKind kind) {
  return call([&](Runtime& runtime) {
    give(out, nullptr);
    if (bytes == 0) return;
    const exec::Allocation* allocation =
        runtime.session.memory().allocate(Runtime::device(), bytes, {}, kind);
    require(allocation != nullptr, Status::out_of_memory);
    *out = pointer_to(allocation->address);
  });
}

/// Unless it is `in_stream`, the host first waits for the GPUs that could be using the memory.
Status release(const void* pointer, bool is_pinned, bool in_stream = false) {
  return call([&](Runtime& runtime) {
    if (pointer == nullptr) return;
    sim::Session& session = runtime.session;
    const exec::Allocation* allocation = session.memory().find(address_of(pointer));
    require(allocation != nullptr && (allocation->kind == MemoryKind::pinned) == is_pinned);
    if (allocation->kind != MemoryKind::device) {
      session.synchronize();
    } else {
      in_stream ? session.synchronize(sim::Commands())
                : session.synchronize_device(allocation->device);
    }
    require(session.memory().release(address_of(pointer)));
    return_to_pool(address_of(pointer));
  });
}

/// Where the program finds an allocation that the host can reach.
uint64_t host_address(const exec::Allocation& mapping) {
  return mapping.kind == MemoryKind::registered ? address_of(mapping.data) : mapping.address;
}

void* device_pointer(const exec::Allocation& mapping, const void* pointer) {
  return pointer_to(mapping.address + (address_of(pointer) - host_address(mapping)));
}

}  // namespace

WARPSIM_API Status cudaMalloc(void** out, size_t bytes) {
  return allocate(out, bytes, MemoryKind::device);
}
WARPSIM_API Status cudaHostAlloc(void** out, size_t bytes, unsigned flags) {
  const Status status = allocate(out, bytes, MemoryKind::pinned);
  if (status != Status::success) return status;
  return call([&](Runtime&) { host_flags()[*out] = flags; });
}
WARPSIM_API Status cudaMallocHost(void** out, size_t bytes) { return cudaHostAlloc(out, bytes, 0); }
WARPSIM_API Status cudaMallocManaged(void** out, size_t bytes, unsigned /*flags*/) {
  return allocate(out, bytes, MemoryKind::managed);
}
WARPSIM_API Status cudaFree(void* pointer) { return release(pointer, false); }
WARPSIM_API Status cudaFreeHost(void* pointer) { return release(pointer, true); }

WARPSIM_API Status cudaFreeAsync(void* pointer, void* stream) {
  bool in_graph = false;  // A graph may use the memory on every launch, so it keeps it.
  const Status status =
      call([&](Runtime& runtime) { in_graph = runtime.stream(stream).capture != nullptr; });
  return status != Status::success || in_graph ? status : release(pointer, false, true);
}
WARPSIM_ALIAS(cudaFreeAsync, _ptsz);

WARPSIM_API Status cudaMallocPitch(void** out, size_t* pitch, size_t width, size_t height) {
  *pitch = round_up(width, kPitchAlignment);
  return cudaMalloc(out, *pitch * height);
}

WARPSIM_API Status cudaMalloc3D(PitchedPointer* out, Extent extent) {
  *out = {nullptr, 0, extent.width, extent.height};
  return cudaMallocPitch(&out->pointer, &out->pitch, extent.width, extent.height * extent.depth);
}

WARPSIM_API Status cudaHostRegister(void* pointer, size_t bytes, unsigned flags) {
  return call([&](Runtime& runtime) {
    require(pointer != nullptr && bytes > 0);
    require(runtime.session.memory().mapping_of(pointer) == nullptr, Status::already_registered);
    require(runtime.session.memory().allocate(Runtime::device(), bytes, {}, MemoryKind::registered,
                                              pointer) != nullptr,
            Status::out_of_memory);
    host_flags()[pointer] = flags;
  });
}

WARPSIM_API Status cudaHostUnregister(void* pointer) {
  return call([&](Runtime& runtime) {
    const exec::Allocation* mapping = runtime.session.memory().mapping_of(pointer);
    require(mapping != nullptr && mapping->kind == MemoryKind::registered, Status::not_registered);
    runtime.session.synchronize();
    runtime.session.memory().release(mapping->address);
  });
}

WARPSIM_API Status cudaHostGetDevicePointer(void** out, void* pointer, unsigned /*flags*/) {
  return call([&](Runtime& runtime) {
    const exec::Allocation* mapping = runtime.session.memory().mapping_of(pointer);
    require(mapping != nullptr);
    give(out, device_pointer(*mapping, pointer));
  });
}

WARPSIM_API Status cudaHostGetFlags(unsigned* flags, void* pointer) {
  constexpr unsigned kMapped = 2;  // With unified addressing, all pinned memory is.
  return call([&](Runtime& runtime) {
    const exec::Allocation* mapping = runtime.session.memory().mapping_of(pointer);
    require(mapping != nullptr && mapping->kind != MemoryKind::managed);
    give(flags, host_flags()[mapping->data] | kMapped);
  });
}

WARPSIM_API Status cudaPointerGetAttributes(PointerAttributes* out, void* pointer) {
  using Type = PointerAttributes::Type;
  return call([&](Runtime& runtime) {
    if (const exec::Allocation* mapping = runtime.session.memory().mapping_of(pointer)) {
      return give(
          out, PointerAttributes{mapping->kind == MemoryKind::managed ? Type::managed : Type::host,
                                 mapping->device, device_pointer(*mapping, pointer), pointer});
    }
    const exec::Allocation* allocation = runtime.session.memory().find(address_of(pointer));
    give(out, allocation != nullptr
                  ? PointerAttributes{Type::device, allocation->device, pointer, nullptr}
                  : PointerAttributes{Type::unregistered, -2, nullptr, pointer});
  });
}

WARPSIM_API Status cudaMemGetInfo(size_t* free, size_t* total) {
  return call([&](Runtime& runtime) {
    runtime.session.observe("dram.size");
    give(total, runtime.profile().dram.size);
    give(free, *total - runtime.session.memory().bytes_used(Runtime::device()));
  });
}

}  // namespace warpsim::cuda
