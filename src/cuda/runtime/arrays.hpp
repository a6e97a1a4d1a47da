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
  ChannelFormat format;
  Extent extent;  ///< In elements, as the program gave it: an unused dimension is 0.
  unsigned flags;
  PitchedPointer memory;

  size_t element_bytes() const {
    return (format.bits[0] + format.bits[1] + format.bits[2] + format.bits[3]) / 8;
  }
};

const Array& array(const void* handle);

}  // namespace warpsim::cuda
