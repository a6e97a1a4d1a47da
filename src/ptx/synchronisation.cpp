// Finds the places where one warp may depend on another: loops that poll, and atomics that hand
// out work. Marking too much only makes execution slower; marking too little could hang it.

#include "ptx/kernel.hpp"

namespace warpsim::ptx {
namespace {

class Analysis {
 public:
  explicit Analysis(Kernel& kernel) : kernel_(kernel), uses_(count_uses(kernel)) {}

  /// Whether it reads a value that another warp is expected to change.
  bool watches_memory(const Instruction& instruction) const {
    switch (instruction.opcode) {
      case Opcode::ld:
        return instruction.has_any({"volatile", "acquire", "relaxed", "cv"}) &&
               instruction.space != Space::local;
      case Opcode::mbarrier: return instruction.tests_mbarrier();
      case Opcode::atom: {
        if (!result_is_used(instruction)) return false;
        const std::optional<int64_t> operand = constant_value(instruction.src[1], uses_);
        // A compare-and-swap against a computed value is an update being retried, not a lock.
        return instruction.has("exch") ||
               (instruction.has("cas") ? operand.has_value() : operand == 0);
      }
      default: return false;
    }
  }

  bool result_is_used(const Instruction& instruction) const {
    bool used = false;
    instruction.for_each_write([&](uint32_t reg) { used |= uses_[reg].reads > 0; });
    return used;
  }

  /// Whether a watched value can decide one of the loop's branches.
  /// With `beyond_cluster`, values in shared memory do not count.
  bool polls(const Loop& loop, bool functions_watch, bool beyond_cluster) const {
    std::vector<const Instruction*> body;
    for (uint32_t block = loop.header; block <= loop.last; ++block) {
      for (const Instruction& instruction : kernel_.instructions_of(kernel_.blocks[block])) {
        body.push_back(&instruction);
      }
    }
    const auto any = [&](auto&& test) { return std::ranges::any_of(body, test); };
    if (functions_watch && any([](auto* i) { return i->opcode == Opcode::call; })) return true;
    // A fence makes plain loads see new values.
    const bool fenced = any([](auto* i) {
      return (i->opcode == Opcode::membar || i->opcode == Opcode::fence) &&
             !i->has_any({"proxy", "mbarrier_init"});
    });
    const auto is_source = [&](const Instruction* i) {
      if (beyond_cluster && (i->space == Space::shared || i->opcode == Opcode::mbarrier))
        return false;
      return watches_memory(*i) || (i->opcode == Opcode::ld && (fenced || i->has("cg")));
    };
    if (!any(is_source)) return false;

    std::vector<bool> tainted(kernel_.registers.size());
    for (bool changed = true; changed;) {
      changed = false;
      for (const Instruction* instruction : body) {
        bool depends = false;
        instruction->for_each_read([&](uint32_t reg) { depends |= tainted[reg]; });
        if (depends && may_decide(*instruction)) return true;
        if (!depends && !is_source(instruction)) continue;
        instruction->for_each_write([&](uint32_t reg) {
          changed |= !tainted[reg];
          tainted[reg] = true;
        });
      }
    }
    return false;
  }

 private:
  /// Unoptimised code keeps its variables in local memory, where the taint cannot be followed.
  bool may_decide(const Instruction& instruction) const {
    return instruction.is_jump() ||
           (instruction.opcode == Opcode::st && kernel_.local_bytes > 0 &&
            instruction.space != Space::global && instruction.space != Space::shared);
  }

  const Kernel& kernel_;
  const std::vector<RegisterUse> uses_;
};

}  // namespace

void find_synchronisation(Kernel& kernel) {
  const Analysis analysis(kernel);
  bool functions_watch = false;
  for (const Block& block : kernel.blocks) {
    for (Instruction& instruction : kernel.instructions_of(block)) {
      const bool watches = analysis.watches_memory(instruction);
      const bool repeats = block.loop != kNone || (block.function != 0 && !kernel.loops.empty());
      functions_watch |= watches && block.function != 0;
      kernel.reads_clock |= instruction.reads_clock();
      if (instruction.opcode == Opcode::atom && repeats && !watches &&
          analysis.result_is_used(instruction)) {
        instruction.sync = SyncRole::shares_work;
        kernel.shares_work = true;
      }
    }
  }
  if (kernel.shares_work) build_control_flow(kernel);

  for (Loop& loop : kernel.loops) {
    loop.polls = analysis.polls(loop, functions_watch, false);
    kernel.polls |= loop.polls;
    kernel.polls_beyond_cluster |= loop.polls && analysis.polls(loop, functions_watch, true);
  }
  // Compilers peel a loop's first poll, so reads outside the loop count as well.
  for (Instruction& instruction : kernel.instructions) {
    if (kernel.polls && analysis.watches_memory(instruction)) instruction.sync = SyncRole::polls;
  }
}

}  // namespace warpsim::ptx
