#include "exec/ops/float_steps.hpp"

namespace warpsim::exec {
namespace {

void set_rounding(const Op& op, Warp& /*warp*/) { std::fesetround(static_cast<int>(op.argument)); }

template <typename Action>
void with_format(const Decoder& d, Type element, Action action) {
  switch (element) {
    case Type::f16: return action(std::integral_constant<Type, Type::f16>());
    case Type::bf16: return action(std::integral_constant<Type, Type::bf16>());
    case Type::tf32: return action(std::integral_constant<Type, Type::tf32>());
    case Type::e4m3: return action(std::integral_constant<Type, Type::e4m3>());
    case Type::e5m2: return action(std::integral_constant<Type, Type::e5m2>());
    default: d.refuse();
  }
}

/// Zeroes the subnormal value in the low bits of `word`.
Slot flush_narrow(Decoder& d, Slot word, const SmallFloat& format) {
  const uint32_t fraction = (1U << format.fraction_bits) - 1;
  return d.compute([](uint32_t a, uint32_t exponent,
                      uint32_t sign) { return (a & exponent) == 0 ? a & sign : a; },
                   {word, d.constant(format.nan() & ~fraction), d.constant(format.sign())});
}

template <typename T>
void clamp_result(Decoder& d, Slot value) {
  if (d.has("sat")) {
    d.emit(lanewise([](T a) { return a > 1 ? T{1} : a > 0 ? a : T{0}; }), value, {value});
  }
  if (d.has("relu")) d.emit(lanewise([](T a) { return a <= 0 ? T{0} : a; }), value, {value});
}

/// In a conversion, .ftz concerns only the single-precision side.
bool flushes_narrow(const Decoder& d) {
  return d.has("ftz") && d.instruction().opcode != Opcode::cvt;
}

}  // namespace

int rounding_of(const ptx::Instruction& instruction) {
  if (instruction.has_any({"rz", "rzi"})) return FE_TOWARDZERO;
  if (instruction.has_any({"rm", "rmi"})) return FE_DOWNWARD;
  if (instruction.has_any({"rp", "rpi"})) return FE_UPWARD;
  return FE_TONEAREST;
}

RoundingScope::RoundingScope(Decoder& d) : d_(d) {
  const int mode = rounding_of(d.instruction());
  if (mode != FE_TONEAREST) d.emit(set_rounding, 0, {}, mode);
}

RoundingScope::~RoundingScope() {
  if (rounding_of(d_.instruction()) != FE_TONEAREST) d_.emit(set_rounding, 0, {}, FE_TONEAREST);
}

Slot float_source(Decoder& d, size_t index, Type type, int part) {
  Slot slot = d.source(index, type);
  if (type == Type::f32) {
    return d.has("ftz") ? d.compute([](float a) { return flushed(a); }, {slot}) : slot;
  }
  if (type == Type::f64) {
    const bool flushes = d.has("ftz") && d.has("approx");
    return flushes ? d.compute([](double a) { return flushed(a); }, {slot}) : slot;
  }
  const Type element = ptx::element_of(type);
  if (part == 1) {
    slot = d.compute([](uint32_t a, uint32_t n) { return a >> (n & 31); },
                     {slot, d.constant(ptx::bits_of(element))});
  }
  if (flushes_narrow(d)) slot = flush_narrow(d, slot, format_of(element));
  with_format(d, element, [&]<typename Format>(Format) {
    slot = d.compute([](uint32_t a) { return format_of(Format::value).decode(a); }, {slot});
  });
  return slot;
}

void finish_float(Decoder& d, Slot value, Type type) {
  if (type == Type::f32) {
    if (d.has("ftz")) d.emit(lanewise([](float a) { return flushed(a); }), value, {value});
    clamp_result<float>(d, value);
  } else {
    if (d.has("ftz") && d.has("approx")) {
      d.emit(lanewise([](double a) { return flushed(a); }), value, {value});
    }
    clamp_result<double>(d, value);
  }
}

Slot narrow_float(Decoder& d, Slot value, Type element) {
  const SmallFloat format = format_of(element);
  clamp_result<double>(d, value);
  if (d.has("satfinite")) {
    const uint64_t largest = std::bit_cast<uint64_t>(format.decode(format.largest()));
    d.emit(lanewise([](double a, double most) { return a > most    ? most
                                                       : a < -most ? -most
                                                                   : a; }),
           value, {value, d.constant(largest, Width::wide)});
  }
  const int mode = rounding_of(d.instruction());
  const Sources sources{value,
                        d.constant(mode == FE_TOWARDZERO || mode == FE_DOWNWARD, Width::predicate),
                        d.constant(mode == FE_TOWARDZERO || mode == FE_UPWARD, Width::predicate)};
  Slot word = 0;
  {
    const RoundingScope rounding(d);
    with_format(d, element, [&]<typename Format>(Format) {
      word = d.compute(
          [](double a, bool positive_stays_finite, bool negative_stays_finite) {
            const bool stays_finite = a > 0 ? positive_stays_finite : negative_stays_finite;
            return format_of(Format::value).encode(a, stays_finite);
          },
          sources);
    });
  }
  return flushes_narrow(d) ? flush_narrow(d, word, format) : word;
}

void write_parts(Decoder& d, Type type, const std::array<Slot, 2>& parts) {
  if (parts_of(type) == 1) return d.copy(d.result(0, type), parts[0], Width::word);
  d.emit(lanewise([](uint32_t low, uint32_t high, uint32_t n) { return low | high << (n & 31); }),
         d.result(0, type), {parts[0], parts[1], d.constant(ptx::bits_of(type) / 2)});
}

}  // namespace warpsim::exec
