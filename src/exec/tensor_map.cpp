#include "exec/tensor_map.hpp"

#include <algorithm>

#include "base/bits.hpp"

namespace warpsim::exec {

ptx::Type TensorMap::type_of(Element element) {
  using enum ptx::Type;
  constexpr std::array<ptx::Type, kElements> kTypes{u8,  u16, u32, s32,  u64,  s64, f16,
                                                    f32, f32, f64, bf16, tf32, tf32};
  return kTypes[static_cast<size_t>(element)];
}

std::string_view TensorMap::problem() const {
  constexpr uint32_t kLongestSide = 256, kMostPixels = 1024, kLongestStep = 8;
  if (last_axis >= kMostAxes || (gathers_pixels != 0 && last_axis < 2))
    return "it must have 1 to 5 dimensions, and for im2col at least 3";
  if (static_cast<size_t>(element) >= kElements) return "Hopper lacks its element type";
  if (interleave != 0) return "warpsim does not support interleaved layouts";
  if (swizzle > 3) return "Hopper lacks its swizzle";
  if (address % 16 != 0) return "its address must be a multiple of 16";
  for (size_t axis = 0; axis <= last_axis; ++axis) {
    if (axis > 0 && (strides[axis - 1] % 16 != 0 || strides[axis - 1] >> 40 != 0))
      return "its strides must be multiples of 16 bytes, below 1 TiB";
    if (steps[axis] == 0 || steps[axis] > kLongestStep) return "its steps must be from 1 to 8";
    if (gathers_pixels == 0 || axis == 0 ? box[axis] - 1 >= kLongestSide
                                         : box[1] - 1 >= kMostPixels)
      return "the sides of its box must be from 1 to 256, or to 1024 pixels";
    if (gathers_pixels != 0 && axis > 0 && axis < last_axis &&
        lower[axis - 1] > int64_t{last[axis]} + upper[axis - 1])
      return "its corners leave no pixel";
  }
  if (row_bytes() % 16 != 0) return "the first side of its box must be a multiple of 16 bytes";
  if (swizzle != 0 && row_bytes() > swizzle_bytes())
    return "the first side of its box must fit in its swizzle";
  if (fills_with_nan != 0 && !ptx::is_float(type_of(element)))
    return "only floats can be filled with NaN";
  return {};
}

uint32_t TensorMap::rows() const {
  if (gathers_pixels != 0) return box[1];
  uint64_t count = 1;
  for (size_t axis = 1; axis <= last_axis; ++axis) count *= ceil_div(box[axis], steps[axis]);
  return std::min<uint64_t>(count, UINT32_MAX);
}

TensorMap::Row TensorMap::row_at(const ByAxis<int64_t>& place) const {
  const int64_t first = std::max<int64_t>(place[0], 0);
  const int64_t end = std::min(place[0] + box[0], int64_t{last[0]} + 1);
  if (first >= end) return {};
  const uint32_t size = element_bytes();
  Row row{address + first * size, static_cast<uint32_t>(first - place[0]) * size,
          static_cast<uint32_t>(end - first) * size};
  for (size_t axis = 1; axis <= last_axis; ++axis) {
    if (place[axis] < 0 || place[axis] > last[axis]) return {};
    row.address += place[axis] * strides[axis - 1];
  }
  return row;
}

void TensorMap::for_each_row(const Corner& corner,
                             const std::function<void(const Row&)>& visit) const {
  ByAxis<int64_t> place{}, first{}, end{};
  for (size_t axis = 0; axis <= last_axis; ++axis) {
    first[axis] = place[axis] = int64_t{corner.at[axis]} + corner.shift[axis];
    end[axis] = gathers_pixels != 0 ? INT64_MAX : first[axis] + box[axis];
    if (gathers_pixels == 0 || axis == 0 || axis == last_axis) continue;
    first[axis] = lower[axis - 1] + corner.shift[axis];
    end[axis] = int64_t{last[axis]} + 1 + upper[axis - 1] + corner.shift[axis];
  }
  for (uint32_t left = rows(); left > 0; --left) {
    visit(row_at(place));
    for (size_t axis = 1; axis <= last_axis && (place[axis] += steps[axis]) >= end[axis]; ++axis)
      place[axis] = first[axis];
  }
}

}  // namespace warpsim::exec
