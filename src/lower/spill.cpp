// Keeps values in local memory where a kernel needs more registers than it may have. It goes
// through the regions in order, and always gives up the value that is needed last.

#include <map>
#include <utility>

#include "base/bits.hpp"
#include "lower/ir.hpp"

namespace warpsim::lower {
namespace {

constexpr uint32_t kNoSlot = ~uint32_t{0};

class Spiller {
 public:
  Spiller(Ir& ir, int capacity)
      : ir_(ir),
        live_(ir),
        capacity_(capacity),
        reads_at_(ir.register_words.size()),
        slot_of_(ir.register_words.size(), kNoSlot),
        next_slot_(ceil_div(ir.kernel.local_bytes, 4)) {
    uint32_t position = 0;
    for (const IrRegion& region : ir.regions) {
      for (const Instruction& instruction : region.code) {
        for (const Reg reg : instruction.reads) reads_at_[reg].push_back(position);
        ++position;
      }
    }
  }

  void run() {
    for (uint32_t index = 0; index < ir_.regions.size(); ++index) rewrite(index);
    ir_.program.local_bytes = uint64_t{next_slot_} * 4;
  }

 private:
  /// The values that are in registers, and whether each has changed since it was last stored.
  using Resident = std::map<Reg, bool>;

  void rewrite(uint32_t index) {
    std::erase_if(resident_, [&](const auto& entry) {
      return !std::ranges::binary_search(live_.in[index], entry.first);
    });
    at_entry_.push_back(resident_);
    Instructions& code = ir_.regions[index].code;
    const std::vector<Regs> dying = find_last_uses(code, live_.out[index]);
    for (size_t i = 0; i < code.size(); ++i, ++position_) {
      current_ = &code[i];
      for (const Reg reg : current_->reads) reload(reg);
      if (current_->is_jump) restore_for_back_edge(index);
      for (const Reg reg : dying[i]) resident_.erase(reg);
      for (const Reg reg : current_->writes) {
        if (ir_.register_words[reg] == 0 || std::ranges::contains(dying[i], reg)) continue;
        if (!resident_.contains(reg)) make_room(ir_.register_words[reg]);
        resident_[reg] = true;
      }
      rewritten_.push_back(*current_);
    }
    code = std::exchange(rewritten_, {});
  }

  /// For each instruction, the registers that it touches and that are dead after it.
  static std::vector<Regs> find_last_uses(const Instructions& code, const std::vector<Reg>& out) {
    std::map<Reg, bool> is_live;
    for (const Reg reg : out) is_live[reg] = true;
    std::vector<Regs> dying(code.size());
    for (size_t i = code.size(); i-- > 0;) {
      for (const Regs* touched : {&code[i].reads, &code[i].writes})
        std::ranges::copy_if(*touched, std::back_inserter(dying[i]),
                             [&](Reg reg) { return !is_live[reg]; });
      for (const Reg reg : code[i].writes) is_live[reg] = false;
      for (const Reg reg : code[i].reads) is_live[reg] = true;
    }
    return dying;
  }

  /// The next iteration expects each value where the first one found it.
  void restore_for_back_edge(uint32_t index) {
    for (const uint32_t header : ir_.successors(ir_.regions[index])) {
      if (header > index) continue;
      const Resident& expected = at_entry_[header];
      for (const Reg reg : live_.in[header]) {
        if (!expected.contains(reg) && resident_.contains(reg)) evict(reg);
      }
      for (const auto& entry : expected) reload(entry.first);
      return;
    }
  }

  void reload(Reg reg) {
    if (slot_of_[reg] == kNoSlot || resident_.contains(reg)) return;
    make_room(ir_.register_words[reg]);
    add_transfer(ir_.make("LDL", current_->origin, {reg}), Action::load, reg);
    resident_[reg] = false;
  }

  void evict(Reg reg) {
    if (slot_of_[reg] == kNoSlot)
      slot_of_[reg] = std::exchange(next_slot_, next_slot_ + ir_.register_words[reg]);
    if (resident_[reg])
      add_transfer(ir_.make("STL", current_->origin, {}, {reg}), Action::store, reg);
    resident_.erase(reg);
  }

  void make_room(int words) {
    for (const auto& entry : resident_) words += ir_.register_words[entry.first];
    while (words > capacity_) {
      const auto next_read = [&](const auto& entry) {
        const std::vector<uint32_t>& reads = reads_at_[entry.first];
        const auto next = std::ranges::lower_bound(reads, position_);
        return next == reads.end() ? UINT32_MAX : *next;
      };
      const Reg victim = std::ranges::max_element(resident_, {}, next_read)->first;
      words -= ir_.register_words[victim];
      evict(victim);
    }
  }

  void add_transfer(Instruction transfer, Action action, Reg reg) {
    transfer.op.action = action;
    transfer.op.bytes = 4 * ir_.register_words[reg];
    transfer.op.detail = slot_of_[reg];
    transfer.op.flags.is_spill = true;
    transfer.cost.latency = static_cast<int>(ir_.profile.l1.latency);
    rewritten_.push_back(std::move(transfer));
  }

  Ir& ir_;
  const LiveSets live_;
  const int capacity_;
  std::vector<std::vector<uint32_t>> reads_at_;
  std::vector<uint32_t> slot_of_;  ///< In words of local memory.
  uint32_t next_slot_;
  Resident resident_;
  std::vector<Resident> at_entry_;  ///< By region.
  Instructions rewritten_;
  const Instruction* current_ = nullptr;
  uint32_t position_ = 0;
};

}  // namespace

void spill_registers(Ir& ir) {
  ir.program.local_bytes = ir.kernel.local_bytes;
  // ptxas gets out of a small shortage by reordering and by computing values again.
  const int limit = ir.register_limit();
  if (ir.register_budget < limit || ir.needed_registers <= limit * 9 / 8) return;
  Spiller(ir, limit * 5 / 8).run();
  // Reloads start early where they can.
  schedule(ir);
}

}  // namespace warpsim::lower
