#include "timing/sm/async_units.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

[[gnu::noinline]] bool AsyncUnits::perform(Warp& warp, const lower::Op& op, Cycle now) {
  using lower::Action;
  using lower::Awaited;
  const auto awaited = static_cast<Awaited>(op.bytes);
  switch (op.action) {
    case Action::warpgroup_product: return warpgroups.push(warp, op, now);
    case Action::commit_group: groups(warp.slot, awaited).commit(); return true;
    case Action::wait_group: return !groups(warp.slot, awaited).wait(op.detail);
    case Action::cluster_barrier: return cluster.reach_barrier(warp, op);
    default: return copier.push(warp, op, now);
  }
}

[[gnu::noinline]] void AsyncUnits::step(Cycle now) {
  while (!events_.empty() && events_.begin()->first == now)
    events_.extract(events_.begin()).mapped()();
  if (copier.next_event() == now) copier.step(now);
  next_event_ = std::min(copier.next_event(), events_.empty() ? kNever : events_.begin()->first);
}

AsyncGroups& AsyncUnits::groups(uint16_t slot, lower::Awaited awaited) {
  if (slot >= groups_.size()) groups_.resize(slot + 1);
  return groups_[slot][static_cast<size_t>(awaited)];
}

void AsyncUnits::finish(uint16_t slot, lower::Awaited awaited, uint64_t group) {
  if (!groups(slot, awaited).finish(group)) return;
  Warp& warp = sm_.warp(slot);
  warp.core->resume(
      warp, sm_.now(),
      awaited == lower::Awaited::products ? Counter::stall_dependence : Counter::stall_memory);
}

}  // namespace warpsim::timing
