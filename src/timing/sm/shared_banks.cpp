// A bank gives one word a cycle, to every lane that reads that word. Wide accesses are served a
// half or a quarter of the warp at a time, or twice that many lanes if they come in equal pairs.

#include <algorithm>
#include <memory>

#include "timing/sm/pattern_memo.hpp"

namespace warpsim::timing {
namespace {

constexpr uint32_t kMaxBanks = 128;

bool lanes_pair_up(const trace::Addresses& addresses, LaneMask lanes, int distance) {
  for (const int lane : SetBits(lanes)) {
    if ((lanes >> (lane ^ distance) & 1) != 0 && addresses[lane] != addresses[lane ^ distance]) return false;
  }
  return true;
}

/// The most words that `lanes` want of any one bank. Since accesses are aligned, it is enough to
/// look at each lane's first word.
uint32_t passes_for(const trace::Addresses& addresses, LaneMask lanes, uint32_t banks, bool broadcasts) {
  std::array<LaneMask, kMaxBanks> users;
  std::fill_n(users.begin(), banks, 0);
  int most = 0;
  for (const int lane : SetBits(lanes)) {
    const auto word = static_cast<uint32_t>(addresses[lane] / 4);
    LaneMask& others = users[std::has_single_bit(banks) ? word & (banks - 1) : word % banks];
    bool is_new = true;
    for (const int other : SetBits(broadcasts ? others : 0)) is_new &= addresses[other] / 4 != word;
    others |= static_cast<LaneMask>(is_new) << lane;
    most = std::max(most, std::popcount(others));
  }
  return most;
}

BankCost cost_of_each_lane(const WarpAccess& access, uint32_t banks) {
  trace::Addresses addresses;
  access.expand(addresses);
  uint32_t together = kWarpSize / ceil_div(access.bytes, 4);
  if (together < kWarpSize && (lanes_pair_up(addresses, access.lanes, 1) || lanes_pair_up(addresses, access.lanes, 2))) {
    together *= 2;
  }
  BankCost cost{};
  for (uint32_t first = 0; first < kWarpSize; first += together) {
    const auto lanes = static_cast<LaneMask>(access.lanes & low_bits(together) << first);
    if (lanes == 0) continue;
    const uint32_t passes = passes_for(addresses, lanes, banks, access.merged_lanes != 1);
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
