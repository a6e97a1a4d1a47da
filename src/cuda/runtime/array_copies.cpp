// One- and two-dimensional copies to, from and between CUDA arrays.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/arrays.hpp"

namespace warpsim::cuda {
namespace {

/// One end of a copy: a place in an array, with `x` in bytes, or else plain memory.
struct End {
  std::optional<const Array*> handle;
  size_t x = 0, y = 0;
  PitchedPointer plain;

  /// Checks that `extent` fits there.
  PitchedPointer corner(const Extent& extent) const {
    if (!handle) return plain;
    PitchedPointer memory = array(*handle).memory;
    require(x + extent.width <= memory.width && y + extent.height <= memory.height);
    memory.pointer = pointer_to(address_of(memory.pointer) + y * memory.pitch + x);
    return memory;
  }

  /// Plain memory has no rows here.
  size_t rest_of_row() const {
    if (!handle) return SIZE_MAX;
    require(x < array(*handle).memory.width);
    return array(*handle).memory.width - x;
  }

  void advance(size_t bytes) {
    if (!handle) return void(plain.pointer = pointer_to(address_of(plain.pointer) + bytes));
    const size_t row = array(*handle).memory.width;
    y += (x + bytes) / row;
    x = (x + bytes) % row;
  }
};

End plain(const void* pointer, size_t pitch = 0) { return {.plain = linear(pointer, pitch)}; }

/// Without a stream, the call waits for the copy.
using Queue = std::optional<void*>;

void copy_rows(const End& to, const End& from, const Extent& extent, Queue stream) {
  const Status status = copy(to.corner(extent), from.corner(extent), extent, Direction::any,
                             stream.value_or(nullptr), !stream);
  require(status == Status::success, status);
}

Status copy_rectangle(const End& to, const End& from, const Extent& extent, Queue stream = {}) {
  return call([&](Runtime&) { copy_rows(to, from, extent, stream); });
}

/// The older calls count bytes, which may run over many rows.
Status copy_bytes(End to, End from, size_t bytes, Queue stream = {}) {
  return call([&](Runtime&) {
    while (bytes > 0) {
      Extent piece{std::min({bytes, to.rest_of_row(), from.rest_of_row()})};
      const auto takes_whole_rows = [&](const End& end) {
        return !end.handle || (end.x == 0 && end.rest_of_row() == piece.width);
      };
      if (takes_whole_rows(to) && takes_whole_rows(from)) piece.height = bytes / piece.width;
      to.plain.pitch = from.plain.pitch = piece.width;
      copy_rows(to, from, piece, stream);
      const size_t copied = piece.width * piece.height;
      to.advance(copied);
      from.advance(copied);
      bytes -= copied;
    }
  });
}

}  // namespace

WARPSIM_API Status cudaMemcpy2DToArray(Array* to, size_t x, size_t y, const void* from,
                                       size_t pitch, size_t width, size_t height) {
  return copy_rectangle({to, x, y}, plain(from, pitch), {width, height});
}
WARPSIM_ALIAS(cudaMemcpy2DToArray, _ptds);

WARPSIM_API Status cudaMemcpy2DToArrayAsync(Array* to, size_t x, size_t y, const void* from,
                                            size_t pitch, size_t width, size_t height,
                                            Direction /*direction*/, void* stream) {
  return copy_rectangle({to, x, y}, plain(from, pitch), {width, height}, stream);
}
WARPSIM_ALIAS(cudaMemcpy2DToArrayAsync, _ptsz);

WARPSIM_API Status cudaMemcpy2DFromArray(void* to, size_t pitch, const Array* from, size_t x,
                                         size_t y, size_t width, size_t height) {
  return copy_rectangle(plain(to, pitch), {from, x, y}, {width, height});
}
WARPSIM_ALIAS(cudaMemcpy2DFromArray, _ptds);

WARPSIM_API Status cudaMemcpy2DFromArrayAsync(void* to, size_t pitch, const Array* from, size_t x,
                                              size_t y, size_t width, size_t height,
                                              Direction /*direction*/, void* stream) {
  return copy_rectangle(plain(to, pitch), {from, x, y}, {width, height}, stream);
}
WARPSIM_ALIAS(cudaMemcpy2DFromArrayAsync, _ptsz);

WARPSIM_API Status cudaMemcpy2DArrayToArray(Array* to, size_t to_x, size_t to_y, const Array* from,
                                            size_t from_x, size_t from_y, size_t width,
                                            size_t height) {
  return copy_rectangle({to, to_x, to_y}, {from, from_x, from_y}, {width, height});
}
WARPSIM_ALIAS(cudaMemcpy2DArrayToArray, _ptds);

WARPSIM_API Status cudaMemcpyToArray(Array* to, size_t x, size_t y, const void* from,
                                     size_t bytes) {
  return copy_bytes({to, x, y}, plain(from), bytes);
}
WARPSIM_ALIAS(cudaMemcpyToArray, _ptds);

WARPSIM_API Status cudaMemcpyToArrayAsync(Array* to, size_t x, size_t y, const void* from,
                                          size_t bytes, Direction /*direction*/, void* stream) {
  return copy_bytes({to, x, y}, plain(from), bytes, stream);
}
WARPSIM_ALIAS(cudaMemcpyToArrayAsync, _ptsz);

WARPSIM_API Status cudaMemcpyFromArray(void* to, const Array* from, size_t x, size_t y,
                                       size_t bytes) {
  return copy_bytes(plain(to), {from, x, y}, bytes);
}
WARPSIM_ALIAS(cudaMemcpyFromArray, _ptds);

WARPSIM_API Status cudaMemcpyFromArrayAsync(void* to, const Array* from, size_t x, size_t y,
                                            size_t bytes, Direction /*direction*/, void* stream) {
  return copy_bytes(plain(to), {from, x, y}, bytes, stream);
}
WARPSIM_ALIAS(cudaMemcpyFromArrayAsync, _ptsz);

WARPSIM_API Status cudaMemcpyArrayToArray(Array* to, size_t to_x, size_t to_y, const Array* from,
                                          size_t from_x, size_t from_y, size_t bytes) {
  return copy_bytes({to, to_x, to_y}, {from, from_x, from_y}, bytes);
}
WARPSIM_ALIAS(cudaMemcpyArrayToArray, _ptds);

}  // namespace warpsim::cuda
