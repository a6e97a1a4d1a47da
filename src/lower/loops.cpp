#include "lower/loops.hpp"

#include <map>

namespace warpsim::lower {
namespace {

using ptx::Opcode;

class CounterFinder {
 public:
  CounterFinder(const Ir& ir, const ptx::Loop& loop) : ir_(ir), loop_(loop) {
    for (uint32_t block = loop.header; block <= loop.last; ++block) {
      for (const ptx::Instruction& instruction : instructions_of(block))
        instruction.for_each_write([&](Reg reg) { writers_[reg].push_back(&instruction); });
    }
  }

  std::optional<LoopCounter> find_at(uint32_t block) const {
    const ptx::Instruction& branch = instructions_of(block).back();
    const ptx::Instruction* test = writer_of(branch.guard);
    if (branch.opcode != Opcode::bra || test == nullptr || test->opcode != Opcode::setp ||
        test->src.size() != 2 || ptx::is_float(test->type())) {
      return {};
    }
    for (size_t side = 0; side < 2; ++side) {
      const ptx::Instruction* step = step_of(test->src[side]);
      if (step == nullptr || !is_fixed(test->src[1 - side])) continue;
      const bool tests_sum = test->src[side].id == step->dst[0].id;
      LoopCounter counter{step, test, block, tests_sum && is_before(*step, *test)};
      if (side == 0) counter.trips = count_trips(counter, branch);
      return counter;
    }
    return {};
  }

 private:
  std::span<const ptx::Instruction> instructions_of(uint32_t block) const {
    return ir_.kernel.instructions_of(ir_.kernel.blocks[block]);
  }

  bool is_before(const ptx::Instruction& first, const ptx::Instruction& second) const {
    return std::pair(ir_.block_of(first), &first) < std::pair(ir_.block_of(second), &second);
  }

  /// The one instruction of the loop that writes it.
  const ptx::Instruction* writer_of(const ptx::Operand& operand) const {
    const auto found = operand.is_reg() ? writers_.find(operand.id) : writers_.end();
    return found != writers_.end() && found->second.size() == 1 ? found->second[0] : nullptr;
  }

  bool is_fixed(const ptx::Operand& operand) const {
    if (!operand.is_reg() || !writers_.contains(operand.id)) return true;
    const ptx::Instruction* writer = writer_of(operand);
    return writer != nullptr &&
           (writer->space == ptx::Space::param || ptx::constant_value(operand, ir_.uses));
  }

  /// Finds `i = i + c`, or `next = i + c` with `i = next`, from either `i` or `next`.
  const ptx::Instruction* step_of(const ptx::Operand& operand) const {
    const auto behind_copy = [&](const ptx::Operand& copied) {
      const ptx::Instruction* writer = writer_of(copied);
      return writer != nullptr && writer->opcode == Opcode::mov ? writer_of(writer->src[0])
                                                                : writer;
    };
    const ptx::Instruction* step = behind_copy(operand);
    const bool steps = step != nullptr && step->opcode <= Opcode::sub && !step->guard.is_reg() &&
                       ptx::constant_value(step->src[1], ir_.uses).value_or(0) != 0;
    return steps && behind_copy(step->src[0]) == step ? step : nullptr;
  }

  /// The constant that the counter was last given before the loop.
  std::optional<int64_t> start_of(Reg counter) const {
    for (uint32_t block = loop_.header; block > 0;) {
      if (ir_.dominator[block] + 1 != block && ir_.uses[counter].writes > 2) return {};
      block = ir_.dominator[block];
      const std::span<const ptx::Instruction> code = instructions_of(block);
      for (auto writer = code.rbegin(); writer != code.rend(); ++writer) {
        if (writer->dst.empty() || !writer->dst[0].is_reg() || writer->dst[0].id != counter)
          continue;
        if (writer->opcode != Opcode::mov || writer->guard.is_reg()) return {};
        return ptx::constant_value(writer->src[0], ir_.uses);
      }
    }
    return {};
  }

  std::optional<int64_t> count_trips(const LoopCounter& counter,
                                     const ptx::Instruction& branch) const {
    const std::optional<int64_t> start = start_of(counter.step->src[0].id);
    const std::optional<int64_t> amount = ptx::constant_value(counter.step->src[1], ir_.uses);
    const std::optional<int64_t> bound = ptx::constant_value(counter.test->src[1], ir_.uses);
    if (!start || !amount || !bound) return {};
    for (const int64_t value : {*start, *amount, *bound}) {
      if (value != static_cast<int32_t>(value)) return {};
    }
    const int64_t step = counter.step->opcode == Opcode::sub ? -*amount : *amount;
    if (step == 0) return {};
    const bool stays_if_true =
        loop_.holds(ir_.kernel.block_of[branch.targets[0].instruction]) != branch.guard.negated;
    const bool stays_at_bound =
        counter.test->has_any({"le", "ge", "ls", "hs", "eq"}) == stays_if_true;
    const int64_t direction = step > 0 ? 1 : -1;
    const int64_t distance = *bound + (stays_at_bound ? direction : 0) - *start;
    const int64_t trips = (distance + step - direction) / step + (counter.tests_after_step ? 0 : 1);
    return trips > 1 ? std::optional(trips) : std::nullopt;
  }

  const Ir& ir_;
  const ptx::Loop& loop_;
  std::map<Reg, std::vector<const ptx::Instruction*>> writers_;
};

}  // namespace

std::optional<LoopCounter> find_counter(const Ir& ir, const ptx::Loop& loop) {
  const ptx::Kernel& kernel = ir.kernel;
  const auto marks_loop = [&](uint32_t i) { return kernel.block_of[i] == loop.header; };
  if (loop.polls || std::ranges::any_of(kernel.not_unrolled, marks_loop)) return {};
  for (uint32_t block = loop.header; block <= loop.last; ++block) {
    if (&kernel.loops[kernel.blocks[block].loop] != &loop) return {};
  }
  const CounterFinder finder(ir, loop);
  for (uint32_t block = loop.last + 1; block-- > loop.header;) {
    const auto stays = [&](uint32_t next) { return loop.holds(next); };
    if (std::ranges::all_of(kernel.blocks[block].successors, stays)) continue;
    if (const std::optional<LoopCounter> counter = finder.find_at(block)) return counter;
  }
  return {};
}

std::set<Reg> find_counter_values(const Instructions& body, const LoopCounter& counter) {
  std::set<Reg> known;
  std::map<Reg, int> writes;
  for (const Instruction& instruction : body) {
    for (const Reg reg : instruction.writes) ++writes[reg];
    if (instruction.origin == counter.step)
      known.insert(instruction.reads.begin(), instruction.reads.end());
  }
  for (const Instruction& instruction : body) {
    if (!instruction.has_effect() && !instruction.reads.empty() &&
        std::ranges::all_of(instruction.reads, [&](Reg reg) { return known.contains(reg); }) &&
        std::ranges::all_of(instruction.writes, [&](Reg reg) { return writes[reg] == 1; })) {
      known.insert(instruction.writes.begin(), instruction.writes.end());
    }
  }
  return known;
}

int weight_of(const Instructions& body) {
  constexpr int kDivisionWeight = 6, kWideCountWeight = 5;
  std::set<const ptx::Instruction*> counted;
  int weight = 0;
  for (const Instruction& instruction : body) {
    if (instruction.mnemonic.ends_with("MOV") || instruction.loads_parameter) continue;
    const ptx::Instruction& origin = *instruction.origin;
    const bool divides = (origin.opcode == Opcode::div || origin.opcode == Opcode::rem) &&
                         !ptx::is_float(origin.type());
    const bool counts_wide = origin.opcode == Opcode::popc && ptx::bits_of(origin.type()) == 64;
    if (counted.insert(&origin).second)
      weight += divides ? kDivisionWeight : counts_wide ? kWideCountWeight : 1;
    weight += instruction.loads_from_outside_sm() || instruction.mnemonic == "MUFU" ? 1 : 0;
  }
  return weight;
}

}  // namespace warpsim::lower
