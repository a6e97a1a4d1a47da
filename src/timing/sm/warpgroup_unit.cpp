#include "timing/sm/warpgroup_unit.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

constexpr int kWarpsPerGroup = 4;

bool WarpgroupUnit::push(Warp& warp, const lower::Op& op, Cycle now) {
  const config::Profile& profile = sm_.layout.profile;
  queues_.resize(profile.sm.sub_cores);
  Queue& queue = queues_[warp.slot % queues_.size()];
  AsyncGroups& groups = sm_.async->groups(warp.slot, lower::Awaited::products);
  queue.push_back({warp.slot, groups.add(), &op});
  if ((op.detail & lower::kCommitsGroup) != 0) groups.commit();
  if (warp.index_in_block % kWarpsPerGroup == 0)
    warp.kernel->counters_of(op)[Counter::shared_wavefronts] += op.bytes;
  if (queue.size() == 1) start(queue, now);
  return std::ssize(queue) <= profile.warpgroup.queue;
}

void WarpgroupUnit::start(Queue& queue, Cycle now) {
  const Product& product = queue.front();
  const Tick used = sm_.load_store.busy_time();
  banks_.reserve(to_ticks(std::exchange(last_start_, now)),
                 used - std::exchange(load_store_time_, used));
  const Tick share = to_ticks(product.op->bytes) / kWarpsPerGroup;
  const Tick operands_read = banks_.reserve(to_ticks(now), share) + share;
  const Cycle cycles = product.op->detail & ~lower::kCommitsGroup;
  const Cycle end = std::max({now + cycles, now + sm_.layout.profile.warpgroup.interval,
                              to_cycle(operands_read + kTicksPerCycle - 1)});
  sm_.warp(product.slot).core->occupy_tensor_core(cycles, now);
  sm_.load_store.share_banks_until(end);
  sm_.async->at(end, [this, &queue] { finish(queue); });
}

void WarpgroupUnit::finish(Queue& queue) {
  const config::Profile::Warpgroup& unit = sm_.layout.profile.warpgroup;
  const Cycle now = sm_.now();
  sm_.async->at(now + unit.latency, [this, done = queue.front()] {
    sm_.async->finish(done.slot, lower::Awaited::products, done.group);
  });
  queue.pop_front();
  if (!queue.empty()) start(queue, now);
  if (std::ssize(queue) < unit.queue) return;
  Warp& admitted = sm_.warp(queue[unit.queue - 1].slot);
  admitted.core->resume(admitted, now, Counter::stall_pipeline_busy);
}

}  // namespace warpsim::timing
