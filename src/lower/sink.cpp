// PTX often computes a value long before it is needed. Where that would cost registers, this pass
// puts each computation off until its first use. Scheduling then moves up what it can afford to.

#include <boost/unordered/unordered_flat_map.hpp>

#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

/// Below this, an SM is full anyway.
constexpr int kHarmlessPressure = 24;

class Sinker {
 public:
  explicit Sinker(const Instructions& code) : code_(code), depth_(code.size()) {
    for (size_t i = 0; i < code.size(); ++i) {
      for (const Reg reg : code[i].reads) {
        if (last_write_.contains(reg))
          depth_[i] = std::max(depth_[i], depth_[last_write_[reg]] + 1);
      }
      for (const Reg reg : code[i].writes) last_write_[reg] = i;
    }
  }

  Instructions run() {
    for (size_t i = 0; i < code_.size(); ++i) {
      if (can_wait(i)) {
        waiting_[code_[i].writes[0]] = i;
        continue;
      }
      if (code_[i].ends_region()) place_all_waiting(i);
      place(i);
    }
    place_all_waiting(code_.size());
    return std::move(placed_);
  }

 private:
  /// It only computes, and nothing later overwrites its operands or its result.
  bool can_wait(size_t i) const {
    const Instruction& instruction = code_[i];
    const auto is_final = [&](Reg reg) {
      const auto found = last_write_.find(reg);
      return found == last_write_.end() || found->second < i;
    };
    return !instruction.has_effect() && instruction.writes.size() == 1 &&
           last_write_.at(instruction.writes[0]) == i &&
           std::ranges::all_of(instruction.reads, is_final);
  }

  /// Places an instruction, after those of its producers that are still waiting.
  void place(size_t last) {
    for (std::vector<size_t> path{last}; !path.empty();) {
      // The longest chain goes first, so that the results of shorter ones need not wait for it.
      std::optional<size_t> missing;
      for (const Reg reg : code_[path.back()].reads) {
        const auto found = waiting_.find(reg);
        if (found != waiting_.end() && (!missing || depth_[found->second] > depth_[*missing]))
          missing = found->second;
      }
      if (missing) {
        path.push_back(*missing);
        waiting_.erase(code_[*missing].writes[0]);
      } else {
        placed_.push_back(code_[path.back()]);
        path.pop_back();
      }
    }
  }

  void place_all_waiting(size_t end) {
    for (size_t i = 0; i < end; ++i) {
      if (can_wait(i) && waiting_.erase(code_[i].writes[0]) > 0) place(i);
    }
  }

  const Instructions& code_;
  boost::unordered_flat_map<Reg, size_t> last_write_, waiting_;
  std::vector<int> depth_;  ///< Of the chain of instructions that leads to each.
  Instructions placed_;
};

}  // namespace

void sink_computations(Ir& ir) {
  const LiveSets live(ir);
  for (size_t i = 0; i < ir.regions.size(); ++i) {
    Instructions& code = ir.regions[i].code;
    const int before = peak_pressure(ir, code, live.out[i]);
    if (before <= kHarmlessPressure) continue;
    Instructions sunk = Sinker(code).run();
    if (peak_pressure(ir, sunk, live.out[i]) < before) code = std::move(sunk);
  }
}

}  // namespace warpsim::lower
