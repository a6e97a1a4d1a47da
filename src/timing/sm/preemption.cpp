// An SM's part in preemption: it stops all its warps, saves their state, and later goes on with
// them.

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

[[gnu::noinline]] void Sm::receive_order(const Message& order) {
  if (switch_.is_busy()) return orders_.push_back(order);
  const bool saves = order.kind == Message::Kind::save_blocks;
  if (saves) {
    ++counters[Counter::preemptions];
  } else {
    swap_blocks();
  }
  for (SubCore& core : sub_cores_) core.hold();
  switch_.start(saves ? Message::Kind::write : Message::Kind::read,
                static_cast<int64_t>(order.line), now_);
}

[[gnu::noinline]] void Sm::continue_switch() {
  if (switch_.is_busy()) return switch_.request_more(now_);
  if (switch_.is_saving()) {
    swap_blocks();
    send(layout.dispatcher(), now_ + layout.dispatch.back, {.kind = Message::Kind::blocks_saved});
  }
  for (SubCore& core : sub_cores_) core.release(now_);
  for (const Message& order : std::exchange(orders_, {})) receive_order(order);
}

/// Puts the resident blocks aside, or takes the saved ones back when there are no others.
void Sm::swap_blocks() {
  const bool restores = first_slot_ != 0;
  const uint32_t slots = slots_per_set();
  while (warps_.size() < slots) add_slot();
  first_slot_ = restores ? 0 : slots;
  sub_cores_.swap(other_sub_cores_);
  if (sub_cores_.empty()) add_sub_cores();

  if (!restores && resident_blocks_ > 0)
    counters[Counter::sm_active_cycles] += now_ - active_since_;
  active_since_ = now_;
  resident_blocks_ = 0;
  for (ResidentKernel& kernel : kernels_) {
    if (kernel.blocks == 0) continue;
    restores ? void(kernel.active_since = now_) : leave(kernel);
    resident_blocks_ += restores ? kernel.blocks : 0;
  }
  int64_t warps = 0;
  for (const Block& block : blocks_) warps += block.live_warps;
  note(&ActivitySample::resident_warps, now_, restores ? warps : -warps);
  if (!restores) {
    saved_at_ = now_;
    return;
  }
  // The time away is neither resident nor a stall.
  for (Warp& warp : std::span(warps_).first(slots)) {
    const Cycle away = std::max<Cycle>(now_ - std::max(warp.accounted, saved_at_), 0);
    warp.started += away;
    warp.accounted += away;
  }
}

}  // namespace warpsim::timing
