// A branch waits long for its predicate. Where a loop's last stretch is short, ptxas hides that
// wait: it steps and tests the counter above the `if` that comes before, or a slow path that cannot
// split the warp.

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// A step and a test, each of two halves.
constexpr size_t kMostLifted = 4;

bool shares(const Regs& some, const Regs& others) {
  return std::ranges::find_first_of(some, others) != some.end();
}

bool may_pass(const Instruction& later, const Instruction& earlier) {
  return earlier.op.action != Action::barrier && !shares(later.reads, earlier.writes) &&
         !shares(later.writes, earlier.writes) && !shares(later.writes, earlier.reads);
}

/// Takes what the final branch depends on out of `code`, from `first` on, if all of it may pass the
/// rest of that stretch, and `passed` too.
Instructions take_test(Instructions& code, size_t first, Instructions passed) {
  Regs needed = code.back().reads;
  std::set<size_t> chain;
  for (size_t i = code.size() - 1; i-- > first;) {
    if (!shares(code[i].writes, needed)) continue;
    if (code[i].has_effect() || code[i].cost.variable || chain.size() == kMostLifted) return {};
    chain.insert(i);
    needed.insert(needed.end(), code[i].reads.begin(), code[i].reads.end());
  }
  Instructions test, kept(code.begin(), code.begin() + static_cast<ptrdiff_t>(first));
  for (size_t i = first; i < code.size(); ++i) {
    const auto passes = [&](const Instruction& earlier) { return may_pass(code[i], earlier); };
    if (chain.contains(i) && !std::ranges::all_of(passed, passes)) return {};
    (chain.contains(i) ? test : kept).push_back(code[i]);
    if (!chain.contains(i)) passed.push_back(code[i]);
  }
  code = std::move(kept);
  return test;
}

void lift_test(Ir& ir, const ptx::Loop& loop) {
  const uint32_t last = ir.region_of(loop.last);
  Instructions& code = ir.regions[last].code;
  if (code.empty() || !code.back().is_jump) return;
  const auto slow = std::ranges::find_last(code, Action::slow_path,
                                           [](const Instruction& i) { return i.op.action; });
  if (!slow.empty()) {
    if (std::ranges::contains(slow, "BSYNC", &Instruction::mnemonic)) return;
    const ptrdiff_t place = slow.begin() - code.begin();
    const Instructions test = take_test(code, place, {});
    code.insert_range(code.begin() + place, test);
    return;
  }
  const uint32_t join = ir.regions[last].rule.members[0].block;
  const uint32_t head = ir.dominator[join];
  if (join == loop.header || ir.meeting_point[head] != join ||
      ir.kernel.blocks[head].loop != ir.kernel.blocks[join].loop)
    return;
  const uint32_t above = ir.region_of(head);
  if (ir.regions[above].code.empty()) return;
  Instructions passed{ir.regions[above].code.back()};
  for (uint32_t arm = above + 1; arm < last; ++arm) passed.append_range(ir.regions[arm].code);
  append(ir.regions[above].code, take_test(code, 0, std::move(passed)));
}

}  // namespace

void lift_loop_tests(Ir& ir) {
  for (const ptx::Loop& loop : ir.kernel.loops) lift_test(ir, loop);
}

}  // namespace warpsim::lower
