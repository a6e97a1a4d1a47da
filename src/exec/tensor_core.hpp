#pragma once

#include <array>

#include "exec/small_float.hpp"

namespace warpsim::exec {

/// A Tensor Core does not add as IEEE 754 does. It takes a group of exact products and the
/// accumulator, aligns them to the largest exponent, cuts each to a fixed width, and adds them all
/// at once (Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores").
struct TensorCore {
  /// Results are computed this many at a time, side by side in a row.
  static constexpr int kColumns = 8;
  using Row = std::array<double, kColumns>;

  int group = 1;
  int fraction_bits = 23;
  bool half_result = false;

  /// The power of two by which a value of `format` is aligned.
  static double weight(double value, const SmallFloat& format) {
    const int64_t exponent = std::max<int64_t>(exponent_of(value), format.min_exponent());
    return value != 0 && exponent < 1024 ? power_of_two(exponent) : 0.0;
  }

  /// Adds a[k] * b[k][n], for k below `depth`, to each sums[n]. Rows of b are `pitch` apart.
  void accumulate(double* sums, const double* a, const double* a_weights, const double* b,
                  const double* b_weights, int depth, int pitch) const {
    for (int first = 0; first < depth; first += group) {
      const int end = std::min(first + group, depth);
      alignas(64) Row top, scale, total;
#pragma omp simd
      for (int n = 0; n < kColumns; ++n) top[n] = std::max(weight(sums[n], kSingle), kLeastWeight);
      for (int k = first; k < end; ++k) {
#pragma omp simd
        for (int n = 0; n < kColumns; ++n) {
          top[n] = std::max(top[n], a_weights[k] * b_weights[k * pitch + n]);
        }
      }
#pragma omp simd
      for (int n = 0; n < kColumns; ++n) {
        scale[n] = power_of_two(fraction_bits - exponent_of(top[n]));
        total[n] = std::trunc(sums[n] * scale[n]) + 0.0;
      }
      for (int k = first; k < end; ++k) {
#pragma omp simd
        for (int n = 0; n < kColumns; ++n) total[n] += std::trunc(a[k] * b[k * pitch + n] * scale[n]);
      }
      const double unit = power_of_two(-fraction_bits);
#pragma omp simd
      for (int n = 0; n < kColumns; ++n) total[n] *= top[n] * unit;
      round(sums, total);
    }
  }

 private:
  static constexpr double kLeastWeight = 0x1p-133;

  /// FP16 results are rounded to nearest, and FP32 results towards zero.
  void round(double* sums, const Row& total) const {
    if (half_result) {
#pragma omp simd
      for (int n = 0; n < kColumns; ++n) sums[n] = kHalf.decode(kHalf.encode(total[n])) + 0.0;
      return;
    }
#pragma omp simd
    for (int n = 0; n < kColumns; ++n) {
      const int64_t step = std::clamp<int64_t>(exponent_of(total[n]), -126, 128) - 23;
      const double cut = std::trunc(total[n] * power_of_two(-step)) * power_of_two(step) + 0.0;
      sums[n] = std::abs(cut) >= 0x1p128 ? cut * std::numeric_limits<double>::infinity() : cut;
    }
  }
};

}  // namespace warpsim::exec
