// Address translation, and the start and end of a launch, to the cycle.

#include <catch2/catch.hpp>

#include "support/bench.hpp"
#include "timing/sm/tlb.hpp"

namespace warpsim::test {
namespace {

constexpr timing::Line kLinesPerMiB = (1 << 20) / timing::kLineBytes;
constexpr config::Profile::Tlb kTwoEntries{.entries = 2,
                                           .entry_size = 2 << 20,
                                           .miss_latency = 8,
                                           .miss_interval = 5,
                                           .shared_reach = 64 << 20,
                                           .walk_latency = 600};

TEST_CASE("TLB misses take turns, and hits pass them") {
  timing::Tlb tlb(kTwoEntries);
  CHECK(tlb.translate(0, 100) == 108);
  CHECK(tlb.translate(2 * kLinesPerMiB, 100) == 113);
  CHECK(tlb.translate(1 * kLinesPerMiB, 100) == 100);
  CHECK(tlb.translate(4 * kLinesPerMiB, 200) == 208);
  CHECK(tlb.translate(2 * kLinesPerMiB, 300) == 300);
  CHECK(tlb.translate(0, 400) == 408);
  CHECK(tlb.misses == 4);
}

TEST_CASE("The page table is walked only once the large TLB's reach is exceeded") {
  timing::Tlb tlb(kTwoEntries);
  CHECK(tlb.translate(0, 0) == 8);
  CHECK(tlb.translate(32 * kLinesPerMiB, 100) == 108);
  CHECK(tlb.translate(2 * kLinesPerMiB, 200) == 208);
  CHECK(tlb.translate(64 * kLinesPerMiB, 300) == 908);
}

TEST_CASE("A kernel's loads are translated on their way to L2") {
  const auto run = [](const std::string& entries) {
    Bench bench(kernel_with("mad.wide.u32 %rd1, %r0, 65536, %rd0; ld.global.u32 %r1, [%rd1];"
                            "st.shared.u32 [tile], %r1;"),
                small_gpu({"tlb.entries=" + entries, "tlb.entry_size=4KiB", "tlb.miss_latency=7",
                           "tlb.miss_interval=1000"}));
    return bench.run("k", {1}, {4}, {bench.allocate(1 << 20)});
  };
  CHECK(run("0").counters[tlb_misses] == 0);
  CHECK(run("16").counters[tlb_misses] == 4);
  CHECK(run("16").cycles - run("0").cycles > 3 * 1000 - 300);
}

int64_t cycles_of_empty_blocks(uint32_t blocks, const std::string& room) {
  Bench bench(kernel_with(""), small_gpu({"clock.core=1GHz", "launch.block_interval=800ns",
                                          "launch.block_latency=2", "sm.max_blocks=" + room}));
  return bench.run("k", {blocks}, {32}, {0}).cycles;
}

TEST_CASE("Blocks are taken back an interval apart, whether or not they all fit at once") {
  const std::string room = GENERATE("1", "32");
  CHECK(cycles_of_empty_blocks(9, room) - cycles_of_empty_blocks(5, room) == 4 * 800);
}

TEST_CASE("The first wave of blocks goes out eight times as fast") {
  Bench bench(kernel_with("nanosleep.u32 5000;"),
              small_gpu({"clock.core=1GHz", "launch.block_interval=800ns"}));
  CHECK(bench.run("k", {5}, {32}, {0}).counters[sm_active_cycles] -
            bench.run("k", {1}, {32}, {0}).counters[sm_active_cycles] ==
        4 * 100);
}

TEST_CASE("The flush at a kernel's end hides the round trip of its last stores") {
  const auto cycles = [](const std::string& latency, const std::string& fence) {
    Bench bench(kernel_with("st.global.u32 [%rd0], %r0;" + fence),
                small_gpu({"l2.partitions=1", "l2.latency=" + latency}));
    return bench.run("k", {1}, {1}, {bench.allocate(4)}).cycles;
  };
  CHECK(cycles("900", "") == cycles("300", ""));
  CHECK(cycles("900", "membar.gl;") - cycles("300", "membar.gl;") >= 600);
}

TEST_CASE("Stores to a line whose slice is backed up are combined") {
  std::string stores;
  for (int i = 0; i < 20; ++i) stores += "st.volatile.global.u32 [%rd0], %r0;";
  Bench bench(kernel_with(stores), small_gpu({"tlb.entries=0", "lsu.lanes=8"}));
  CHECK(bench.run("k", {1}, {1}, {bench.allocate(4)}).counters[l2_write_sectors] == 8);
}

TEST_CASE("An atomic holds a crossbar credit for each update of a word") {
  const auto cycles = [](int credits) {
    std::string adds = "and.b32 %r1, %r0, 0x40; mad.wide.u32 %rd1, %r1, 4, %rd0;";
    for (int i = 0; i < 3; ++i) adds += "red.global.add.f32 [%rd1], 1.0;";
    Bench bench(kernel_with(adds), small_gpu({"l2.partitions=1", "l2.atomic_cycles=1",
                                              fmt::format("crossbar.credits={}", credits)}));
    const uint64_t buffer = bench.allocate(1024);
    bench.run("k", {1}, {8}, {buffer});
    return bench.run("k", {1}, {8}, {buffer}).cycles;
  };
  CHECK(cycles(17) == cycles(1000));
  CHECK(cycles(16) > cycles(17) + 100);
  CHECK(cycles(8) > cycles(9) + 100);
}

TEST_CASE("A look-back scan is not timed as a chain through every block") {
  // Each block posts 1, adds up its predecessors' until it meets a 2, and then posts 2.
  Bench bench(kernel_with(R"(
    mov.u32 %r1, %ctaid.x; mad.wide.u32 %rd1, %r1, 128, %rd0; mov.u64 %rd2, %rd1;
    st.volatile.global.u32 [%rd1], 1;
    setp.eq.u32 %p1, %r1, 0; @%p1 bra done;
    back: sub.u64 %rd2, %rd2, 128;
    poll: ld.volatile.global.u32 %r2, [%rd2]; setp.eq.u32 %p2, %r2, 0; @%p2 bra poll;
    setp.eq.u32 %p3, %r2, 1; setp.ne.and.u64 %p3, %rd2, %rd0, %p3; @%p3 bra back;
    done: st.volatile.global.u32 [%rd1], 2;)"),
              profile_of("a100", {"l2.partitions=1", "launch.block_interval=0ns"}));
  constexpr uint32_t kBlocks = 100;
  const stats::KernelResult result =
      bench.run("k", {kBlocks}, {1}, {bench.allocate(uint64_t{128} * kBlocks)});
  // In a chain, each would read only the block before it.
  CHECK(result.counters[l1_load_sectors] > 5 * int64_t{kBlocks});
}

}  // namespace
}  // namespace warpsim::test
