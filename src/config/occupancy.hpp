#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "config/profile.hpp"

namespace warpsim::config {

constexpr int64_t kMaxThreadsPerBlock = 1024;
constexpr int64_t kMaxRegistersPerThread = 255;

/// What one block takes from an SM.
struct BlockNeeds {
  int64_t threads = 0;
  int64_t registers_per_thread = 0;
  int64_t shared_bytes = 0;
  bool is_clustered = false;
};

/// What blocks take from an SM. Registers are counted per lane.
struct Resources {
  int64_t warps = 0, blocks = 0, registers = 0, shared_bytes = 0;

  void add(const Resources& each, int64_t count) {
    *this = {warps + count * each.warps, blocks + count * each.blocks,
             registers + count * each.registers, shared_bytes + count * each.shared_bytes};
  }
};

struct Occupancy {
  int64_t blocks_per_sm = 0;  ///< 0 if not even one block fits.
  std::string limit;          ///< The resource that runs out first.
  int64_t l1_bytes = 0;       ///< What the shared-memory carve-out leaves of the L1.
  Resources block, sm;        ///< What a block takes, and what an SM has with that carve-out.
};

struct OccupancyLimit {
  std::string_view resource;
  int64_t blocks_per_sm;  ///< What it alone would allow; kUnlimited if a block takes none of it.
};
constexpr int64_t kUnlimited = INT64_MAX;

std::array<OccupancyLimit, 4> occupancy_limits(const Profile& profile, const BlockNeeds& block);
Occupancy occupancy(const Profile& profile, const BlockNeeds& block);

/// The first SM of each group that a cluster can run in, and then the count of SMs.
std::vector<int64_t> group_starts(const Profile& profile);

/// How many clusters of `size` blocks the chip holds at once. No two blocks of one share an SM.
int64_t resident_clusters(const Profile& profile, int64_t blocks_per_sm, int64_t size);

/// The most registers that a thread can have if `blocks` blocks are to share an SM.
int64_t register_budget(const Profile& profile, int64_t threads, int64_t blocks);

}  // namespace warpsim::config
