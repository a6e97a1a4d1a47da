#pragma once

#include "exec/small_float.hpp"

namespace warpsim::exec {

/// A matrix, row by row, with the power of two by which each element is aligned.
struct WeightedMatrix {
  const double* values;
  const double* weights;

  static double weight(double value, const SmallFloat& format) {
    constexpr uint64_t kExponentBits = 0x7FF0'0000'0000'0000;
    const auto power = std::bit_cast<double>(std::bit_cast<uint64_t>(value) & kExponentBits);
    return value == 0 ? 0.0 : std::clamp(power, power_of_two(format.min_exponent()), 0x1p128);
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
      for (int row = 0; row < rows; ++row) {
        const size_t in_a = static_cast<size_t>(row) * depth + first;
        const size_t in_b = static_cast<size_t>(first) * columns;
        add_group<kGroup>(sums + static_cast<size_t>(row) * columns,
                          {a.values + in_a, a.weights + in_a}, {b.values + in_b, b.weights + in_b});
      }
      round(sums);
    }
  }

 private:
  static constexpr double kLeastWeight = 0x1p-133;
  /// Every shape has a multiple of this many columns.
  static constexpr size_t kStep = 8;

  template <int kGroup>
  void add_group(double* sums, const WeightedMatrix a, const WeightedMatrix b) const {
    const size_t pitch = columns;
    const double unit = power_of_two(-fraction_bits);
    // Taking a power of two's bits from these divides 2^fraction_bits by it.
    const auto scale_bits =
        std::bit_cast<uint64_t>(power_of_two(fraction_bits)) + std::bit_cast<uint64_t>(1.0);
    for (size_t step = 0; step < pitch; step += kStep) {
#pragma omp simd simdlen(kStep)
      for (size_t n = step; n < step + kStep; ++n) {
        double top = WeightedMatrix::weight(sums[n], kSingle);
#pragma GCC unroll 32
        for (size_t k = 0; k < kGroup; ++k) {
          const double weight = a.weights[k] * b.weights[k * pitch + n];
          top = weight > top ? weight : top;
        }
        top = top > kLeastWeight ? top : kLeastWeight;
        const auto scale = std::bit_cast<double>(scale_bits - std::bit_cast<uint64_t>(top));
        double total = std::trunc(sums[n] * scale);
#pragma GCC unroll 32
        for (size_t k = 0; k < kGroup; ++k)
          total += std::trunc(a.values[k] * b.values[k * pitch + n] * scale);
        sums[n] = total * top * unit;
      }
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
