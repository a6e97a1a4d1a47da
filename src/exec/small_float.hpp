#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "ptx/types.hpp"

namespace warpsim::exec {

constexpr double power_of_two(int64_t exponent) {
  return std::bit_cast<double>((exponent + 1023) << 52);
}

/// floor(log2 |value|) for normal values, and -1023 for zero.
constexpr int64_t exponent_of(double value) {
  return (std::bit_cast<int64_t>(value) >> 52 & 0x7FF) - 1023;
}

/// A binary floating-point format narrower than double, which holds all of its values exactly.
/// Nothing here branches, so loops over lanes vectorise.
struct SmallFloat {
  int exponent_bits;
  int fraction_bits;
  bool has_infinity = true;

  constexpr int bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  constexpr uint32_t sign() const { return 1U << (bits() - 1); }
  constexpr uint32_t nan() const { return sign() - 1; }
  constexpr uint32_t largest() const { return nan() - (has_infinity ? 1U << fraction_bits : 1); }

  double decode(uint32_t word) const {
    const uint32_t magnitude = word & nan();
    const uint32_t scale = std::max(magnitude >> fraction_bits, 1U) - 1;
    const auto digits = static_cast<int32_t>(magnitude - (scale << fraction_bits));
    // Floats hold every value too, and fill a vector as the words do.
    const auto power = [](int exponent) { return std::bit_cast<float>((exponent + 127) << 23); };
    float value = static_cast<float>(digits) * power(-fraction_bits) *
                  power(static_cast<int>(scale) + min_exponent());
    value = magnitude > largest() ? std::numeric_limits<float>::infinity() : value;
    value = magnitude > largest() + (has_infinity ? 1 : 0) ? std::numeric_limits<float>::quiet_NaN()
                                                           : value;
    return (word & sign()) != 0 ? -value : value;
  }

  /// Rounds in the host's current mode. Finite values that overflow stop at the largest if
  /// `stays_finite`, as directed rounding needs.
  uint32_t encode(double value, bool stays_finite = false) const {
    const int64_t exponent = std::clamp<int64_t>(exponent_of(value), min_exponent(), 128);
    const double digits = std::abs(std::nearbyint(value * power_of_two(fraction_bits - exponent)));
    const double limit = largest() + (stays_finite && !std::isinf(value) ? 0.0 : 1.0);
    const double exact =
        digits + static_cast<int32_t>(exponent - min_exponent()) * double(1 << fraction_bits);
    const auto magnitude =
        static_cast<uint32_t>(static_cast<int32_t>(exact < limit ? exact : limit));
    return std::isnan(value) ? nan() : magnitude | (std::signbit(value) ? sign() : 0);
  }
};

constexpr SmallFloat kHalf{5, 10};
constexpr SmallFloat kBFloat{8, 7};
constexpr SmallFloat kTensorFloat{8, 10};  ///< The top 19 bits of a word.
constexpr SmallFloat kSingle{8, 23};
constexpr SmallFloat kE4M3{4, 3, false};
constexpr SmallFloat kE5M2{5, 2};

constexpr SmallFloat format_of(ptx::Type element) {
  switch (element) {
    case ptx::Type::f16: return kHalf;
    case ptx::Type::bf16: return kBFloat;
    case ptx::Type::tf32: return kTensorFloat;
    case ptx::Type::e4m3: return kE4M3;
    case ptx::Type::e5m2: return kE5M2;
    default: return kSingle;
  }
}

}  // namespace warpsim::exec
