#pragma once

#include <set>

#include "lower/ir.hpp"

namespace warpsim::lower {

/// What ends a loop whose trip count is known on entry: a register that steps by a constant is
/// compared with a value that the loop does not change.
struct LoopCounter {
  const ptx::Instruction* step = nullptr;
  const ptx::Instruction* test = nullptr;
  uint32_t exit_block = 0;  ///< It ends in the branch on that test.
  bool tests_after_step = false;
  std::optional<int64_t> trips;  ///< How often the test runs, if that is a constant.
};

/// Nothing unless it is an innermost loop that ptxas may unroll.
std::optional<LoopCounter> find_counter(const Ir& ir, const ptx::Loop& loop);

/// The registers that depend on nothing but the counter, and so hold constants once the loop is
/// unrolled completely.
std::set<Reg> find_counter_values(const Instructions& body, const LoopCounter& counter);

/// The size of a loop's body as ptxas judges it: before expansions, and with loads from outside
/// the SM and special functions counting double.
int weight_of(const Instructions& body);

}  // namespace warpsim::lower
