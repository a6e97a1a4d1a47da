// A bank gives one word a cycle, to every lane that reads that word. Wide accesses are served a
// half or a quarter of the warp at a time, or twice that many lanes if they come in equal pairs.

#include <algorithm>
#include <memory>
#include <utility>

#include "timing/sm/pattern_memo.hpp"

namespace warpsim::timing {
namespace {

constexpr uint32_t kMaxBanks = 128;

bool lanes_pair_up(const trace::Addresses& addresses, LaneMask lanes, int distance) {
  for (const int lane : SetBits(lanes)) {
    if ((lanes >> (lane ^ distance) & 1) != 0 && addresses[lane] != addresses[lane ^ distance])
      return false;
  }
  return true;
}

/// One lane for each different word among those of `lanes`.
LaneMask without_repeats(const trace::Addresses& addresses, LaneMask lanes) {
  // The last lane seen with each hash, plus one. Only a clash needs a search.
  std::array<uint8_t, 256> seen{};
  LaneMask kept = 0;
  for (const int lane : SetBits(lanes)) {
    const uint64_t word = addresses[lane] / 4;
    const int other = std::exchange(seen[scramble(word) >> 24], lane + 1) - 1;
    bool is_new = other < 0 || addresses[other] / 4 != word;
    if (is_new && other >= 0) {
      for (const int earlier : SetBits(kept)) is_new &= addresses[earlier] / 4 != word;
    }
    kept |= static_cast<LaneMask>(is_new) << lane;
  }
  return kept;
}

/// The most of `lanes` that want any one bank. Since accesses are aligned, it is enough to look at
/// each lane's first word.
uint32_t passes_for(const trace::Addresses& addresses, LaneMask lanes, uint32_t banks) {
  std::array<uint8_t, kMaxBanks> users{};
  if (banks == kWarpSize) {  // The usual count, without a division.
    for (const int lane : SetBits(lanes)) ++users[addresses[lane] / 4 % kWarpSize];
  } else {
    for (const int lane : SetBits(lanes)) ++users[addresses[lane] / 4 % banks];
  }
  uint8_t most = 0;
  for (const uint8_t count : users) most = std::max(most, count);
  return most;
}

BankCost cost_of_each_lane(const WarpAccess& access, uint32_t banks) {
  trace::Addresses addresses;
  access.expand(addresses);
  uint32_t together = kWarpSize / ceil_div(access.bytes, 4);
  if (together < kWarpSize &&
      (lanes_pair_up(addresses, access.lanes, 1) || lanes_pair_up(addresses, access.lanes, 2))) {
    together *= 2;
  }
  BankCost cost{};
  for (uint32_t first = 0; first < kWarpSize; first += together) {
    const auto lanes = static_cast<LaneMask>(access.lanes & low_bits(together) << first);
    if (lanes == 0) continue;
    const uint32_t passes = passes_for(
        addresses, access.merged_lanes == 1 ? lanes : without_repeats(addresses, lanes), banks);
    cost.wavefronts += passes;
    cost.conflicts += passes - 1;
  }
  return cost;
}

}  // namespace

BankCost shared_bank_cost(const WarpAccess& access, uint32_t banks) {
  if (!access.pattern) return cost_of_each_lane(access, banks);
  thread_local const auto memo = std::make_unique<PatternMemo<BankCost>>();
  // Moving all lanes by whole words only renames the banks.
  return memo->get(access, *access.pattern, banks << 2 | access.pattern->base % 4,
                   [&](BankCost& cost) { cost = cost_of_each_lane(access, banks); });
}

}  // namespace warpsim::timing
