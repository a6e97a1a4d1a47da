// The host's calls, streams, kernels that share SMs, and preemption, to the cycle.

#include <catch2/catch.hpp>
#include <random>

#include "support/bench.hpp"

namespace warpsim::test {
namespace {

/// A cycle is a nanosecond, and the host's calls are free unless a test says otherwise.
sim::Options quick_host(Overrides overrides) {
  overrides.insert(overrides.begin(),
                   {"clock.core=1GHz", "host.launch_time=0ns", "host.copy_time=0ns",
                    "host.event_time=0ns", "host.wait_time=0ns", "launch.latency=1000"});
  return {small_gpu(overrides)};
}

const std::string kSleeper = kernel_with("cvt.u32.u64 %r1, %rd0; nanosleep.u32 %r1;");

int64_t end_of(const stats::KernelResult& kernel) { return kernel.start_cycle + kernel.cycles; }

TEST_CASE("Each call takes the host's time, and so does the end of a wait") {
  Bench bench(kSleeper, quick_host({"host.launch_time=5us", "host.wait_time=700ns"}));
  bench.queue("k", {1}, {1}, {0});
  bench.queue("k", {1}, {1}, {0});
  bench.session.synchronize();
  bench.queue("k", {1}, {1}, {0});
  const std::vector<stats::KernelResult> kernels = bench.session.finish().kernels;
  CHECK(kernels[0].start_cycle == 5000);
  CHECK(kernels[1].start_cycle == 10'000);
  CHECK(kernels[2].start_cycle == end_of(kernels[1]) + 700 + 5000);
}

TEST_CASE("A queued launch is set up while the one before it runs") {
  Bench bench(kSleeper, quick_host({"launch.overlap=200"}));
  for (int i = 0; i < 3; ++i) bench.queue("k", {1}, {1}, {0});
  const std::vector<stats::KernelResult> kernels = bench.session.finish().kernels;
  CHECK(kernels[0].start_cycle == 0);
  CHECK(kernels[2].start_cycle == end_of(kernels[1]) - 200);
  CHECK(kernels[2].cycles == kernels[1].cycles);
}

TEST_CASE("An event takes its time in its stream") {
  Bench bench(kSleeper, quick_host({"host.event_time=300ns"}));
  sim::Stream& stream = bench.session.default_stream(0);
  const auto before = bench.session.record_event(stream);
  const int64_t cycles = bench.run("k", {1}, {1}, {0}).cycles;
  const auto after = bench.session.record_event(stream);
  bench.session.synchronize();
  CHECK(before->cycle == 300);
  CHECK(after->cycle == 300 + cycles + 300);
}

TEST_CASE("The default stream and the blocking streams wait for each other, and no others do") {
  Bench bench(kSleeper, quick_host({}));
  sim::Stream first{0, 1};
  sim::Stream second{0, 2};
  sim::Stream free{.id = 3, .is_blocking = false};
  bench.queue(first, "k", {1}, {1}, {9000});
  bench.queue(second, "k", {1}, {1}, {0});
  bench.queue("k", {1}, {1}, {0});
  bench.queue(second, "k", {1}, {1}, {0});
  bench.queue(free, "k", {1}, {1}, {0});
  const std::vector<stats::KernelResult> kernels = bench.session.finish().kernels;
  CHECK(kernels[1].start_cycle == 0);
  CHECK(kernels[2].start_cycle == end_of(kernels[0]));
  CHECK(kernels[3].start_cycle == end_of(kernels[2]));
  CHECK(kernels[4].start_cycle == 0);
}

TEST_CASE("Waiting for one stream leaves the others running") {
  Bench bench(kSleeper, quick_host({}));
  sim::Stream slow{0, 1};
  sim::Stream fast{0, 2};
  bench.queue(slow, "k", {1}, {1}, {50'000});
  bench.queue(fast, "k", {1}, {1}, {0});
  bench.session.synchronize(fast);
  bench.queue(fast, "k", {1}, {1}, {0});
  bench.queue(slow, "k", {1}, {1}, {0});
  const std::vector<stats::KernelResult> kernels = bench.session.finish().kernels;
  CHECK(kernels[2].start_cycle == end_of(kernels[1]));
  CHECK(end_of(kernels[2]) < 10'000);
  CHECK(kernels[3].start_cycle == end_of(kernels[0]));
}

/// The cycles of a block of `threads` that is launched behind one of 1,024 that sleeps for long.
int64_t cycles_behind_long_block(uint32_t threads, const Overrides& overrides, int priority = 0) {
  Overrides all{"host.launch_time=3us", "shared.carve_outs=[64KiB]"};
  all.insert(all.end(), overrides.begin(), overrides.end());
  Bench bench(kSleeper, quick_host(all));
  sim::Stream slow{0, 1};
  sim::Stream urgent{0, 2, priority};
  bench.queue(slow, "k", {1}, {1024}, {100'000});
  bench.queue(urgent, "k", {1}, {threads}, {0});
  return bench.session.finish().kernels[1].cycles;
}

TEST_CASE("A second kernel gets what the first has left of an SM") {
  CHECK(cycles_behind_long_block(256, {"sm.max_warps=40"}) < 3000);
  CHECK(cycles_behind_long_block(257, {"sm.max_warps=40"}) > 97'000);
  CHECK(cycles_behind_long_block(32, {"sm.max_blocks=1"}) > 97'000);
  CHECK(cycles_behind_long_block(32, {"sm.registers=8192"}) > 97'000);
  CHECK(cycles_behind_long_block(32, {"sm.max_warps=40", "shared.carve_outs=[8KiB]"}) > 97'000);
}

TEST_CASE("Priority lets a kernel pass the blocks that have not started") {
  const auto cycles = [](int priority) {
    Bench bench(kSleeper, quick_host({"sm.max_blocks=1", "host.launch_time=3us"}));
    sim::Stream slow{0, 1};
    sim::Stream urgent{0, 2, priority};
    bench.queue(slow, "k", {5}, {1}, {10'000});
    bench.queue(urgent, "k", {1}, {1}, {0});
    return bench.session.finish().kernels[1].cycles;
  };
  CHECK(cycles(-1) / 10'000 == 0);
  CHECK(cycles(0) / 10'000 == 4);
}

TEST_CASE("With preemption, an urgent kernel waits only until the SM's state is saved") {
  const auto cycles = [](int bytes_per_cycle, int priority) {
    return cycles_behind_long_block(
        32,
        {"sm.max_blocks=1", "launch.preemption=true", "l2.partitions=1",
         fmt::format("crossbar.request_bytes_per_cycle={}", bytes_per_cycle)},
        priority);
  };
  // 8 registers of 1,024 threads, the block's 5 KiB of shared memory, and 1 KiB of control state.
  // Each line has a header as long as a sector.
  constexpr int64_t kLines = (8 * 4 * 1024 + 5 * 1024 + 1024) / 128;
  CHECK(cycles(4, -1) - cycles(8, -1) == Approx(kLines * 160 / 8).margin(25));
  CHECK(cycles(32, -1) < 5000);
  CHECK(cycles(32, 0) > 97'000);
}

TEST_CASE("However streams, priorities and preemption mix kernels, each does its own work") {
  const std::string ptx = kernel_with(R"(
    mad.wide.u32 %rd1, %r0, 4, %rd0; mov.u32 %r2, 0;
    again: ld.global.u32 %r1, [%rd1]; bar.sync 0; red.global.add.u32 [%rd1], 1;
    st.shared.u32 [tile], %r1; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 6; @%p1 bra again;)");
  const uint32_t seed = GENERATE(range(0U, 12U));
  const auto run = [&](bool is_serial, int threads, int64_t window) {
    sim::Options options =
        quick_host({"sm.count=3", "host.launch_time=400ns", "launch.preemption=true",
                    seed % 2 == 0 ? "sm.sub_cores=2" : "sm.max_warps=17"});
    std::tie(options.flush_caches, options.threads, options.window) =
        std::tie(is_serial, threads, window);
    Bench bench(ptx, options);
    std::mt19937 random(seed);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    std::vector<sim::Stream> streams{{0, 1, 0}, {0, 2, -1}, {0, 3, -2}, {0, 4, 0}};
    const uint64_t buffer = bench.allocate(4096);
    for (int launch = 0; launch < 16; ++launch) {
      sim::Stream& stream = streams[below(4)];
      bench.queue(stream, "k", {1 + below(20)}, {1 + below(512)}, {buffer});
      if (below(8) == 0) bench.session.synchronize(stream);
    }
    return bench.session.finish();
  };
  const stats::Results mixed = run(false, 1, 0);
  const stats::Results alone = run(true, 1, 0);
  const stats::Results in_steps = run(false, 2, 7);
  CHECK(mixed.devices[0].counters[preemptions] > 0);
  int64_t l2_sectors_of_kernels = 0;
  for (size_t i = 0; i < mixed.kernels.size(); ++i) {
    const stats::Counters& count = mixed.kernels[i].counters;
    CHECK(!alone.kernels[i].shared_gpu);
    CHECK(count[warp_instructions] == alone.kernels[i].counters[warp_instructions]);
    CHECK(count[issue_cycles] == alone.kernels[i].counters[issue_cycles]);
    CHECK(mixed.kernels[i].cycles == in_steps.kernels[i].cycles);
    CHECK(count == in_steps.kernels[i].counters);
    l2_sectors_of_kernels += count[l2_sectors];
  }
  CHECK(l2_sectors_of_kernels == mixed.devices[0].counters[l2_sectors]);
}

}  // namespace
}  // namespace warpsim::test
