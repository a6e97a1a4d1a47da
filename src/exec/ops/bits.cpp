// Logic, shifts and bit fields.

#include <algorithm>

#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

template <typename T>
constexpr uint32_t kBits = 8 * sizeof(T);

template <typename Logic>
void combine_predicates(const Op& op, Warp& warp) {
  warp.set_predicate(op.result,
                     Logic{}(warp.predicate(op.sources[0]), warp.predicate(op.sources[1])));
}

template <typename Logic>
void decode_logic(Decoder& d) {
  Sources sources = d.sources(d.type());
  if (d.instruction().opcode == Opcode::not_) sources[1] = d.constant(~0ULL, width_of(d.type()));
  if (d.type() == Type::pred)
    return d.emit(combine_predicates<Logic>, d.result(0, d.type()), sources);
  d.with_bits(d.type(), [&]<typename T>(T) {
    d.emit(lanewise([](T a, T b) -> T { return Logic{}(a, b); }), d.result(0, d.type()), sources);
  });
}

uint32_t look_up_logic(uint32_t a, uint32_t b, uint32_t c, uint32_t table) {
  uint32_t result = 0;
  for (int row = 0; row < 8; ++row) {
    const uint32_t term =
        ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
    result |= term & -(table >> row & 1);
  }
  return result;
}

template <typename T>
T shift_right(T a, uint32_t count) {
  const T shifted = a >> std::min(count, kBits<T> - 1);
  return std::is_signed_v<T> || count < kBits<T> ? shifted : 0;
}

void decode_funnel_shift(Decoder& d) {
  Sources sources = d.sources(Type::b32);
  sources[2] = d.choice({"clamp", "wrap"}) == 0
                   ? d.compute([](uint32_t n) { return std::min(n, 32U); }, {sources[2]})
                   : d.compute([](uint32_t n) { return n & 31; }, {sources[2]});
  const auto left = [](uint32_t low, uint32_t high, uint32_t n) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) << (n & 63) >> 32);
  };
  const auto right = [](uint32_t low, uint32_t high, uint32_t n) {
    return static_cast<uint32_t>((uint64_t{high} << 32 | low) >> (n & 63));
  };
  d.emit(d.choice({"l", "r"}) == 0 ? lanewise(left) : lanewise(right), d.result(0, Type::b32),
         sources);
}

template <typename T>
T reversed(T value) {
  T mask = ~T{0};
  for (uint32_t width = kBits<T> / 2; width > 0; width /= 2) {
    mask ^= mask << width;
    value = (value >> width & mask) | (value << width & ~mask);
  }
  return value;
}

/// The most significant bit that differs from the sign, or all ones.
template <typename T>
uint32_t find_top_bit(T a) {
  const Stored<T> magnitude = std::cmp_less(a, 0) ? ~to_stored(a) : to_stored(a);
  return static_cast<uint32_t>(std::bit_width(magnitude)) - 1;
}

/// 32-bit forms use the low byte of a position or length. The cards' 64-bit forms use all of it.
template <typename T>
uint32_t field_operand(uint32_t value) {
  return sizeof(T) == 8 ? std::min(value, 255U) : value & 0xFF;
}

template <typename T>
T extract_field(T a, uint32_t position, uint32_t length) {
  length = field_operand<T>(length);
  if (length == 0) return 0;
  const Stored<T> shifted = to_stored(shift_right(a, field_operand<T>(position)));
  const uint32_t spare = kBits<T> - std::min(length, kBits<T>);
  return static_cast<T>(shifted << spare) >> spare;
}

template <typename T>
T insert_field(T field, T base, uint32_t position, uint32_t length) {
  position = field_operand<T>(position);
  if (position >= kBits<T>) return base;
  const auto mask = static_cast<T>(low_bits(field_operand<T>(length)) << position);
  return (base & ~mask) | (field << position & mask);
}

uint32_t find_nth_set(uint32_t mask, uint32_t base, int32_t offset) {
  if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
  int64_t remaining = std::abs(int64_t{offset});
  for (uint32_t position = base; position < 32; position += offset > 0 ? 1 : -1) {
    if ((mask >> position & 1) != 0 && --remaining == 0) return position;
  }
  return ~0U;
}

uint32_t permute_bytes(uint32_t a, uint32_t b, uint32_t selector) {
  uint32_t result = 0;
  for (int i = 0; i < 4; ++i, selector >>= 4) {
    const uint32_t byte = ((selector & 4) != 0 ? b : a) >> (selector & 3) * 8 & 0xFF;
    result |= ((selector & 8) != 0 ? (byte >> 7) * 0xFF : byte) << 8 * i;
  }
  return result;
}

void decode_permute(Decoder& d) {
  Sources sources = d.sources(Type::b32);
  if (!d.instruction().modifiers.empty()) {
    // Each mode is four plain selectors, of which the operand's low bits pick one.
    constexpr std::array<uint64_t, 6> kModes{0x6543'5432'4321'3210, 0x0123'7012'6701'5670,
                                             0x3333'2222'1111'0000, 0x3333'3222'3211'3210,
                                             0x3210'2210'1110'0000, 0x3232'1010'3232'1010};
    const uint64_t mode = kModes[d.choice({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})];
    sources[2] = d.compute(
        [](uint64_t table, uint32_t c) { return static_cast<uint32_t>(table >> (c & 3) * 16); },
        {d.constant(mode, Width::wide), sources[2]});
  }
  d.emit(lanewise([](uint32_t a, uint32_t b, uint32_t c) { return permute_bytes(a, b, c); }),
         d.result(0, Type::b32), sources);
}

/// bmsk and szext, whose bit counts either wrap or stop at 32.
void decode_mask(Decoder& d) {
  const bool wraps = d.choice({"clamp", "wrap"}) == 1;
  const auto count = [&](size_t index) {
    const Slot slot = d.source(index, Type::b32);
    return wraps ? d.compute([](uint32_t n) { return n & 31; }, {slot})
                 : d.compute([](uint32_t n) { return std::min(n, 32U); }, {slot});
  };
  if (d.instruction().opcode == Opcode::bmsk) {
    return d.emit(lanewise([](uint32_t at, uint32_t n) { return insert_field(~0U, 0U, at, n); }),
                  d.result(0, Type::b32), {count(0), count(1)});
  }
  d.emit(ptx::is_signed(d.type())
             ? lanewise([](int32_t a, uint32_t n) { return extract_field(a, 0, n); })
             : lanewise([](uint32_t a, uint32_t n) { return extract_field(a, 0, n); }),
         d.result(0, Type::b32), {d.source(0, Type::b32), count(1)});
}

template <typename T>
void decode_by_sign(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  if (opcode == Opcode::shr) return d.apply([](T a, uint32_t n) { return shift_right(a, n); });
  if (opcode == Opcode::cnot) return d.apply([](T a) -> T { return a == 0 ? 1 : 0; });
  if constexpr (sizeof(T) >= 4) {
    if (opcode == Opcode::bfe) {
      return d.apply([](T a, uint32_t at, uint32_t n) { return extract_field(a, at, n); });
    }
    if (!d.has("shiftamt")) return d.apply([](T a) { return find_top_bit(a); });
    return d.apply([](T a) {
      const uint32_t top = find_top_bit(a);
      return top == ~0U ? top : kBits<T> - 1 - top;
    });
  }
  d.refuse();
}

template <typename T>
void decode_by_width(Decoder& d) {
  switch (d.instruction().opcode) {
    case Opcode::shl:
      return d.apply([](T a, uint32_t n) -> T { return n < kBits<T> ? a << n : 0; });
    case Opcode::popc: return d.apply([](T a) { return std::popcount(a); });
    case Opcode::clz: return d.apply([](T a) { return std::countl_zero(a); });
    case Opcode::brev: return d.apply([](T a) { return reversed(a); });
    default:
      return d.apply([](T a, T b, uint32_t at, uint32_t n) { return insert_field(a, b, at, n); });
  }
}

}  // namespace

Handler predicate_logic(uint32_t and_or_xor) {
  constexpr std::array<Handler, 3> kHandlers{combine_predicates<std::bit_and<>>,
                                             combine_predicates<std::bit_or<>>,
                                             combine_predicates<std::bit_xor<>>};
  return kHandlers[and_or_xor];
}

void decode_bits(Decoder& d) {
  if (ptx::is_float(d.type())) d.refuse();
  switch (d.instruction().opcode) {
    case Opcode::and_: return decode_logic<std::bit_and<>>(d);
    case Opcode::or_: return decode_logic<std::bit_or<>>(d);
    case Opcode::xor_:
    case Opcode::not_: return decode_logic<std::bit_xor<>>(d);
    case Opcode::lop3:
      return d.apply(
          [](uint32_t a, uint32_t b, uint32_t c, uint32_t t) { return look_up_logic(a, b, c, t); });
    case Opcode::shf: return decode_funnel_shift(d);
    case Opcode::fns:
      return d.apply([](uint32_t a, uint32_t b, int32_t c) { return find_nth_set(a, b, c); });
    case Opcode::bmsk:
    case Opcode::szext: return decode_mask(d);
    case Opcode::prmt: return decode_permute(d);
    case Opcode::shr:
    case Opcode::cnot:
    case Opcode::bfe:
    case Opcode::bfind:
      return d.with_integer(d.type(), [&]<typename T>(T) { decode_by_sign<T>(d); });
    default: return d.with_bits(d.type(), [&]<typename T>(T) { decode_by_width<T>(d); });
  }
}

}  // namespace warpsim::exec
