// The rules of Hopper's asynchronous units, to the cycle.

#include <catch2/catch.hpp>

#include "support/steps.hpp"

namespace warpsim::test {
namespace {

config::Profile small_hopper(Overrides overrides = {}) {
  overrides.insert(overrides.begin(), {"sm.count=2", "cluster.groups=[2]", "l2.partitions=1"});
  return small_gpu(overrides, "h100");
}

/// The cycles that a step gains when `key` goes from `from` to `to`.
double gain(const Loop& loop, const std::string& key, int from, int to) {
  const auto at = [&](int value) {
    return per_step(small_hopper({fmt::format("{}={}", key, value)}), loop);
  };
  return at(to) - at(from);
}

const std::string kAwaitProducts =
    "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;";

/// 64 x `n` x 16 in FP16, with A in registers or in shared memory.
Loop products(int n, bool a_is_shared, const std::string& then = "") {
  std::string sums = "%f1";
  for (int i = 2; i <= n / 2; ++i) sums += fmt::format(",%f{}", i);
  return {"shr.u32 %r1, %r63, 4; cvt.u64.u32 %rd1, %r1; wgmma.fence.sync.aligned;",
          fmt::format(
              "wgmma.mma_async.sync.aligned.m64n{}k16.f32.f16.f16 {{{}}}, {}, %rd1, 1, 1, 1, {};",
              n, sums, a_is_shared ? "%rd1" : "{%r0,%r0,%r0,%r0}", a_is_shared ? "0, 0" : "0") +
              then,
          kAwaitProducts + "st.shared.f32 [tile], %f1;", 128};
}

TEST_CASE("A wgmma takes the longest of its products, its operands and the unit's interval") {
  CHECK(per_step(small_hopper(), products(96, false)) == 16 * 96 * 16 / 512.0);
  CHECK(per_step(small_hopper({"warpgroup.fma_per_core=128"}), products(96, false)) ==
        16 * 96 * 16 / 128.0);
  CHECK(per_step(small_hopper(), products(32, true)) == (64 + 32) * 16 * 2 / 128.0);
  CHECK(per_step(small_hopper({"warpgroup.interval=21"}), products(8, false)) == 21);
}

TEST_CASE("Only a wait shows a wgmma's latency") {
  CHECK(gain(products(64, false, kAwaitProducts), "warpgroup.latency", 48, 85) == 37);
  CHECK(gain(products(64, false), "warpgroup.latency", 48, 85) == 0);
}

/// One thread copies `bytes` into shared memory, and waits for them.
Loop loads(int bytes) {
  return {
      "mbarrier.init.shared.b64 [tile+4088], 1;",
      fmt::format("{{ mbarrier.arrive.expect_tx.shared.b64 %rd2, [tile+4088], {0};"
                  "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], "
                  "[%rd0], {0}, [tile+4088];"
                  "WAIT: mbarrier.try_wait.shared.b64 %p1, [tile+4088], %rd2; @!%p1 bra WAIT; }}",
                  bytes),
      "", 1};
}

TEST_CASE("A bulk load pays the engine's latency, the L2's, and a request for each line") {
  CHECK(gain(loads(128), "bulk.latency", 10, 47) == 37);
  CHECK(gain(loads(128), "l2.latency", 279, 316) == 37);
  CHECK(gain(loads(1024), "bulk.row_interval", 20, 30) == (8 - 1) * 10);
  CHECK(gain(loads(1024), "bulk.bytes_per_cycle", 8, 4) == 1024.0 / 4 - 1024.0 / 8);
  CHECK(run_steps(small_hopper(), loads(1024), 3).counters[bulk_bytes] == 3 * 1024);
}

TEST_CASE("A warp starts bulk copies no faster than the engine takes them") {
  const Loop stores{"", "cp.async.bulk.global.shared::cta.bulk_group [%rd0], [tile], 512;",
                    "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;", 1};
  CHECK(per_step(small_hopper({"bulk.interval=70"}), stores) == 70);
  CHECK(per_step(small_hopper({"bulk.row_interval=30"}), stores) == 512.0 / 128 * 30);
}

TEST_CASE("A cluster's barrier crosses the network, and is a fence unless it is relaxed") {
  const uint32_t blocks = GENERATE(1, 2);
  const auto barriers = [&](const std::string& order) {
    return Loop{"", "barrier.cluster.arrive" + order + "; barrier.cluster.wait;", "", 32, blocks};
  };
  CHECK(gain(barriers(".relaxed"), "cluster.barrier_latency", 72, 110) == 38);
  CHECK(gain(barriers(".relaxed"), "l2.latency", 279, 316) == 0);
  CHECK(gain(barriers(""), "l2.latency", 279, 316) == 37);
}

TEST_CASE("Another block's shared memory is a network's latency and width away") {
  const std::string sync = "barrier.cluster.arrive; barrier.cluster.wait;";
  const std::string find_peer =
      "mov.u32 %r1, %cluster_ctarank; xor.b32 %r1, %r1, 1; shl.b32 %r2, %r0, 2; add.u32 %r2, %r2, "
      "%r63;"
      "mapa.shared::cluster.u32 %r3, %r2, %r1; st.shared.u32 [%r2], %r2;" +
      sync;
  const Loop chase{find_peer,
                   "mapa.shared::cluster.u32 %r3, %r2, %r1; ld.shared::cluster.u32 %r2, [%r3];",
                   sync + "st.shared.u32 [tile], %r2;", 1, 2};
  CHECK(gain(chase, "cluster.latency", 172, 210) == 38);
  const Loop stores{find_peer, "st.volatile.shared::cluster.u32 [%r3], %r0;", sync, 256, 2};
  CHECK(per_step(small_hopper({"cluster.bytes_per_cycle=8"}), stores) == 256 * 4 / 8.0);
}

}  // namespace
}  // namespace warpsim::test
