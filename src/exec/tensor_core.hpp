#pragma once

#include "exec/small_float.hpp"

namespace warpsim::exec {

/// A matrix, row by row, with the power of two by which each element is aligned.
struct WeightedMatrix {
  const double* values;
  const double* weights;

  WeightedMatrix from(size_t first) const { return {values + first, weights + first}; }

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
  static constexpr double kLeastWeight = 0x1p-133;
  /// Every shape has a multiple of this many columns.
  static constexpr size_t kStep = 8;

  static constexpr auto larger = [](double x, double y) { return x > y ? x : y; };

  /// As a tree, which the host gets through sooner than a chain. Every sum here is exact.
  template <size_t kFirst, size_t kCount>
  static double reduce(auto combine, auto term) {
    if constexpr (kCount == 1) {
      return term(kFirst);
    } else {
      return combine(reduce<kFirst, kCount / 2>(combine, term),
                     reduce<kFirst + kCount / 2, kCount / 2>(combine, term));
    }
  }

  template <int kGroup>
  void add_group(double* sums, const WeightedMatrix a, const WeightedMatrix b) const {
    const size_t pitch = columns;
    const double unit = power_of_two(-fraction_bits);
    // Taking a power of two's bits from these divides 2^fraction_bits by it.
    const auto scale_bits =
        std::bit_cast<uint64_t>(power_of_two(fraction_bits)) + std::bit_cast<uint64_t>(1.0);
#pragma omp simd simdlen(kStep)
    for (size_t n = 0; n < kStep; ++n) {
      const double most = reduce<0, kGroup>(
          larger, [&](size_t k) { return a.weights[k] * b.weights[k * pitch + n]; });
      const double top =
          larger(most, larger(WeightedMatrix::weight(sums[n], kSingle), kLeastWeight));
      const auto scale = std::bit_cast<double>(scale_bits - std::bit_cast<uint64_t>(top));
      const double total =
          std::trunc(sums[n] * scale) + reduce<0, kGroup>(std::plus<>(), [&](size_t k) {
            return std::trunc(a.values[k] * b.values[k * pitch + n] * scale);
          });
      sums[n] = total * top * unit;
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
