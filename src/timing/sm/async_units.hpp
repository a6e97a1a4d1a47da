#pragma once

#include <functional>
#include <map>

#include "timing/sm/async_groups.hpp"
#include "timing/sm/bulk_copier.hpp"
#include "timing/sm/cluster_port.hpp"
#include "timing/sm/warpgroup_unit.hpp"

namespace warpsim::timing {

/// The parts that Hopper adds to an SM. They work while the warps that started them go on.
class AsyncUnits {
 public:
  /// It keeps `next_event` up to date.
  AsyncUnits(Sm& sm, Cycle& next_event)
      : warpgroups(sm), copier(sm), cluster(sm), sm_(sm), next_event_(next_event) {}

  /// Returns false if the warp has to wait. It then goes on through SubCore::resume.
  bool perform(Warp& warp, const lower::Op& op, Cycle now);
  /// Call it at its next event.
  void step(Cycle now);

  // The rest is for its parts.
  WarpgroupUnit warpgroups;
  BulkCopier copier;
  ClusterPort cluster;

  void at(Cycle cycle, std::function<void()> action) {
    events_.emplace(cycle, std::move(action));
    wake_at(cycle);
  }
  void wake_at(Cycle cycle) { next_event_ = std::min(next_event_, cycle); }
  AsyncGroups& groups(uint16_t slot, lower::Awaited awaited);
  /// Ends one operation of a group, now.
  void finish(uint16_t slot, lower::Awaited awaited, uint64_t group);

 private:
  Sm& sm_;
  Cycle& next_event_;
  std::multimap<Cycle, std::function<void()>> events_;
  std::vector<std::array<AsyncGroups, 2>> groups_;  ///< By slot.
};

}  // namespace warpsim::timing
