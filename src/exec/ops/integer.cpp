// Integer arithmetic. It is done on unsigned types wherever a signed one could overflow.

#include <algorithm>
#include <limits>

#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// Twice as wide as T, with its sign.
template <typename T>
using Doubled = std::conditional_t<
    sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, Int128, Uint128>,
    std::conditional_t<sizeof(T) == 4, std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>,
                       std::conditional_t<std::is_signed_v<T>, int32_t, uint32_t>>>;

template <typename T>
Stored<T> high_half(T a, T b) {
  return static_cast<Stored<T>>(Doubled<T>{a} * b >> (8 * sizeof(T)));
}

int32_t saturate(int64_t value) {
  using Limits = std::numeric_limits<int32_t>;
  return static_cast<int32_t>(std::clamp<int64_t>(value, Limits::min(), Limits::max()));
}

/// Division by zero gives all ones, as on the cards.
template <typename T>
T quotient(T a, T b) {
  if (b == 0) return static_cast<T>(-1);
  if constexpr (sizeof(T) < 8) {
    // Exact in double precision, which vectorises where integer division does not.
    return static_cast<T>(static_cast<int64_t>(static_cast<double>(a) / static_cast<double>(b)));
  } else {
    return std::is_signed_v<T> && b == static_cast<T>(-1) ? static_cast<T>(-to_stored(a)) : a / b;
  }
}

/// Writes a + b + carry, and updates the flag if the instruction has `.cc`. Subtraction is
/// a + ~b + carry, so the flag is set when there is no borrow.
void add_with_carry(Decoder& d, Slot a, Slot b) {
  const Opcode opcode = d.instruction().opcode;
  const bool reads_flag =
      opcode == Opcode::addc || opcode == Opcode::subc || opcode == Opcode::madc;
  const bool subtracts = opcode == Opcode::sub || opcode == Opcode::subc;
  if (ptx::bits_of(d.type()) < 32) d.refuse();
  d.with_bits(d.type(), [&]<typename T>(T) {
    const Sources sources{a, subtracts ? d.compute([](T y) -> T { return ~y; }, {b}) : b,
                          reads_flag ? d.carry_flag() : d.constant(subtracts, Width::predicate)};
    const Slot sum = d.compute([](T x, T y, bool c) -> T { return x + y + c; }, sources);
    if (d.has("cc")) {
      d.emit(lanewise([](T x, T y, bool c) { return x > T(~y) || (c && x == T(~y)); }),
             d.carry_flag(), sources);
    }
    d.copy(d.result(0, d.type()), sum, kWidthOf<T>);
  });
}

void decode_sum(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  if (d.has("cc") || opcode == Opcode::addc || opcode == Opcode::subc) {
    return add_with_carry(d, d.source(0, d.type()), d.source(1, d.type()));
  }
  if (d.has("sat")) {
    if (d.type() != Type::s32) d.refuse();
    return opcode == Opcode::add
               ? d.apply([](int32_t a, int32_t b) { return saturate(int64_t{a} + b); })
               : d.apply([](int32_t a, int32_t b) { return saturate(int64_t{a} - b); });
  }
  d.with_bits(d.type(), [&]<typename T>(T) {
    opcode == Opcode::add ? d.apply([](T a, T b) { return a + b; })
                          : d.apply([](T a, T b) { return a - b; });
  });
}

/// The product of the first two sources, as .lo or .hi asks.
void emit_product(Decoder& d, Slot result) {
  const Opcode opcode = d.instruction().opcode;
  const bool high = d.choice({"lo", "hi"}) == 1;
  const Sources factors{d.source(0, d.type()), d.source(1, d.type())};
  if (opcode == Opcode::mul24 || opcode == Opcode::mad24) {
    if (ptx::bits_of(d.type()) != 32) d.refuse();
    const auto product = [](uint32_t a, uint32_t b, bool is_signed, uint32_t shift) {
      const auto extend = [&](uint32_t x) -> int64_t {
        return is_signed ? static_cast<int32_t>(x << 8) >> 8 : static_cast<int32_t>(x & 0xFFFFFF);
      };
      return static_cast<uint32_t>(extend(a) * extend(b) >> (shift & 16));
    };
    return d.emit(lanewise(product), result,
                  {factors[0], factors[1], d.constant(ptx::is_signed(d.type()), Width::predicate),
                   d.constant(high ? 16 : 0)});
  }
  if (high) {
    return d.with_integer(d.type(), [&]<typename T>(T) {
      d.emit(lanewise([](T a, T b) { return high_half(a, b); }), result, factors);
    });
  }
  d.with_bits(d.type(), [&]<typename T>(T) {
    d.emit(lanewise([](T a, T b) { return a * b; }), result, factors);
  });
}

void decode_wide_product(Decoder& d, bool adds) {
  d.with_integer(d.type(), [&]<typename T>(T) {
    if constexpr (sizeof(T) < 8) {
      using Wide = Stored<Doubled<T>>;
      adds ? d.apply([](T a, T b, Wide c) { return static_cast<Wide>(Doubled<T>{a} * b) + c; })
           : d.apply([](T a, T b) { return static_cast<Wide>(Doubled<T>{a} * b); });
    } else {
      d.refuse();
    }
  });
}

void decode_product(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  const bool adds = opcode != Opcode::mul && opcode != Opcode::mul24;
  if (d.has("wide")) return decode_wide_product(d, adds);
  if (!adds) return emit_product(d, d.result(0, d.type()));
  const bool carries = opcode == Opcode::madc || d.has("cc");
  if (opcode == Opcode::mad && d.has("lo") && !carries) {
    return d.with_bits(d.type(),
                       [&]<typename T>(T) { d.apply([](T a, T b, T c) { return a * b + c; }); });
  }
  const Sources terms{d.temporary(width_of(d.type())), d.source(2, d.type())};
  emit_product(d, terms[0]);
  if (carries) return add_with_carry(d, terms[0], terms[1]);
  d.with_bits(d.type(), [&]<typename T>(T) {
    if (d.has("sat") && d.type() != Type::s32) d.refuse();
    d.emit(d.has("sat") ? lanewise([](int32_t a, int32_t b) { return saturate(int64_t{a} + b); })
                        : lanewise([](T a, T b) { return a + b; }),
           d.result(0, d.type()), terms);
  });
}

uint32_t element(uint32_t word, int index, int bits, bool is_signed) {
  const uint32_t top = word << (32 - bits * (index + 1));
  return is_signed ? static_cast<uint32_t>(static_cast<int32_t>(top) >> (32 - bits))
                   : top >> (32 - bits);
}

/// dp4a and dp2a: the elements of `a` are 8 or 16 bits wide, those of `b` 8.
template <int kBits, int kFirst>
void decode_dot_product(Decoder& d) {
  const auto dot = [](uint32_t a, uint32_t b, uint32_t sum, uint32_t signs) {
    for (int i = 0; i < 32 / kBits; ++i) {
      sum += element(a, i, kBits, (signs & 1) != 0) * element(b, kFirst + i, 8, (signs & 2) != 0);
    }
    return sum;
  };
  Sources sources = d.sources(Type::b32);
  sources[3] =
      d.constant((ptx::is_signed(d.type(0)) ? 1 : 0) | (ptx::is_signed(d.type(1)) ? 2 : 0));
  d.emit(lanewise(dot), d.result(0, Type::b32), sources);
}

void note_wide_division(const Op& op, Warp& warp) {
  const Lanes<uint64_t> a(warp, op.sources[0]);
  const Lanes<uint64_t> b(warp, op.sources[1]);
  warp.trace.value(warp.active & lanes_where([&](int l) { return (a[l] | b[l]) >> 32 != 0; }), 0);
}

template <typename T>
void decode_either_sign(Decoder& d) {
  using U = Stored<T>;
  if (d.instruction().has_slow_path())
    d.emit(vectorised<note_wide_division>(), 0, d.sources(d.type()));
  switch (d.instruction().opcode) {
    case Opcode::div: return d.apply([](T a, T b) { return quotient(a, b); });
    case Opcode::rem:
      return d.apply([](T a, T b) -> U {
        return b == 0 ? ~U{0} : to_stored(a) - to_stored(quotient(a, b)) * to_stored(b);
      });
    case Opcode::abs:
      return d.apply([](T a) -> U { return std::cmp_less(a, 0) ? -to_stored(a) : to_stored(a); });
    case Opcode::neg: return d.apply([](T a) -> U { return -to_stored(a); });
    case Opcode::min: return d.apply([](T a, T b) { return a < b ? a : b; });
    case Opcode::max: return d.apply([](T a, T b) { return a < b ? b : a; });
    case Opcode::sad:
      return d.apply([](T a, T b, U c) -> U {
        return c + (a < b ? to_stored(b) - to_stored(a) : to_stored(a) - to_stored(b));
      });
    default: d.refuse();
  }
}

/// add, min and max on pairs of 16-bit numbers, and min and max with .relu.
template <int kBits>
void decode_packed(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  const bool is_signed = d.type() == Type::s16x2 || d.type() == Type::s32;
  if ((opcode != Opcode::add && opcode != Opcode::min && opcode != Opcode::max) ||
      (d.has("relu") && !is_signed) || d.instruction().has_any({"sat", "cc"})) {
    d.refuse();
  }
  enum Mode : uint8_t { kSigned = 1, kAdds = 2, kLarger = 4, kClamps = 8 };
  const auto each_part = [](uint32_t a, uint32_t b, uint32_t mode) {
    uint32_t packed = 0;
    for (int i = 0; i < 32 / kBits; ++i) {
      const auto x = static_cast<int32_t>(element(a, i, kBits, (mode & kSigned) != 0));
      const auto y = static_cast<int32_t>(element(b, i, kBits, (mode & kSigned) != 0));
      const int32_t extreme = (mode & kLarger) != 0 ? std::max(x, y) : std::min(x, y);
      const uint32_t part = (mode & kAdds) != 0     ? static_cast<uint32_t>(x) + y
                            : (mode & kClamps) != 0 ? std::max(extreme, 0)
                                                    : extreme;
      packed |= (part & low_bits(kBits)) << kBits * i;
    }
    return packed;
  };
  Sources sources = d.sources(Type::b32);
  sources[2] = d.constant((is_signed ? kSigned : 0) | (opcode == Opcode::add ? kAdds : 0) |
                          (opcode == Opcode::max ? kLarger : 0) | (d.has("relu") ? kClamps : 0));
  d.emit(lanewise(each_part), d.result(0, Type::b32), sources);
}

}  // namespace

void decode_integer(Decoder& d) {
  if (d.instruction().has_any({"ftz", "rn", "rz", "rm", "rp", "approx", "full", "NaN"})) d.refuse();
  if (d.type() == Type::s16x2 || d.type() == Type::u16x2) return decode_packed<16>(d);
  if (d.has("relu")) return decode_packed<32>(d);
  const Opcode opcode = d.instruction().opcode;
  if (opcode <= Opcode::subc) return decode_sum(d);
  if (opcode <= Opcode::mad24 && opcode != Opcode::fma) return decode_product(d);
  if (opcode == Opcode::dp4a) return decode_dot_product<8, 0>(d);
  if (opcode == Opcode::dp2a) {
    return d.choice({"lo", "hi"}) == 0 ? decode_dot_product<16, 0>(d)
                                       : decode_dot_product<16, 2>(d);
  }
  d.with_integer(d.type(), [&]<typename T>(T) { decode_either_sign<T>(d); });
}

}  // namespace warpsim::exec
