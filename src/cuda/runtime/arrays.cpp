// CUDA arrays, which hold textures and surfaces.

#include "cuda/runtime/arrays.hpp"

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

constexpr size_t kRowAlignment = 32;

Handles<Array>& arrays() {
  static Handles<Array> table;
  return table;
}

/// `x` is in bytes.
Status copy_rows(const void* handle, size_t x, size_t y, const PitchedPointer& other,
                 const Extent& extent, bool writes, void* stream, bool blocks) {
  PitchedPointer inside;
  const Status status = call([&](Runtime&) {
    inside = array(handle).memory;
    require(x + extent.width <= inside.width && y + extent.height <= inside.height);
    inside.pointer = pointer_to(address_of(inside.pointer) + y * inside.pitch + x);
  });
  if (status != Status::success) return status;
  return copy(writes ? inside : other, writes ? other : inside, extent, Direction::any, stream,
              blocks);
}

/// The older calls count bytes, which may run over many rows.
Status copy_bytes(const void* handle, size_t x, size_t y, const void* other, size_t bytes,
                  bool writes) {
  size_t row = 1;
  Status status = call([&](Runtime&) { require(x < (row = array(handle).memory.width)); });
  while (bytes > 0 && status == Status::success) {
    const Extent piece =
        x == 0 && bytes >= row ? Extent{row, bytes / row} : Extent{std::min(bytes, row - x)};
    status =
        copy_rows(handle, std::exchange(x, 0), y, linear(other, row), piece, writes, nullptr, true);
    other = pointer_to(address_of(other) + piece.width * piece.height);
    bytes -= piece.width * piece.height;
    y += piece.height;
  }
  return status;
}

}  // namespace

const Array& array(const void* handle) { return arrays()[handle]; }

WARPSIM_API ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w,
                                                ChannelFormat::Kind kind) {
  return {{x, y, z, w}, kind};
}

WARPSIM_API Status cudaMalloc3DArray(Array** out, const ChannelFormat* format, Extent extent,
                                     unsigned flags) {
  return call([&](Runtime& runtime) {
    require(format != nullptr && extent.width > 0);
    Array made{*format, extent, flags};
    require(std::has_single_bit(made.element_bytes()), Status::invalid_channel_descriptor);
    const size_t row = extent.width * made.element_bytes();
    made.memory = {nullptr, round_up(row, kRowAlignment), row, std::max<size_t>(extent.height, 1)};
    const exec::Allocation* allocation = runtime.session.memory().allocate(
        Runtime::device(),
        made.memory.pitch * made.memory.height * std::max<size_t>(extent.depth, 1), "a CUDA array");
    require(allocation != nullptr, Status::out_of_memory);
    made.memory.pointer = pointer_to(allocation->address);
    give(out, arrays().add(made));
  });
}

WARPSIM_API Status cudaMallocArray(Array** out, const ChannelFormat* format, size_t width,
                                   size_t height, unsigned flags) {
  return cudaMalloc3DArray(out, format, {width, height, 0}, flags);
}

WARPSIM_API Status cudaFreeArray(Array* handle) {
  return call([&](Runtime& runtime) {
    if (handle == nullptr) return;
    runtime.session.synchronize();
    runtime.session.memory().release(address_of(array(handle).memory.pointer));
    arrays().remove(handle);
  });
}

WARPSIM_API Status cudaArrayGetInfo(ChannelFormat* format, Extent* extent, unsigned* flags,
                                    const Array* handle) {
  return call([&](Runtime&) {
    if (format != nullptr) *format = array(handle).format;
    if (extent != nullptr) *extent = array(handle).extent;
    if (flags != nullptr) *flags = array(handle).flags;
  });
}

WARPSIM_API Status cudaGetChannelDesc(ChannelFormat* format, const Array* handle) {
  return cudaArrayGetInfo(format, nullptr, nullptr, handle);
}

WARPSIM_API Status cudaMemcpy2DToArrayAsync(Array* to, size_t x, size_t y, const void* from,
                                            size_t pitch, size_t width, size_t height,
                                            Direction /*direction*/, void* stream) {
  return copy_rows(to, x, y, linear(from, pitch), {width, height}, true, stream, false);
}

WARPSIM_API Status cudaMemcpy2DToArray(Array* to, size_t x, size_t y, const void* from,
                                       size_t pitch, size_t width, size_t height) {
  return copy_rows(to, x, y, linear(from, pitch), {width, height}, true, nullptr, true);
}

WARPSIM_API Status cudaMemcpy2DFromArray(void* to, size_t pitch, const Array* from, size_t x,
                                         size_t y, size_t width, size_t height) {
  return copy_rows(from, x, y, linear(to, pitch), {width, height}, false, nullptr, true);
}

WARPSIM_API Status cudaMemcpyToArray(Array* to, size_t x, size_t y, const void* from,
                                     size_t bytes) {
  return copy_bytes(to, x, y, from, bytes, true);
}

WARPSIM_API Status cudaMemcpyFromArray(void* to, const Array* from, size_t x, size_t y,
                                       size_t bytes) {
  return copy_bytes(from, x, y, to, bytes, false);
}

}  // namespace warpsim::cuda
