#pragma once

#include <algorithm>
#include <vector>

#include "timing/layout.hpp"
#include "timing/memory/dram_scheduler.hpp"

namespace warpsim::timing {

/// The banks and data bus of one pseudo-channel, and the gaps that commands to them must keep.
///
/// A request's sectors are one train of bursts. It holds its bank group for as long as the bursts
/// need within a group, and the bus for as long as they need on it, so trains of different groups
/// interleave.
class DramDevice {
 public:
  explicit DramDevice(const Layout& layout);

  size_t banks() const { return banks_.size(); }
  uint64_t open_row(size_t bank) const { return banks_[bank].row; }
  /// The first edge of the DRAM clock at or after `tick`.
  Tick next_edge(Tick tick) const { return round_up(tick, period_); }

  /// Closes the bank's row, if any, and opens `row`, as early as is allowed from `now` on.
  void activate(size_t index, uint64_t row, Tick now) {
    Bank& bank = banks_[index];
    if (bank.row != DramScheduler::kNoRow)
      bank.can_activate = std::max(now, bank.can_precharge) + t_rp_;
    const Tick at = std::max({now, bank.can_activate, can_activate_});
    can_activate_ = std::max(now, can_activate_) + t_rrd_;
    bank.row = row;
    bank.can_access = at + t_rcd_;
    bank.can_precharge = at + t_ras_;
  }

  Tick bank_ready(size_t index) const {
    return std::max(banks_[index].can_access, group_free_[banks_[index].group]);
  }
  Tick bus_ready(bool writes) const { return writes ? can_write_ : can_read_; }

  /// Starts `bursts` reads or writes at `now`. Returns when the last one's data has crossed.
  Tick access(size_t index, bool writes, int bursts, Tick now) {
    Bank& bank = banks_[index];
    const Tick last_command = now + (bursts - 1) * t_ccd_l_;
    const Tick on_bus = bursts * burst_;
    const Tick done = last_command + (writes ? t_cwl_ : t_cl_) + burst_;
    group_free_[bank.group] = last_command + t_ccd_l_;
    bank.can_precharge =
        std::max(bank.can_precharge, writes ? done + t_wr_ : last_command + t_rtp_);
    if (writes) {
      can_write_ = now + on_bus;
      can_read_ = std::max(can_read_, done + t_wtr_);
    } else {
      can_read_ = now + on_bus;
      can_write_ = std::max(can_write_, done + period_ - t_cwl_);
    }
    return done;
  }

  Tick next_refresh() const { return next_refresh_; }
  /// Closes all banks and refreshes them. Of refreshes that fell due before `now` while it was
  /// idle, only the last can still matter.
  void refresh(Tick now);
  void stagger_refresh(int position, int among) {
    next_refresh_ = next_edge(t_refi_ * (position + 1) / among);
  }

 private:
  struct Bank {
    uint64_t row = DramScheduler::kNoRow;
    Tick can_activate = 0, can_access = 0, can_precharge = 0;
    uint32_t group = 0;
  };

  Tick whole_cycles(const Layout& layout, int64_t picoseconds) const;

  Tick period_, burst_;
  Tick t_cl_, t_cwl_, t_rcd_, t_rp_, t_ras_, t_wr_, t_rtp_, t_wtr_, t_ccd_l_, t_rrd_, t_refi_,
      t_rfc_;
  std::vector<Bank> banks_;
  std::vector<Tick> group_free_;
  Tick can_activate_ = 0, can_read_ = 0, can_write_ = 0;
  Tick next_refresh_;
};

}  // namespace warpsim::timing
