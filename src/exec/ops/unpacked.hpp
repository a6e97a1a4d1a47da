#pragma once

#include "exec/ops/float_steps.hpp"
#include "exec/ops/matrix.hpp"

// From a warp's registers to plain matrices and back. Every element type fits a double exactly.

namespace warpsim::exec {

/// Row by row.
using Matrix = std::array<double, 4096>;

template <typename Word, typename Decode>
void unpack_with(const Warp& warp, const FragmentSlots& fragment, Matrix& matrix, Decode decode) {
  const int per_register = fragment.shape.elements_per_register();
  const int bits = ptx::bits_of(fragment.shape.type);
  const uint32_t pitch = fragment.shape.columns;
  for (size_t i = 0; i < fragment.rows.size(); ++i) {
    const Lanes<Word> words(warp, fragment.slots[i / per_register]);
    const int shift = static_cast<int>(i % per_register) * bits;
    alignas(64) std::array<double, kWarpSize> values;
    alignas(64) std::array<uint32_t, kWarpSize> places;
    for (int lane = 0; lane < kWarpSize; ++lane) {
      values[lane] = decode(words[lane] >> shift);
      places[lane] = fragment.rows[i][lane] * pitch + fragment.columns[i][lane];
    }
#pragma GCC unroll 32
    for (int lane = 0; lane < kWarpSize; ++lane) matrix[places[lane]] = values[lane];
  }
}

/// The usual sums: each pair of registers, interleaved, is eight whole rows.
inline bool is_interleaved(const ptx::Fragment& shape) {
  return shape.role == ptx::Fragment::Role::accumulator && shape.type == Type::f32 &&
         shape.columns == 8 && shape.quarters == ptx::Fragment::Quarters::no;
}

inline void unpack(const Warp& warp, const FragmentSlots& fragment, Matrix& matrix) {
  const Type type = fragment.shape.type;
  if (is_interleaved(fragment.shape)) {
    for (size_t reg = 0; reg < fragment.slots.size(); reg += 2) {
      const Lanes<float> even(warp, fragment.slots[reg]);
      const Lanes<float> odd(warp, fragment.slots[reg + 1]);
      double* rows = &matrix[reg * kWarpSize];
#pragma omp simd
      for (int lane = 0; lane < kWarpSize; ++lane) {
        rows[ptrdiff_t{2} * lane] = even[lane];
        rows[ptrdiff_t{2} * lane + 1] = odd[lane];
      }
    }
    return;
  }
  if (type == Type::f64) {
    return unpack_with<uint64_t>(warp, fragment, matrix,
                                 [](uint64_t w) { return std::bit_cast<double>(w); });
  }
  if (type == Type::f32 || type == Type::tf32) {
    const uint32_t kept = type == Type::f32 ? ~0U : ~0U << 13;
    return unpack_with<uint32_t>(warp, fragment, matrix,
                                 [kept](uint32_t w) { return std::bit_cast<float>(w & kept); });
  }
  if (ptx::is_float(type)) {
    return unpack_with<uint32_t>(warp, fragment, matrix, [format = format_of(type)](uint32_t w) {
      return format.decode(w);
    });
  }
  const int spare = 32 - ptx::bits_of(type);
  const auto kept = static_cast<int32_t>(ptx::is_signed(type) ? ~0U : ~0U >> spare);
  unpack_with<uint32_t>(warp, fragment, matrix, [=](uint32_t w) {
    return static_cast<int32_t>(w << spare) >> spare & kept;
  });
}

inline void pack(Warp& warp, const FragmentSlots& fragment, const Matrix& matrix) {
  const auto at = [&](size_t element, int lane) {
    return matrix[fragment.rows[element][lane] * fragment.shape.columns +
                  fragment.columns[element][lane]];
  };
  for (size_t reg = 0; reg < fragment.slots.size(); ++reg) {
    const Slot slot = fragment.slots[reg];
    if (is_interleaved(fragment.shape)) {
      const double* rows = &matrix[reg / 2 * 2 * kWarpSize + reg % 2];
      write_lanes(warp, slot,
                  [&](int l) { return canonical(static_cast<float>(rows[ptrdiff_t{2} * l])); });
      continue;
    }
    switch (fragment.shape.type) {
      case Type::f64: write_lanes(warp, slot, [&](int l) { return at(reg, l); }); break;
      case Type::f32:
        write_lanes(warp, slot, [&](int l) { return canonical(static_cast<float>(at(reg, l))); });
        break;
      case Type::s32:
        write_lanes(warp, slot,
                    [&](int l) { return static_cast<uint32_t>(static_cast<int64_t>(at(reg, l))); });
        break;
      default:
        write_lanes(warp, slot, [&](int l) {
          return kHalf.encode(at(2 * reg, l)) | kHalf.encode(at(2 * reg + 1, l)) << 16;
        });
    }
  }
}

}  // namespace warpsim::exec
