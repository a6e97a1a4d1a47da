#include "config/occupancy.hpp"

#include <algorithm>
#include <utility>

#include "base/bits.hpp"

namespace warpsim::config {
namespace {

// Allocation granules, as in the CUDA Toolkit's occupancy calculator.
constexpr int64_t kRegisterGranule = 8;
/// Of one SM, as the driver reports on Hopper.
constexpr int64_t kMostClusteredBlocks = 8;

int64_t shared_granule(const Profile& profile) { return profile.architecture >= 80 ? 128 : 256; }

int64_t registers_per_lane(const Profile& profile) {
  return profile.sm.registers / profile.sm.sub_cores / kWarpSize;
}

int64_t carve_out(const Profile& profile, int64_t shared_bytes) {
  if (profile.shared.carve_outs.empty()) return 0;
  int64_t smallest = std::max(profile.shared.size, shared_bytes);
  for (const int64_t step : profile.shared.carve_outs) {
    if (step >= shared_bytes) smallest = std::min(smallest, step);
  }
  return smallest;
}

int64_t shared_taken(const Profile& profile, const BlockNeeds& block) {
  return round_up(block.shared_bytes + profile.shared.reserved_per_block, shared_granule(profile));
}

int64_t registers_taken(const BlockNeeds& block) {
  return round_up(std::max<int64_t>(block.registers_per_thread, 1), kRegisterGranule);
}

}  // namespace

std::array<OccupancyLimit, 4> occupancy_limits(const Profile& profile, const BlockNeeds& block) {
  const int64_t warps = ceil_div(block.threads, kWarpSize);
  const int64_t registers = registers_taken(block);
  const int64_t shared = shared_taken(profile, block);
  const int64_t by_shared = shared > 0 ? profile.shared.size / shared : kUnlimited;
  return {{{"warps", profile.sm.max_warps / warps},
           {"blocks", std::min(profile.sm.max_blocks,
                               block.is_clustered ? kMostClusteredBlocks : kUnlimited)},
           {"registers", registers_per_lane(profile) / registers * profile.sm.sub_cores / warps},
           {"shared memory", block.shared_bytes > profile.shared.max_per_block ? 0 : by_shared}}};
}

Occupancy occupancy(const Profile& profile, const BlockNeeds& block) {
  const auto [resource, blocks] =
      std::ranges::min(occupancy_limits(profile, block), {}, &OccupancyLimit::blocks_per_sm);
  const int64_t carved = carve_out(profile, shared_taken(profile, block) * blocks);
  const int64_t warps = ceil_div(block.threads, kWarpSize);
  return {blocks,
          std::string(resource),
          std::max<int64_t>(profile.l1.size - carved, 0),
          {warps, 1, warps * registers_taken(block), shared_taken(profile, block)},
          {profile.sm.max_warps, profile.sm.max_blocks, profile.sm.registers / kWarpSize,
           profile.shared.carve_outs.empty() ? profile.shared.size : carved}};
}

std::vector<int64_t> group_starts(const Profile& profile) {
  const std::vector<int64_t>& sizes = profile.cluster.groups;
  std::vector<int64_t> starts{0};
  while (starts.back() < profile.sm.count)
    starts.push_back(
        std::min(starts.back() + sizes[(starts.size() - 1) % sizes.size()], profile.sm.count));
  return starts;
}

int64_t resident_clusters(const Profile& profile, int64_t blocks_per_sm, int64_t size) {
  if (size == 1) return profile.sm.count * blocks_per_sm;
  int64_t clusters = 0, start = 0;
  for (const int64_t end : group_starts(profile)) {
    const int64_t sms = end - std::exchange(start, end);
    clusters += sms >= size ? sms * blocks_per_sm / size : 0;
  }
  return clusters;
}

int64_t register_budget(const Profile& profile, int64_t threads, int64_t blocks) {
  const int64_t warps = ceil_div(ceil_div(threads, kWarpSize) * blocks, profile.sm.sub_cores);
  const int64_t budget = registers_per_lane(profile) / warps / kRegisterGranule * kRegisterGranule;
  return std::min(budget, kMaxRegistersPerThread);
}

}  // namespace warpsim::config
