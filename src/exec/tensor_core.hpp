#pragma once

#include <array>

#include "exec/small_float.hpp"

namespace warpsim::exec {

/// A matrix, row by row, with each element's weight: the exponent by which it is aligned.
struct WeightedMatrix {
  const double* values;
  const int32_t* weights;

  WeightedMatrix from(size_t first) const { return {values + first, weights + first}; }

  /// That of a zero is too low to count, whatever it is multiplied by.
  static int32_t weight(double value, const SmallFloat& format) {
    const auto exponent = static_cast<int32_t>(exponent_of(value));
    return exponent == exponent_of(0) ? exponent : std::clamp(exponent, format.min_exponent(), 128);
  }
};

/// A Tensor Core does not add as IEEE 754 does. It takes a group of exact products and the
/// accumulator, aligns them to the largest exponent, cuts each to a fixed width, and adds them all
/// at once (Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores").
struct TensorCore {
  int rows = 0, columns = 0, depth = 0;
  int group = 1;  ///< A power of two, up to 32.
  int fraction_bits = 23;
  bool half_result = false;

  /// sums += a * b. The group's size becomes a constant, so that a row of results vectorises.
  template <int kGroup = 32>
  void accumulate(double* sums, const WeightedMatrix& a, const WeightedMatrix& b) const {
    if constexpr (kGroup > 1) {
      if (std::min(group, depth) < kGroup) return accumulate<kGroup / 2>(sums, a, b);
    }
    for (int first = 0; first < depth; first += kGroup) {
      for (size_t column = 0; column < static_cast<size_t>(columns); column += kStep) {
        for (size_t row = 0; row < static_cast<size_t>(rows); ++row) {
          add_group<kGroup>(sums + row * columns + column, a.from(row * depth + first),
                            b.from(static_cast<size_t>(first) * columns + column));
        }
      }
      round(sums);
    }
  }

 private:
  static constexpr int32_t kLeastWeight = -133;
  /// Every shape has a multiple of this many columns.
  static constexpr size_t kStep = 8;

  /// Every product and sum here is exact.
  template <int kGroup>
  void add_group(double* sums, const WeightedMatrix a, const WeightedMatrix b) const {
    const size_t pitch = columns;
    alignas(64) std::array<int32_t, kStep> unit;  // The exponent of the last bit that is kept.
#pragma omp simd
    for (size_t n = 0; n < kStep; ++n) {
      int32_t most = std::max(WeightedMatrix::weight(sums[n], kSingle), kLeastWeight);
#pragma GCC unroll 32
      for (size_t k = 0; k < kGroup; ++k)
        most = std::max(most, a.weights[k] + b.weights[k * pitch + n]);
      unit[n] = most - fraction_bits;
    }
#pragma omp simd simdlen(kStep)
    for (size_t n = 0; n < kStep; ++n) {
      const double scale = power_of_two(-unit[n]);
      double total = std::trunc(sums[n] * scale);
#pragma GCC unroll 32
      for (size_t k = 0; k < kGroup; ++k)
        total += std::trunc(a.values[k] * b.values[k * pitch + n] * scale);
      sums[n] = total * power_of_two(unit[n]);
    }
  }

  /// FP16 results are rounded to nearest, and FP32 results towards zero. A zero is never negative.
  void round(double* sums) const {
    const int count = rows * columns;
    if (half_result) {
      for (int i = 0; i < count; ++i) sums[i] = kHalf.decode(kHalf.encode(sums[i])) + 0.0;
      return;
    }
    const uint64_t kept_bits = ~uint64_t{0} << (52 - std::min(fraction_bits, 23));
    for (int i = 0; i < count; ++i) {
      const double sum = sums[i];
      const double normal = std::bit_cast<double>(std::bit_cast<uint64_t>(sum) & kept_bits);
      const double cut =
          std::abs(sum) < 0x1p-126 ? std::trunc(sum * 0x1p149) * 0x1p-149 + 0.0 : normal;
      sums[i] = std::abs(sum) >= 0x1p128 ? sum * std::numeric_limits<double>::infinity() : cut;
    }
  }
};

}  // namespace warpsim::exec
