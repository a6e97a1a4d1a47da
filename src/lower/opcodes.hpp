#pragma once

#include "config/profile.hpp"
#include "lower/machine.hpp"

namespace warpsim::lower {

/// Machine opcodes that are timed alike.
enum class Family : uint8_t {
  fp32,
  integer,
  flexible,  ///< Moves, adds and shifts, which ptxas spreads over the integer and FP32 pipelines.
  multiply,
  wide_multiply,
  fp64,
  half,
  sfu,
  wide_conversion,
  tensor,
  memory,
  special_register,
  uniform,
  control,
};

/// By the part of a mnemonic such as "IMAD.WIDE" that matters.
Family family_of(std::string_view mnemonic, const config::Profile& profile);

struct Cost {
  Unit unit = Unit::other;
  int occupancy = kSlotsPerCycle;
  int latency = 1;  ///< For a memory operation, only the scheduler's guess.
  bool variable = false;
};

/// `work` is a Tensor Core operation's size, in FP16 multiply-adds.
Cost cost_of(Family family, const config::Profile& profile, int work = 0);

/// Floating-point operations per lane, outside the Tensor Cores.
uint32_t flops_of(std::string_view mnemonic);

}  // namespace warpsim::lower
