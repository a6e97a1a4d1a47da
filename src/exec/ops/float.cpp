// Floating-point arithmetic. Approximate forms are computed accurately, which is within their
// bounds.

#include "exec/ops/float_steps.hpp"
#include "exec/tensor_map.hpp"

namespace warpsim::exec {
namespace {

/// a * b + c for narrow formats, whose product is exact. An inexact sum is made odd, so that
/// rounding it again gives what a single rounding would.
double fma_to_odd(double a, double b, double c) {
  const double product = a * b;
  const double sum = product + c;
  const double part = sum - product;
  const double error = (product - (sum - part)) + (c - part);
  const auto bits = std::bit_cast<int64_t>(sum);
  const bool adjusts = std::abs(error) > 0 && (bits & 1) == 0;
  return std::bit_cast<double>(bits + (!adjusts ? 0 : (error > 0) == (sum > 0) ? 1 : -1));
}

/// A result is flushed if it is tiny when rounded to full precision, which `doubled` is, even where
/// rounding it as a subnormal reached the smallest normal value.
template <typename T>
T flushed_if_tiny(T result, T doubled) {
  const bool is_tiny = (std::abs(result) <= std::numeric_limits<T>::min()) &
                       (std::abs(doubled) < 2 * std::numeric_limits<T>::min());
  return canonical(is_tiny ? std::copysign(T{0}, result) : result);
}

/// The inline code for a division, reciprocal or root handles operands of moderate size, and calls
/// a subroutine for the rest.
template <typename T>
void note_slow_path(const Op& op, Warp& warp) {
  const Lanes<T> a(warp, op.sources[0]);
  const Lanes<T> b(warp, op.sources[1]);
  const bool is_root = op.argument != 0;
  constexpr T kSmall = std::numeric_limits<T>::min() * (1 << 24);
  const auto moderate = [](T x) { return (std::abs(x) >= kSmall) & (std::abs(x) <= 1 / kSmall); };
  const LaneMask fast =
      lanes_where([&](int l) { return moderate(a[l]) & moderate(b[l]) & (!is_root | (a[l] > 0)); });
  warp.trace.value(warp.active & ~fast, 0);
}

template <typename T>
Handler special_function(const Decoder& d) {
  switch (d.instruction().opcode) {
    case Opcode::rsqrt:
      return lanewise([](T a) { return canonical(static_cast<T>(1 / std::sqrt(double{a}))); });
    case Opcode::sin: return lanewise([](T a) { return canonical(std::sin(a)); });
    case Opcode::cos: return lanewise([](T a) { return canonical(std::cos(a)); });
    case Opcode::lg2: return lanewise([](T a) { return canonical(std::log2(a)); });
    case Opcode::ex2: return lanewise([](T a) { return canonical(std::exp2(a)); });
    case Opcode::tanh: return lanewise([](T a) { return canonical(std::tanh(a)); });
    default: d.refuse();
  }
}

template <typename T>
Handler arithmetic(const Decoder& d) {
  switch (d.instruction().opcode) {
    case Opcode::add: return lanewise([](T a, T b) { return canonical(a + b); });
    case Opcode::sub: return lanewise([](T a, T b) { return canonical(a - b); });
    case Opcode::mul:
      if (d.has("ftz")) return lanewise([](T a, T b) { return flushed_if_tiny(a * b, 2 * a * b); });
      return lanewise([](T a, T b) { return canonical(a * b); });
    case Opcode::mad:
    case Opcode::fma:
      if (ptx::is_half(d.type())) {
        return lanewise([](double a, double b, double c) { return fma_to_odd(a, b, c); });
      }
      if (d.has("ftz")) {
        return lanewise([](T a, T b, T c) {
          return flushed_if_tiny(std::fma(a, b, c), std::fma(2 * a, b, 2 * c));
        });
      }
      return lanewise([](T a, T b, T c) { return canonical(std::fma(a, b, c)); });
    case Opcode::div:
      if (d.has("approx")) {  // It multiplies by a reciprocal, which is zero for the largest
                              // divisors.
        return lanewise(
            [](T a, T b) { return canonical(std::abs(b) > 0x1p126F ? a * (0 / b) : a / b); });
      }
      if (d.has("ftz")) return lanewise([](T a, T b) { return flushed_if_tiny(a / b, 2 * a / b); });
      return lanewise([](T a, T b) { return canonical(a / b); });
    case Opcode::rcp: return lanewise([](T a) { return canonical(1 / a); });
    case Opcode::sqrt: return lanewise([](T a) { return canonical(std::sqrt(a)); });
    case Opcode::abs: return lanewise([](T a) { return canonical(std::abs(a)); });
    case Opcode::neg: return lanewise([](T a) { return canonical(-a); });
    case Opcode::min: return lanewise([](T a, T b) { return extreme<T, false>(a, b); });
    case Opcode::max: return lanewise([](T a, T b) { return extreme<T, true>(a, b); });
    case Opcode::copysign: return lanewise([](T a, T b) { return std::copysign(b, a); });
    default: return special_function<T>(d);
  }
}

/// min and max with .NaN or .xorsign.abs.
template <typename T>
void emit_modified_extreme(Decoder& d, Slot result, const Sources& sources) {
  Sources compared = sources;
  for (size_t i = 0; i < 2 && d.has("xorsign"); ++i) {
    compared[i] = d.compute([](T a) { return std::abs(a); }, {sources[i]});
  }
  const Sources all{d.temporary(kWidthOf<T>), sources[0], sources[1]};
  d.emit(arithmetic<T>(d), all[0], compared);
  if (d.has("xorsign")) {
    d.emit(lanewise([](T r, T a, T b) {
             return canonical(std::signbit(a) != std::signbit(b) ? -r : r);
           }),
           all[0], all);
  }
  if (d.has("NaN")) {
    d.emit(lanewise([](T r, T a, T b) { return std::isunordered(a, b) ? canonical(a + b) : r; }),
           all[0], all);
  }
  d.copy(result, all[0], kWidthOf<T>);
}

template <typename T>
void emit_arithmetic(Decoder& d, Slot result, int part) {
  const ptx::Instruction& instruction = d.instruction();
  Sources sources{};
  for (size_t i = 0; i < instruction.src.size(); ++i)
    sources[i] = float_source(d, i, d.type(), part);
  if (instruction.has_slow_path()) {
    d.emit(vectorised<note_slow_path<T>>(), 0, {sources[0], sources[instruction.src.size() - 1]},
           instruction.opcode == Opcode::sqrt ? 1 : 0);
  }
  if (instruction.has_any({"NaN", "xorsign"})) return emit_modified_extreme<T>(d, result, sources);
  const RoundingScope rounding(d);
  d.emit(arithmetic<T>(d), result, sources);
}

/// fma.oob gives zero if a factor is what a tensor copy puts outside its tensor.
Slot zero_if_outside(Decoder& d, Slot result, int part) {
  return d.compute(
      [](uint32_t value, uint32_t a, uint32_t b, uint32_t shift) {
        const auto is_fill = [&](uint32_t x) {
          return (x >> (shift & 16) & 0x7FFF) == kOutsideNan;
        };
        return is_fill(a) || is_fill(b) ? 0 : value;
      },
      {result, d.source(0, Type::b32), d.source(1, Type::b32), d.constant(16ULL * part)});
}

template <typename T>
void decode_class_test(Decoder& d) {
  // One bit for each of NaN, infinite, subnormal, and normal or zero.
  constexpr std::array<uint32_t, 6> kClasses{0b0011, 0b0100, 0b0111, 0b1000, 0b0001, 0b0010};
  const uint32_t wanted =
      kClasses[d.choice({"finite", "infinite", "number", "notanumber", "normal", "subnormal"})];
  d.emit(lanewise([](T a, uint32_t classes) {
           const uint32_t own = std::isnan(a) ? 8 : std::isinf(a) ? 4 : flushed(a) != a ? 2 : 1;
           return (classes & own) != 0;
         }),
         d.result(0, Type::pred), {d.source(0, d.type()), d.constant(wanted)});
}

}  // namespace

void decode_float(Decoder& d) {
  const Type type = d.type();
  const ptx::Instruction& instruction = d.instruction();
  if (instruction.has_any({"lo", "hi", "wide", "cc"})) d.refuse();
  if (ptx::is_half(type) && instruction.opcode != Opcode::testp && !instruction.has_slow_path()) {
    std::array<Slot, 2> parts{};
    for (int part = 0; part < parts_of(type); ++part) {
      const Slot value = d.temporary(Width::wide);
      emit_arithmetic<double>(d, value, part);
      parts[part] = narrow_float(d, value, ptx::element_of(type));
      if (d.has("oob")) parts[part] = zero_if_outside(d, parts[part], part);
    }
    return write_parts(d, type, parts);
  }
  if ((type != Type::f32 && type != Type::f64) || d.has("oob")) d.refuse();
  if (instruction.opcode == Opcode::testp) {
    return type == Type::f32 ? decode_class_test<float>(d) : decode_class_test<double>(d);
  }
  const Slot result = d.result(0, type);
  type == Type::f32 ? emit_arithmetic<float>(d, result, 0) : emit_arithmetic<double>(d, result, 0);
  finish_float(d, result, type);
}

}  // namespace warpsim::exec
