#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>

namespace warpsim {

/// The extent of a grid or block, or a position in one. Laid out like CUDA's dim3.
struct Dim3 {
  uint32_t x = 1;
  uint32_t y = 1;
  uint32_t z = 1;

  uint64_t volume() const { return uint64_t{x} * y * z; }

  /// The position of the `index`th element, with x running fastest.
  Dim3 position(uint64_t index) const {
    return {static_cast<uint32_t>(index % x), static_cast<uint32_t>(index / x % y),
            static_cast<uint32_t>(index / x / y)};
  }

  uint32_t operator[](int axis) const { return axis == 0 ? x : axis == 1 ? y : z; }
  bool operator==(const Dim3&) const = default;
  std::string text() const { return fmt::format("({},{},{})", x, y, z); }
};

}  // namespace warpsim
