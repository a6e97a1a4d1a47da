#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>

#include "ptx/types.hpp"

namespace warpsim::exec {

/// Repeated in each 16 bits of the elements outside a tensor, if its map asks for NaNs.
constexpr uint16_t kOutsideNan = 0x7FF7;

/// Moves each 16 bytes of a row of `width` bytes, so that a column is spread over the banks.
constexpr uint32_t swizzled(uint32_t address, uint32_t width, uint32_t first_row = 0) {
  return address ^ (((address >> 7) - first_row) << 4 & (width - 1));
}

/// What a CUtensorMap's 128 bytes hold. Programs treat them as opaque, so the layout is our own.
struct TensorMap {
  static constexpr size_t kBytes = 128, kAlignment = 64;
  static constexpr size_t kMostAxes = 5;
  template <typename T>
  using ByAxis = std::array<T, kMostAxes>;

  /// Numbered as for tensormap.replace.
  enum class Element : uint8_t {
    u8,
    u16,
    u32,
    s32,
    u64,
    s64,
    f16,
    f32,
    f32_ftz,
    f64,
    bf16,
    tf32,
    tf32_ftz
  };
  static constexpr size_t kElements = 13;
  static ptx::Type type_of(Element element);

  /// The part of a box along the first axis. Bytes outside the tensor come before and after.
  struct Row {
    uint64_t address = 0;
    uint32_t before = 0, inside = 0;
  };
  /// Where a copy starts, and for im2col what is added to each pixel's place.
  struct Corner {
    ByAxis<int32_t> at{}, shift{};
  };

  /// Why a card would refuse it; empty if it would not.
  std::string_view problem() const;
  uint32_t element_bytes() const { return ptx::bytes_of(type_of(element)); }
  uint32_t row_bytes() const { return box[0] * element_bytes(); }
  /// 16 without a swizzle.
  uint32_t swizzle_bytes() const { return 16U << swizzle; }
  uint32_t rows() const;
  void for_each_row(const Corner& corner, const std::function<void(const Row&)>& visit) const;

  uint64_t address = 0;
  std::array<uint64_t, kMostAxes - 1> strides{};  ///< In bytes, from the second axis on.
  ByAxis<uint32_t> last{};                        ///< The highest coordinates.
  ByAxis<uint32_t> box{};                         ///< For im2col: channels, then pixels.
  ByAxis<uint8_t> steps{};
  uint8_t last_axis = 0;
  Element element = Element::u8;
  uint8_t interleave = 0, swizzle = 0, fills_with_nan = 0;
  /// im2col: a box is a run of pixels, which wraps round within the image as these margins move its
  /// edges.
  uint8_t gathers_pixels = 0;
  std::array<int16_t, 3> lower{}, upper{};

 private:
  Row row_at(const ByAxis<int64_t>& place) const;
};
static_assert(sizeof(TensorMap) <= TensorMap::kBytes);

}  // namespace warpsim::exec
