#include "timing/memory/dram_device.hpp"

#include <cmath>

namespace warpsim::timing {

Tick DramDevice::whole_cycles(const Layout& layout, int64_t picoseconds) const {
  const double cycles =
      static_cast<double>(picoseconds) * 1e-12 * static_cast<double>(layout.profile.clock.dram);
  return static_cast<Tick>(std::ceil(cycles - 1e-6)) * period_;
}

DramDevice::DramDevice(const Layout& layout)
    : period_(layout.period(layout.profile.clock.dram)),
      burst_(ceil_div(period_ * kSectorBytes * 8 * layout.profile.dram.pseudo_channels,
                      2 * layout.profile.dram.channel_bits)),
      t_cl_(whole_cycles(layout, layout.profile.dram.t_cl)),
      t_cwl_(whole_cycles(layout, layout.profile.dram.t_cwl)),
      t_rcd_(whole_cycles(layout, layout.profile.dram.t_rcd)),
      t_rp_(whole_cycles(layout, layout.profile.dram.t_rp)),
      t_ras_(whole_cycles(layout, layout.profile.dram.t_ras)),
      t_wr_(whole_cycles(layout, layout.profile.dram.t_wr)),
      t_rtp_(whole_cycles(layout, layout.profile.dram.t_rtp)),
      t_wtr_(whole_cycles(layout, layout.profile.dram.t_wtr)),
      t_ccd_l_(std::max(burst_, whole_cycles(layout, layout.profile.dram.t_ccd_l))),
      t_rrd_(whole_cycles(layout, layout.profile.dram.t_rrd)),
      t_refi_(whole_cycles(layout, layout.profile.dram.t_refi)),
      t_rfc_(whole_cycles(layout, layout.profile.dram.t_rfc)),
      banks_(layout.profile.dram.bank_groups * layout.profile.dram.banks_per_group),
      group_free_(layout.profile.dram.bank_groups),
      next_refresh_(t_refi_) {
  for (size_t i = 0; i < banks_.size(); ++i) banks_[i].group = i % group_free_.size();
}

void DramDevice::refresh(Tick now) {
  const Tick due = next_refresh_ + (now - next_refresh_) / t_refi_ * t_refi_;
  Tick start = due;
  for (const Bank& bank : banks_) {
    if (bank.row != DramScheduler::kNoRow)
      start = std::max(start, std::max(due, bank.can_precharge) + t_rp_);
  }
  for (Bank& bank : banks_) {
    bank.row = DramScheduler::kNoRow;
    bank.can_activate = start + t_rfc_;
  }
  can_activate_ = std::max(can_activate_, start + t_rfc_);
  next_refresh_ = due + t_refi_;
}

}  // namespace warpsim::timing
