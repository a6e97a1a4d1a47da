#pragma once

#include "cuda/runtime/copies.hpp"

namespace warpsim::cuda {

/// cudaChannelFormatDesc.
struct ChannelFormat {
  enum class Kind : int { signed_integer, unsigned_integer, floating };

  std::array<int, 4> bits;
  Kind kind;
};

/// A CUDA array. Its layout is opaque to programs; here it is rows of elements.
struct Array {
  static constexpr unsigned kLayered = 1, kCubemap = 4;

  ChannelFormat format;
  Extent extent;  ///< In elements, as the program gave it: an unused dimension is 0.
  unsigned flags;
  PitchedPointer memory;
  bool is_level = false;  ///< Of a mipmapped array, which owns it.

  size_t element_bytes() const {
    return (format.bits[0] + format.bits[1] + format.bits[2] + format.bits[3]) / 8;
  }
};

/// Its levels, finest first.
using MipmappedArray = std::vector<Array*>;

const Array& array(const void* handle);
const MipmappedArray& mipmapped_array(const void* handle);

}  // namespace warpsim::cuda
