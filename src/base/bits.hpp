#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>

namespace warpsim {

constexpr int kWarpSize = 32;

/// One bit per thread of a warp.
using LaneMask = uint32_t;
constexpr LaneMask kAllLanes = ~LaneMask{0};

/// `1 << lane` as a table, which vectorises where a shift by a different amount per lane may not.
template <typename Word>
alignas(64) inline constexpr auto kLaneBit = [] {
  std::array<Word, kWarpSize> bits{};
  for (int lane = 0; lane < kWarpSize; ++lane) bits[lane] = Word{1} << lane;
  return bits;
}();

/// The positions of the set bits, lowest first: `for (int lane : SetBits(mask))`.
template <std::unsigned_integral Word>
class SetBits {
 public:
  explicit constexpr SetBits(Word bits) : bits_(bits) {}
  constexpr SetBits begin() const { return *this; }
  constexpr SetBits end() const { return SetBits(0); }
  constexpr int operator*() const { return std::countr_zero(bits_); }
  constexpr void operator++() { bits_ &= bits_ - 1; }
  constexpr bool operator==(const SetBits&) const = default;

 private:
  Word bits_;
};

template <std::integral T, std::integral U>
constexpr T ceil_div(T value, U divisor) {
  return static_cast<T>((value + divisor - 1) / divisor);
}

template <std::integral T, std::integral U>
constexpr T round_up(T value, U multiple) {
  return static_cast<T>(ceil_div(value, multiple) * multiple);
}

/// A word whose lowest `count` bits are set, for 0 to 64 bits.
constexpr uint64_t low_bits(uint64_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

/// Scatters regular inputs, such as strided addresses, over 32 bits.
constexpr uint32_t scramble(uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return static_cast<uint32_t>(((value ^ (value >> 29)) * 0xBF58476D1CE4E5B9) >> 32);
}

}  // namespace warpsim
