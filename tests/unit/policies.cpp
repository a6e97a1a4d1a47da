#include <catch2/catch.hpp>

#include "config/occupancy.hpp"
#include "support/bench.hpp"
#include "timing/sm/warp_scheduler.hpp"
#include "timing/system/block_placement.hpp"

namespace warpsim::test {
namespace {

std::vector<int> picks(const std::string& policy, const std::vector<timing::WarpMask>& eligible) {
  const auto scheduler =
      timing::WarpSchedulers::make("sm.scheduler", policy, small_gpu({"sm.scheduler_group=2"}));
  for (const int warp : {2, 0, 3, 1}) scheduler->on_start(warp);
  std::vector<int> chosen;
  chosen.reserve(eligible.size());
  for (const timing::WarpMask warps : eligible) chosen.push_back(scheduler->pick(warps));
  return chosen;
}

TEST_CASE("Each warp scheduler follows its rule") {
  const std::vector<timing::WarpMask> eligible{0b1110, 0b1111, 0b1101, 0b1111, 0b0011};
  CHECK(picks("greedy-then-youngest", eligible) == std::vector{1, 1, 3, 3, 1});
  CHECK(picks("greedy-then-oldest", eligible) == std::vector{2, 2, 2, 2, 0});
  CHECK(picks("round-robin", eligible) == std::vector{1, 2, 3, 0, 1});
  CHECK(picks("two-level", eligible) == std::vector{1, 0, 0, 1, 0});
  CHECK(picks("greedy-then-round-robin", eligible) == std::vector{1, 1, 2, 2, 0});
  CHECK(std::ranges::count(picks("greedy-then-round-robin", std::vector<timing::WarpMask>(20, 3)),
                           1) == 4);
}

TEST_CASE("Blocks go to the SM with the most room, or to the next with any") {
  const std::vector<int16_t> room{1, 0, 3, 3};
  CHECK(timing::BlockPlacements::make("", "most-room")->pick(room) == 2);
  const auto round_robin = timing::BlockPlacements::make("", "round-robin");
  CHECK(std::vector{round_robin->pick(room), round_robin->pick(room), round_robin->pick(room)} ==
        std::vector<size_t>{0, 2, 3});
}

TEST_CASE("Occupancy is that of the scarcest resource") {
  const auto [threads, registers, shared, blocks, limit] =
      GENERATE(table<int, int, int, int, std::string>({
          {256, 32, 0, 8, "warps"},
          {32, 32, 0, 32, "blocks"},
          {256, 33, 0, 6, "registers"},
          {96, 168, 0, 4, "registers"},
          {128, 32, 40 << 10, 4, "shared memory"},
          {1024, 65, 0, 0, "registers"},
          {32, 32, 164 << 10, 0, "shared memory"},
      }));
  const config::Occupancy occupancy =
      config::occupancy(profile_of("a100"), {threads, registers, shared});
  CHECK(std::pair(occupancy.blocks_per_sm, occupancy.limit) ==
        std::pair<int64_t, std::string>(blocks, limit));
}

TEST_CASE(
    "Shared memory takes the smallest carve-out that it needs from the L1, except on Pascal") {
  const config::BlockNeeds block{256, 32, 4 << 10};
  CHECK(config::occupancy(profile_of("v100"), block).l1_bytes == (128 - 32) << 10);
  CHECK(config::occupancy(profile_of("p100"), block).l1_bytes == 24 << 10);
  CHECK(config::occupancy(profile_of("v100", {"l1.size=1KiB"}), block).blocks_per_sm == 8);
}

TEST_CASE("Blocks beyond an SM's room wait for others to finish") {
  const auto cycles = [](uint32_t blocks) {
    Bench bench(kernel_with("nanosleep.u32 1000;"),
                small_gpu({"clock.core=1GHz", "sm.max_blocks=2", "launch.block_latency=100"}));
    bench.run("k", {1}, {32}, {0});
    return bench.run("k", {blocks}, {32}, {0}).cycles;
  };
  CHECK(cycles(3) - cycles(1) == 2 + 1000 + 100);
  CHECK(cycles(2) - cycles(1) <= 1);
}

}  // namespace
}  // namespace warpsim::test
