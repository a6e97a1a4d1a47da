// cvt, between all integer and floating-point types.

#include "exec/ops/float_steps.hpp"

namespace warpsim::exec {
namespace {

/// Calls `action` with the 32- or 64-bit C++ type that holds the integer `type` once extended.
template <typename Action>
void with_extended(Type type, Action action) {
  if (ptx::bits_of(type) == 64)
    return ptx::is_signed(type) ? action(int64_t{}) : action(uint64_t{});
  ptx::is_signed(type) ? action(int32_t{}) : action(uint32_t{});
}

/// Extends the low bits of a word as the narrow integer `type` says.
Slot extended(Decoder& d, Slot word, Type type) {
  if (ptx::bits_of(type) >= 32) return word;
  const Sources sources{word, d.constant(32 - ptx::bits_of(type))};
  const auto signed_bits = [](uint32_t a, uint32_t n) {
    return static_cast<int32_t>(a << (n & 31)) >> (n & 31);
  };
  const auto unsigned_bits = [](uint32_t a, uint32_t n) { return a << (n & 31) >> (n & 31); };
  return ptx::is_signed(type) ? d.compute(signed_bits, sources) : d.compute(unsigned_bits, sources);
}

/// Clamps an extended value of type `from` to the range of `to`.
Slot clamped(Decoder& d, Slot value, Type from, Type to) {
  const uint64_t most = low_bits(ptx::bits_of(to) - (ptx::is_signed(to) ? 1 : 0));
  with_extended(from, [&]<typename T>(T) {
    const uint64_t high = std::min<uint64_t>(most, std::numeric_limits<T>::max());
    const uint64_t low = std::is_signed_v<T> && ptx::is_signed(to) ? ~high : 0;
    value =
        d.compute([](T a, T lower, T upper) { return a < lower   ? lower
                                                     : a > upper ? upper
                                                                 : a; },
                  {value, d.constant(low, kWidthOf<T>), d.constant(high, kWidthOf<T>)});
  });
  return value;
}

/// Writes an extended value of type `from` as the integer result.
void write_integer(Decoder& d, Slot value, Type from, Type to) {
  const bool narrow = ptx::bits_of(to) < 32;
  const Slot result = d.result(0, to);
  const Slot resized = narrow ? d.temporary(Width::word) : result;
  with_extended(from, [&]<typename From>(From) {
    d.with_bits(to, [&]<typename To>(To) {
      d.emit(lanewise([](From a) { return static_cast<To>(a); }), resized, {value});
    });
  });
  if (narrow) d.copy(result, extended(d, resized, to), Width::word);
}

/// cvt.pack: two clamped values, shifted in below what the third operand holds.
void decode_pack(Decoder& d) {
  const Type element = d.type(0);
  Slot packed = d.instruction().src.size() > 2 ? d.source(2, Type::b32) : d.constant(0);
  for (size_t i = 0; i < 2; ++i) {
    const Slot value = clamped(d, d.source(i, Type::s32), Type::s32, element);
    packed = d.compute([](uint32_t high, uint32_t low,
                          uint32_t n) { return high << (n & 31) | (low & ((1U << (n & 31)) - 1)); },
                       {packed, value, d.constant(ptx::bits_of(element))});
  }
  d.copy(d.result(0, Type::b32), packed, Width::word);
}

template <typename T>
Slot rounded_to_whole(Decoder& d, Slot value) {
  switch (d.choice({"rni", "rzi", "rmi", "rpi"})) {
    case 0: return d.compute([](T a) { return canonical(std::nearbyint(a)); }, {value});
    case 1: return d.compute([](T a) { return canonical(std::trunc(a)); }, {value});
    case 2: return d.compute([](T a) { return canonical(std::floor(a)); }, {value});
    default: return d.compute([](T a) { return canonical(std::ceil(a)); }, {value});
  }
}

template <typename To, typename From>
To saturated(From whole, To if_nan) {
  using Limits = std::numeric_limits<To>;
  constexpr auto kAbove = static_cast<From>(power_of_two(Limits::digits));
  const bool fits = whole >= static_cast<From>(Limits::min()) && whole < kAbove;
  const auto inside = static_cast<To>(fits ? whole : From{0});
  return fits ? inside : whole > 0 ? Limits::max() : whole < 0 ? Limits::min() : if_nan;
}

template <typename From>
void float_to_integer(Decoder& d, Slot value, Type from, Type to) {
  const Slot whole = rounded_to_whole<From>(d, value);
  const bool nan_is_top_bit = from == Type::f64 || ptx::bits_of(to) == 64;
  const uint64_t top_bit = uint64_t{1} << (ptx::bits_of(to) - 1);
  const uint64_t if_nan = !nan_is_top_bit ? 0 : ptx::is_signed(to) ? -top_bit : top_bit;
  with_extended(to, [&]<typename To>(To) {
    const Slot result = d.result(0, to);
    d.emit(lanewise([](From a, To nan) { return saturated(a, nan); }), result,
           {whole, d.constant(if_nan, kWidthOf<To>)});
    if (ptx::bits_of(to) < 32) d.copy(result, clamped(d, result, to, to), Width::word);
  });
}

/// Exact, and opaque to the optimiser.
long double exactly(uint64_t value) {
  const volatile long double copy = value;
  return copy;
}

/// A value of C++ type From, as an f32 or f64 in `result`.
template <typename From>
void emit_to_float(Decoder& d, Slot result, Slot value, Type to) {
  const RoundingScope rounding(d);
  if constexpr (std::is_unsigned_v<From>) {
    // Compilers convert unsigned values with tricks that hold only when rounding to nearest.
    if (rounding_of(d.instruction()) != FE_TONEAREST) {
      return d.emit(to == Type::f32
                        ? lanewise([](From a) { return static_cast<float>(exactly(a)); })
                        : lanewise([](From a) { return static_cast<double>(exactly(a)); }),
                    result, {value});
    }
  }
  d.emit(to == Type::f32 ? lanewise([](From a) { return static_cast<float>(a); })
                         : lanewise([](From a) { return static_cast<double>(a); }),
         result, {value});
}

/// Converts `part` of source `index` to `to`, which is f32 or f64, into `result`.
void convert_to_float(Decoder& d, Slot result, Type to, size_t index, int part) {
  const Type from = d.type(1);
  if (!ptx::is_float(from)) {
    const Slot value = extended(d, d.source(index, from), from);
    return with_extended(from,
                         [&]<typename From>(From) { emit_to_float<From>(d, result, value, to); });
  }
  Slot value = float_source(d, index, from, part);
  const bool to_whole = d.instruction().has_any({"rni", "rzi", "rmi", "rpi"});
  if (from == Type::f32) {
    emit_to_float<float>(d, result, to_whole ? rounded_to_whole<float>(d, value) : value, to);
  } else {
    emit_to_float<double>(d, result, to_whole ? rounded_to_whole<double>(d, value) : value, to);
  }
  if (to == Type::f32 && from != Type::f64) {
    d.emit(lanewise([](float a) { return canonical(a); }), result, {result});
  }
}

/// From double precision, a NaN keeps its sign and the top of its fraction.
void keep_nan_payload(Decoder& d, Slot narrowed, Slot value, const SmallFloat& format) {
  const auto restore = [](uint32_t word, double wide, uint32_t fraction_bits) {
    const auto top = static_cast<uint32_t>(std::bit_cast<uint64_t>(wide) >> 32);
    const uint32_t fraction = (top << 12 | 1U << 31) >> ((32 - fraction_bits) & 31);
    return std::isnan(wide) ? (top >> 31 << 15) |
                                  (word >> (fraction_bits & 31) << (fraction_bits & 31)) | fraction
                            : word;
  };
  d.emit(lanewise(restore), narrowed, {narrowed, value, d.constant(format.fraction_bits)});
}

/// To TF32, with ties going away from zero.
void round_away(Decoder& d) {
  constexpr uint32_t kInfinity = 0x7F800000;
  const auto round = [](uint32_t a, uint32_t most) {
    const uint32_t magnitude = a << 1 >> 1;
    // Saturation takes one step down from anything that is not finite, even from a NaN.
    const uint32_t kept = (magnitude > kInfinity ? magnitude : magnitude + 0x1000) & ~0U << 13;
    return (a ^ magnitude) | (kept > most ? kept - 0x2000 : kept);
  };
  if (d.type() != Type::tf32) d.refuse();
  d.emit(lanewise(round), d.result(0, Type::b32),
         {d.source(0, Type::f32), d.constant(d.has("satfinite") ? kInfinity - 1 : UINT32_MAX)});
}

void convert_to_small_float(Decoder& d, Type to) {
  const bool from_pair = parts_of(d.type(1)) == 2;
  d.expect_operands(1, from_pair ? 1 : parts_of(to));
  std::array<Slot, 2> parts{};
  for (int part = 0; part < parts_of(to); ++part) {
    const Slot value = d.temporary(Width::wide);
    // Of two separate sources, the first becomes the upper half.
    convert_to_float(d, value, Type::f64, from_pair ? 0 : parts_of(to) - 1 - part,
                     from_pair ? part : 0);
    parts[part] = narrow_float(d, value, ptx::element_of(to));
    if (d.type(1) == Type::f64) keep_nan_payload(d, parts[part], value, format_of(to));
  }
  if (to == Type::tf32) parts[0] = d.compute([](uint32_t a) { return a << 13; }, {parts[0]});
  write_parts(d, to, parts);
}

}  // namespace

void decode_convert(Decoder& d) {
  const Type to = d.type(0);
  const Type from = d.type(1);
  if (d.has("pack")) return decode_pack(d);
  if (d.has("rna")) return round_away(d);
  if (to == Type::f32 && from == Type::bf16 && d.instruction().modifiers.empty()) {
    return d.apply([](uint32_t a) { return a << 16; });
  }
  for (const Type type : {to, from}) {
    if (ptx::bits_of(type) < 8 || ptx::bits_of(type) > 64) d.refuse();
  }
  if (ptx::is_float(to) && to != Type::f32 && to != Type::f64) return convert_to_small_float(d, to);
  d.expect_operands(1, 1);
  if (ptx::is_float(to)) {
    const Slot result = d.result(0, to);
    convert_to_float(d, result, to, 0, 0);
    return finish_float(d, result, to);
  }
  if (from == Type::f32) return float_to_integer<float>(d, float_source(d, 0, from), from, to);
  if (ptx::is_float(from)) return float_to_integer<double>(d, float_source(d, 0, from), from, to);
  const Slot value = extended(d, d.source(0, from), from);
  write_integer(d, d.has("sat") ? clamped(d, value, from, to) : value, from, to);
}

}  // namespace warpsim::exec
