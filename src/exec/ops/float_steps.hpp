#pragma once

#include <cfenv>

#include "exec/decoder.hpp"
#include "exec/small_float.hpp"

// The steps that floating-point instructions are put together from. Formats narrower than 32 bits
// are widened to double, worked on there, and narrowed again.

namespace warpsim::exec {

/// The cards give one NaN for every single-precision result that is not a number.
template <typename T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>) {
    return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFF) : value;
  } else {
    return value;
  }
}

template <typename T>
T flushed(T value) {
  return std::abs(value) < std::numeric_limits<T>::min() ? std::copysign(T{0}, value) : value;
}

/// A NaN loses to a number, and -0 is less than +0.
template <typename T, bool kLarger>
T extreme(T a, T b) {
  const bool a_is_less = a < b || (a == b && std::signbit(a));
  return canonical(std::isnan(b) || (!std::isnan(a) && a_is_less != kLarger) ? a : b);
}

/// The host's rounding mode for the instruction's modifier.
int rounding_of(const ptx::Instruction& instruction);

/// While it lives, the ops that are emitted round as the instruction asks.
class RoundingScope {
 public:
  explicit RoundingScope(Decoder& d);
  RoundingScope(RoundingScope&&) = delete;
  ~RoundingScope();

 private:
  Decoder& d_;
};

/// 2 for a packed pair, otherwise 1.
inline int parts_of(Type type) { return type == ptx::element_of(type) ? 1 : 2; }

/// Source `index` as f32 or f64, or its `part` widened to f64, with .ftz applied.
Slot float_source(Decoder& d, size_t index, Type type, int part = 0);

/// Applies .ftz, .sat and .relu, in place, to an f32 or f64 value.
void finish_float(Decoder& d, Slot value, Type type);

/// Rounds an f64 value to the bits of `element`, with .ftz, .sat, .relu and .satfinite applied.
Slot narrow_float(Decoder& d, Slot value, Type element);

/// Writes the instruction's result from one or two narrowed parts.
void write_parts(Decoder& d, Type type, const std::array<Slot, 2>& parts);

}  // namespace warpsim::exec
