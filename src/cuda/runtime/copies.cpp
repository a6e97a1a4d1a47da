// Copies and fills. Every form is a box of rows.

#include "cuda/runtime/copies.hpp"

#include <cstring>

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/arrays.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

/// One side of a copy, as the host and the timing model see it.
struct Box {
  Box(Runtime& runtime, const PitchedPointer& memory, const Extent& extent)
      : data(static_cast<std::byte*>(memory.pointer)),
        pitch(memory.pitch),
        slice(memory.pitch * memory.height) {
    require(extent.width <= pitch || extent.height * extent.depth == 1, Status::invalid_pitch);
    span = (extent.depth - 1) * slice + (extent.height - 1) * pitch + extent.width;
    const exec::Allocation* allocation = runtime.session.memory().find(address_of(data));
    is_pageable = allocation == nullptr;
    require(!is_pageable || (data != nullptr && !trace::is_device_address(address_of(data))));
    if (is_pageable) return;
    require(allocation->holds(address_of(data), span));
    if (allocation->kind == exec::Allocation::Kind::device ||
        allocation->kind == exec::Allocation::Kind::managed) {
      device = allocation->device;
      address = address_of(data);
    }
    data = allocation->at(address_of(data));
  }

  template <typename Visit>
  static void for_each_row(const Extent& extent, Visit visit) {
    for (size_t z = 0; z < extent.depth; ++z) {
      for (size_t y = 0; y < extent.height; ++y) visit(y, z);
    }
  }
  std::byte* row(size_t y, size_t z) const { return data + z * slice + y * pitch; }

  std::byte* data;
  size_t pitch, slice, span = 0;
  int device = trace::kHost;
  uint64_t address = 0;
  bool is_pageable = true;
};

size_t volume(const Extent& extent) { return extent.width * extent.height * extent.depth; }

PitchedPointer corner_of(const BoxCopy::Side& side) {
  PitchedPointer memory = side.array != nullptr ? array(side.array).memory : side.memory;
  const size_t element = side.array != nullptr ? array(side.array).element_bytes() : 1;
  memory.pointer =
      pointer_to(address_of(memory.pointer) + side.position.width * element +
                 (side.position.depth * memory.height + side.position.height) * memory.pitch);
  return memory;
}

/// Not registered memory either.
bool is_pageable(Runtime& runtime, const void* pointer) {
  return !trace::is_device_address(address_of(pointer)) &&
         runtime.session.memory().mapping_of(pointer) == nullptr;
}

/// When the call returns, CUDA is done with pageable memory, and a call that `blocks` with any
/// memory that the host can see.
void submit_copy(Runtime& runtime, void* stream, Work work, bool blocks, const void* from,
                 const void* to) {
  runtime.submit(stream, std::move(work));
  const bool writes_device = trace::is_device_address(address_of(to));
  if (runtime.stream(stream).capture && !blocks) return;
  if (is_pageable(runtime, from) || is_pageable(runtime, to))
    return runtime.synchronize(stream, !writes_device);
  if (blocks && !(writes_device && trace::is_device_address(address_of(from))))
    runtime.synchronize(stream);
}

Status copy_box(const BoxCopy* box, void* stream, bool blocks) {
  return call([&](Runtime& runtime) {
    require(box != nullptr);
    submit_copy(runtime, stream, prepare_copy(runtime, *box), blocks, corner_of(box->from).pointer,
                corner_of(box->to).pointer);
  });
}

/// cudaMemcpy3DPeerParms.
struct PeerBoxCopy {
  BoxCopy::Side from;
  int from_device;
  BoxCopy::Side to;
  int to_device;
  Extent extent;
};

Status copy_symbol(const void* symbol, const void* other, size_t bytes, size_t offset, bool writes,
                   void* stream, bool blocks) {
  PitchedPointer device;
  const Status status = call([&](Runtime& runtime) {
    device = linear(inside_symbol(runtime, symbol, offset, bytes), bytes);
  });
  if (status != Status::success) return status;
  const PitchedPointer host = linear(other, bytes);
  return copy(writes ? device : host, writes ? host : device, {bytes}, Direction::any, stream,
              blocks);
}

Status fill(const PitchedPointer& to, const Extent& extent, int value, void* stream) {
  return call([&](Runtime& runtime) {
    runtime.submit(stream, prepare_fill(runtime, to, extent, value));
    // Memory that the host can read is filled before the call returns.
    if (!trace::is_device_address(address_of(to.pointer)) && !runtime.stream(stream).capture)
      runtime.synchronize(stream);
  });
}

}  // namespace

void* inside_symbol(Runtime& runtime, const void* symbol, size_t offset, size_t bytes) {
  const exec::Allocation& allocation = variable(runtime, symbol);
  require(allocation.holds(allocation.address + offset, bytes));
  return pointer_to(allocation.address + offset);
}

Work prepare_copy(Runtime& runtime, const PitchedPointer& to, const PitchedPointer& from,
                  const Extent& extent, Direction direction) {
  require(direction >= Direction::host_to_host && direction <= Direction::any,
          Status::invalid_copy_direction);
  Work work{.kind = Work::Kind::copy,
            .parameters =
                BoxCopy{{nullptr, {0, 0, 0}, from}, {nullptr, {0, 0, 0}, to}, extent, direction}};
  if (volume(extent) == 0) return work;
  const Box source(runtime, from, extent);
  const Box target(runtime, to, extent);
  const bool both = direction == Direction::device_to_device;
  require(!((both || direction == Direction::to_device) && target.is_pageable) &&
          !((both || direction == Direction::to_host) && source.is_pageable));
  const trace::Transfer transfer{
      source.device,  target.device,
      source.address, target.address,
      volume(extent), is_pageable(runtime, from.pointer) || is_pageable(runtime, to.pointer)};
  work.run = [=, &runtime](sim::Stream& stream) {
    runtime.session.copy(stream, transfer, [=] {
      Box::for_each_row(extent, [&](size_t y, size_t z) {
        std::memmove(target.row(y, z), source.row(y, z), extent.width);
      });
    });
  };
  return work;
}

Work prepare_copy(Runtime& runtime, const BoxCopy& copy) {
  Extent extent = copy.extent;
  if (const void* handle = copy.from.array != nullptr ? copy.from.array : copy.to.array)
    extent.width *= array(handle).element_bytes();
  Work work =
      prepare_copy(runtime, corner_of(copy.to), corner_of(copy.from), extent, copy.direction);
  work.parameters = copy;
  return work;
}

Work prepare_fill(Runtime& runtime, const PitchedPointer& to, const Extent& extent, uint32_t value,
                  size_t value_bytes) {
  Work work{Work::Kind::fill};
  if (extent.depth == 1 ||
      extent.height == to.height) {  // Otherwise its rows are not evenly spaced.
    work.parameters = RowFill{to.pointer,
                              to.pitch,
                              value,
                              static_cast<unsigned>(value_bytes),
                              extent.width / value_bytes,
                              extent.height * extent.depth};
  }
  if (volume(extent) == 0) return work;
  const Box target(runtime, to, extent);
  require(!target.is_pageable);
  const auto fill_row = [=](size_t y, size_t z) {
    if (value_bytes == 1)
      return void(std::memset(target.row(y, z), static_cast<uint8_t>(value), extent.width));
    for (size_t x = 0; x < extent.width; x += value_bytes)
      std::memcpy(target.row(y, z) + x, &value, value_bytes);
  };
  work.run = [=, &runtime](sim::Stream& stream) {
    runtime.session.copy(
        stream, {.to_device = target.device, .to = target.address, .bytes = volume(extent)},
        [=] { Box::for_each_row(extent, fill_row); }, trace::Command::Kind::fill);
  };
  return work;
}

Status copy(const PitchedPointer& to, const PitchedPointer& from, const Extent& extent,
            Direction direction, void* stream, bool blocks) {
  return call([&](Runtime& runtime) {
    submit_copy(runtime, stream, prepare_copy(runtime, to, from, extent, direction), blocks,
                from.pointer, to.pointer);
  });
}

WARPSIM_API Status cudaMemcpy(void* to, const void* from, size_t bytes, Direction direction) {
  return copy(linear(to, bytes), linear(from, bytes), {bytes}, direction, nullptr, true);
}
WARPSIM_ALIAS(cudaMemcpy, _ptds);

WARPSIM_API Status cudaMemcpyAsync(void* to, const void* from, size_t bytes, Direction direction,
                                   void* stream) {
  return copy(linear(to, bytes), linear(from, bytes), {bytes}, direction, stream, false);
}
WARPSIM_ALIAS(cudaMemcpyAsync, _ptsz);

WARPSIM_API Status cudaMemcpyPeerAsync(void* to, int /*to_device*/, const void* from,
                                       int /*from_device*/, size_t bytes, void* stream) {
  return cudaMemcpyAsync(to, from, bytes, Direction::device_to_device, stream);
}

WARPSIM_API Status cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device,
                                  size_t bytes) {
  return cudaMemcpyPeerAsync(to, to_device, from, from_device, bytes, nullptr);
}

WARPSIM_API Status cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                size_t width, size_t height, Direction direction) {
  return copy(linear(to, to_pitch), linear(from, from_pitch), {width, height}, direction, nullptr,
              true);
}
WARPSIM_ALIAS(cudaMemcpy2D, _ptds);

WARPSIM_API Status cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                                     size_t width, size_t height, Direction direction,
                                     void* stream) {
  return copy(linear(to, to_pitch), linear(from, from_pitch), {width, height}, direction, stream,
              false);
}
WARPSIM_ALIAS(cudaMemcpy2DAsync, _ptsz);

WARPSIM_API Status cudaMemcpy3D(const BoxCopy* box) { return copy_box(box, nullptr, true); }
WARPSIM_ALIAS(cudaMemcpy3D, _ptds);
WARPSIM_API Status cudaMemcpy3DAsync(const BoxCopy* box, void* stream) {
  return copy_box(box, stream, false);
}
WARPSIM_ALIAS(cudaMemcpy3DAsync, _ptsz);

WARPSIM_API Status cudaMemcpy3DPeerAsync(const PeerBoxCopy* peers, void* stream) {
  BoxCopy box{};
  const Status status = call([&](Runtime& runtime) {
    runtime.check_device(given(peers).from_device);
    runtime.check_device(peers->to_device);
    box = {peers->from, peers->to, peers->extent, Direction::device_to_device};
  });
  return status != Status::success ? status : copy_box(&box, stream, false);
}
WARPSIM_ALIAS(cudaMemcpy3DPeerAsync, _ptsz);
WARPSIM_API Status cudaMemcpy3DPeer(const PeerBoxCopy* peers) {
  return cudaMemcpy3DPeerAsync(peers, nullptr);
}
WARPSIM_ALIAS(cudaMemcpy3DPeer, _ptds);

WARPSIM_API Status cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes,
                                      size_t offset) {
  return copy_symbol(symbol, from, bytes, offset, true, nullptr, true);
}
WARPSIM_ALIAS(cudaMemcpyToSymbol, _ptds);

WARPSIM_API Status cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset) {
  return copy_symbol(symbol, to, bytes, offset, false, nullptr, true);
}
WARPSIM_ALIAS(cudaMemcpyFromSymbol, _ptds);

WARPSIM_API Status cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes,
                                           size_t offset, Direction /*direction*/, void* stream) {
  return copy_symbol(symbol, from, bytes, offset, true, stream, false);
}
WARPSIM_ALIAS(cudaMemcpyToSymbolAsync, _ptsz);

WARPSIM_API Status cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes,
                                             size_t offset, Direction /*direction*/, void* stream) {
  return copy_symbol(symbol, to, bytes, offset, false, stream, false);
}
WARPSIM_ALIAS(cudaMemcpyFromSymbolAsync, _ptsz);

WARPSIM_API Status cudaMemsetAsync(void* to, int value, size_t bytes, void* stream) {
  return fill(linear(to, bytes), {bytes}, value, stream);
}
WARPSIM_ALIAS(cudaMemsetAsync, _ptsz);
WARPSIM_API Status cudaMemset(void* to, int value, size_t bytes) {
  return cudaMemsetAsync(to, value, bytes, nullptr);
}
WARPSIM_ALIAS(cudaMemset, _ptds);

WARPSIM_API Status cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height,
                                     void* stream) {
  return fill(linear(to, pitch), {width, height}, value, stream);
}
WARPSIM_ALIAS(cudaMemset2DAsync, _ptsz);
WARPSIM_API Status cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, nullptr);
}
WARPSIM_ALIAS(cudaMemset2D, _ptds);

WARPSIM_API Status cudaMemset3DAsync(PitchedPointer to, int value, Extent extent, void* stream) {
  return fill(to, extent, value, stream);
}
WARPSIM_ALIAS(cudaMemset3DAsync, _ptsz);
WARPSIM_API Status cudaMemset3D(PitchedPointer to, int value, Extent extent) {
  return fill(to, extent, value, nullptr);
}
WARPSIM_ALIAS(cudaMemset3D, _ptds);

}  // namespace warpsim::cuda
