#pragma once

#include <bit>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/instruction_set.hpp"
#include "exec/state.hpp"

// Handlers are plain loops over 32 lanes. Each is compiled once per instruction set, and the
// compiler turns the loop into a few vector instructions.

namespace warpsim::exec {

template <Handler kHandler>
WARPSIM_FOR_AVX2 void with_avx2(const Op& op, Warp& warp) {
  kHandler(op, warp);
}

template <Handler kHandler>
WARPSIM_FOR_AVX512 void with_avx512(const Op& op, Warp& warp) {
  kHandler(op, warp);
}

template <Handler kHandler>
Handler vectorised() {
  if (host_instruction_set() == InstructionSet::avx512) return with_avx512<kHandler>;
  return host_instruction_set() == InstructionSet::avx2 ? with_avx2<kHandler> : kHandler;
}

/// How a lane of type T is held in a slot.
template <typename T>
using Stored = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

template <typename T>
constexpr Width kWidthOf = std::is_same_v<T, bool> ? Width::predicate
                           : sizeof(T) == 8        ? Width::wide
                                                   : Width::word;

template <typename T>
T from_stored(Stored<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <typename T>
Stored<T> to_stored(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Stored<T>>(value);
  } else {
    return static_cast<Stored<T>>(value);  // NOLINT(bugprone-signed-char-misuse): extends the sign.
  }
}

/// All ones if `lanes` has `lane`, otherwise zero.
template <typename Word>
Word lane_fill(LaneMask lanes, int lane) {
  return (lanes & kLaneBit<Word>[lane]) != 0 ? ~Word{0} : Word{0};
}

/// The lanes of one slot.
template <typename T>
class Lanes {
 public:
  Lanes(const Warp& warp, Slot slot) : lanes_(warp.at<Stored<T>>(slot)) {}
  T operator[](int lane) const { return from_stored<T>(lanes_[lane]); }

 private:
  const Stored<T>* lanes_;
};

template <>
class Lanes<bool> {
 public:
  Lanes(const Warp& warp, Slot slot) : lanes_(warp.predicate(slot)) {}
  bool operator[](int lane) const { return (lanes_ & kLaneBit<uint32_t>[lane]) != 0; }

 private:
  LaneMask lanes_;
};

/// The lanes for which `test(lane)` holds.
template <typename Test>
LaneMask lanes_where(Test test) {
  LaneMask result = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    result |= kLaneBit<uint32_t>[lane] & -static_cast<uint32_t>(test(lane));
  }
  return result;
}

/// Sets each active lane of `slot` to `value(lane)`. All lanes are computed, before any is written.
template <typename Value>
void write_lanes(Warp& warp, Slot slot, Value value) {
  using T = decltype(value(0));
  if constexpr (std::is_same_v<T, bool>) {
    warp.set_predicate(slot, lanes_where(value));
  } else {
    alignas(64) std::array<Stored<T>, kWarpSize> results;
    for (int lane = 0; lane < kWarpSize; ++lane) results[lane] = to_stored(value(lane));
    auto* out = warp.at<Stored<T>>(slot);
    const LaneMask active = warp.active;
    if (active == kAllLanes) {
      for (int lane = 0; lane < kWarpSize; ++lane) out[lane] = results[lane];
      return;
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      out[lane] ^= (out[lane] ^ results[lane]) & lane_fill<Stored<T>>(active, lane);
    }
  }
}

/// The result and parameter types of a lambda.
template <typename Function>
struct Signature : Signature<decltype(&Function::operator())> {};

template <typename Function, typename R, typename... Args>
struct Signature<R (Function::*)(Args...) const> {
  using Result = R;
  using Parameters = std::tuple<Args...>;

  static void run(const Op& op, Warp& warp) {
    run_with(op, warp, std::index_sequence_for<Args...>());
  }

  template <size_t... kIndex>
  static void run_with(const Op& op, Warp& warp, std::index_sequence<kIndex...> /*positions*/) {
    const std::tuple sources{Lanes<Args>(warp, op.sources[kIndex])...};
    write_lanes(warp, op.result,
                [&](int lane) -> R { return Function{}(std::get<kIndex>(sources)[lane]...); });
  }
};

/// The handler that applies a lambda without captures to each lane. Idle lanes hold any values, so
/// the lambda must be safe for all of them.
template <typename Function>
Handler lanewise(Function /*lambda*/) {
  return vectorised<&Signature<Function>::run>();
}

}  // namespace warpsim::exec
