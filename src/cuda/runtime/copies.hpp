#pragma once

#include "cuda/runtime/runtime.hpp"

namespace warpsim::cuda {

struct Extent {
  size_t width = 0, height = 1, depth = 1;
};

struct PitchedPointer {
  void* pointer = nullptr;
  size_t pitch = 0, width = 0, height = 0;
};

/// cudaMemcpyKind. Pointers say where they point; this only has to agree with them.
enum class Direction : int { host_to_host, to_device, to_host, device_to_device, any };

/// cudaMemcpy3DParms.
struct BoxCopy {
  struct Side {
    void* array;
    Extent position;
    PitchedPointer memory;
  };
  Side from, to;
  Extent extent;
  Direction direction;
};

/// cudaMemsetParams.
struct RowFill {
  void* to;
  size_t pitch;
  unsigned value, element_bytes;
  size_t width, height;
};

/// Each checks its arguments, and makes the work of one copy or fill. Widths are in bytes, except
/// where a BoxCopy names an array.
Work prepare_copy(Runtime& runtime, const PitchedPointer& to, const PitchedPointer& from,
                  const Extent& extent, Direction direction);
Work prepare_copy(Runtime& runtime, const BoxCopy& copy);
Work prepare_fill(Runtime& runtime, const PitchedPointer& to, const Extent& extent, uint32_t value,
                  size_t value_bytes = 1);

/// Queues a copy, and waits for it if `blocks` or if the program could touch its memory meanwhile.
Status copy(const PitchedPointer& to, const PitchedPointer& from, const Extent& extent,
            Direction direction, void* stream, bool blocks);

/// The device address of `bytes` at `offset` in a variable.
void* inside_symbol(Runtime& runtime, const void* symbol, size_t offset, size_t bytes);

inline PitchedPointer linear(const void* pointer, size_t pitch) {
  return {const_cast<void*>(pointer), pitch, pitch, 1};
}

}  // namespace warpsim::cuda
