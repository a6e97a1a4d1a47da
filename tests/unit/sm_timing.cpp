// The SM's rules, to the cycle.

#include <catch2/catch.hpp>

#include "support/steps.hpp"

namespace warpsim::test {
namespace {

/// `step` is on %f1, %fd1 or %r1, all of which are set before and stored after.
Loop chain(const std::string& step, uint32_t threads = 32) {
  return {"cvt.rn.f32.u32 %f1, %r0; cvt.rn.f64.u32 %fd1, %r0; and.b32 %r1, %r0, 0;", step,
          step.contains("%fd")  ? "st.shared.f64 [tile], %fd1;"
          : step.contains("%f") ? "st.shared.f32 [tile], %f1;"
                                : "st.shared.u32 [tile], %r1;",
          threads};
}

const std::string kFp32 = "fma.rn.f32 %f1, %f1, %f1, %f1;";
const std::string kFp64 = "fma.rn.f64 %fd1, %fd1, %fd1, %fd1;";
const std::string kHalf = "fma.rn.f16x2 %r1, %r1, %r1, %r1;";
const std::string kInteger = "shr.u32 %r1, %r1, %r1;";
const std::string kSpecial = "ex2.approx.ftz.f32 %f1, %f1;";
const std::string kTensor =
    "mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r1,%r2}, {%r0,%r0,%r0,%r0}, {%r0,%r0}, "
    "{%r1,%r2};";

TEST_CASE("A whole kernel takes the cycles that its parts add up to") {
  const config::Profile gpu =
      small_gpu({"launch.latency=1000", "launch.block_latency=100", "sm.untaken_branch_latency=1"});
  const stats::KernelResult result = run_steps(gpu, {}, 0);
  // MOV, ULDC and EXIT issue in three cycles running. The block travels out, and the report back.
  CHECK(result.cycles == 1000 + 50 + 2 + 50);
  CHECK(result.counters[warp_instructions] == 3);
  CHECK(result.counters[ptx_warp_instructions] == 4);
  CHECK(result.counters[warp_cycles] == 3);
}

TEST_CASE("A dependent instruction waits for its pipeline's latency") {
  const config::Profile gpu = small_gpu({"fp32.latency=5", "fp64.latency=9", "half.latency=7",
                                         "integer.latency=6", "sfu.latency=19"});
  CHECK(per_step(gpu, chain(kFp32)) == 5);
  CHECK(per_step(gpu, chain(kFp64)) == 9);
  CHECK(per_step(gpu, chain(kHalf)) == 7);
  CHECK(per_step(gpu, chain(kInteger)) == 6);
  CHECK(per_step(gpu, chain(kSpecial)) == 19);
  CHECK(per_step(gpu, chain(kTensor)) == 2048.0 / 256 + 17);
  CHECK(per_step(gpu, chain("shfl.sync.idx.b32 %r1, %r1, 0, 31, -1;")) == 23 + 3);
}

TEST_CASE("A pipeline takes a warp for as long as its width says") {
  const auto [step, key] = GENERATE(table<std::string, std::string>({{kFp32, "fp32.lanes"},
                                                                     {kFp64, "fp64.lanes"},
                                                                     {kHalf, "half.lanes"},
                                                                     {kInteger, "integer.lanes"},
                                                                     {kSpecial, "sfu.lanes"}}));
  const int lanes = GENERATE(4, 8, 16);
  CAPTURE(step, lanes);
  const config::Profile gpu =
      small_gpu({key + "=" + std::to_string(lanes), "sm.scheduler=round-robin"});
  CHECK(per_step(gpu, chain(step, 512)) == 512.0 / lanes);
}

TEST_CASE("Tensor Cores multiply at their rate") {
  const int cores = GENERATE(1, 4, 8);
  const config::Profile gpu =
      small_gpu({"sm.tensor_cores=" + std::to_string(cores), "sm.scheduler=round-robin"});
  CHECK(per_step(gpu, chain(kTensor, 1024)) == 32 * 2048.0 / (256 * cores));
}

TEST_CASE("Only a scheduler with two dispatch units issues two instructions in a cycle") {
  const Loop mixed{"mov.b32 %f1, %r0; mov.b32 %r1, %r0;", kFp32 + kInteger,
                   "st.shared.f32 [tile], %f1; st.shared.u32 [tile+8], %r1;"};
  const auto issue_cycles_for = [&](const std::string& width) {
    const config::Profile gpu =
        small_gpu({"sm.dispatch_width=" + width, "fp32.lanes=128", "integer.lanes=128",
                   "fp32.latency=1", "integer.latency=1", "sm.bypass_latency=0"});
    return run_steps(gpu, mixed, 2 * kSteps).counters[issue_cycles] -
           run_steps(gpu, mixed, kSteps).counters[issue_cycles];
  };
  CHECK(issue_cycles_for("1") == 2 * kSteps);
  CHECK(issue_cycles_for("2") == kSteps);
}

TEST_CASE("Register banks hold up issue, unless the reuse cache has the operands") {
  std::string before, step, after;
  for (int i = 1; i <= 6; ++i) before += fmt::format("ld.shared.f32 %f{}, [tile+{}];", i, 32 * i);
  for (int i = 1; i <= 4; ++i) step += fmt::format("fma.rn.f32 %f{0}, %f5, %f6, %f{0};", i);
  for (int i = 1; i <= 4; ++i) after += fmt::format("st.shared.f32 [tile+{}], %f{};", 32 * i, i);
  const auto cycles = [&](const std::string& banks, const std::string& reuse) {
    return per_step(
        small_gpu({"fp32.lanes=128", "sm.register_banks=" + banks, "sm.register_reuse=" + reuse}),
        {before, step, after});
  };
  CHECK(cycles("1", "false") == 4 * 3);
  CHECK(cycles("1", "true") == 4);
  CHECK(cycles("4", "false") == 4);
}

TEST_CASE("Shared memory serves one word per bank and cycle") {
  const auto [stride, passes] =
      GENERATE(table<int, int>({{0, 1}, {1, 1}, {2, 2}, {3, 1}, {8, 8}, {32, 32}}));
  CAPTURE(stride);
  const std::string address =
      fmt::format("and.b32 %r1, %r0, 31; mul.lo.u32 %r1, %r1, {};", 4 * stride);
  const Loop chase{address + "st.shared.u32 [%r1], %r1;", "ld.shared.u32 %r1, [%r1];",
                   "st.shared.u32 [%r1], %r1;"};
  CHECK(per_step(small_gpu(), chase) == 23 + 2 * (passes - 1));
  CHECK(per_step(small_gpu({"sm.scheduler=round-robin"}),
                 {address, "st.shared.u32 [%r1], %r1;", "", 256}) == 8 * passes);

  const stats::Counters counters =
      run_steps(small_gpu(), {address, "st.shared.u32 [%r1], %r1;"}, 10).counters;
  CHECK(counters[shared_wavefronts] == 10 * passes);
  CHECK(counters[shared_conflicts] == 10 * (passes - 1));
}

TEST_CASE("Wide shared accesses take a pass per 128 bytes, or half as many if lanes pair up") {
  const auto passes = [](const std::string& address) {
    return run_steps(small_gpu(), {address, "st.shared.v4.u32 [%r1], {%r0, %r0, %r0, %r0};"}, 1)
        .counters[shared_wavefronts];
  };
  CHECK(passes("shl.b32 %r1, %r0, 4;") == 4);
  CHECK(passes("and.b32 %r1, %r0, 0;") == 2);
}

TEST_CASE("A load takes the latency of the cache that has its data") {
  const auto chase = [](const std::string& load) {
    return Loop{"mov.u64 %rd1, %rd0;", load + ".u64 %rd1, [%rd1];", "st.shared.u64 [tile], %rd1;",
                1};
  };
  CHECK(per_step(small_gpu({"l1.latency=41"}), chase("ld.global")) == 41);
  CHECK(per_step(small_gpu({"l2.latency=187"}), chase("ld.global.cg")) == 187);
  // Pascal's L1 keeps global data only if it is read-only.
  const config::Profile pascal = small_gpu({"l1.caches_global=false"});
  CHECK(per_step(pascal, chase("ld.global")) == 212);
  CHECK(per_step(pascal, chase("ld.global.nc")) == 33);
}

TEST_CASE("Constants come from their own cache, one address at a time") {
  const auto loads = [](const std::string& offsets) {
    return Loop{offsets + "cvt.u64.u32 %rd1, %r1; mov.u64 %rd2, table;",
                "add.u64 %rd3, %rd1, %rd2; ld.const.u64 %rd1, [%rd3];",
                "st.shared.u64 [tile], %rd1;"};
  };
  const stats::Counters spread = run_steps(small_gpu(), loads("shl.b32 %r1, %r0, 6;"), 1).counters;
  CHECK(spread[constant_accesses] == 32);
  CHECK(spread[constant_misses] == 32);
  const Loop same = loads("and.b32 %r1, %r0, 0;");
  CHECK(run_steps(small_gpu(), same, 5).counters[constant_accesses] == 5);
  CHECK(run_steps(small_gpu(), same, 5).counters[constant_misses] == 1);
  CHECK(per_step(small_gpu({"constant.latency=50"}), same) -
            per_step(small_gpu({"constant.latency=30"}), same) ==
        20);
}

TEST_CASE("Code that does not fit the L0 cache waits for each line, unless it is prefetched") {
  const auto with_lines = [&](int prefetched) {
    return per_step(
        small_gpu({"icache.l0_size=" + std::to_string(128 * (prefetched + 1)),
                   "icache.prefetch=" + std::to_string(prefetched), "icache.latency=40"}),
        chain(kFp32));
  };
  CHECK(with_lines(0) == (7 * 4 + 40) / 8.0);
  CHECK(with_lines(2) == 4);
}

TEST_CASE("The first of a kernel's code needs no trip to L2, but comes a line at a time") {
  const auto cold = [](const std::string& preloaded, int steps) {
    Loop loop = chain(kFp32);
    for (int i = 0; i < steps; ++i) loop.before += kFp32;
    Bench bench(kernel_with(loop.before + loop.after),
                small_gpu({"icache.preloaded=" + preloaded, "icache.interval=50"}));
    return bench.run("k", {1}, {32}, {0});
  };
  CHECK(cold("1KiB", 32).counters[instruction_misses] == 0);
  CHECK(cold("128", 32).counters[instruction_misses] == 4);
  CHECK(cold("64KiB", 160).cycles - cold("64KiB", 80).cycles == 10 * 50);
}

TEST_CASE("Each further constant address costs its warp a replay, and the cache an interval") {
  const auto loads = [](int addresses, uint32_t threads) {
    return Loop{fmt::format("and.b32 %r1, %r0, {}; mov.u64 %rd2, table; mad.wide.u32 %rd2, %r1, 8, "
                            "%rd2; mov.u64 %rd1, 0;",
                            addresses - 1),
                "add.u64 %rd3, %rd1, %rd2; ld.const.u64 %rd1, [%rd3];",
                "st.shared.u64 [tile], %rd1;", threads};
  };
  const config::Profile gpu = small_gpu({"constant.replay_latency=9", "constant.interval=3"});
  CHECK(per_step(gpu, loads(8, 32)) - per_step(gpu, loads(1, 32)) == 7 * 9);
  CHECK(per_step(gpu, loads(8, 512)) == 16 * 8 * 3);
}

TEST_CASE("The L1 is held up by its banks, or else by its tags") {
  const auto [stride, cycles] =
      GENERATE(table<int, int>({{1, 1}, {2, 2}, {8, 8}, {9, 3}, {32, 32}, {33, 8}}));
  CAPTURE(stride);
  const Loop loads{fmt::format("mad.wide.u32 %rd1, %r0, {}, %rd0;", 4 * stride),
                   "ld.global.u32 %r1, [%rd1];"};
  const auto busy = [&](int steps) {
    return run_steps(small_gpu(), loads, steps).counters[busy_load_store];
  };
  CHECK(busy(2) - busy(1) == cycles);
}

TEST_CASE("A sub-core issues memory instructions an interval apart") {
  CHECK(per_step(small_gpu({"lsu.interval=7"}), {"", "st.shared.u32 [tile], %r0;"}) == 7);
}

TEST_CASE("A store joins one to the same sectors that is still waiting to leave") {
  const Loop pieces{"mad.wide.u32 %rd1, %r0, 32, %rd0;",
                    "st.global.u32 [%rd1], %r0; st.global.u32 [%rd1+4], %r0;"};
  const auto sectors = [&](const std::string& lines) {
    const config::Profile gpu =
        small_gpu({"l1.combined_writes=" + lines, "crossbar.request_bytes_per_cycle=1"});
    return run_steps(gpu, pieces, 1).counters[l2_write_sectors];
  };
  CHECK(sectors("0") == 64);
  CHECK(sectors("1000") == 32 + 4);  // The first line leaves at once.
}

TEST_CASE("A result takes longer to reach another pipeline") {
  const std::string step =
      "add.f32 %f1, %f1, %f1; mov.b32 %r1, %f1; shr.u32 %r1, %r1, %r1; mov.b32 %f1, %r1;";
  CHECK(per_step(small_gpu({"sm.bypass_latency=3"}), chain(step)) -
            per_step(small_gpu({"sm.bypass_latency=1"}), chain(step)) ==
        2 * 2);
}

TEST_CASE("Accesses coalesce into the sectors that they touch") {
  const auto [stride, sectors] =
      GENERATE(table<int, int>({{0, 1}, {4, 4}, {8, 8}, {32, 32}, {4096, 32}}));
  const stats::Counters counters =
      run_steps(
          small_gpu(),
          {fmt::format("mad.wide.u32 %rd1, %r0, {}, %rd0;", stride), "ld.global.u32 %r1, [%rd1];"},
          2)
          .counters;
  CHECK(counters[l1_sectors] == 2 * sectors);
  CHECK(counters[l1_load_hits] == sectors);
  CHECK(counters[l2_sectors] == sectors);
  CHECK(counters[footprint_bytes] == 32 * sectors);
  CHECK(counters[warm_bytes] == 32 * sectors);
}

TEST_CASE("Local memory interleaves the lanes' words, and goes through the L1") {
  const stats::Counters counters =
      run_steps(small_gpu(),
                {".local .align 8 .b8 own[512];",  // Too large to be kept in registers.

                 "st.local.u64 [own+8], %rd0; ld.local.u32 %r1, [own+12];"},
                1)
          .counters;
  CHECK(counters[l1_sectors] == 8 + 4);
  CHECK(counters[l1_load_hits] == 4);
  CHECK(counters[l2_write_sectors] == 8);
}

TEST_CASE("The crossbar limits each direction, and its credits hold an SM back") {
  const Loop stores{"mad.wide.u32 %rd1, %r0, 4, %rd0;", "st.global.u32 [%rd1], %r0;"};
  const Overrides one_partition{"l2.partitions=1", "crossbar.credits=1000", "l1.combined_writes=0"};
  const auto with = [&](const std::string& setting) {
    Overrides overrides = one_partition;
    overrides.push_back(setting);
    return small_gpu(overrides);
  };
  CHECK(per_step(with("crossbar.request_bytes_per_cycle=16"), stores) == (32.0 + 128) / 16);
  CHECK(per_step(with("crossbar.credits=1"), stores) == 212 - 33);
  const Loop loads{stores.before, "ld.global.cg.u32 %r1, [%rd1];", "st.shared.u32 [tile], %r1;"};
  CHECK(run_steps(with("crossbar.reply_bytes_per_cycle=4"), loads, 1).cycles -
            run_steps(with("crossbar.reply_bytes_per_cycle=8"), loads, 1).cycles ==
        128 / 4 - 128 / 8);
}

TEST_CASE("A barrier takes its latency, and two cycles for each further warp") {
  const uint32_t warps = GENERATE(1, 8, 32);
  CHECK(per_step(small_gpu(), {"", "bar.sync 0;", "", 32 * warps}) == 14 + 2 * (warps - 1));
}

TEST_CASE("A taken branch costs its latency, after that of its guard") {
  const auto cycles = [](int trips, int latency) {
    const std::string loop = fmt::format(
        "mov.u32 %r1, 0; top: .pragma \"nounroll\"; add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, {}; "
        "@%p1 bra top;",
        trips);
    return run_steps(
               small_gpu({"sm.branch_latency=" + std::to_string(latency), "sm.bypass_latency=0"}),
               {loop}, 0)
        .cycles;
  };
  CHECK(cycles(20, 15) - cycles(10, 15) == 10 * (4 + 13 + 15));
}

TEST_CASE(
    "The arms of a divergent branch run one after the other, and then the warp is whole again") {
  const auto counters_for = [](int lanes_taking) {
    std::string arm;
    for (int i = 0; i < 20; ++i) arm += kFp32;
    Loop loop = chain(kFp32);
    loop.before += fmt::format(
        "setp.lt.u32 %p1, %r0, {0}; @%p1 bra other; {1} bra done; other: {1} done:", lanes_taking,
        arm);
    return run_steps(small_gpu(), loop, 30).counters;
  };
  const stats::Counters together = counters_for(0);
  const stats::Counters apart = counters_for(8);
  CHECK(apart[warp_instructions] - together[warp_instructions] == 20);
  CHECK(apart[thread_instructions] ==
        together[thread_instructions] - 8);  // The jump over the other arm.
}

TEST_CASE("A division takes its slow path only for operands that need it") {
  const auto instructions = [](const std::string& divisor) {
    return run_steps(small_gpu(), chain("div.rn.f32 %f1, 1.0, " + divisor + ";"), 1)
        .counters[warp_instructions];
  };
  CHECK(instructions("0f00000001") - instructions("3.0") == 35);
}

TEST_CASE("Asynchronous copies wait only where the program says") {
  const auto cycles = [](const std::string& wait) {
    return per_step(small_gpu({"crossbar.credits=1000", "icache.prefetch=0"}),
                    {"st.global.u32 [%rd0], %r0; membar.gl;",
                     "cp.async.cg.shared.global [tile], [%rd0], 16; cp.async.commit_group;" + wait,
                     "cp.async.wait_all;"});
  };
  CHECK(cycles("cp.async.wait_group 0;") == 212);
  CHECK(cycles("cp.async.wait_group 3;") == 212.0 / 4);
  CHECK(cycles("") == 4);
}

TEST_CASE("A fence waits for earlier stores, and a sleep for its time") {
  CHECK(per_step(small_gpu({"l2.partitions=1"}),
                 {"", "st.global.u32 [%rd0+64], %r0; membar.gl;"}) == 212 + 212);
  CHECK(per_step(small_gpu({"clock.core=1GHz"}), {"", "nanosleep.u32 500;"}) == 500);
}

TEST_CASE("An SM starts a fence every eight cycles") {
  CHECK(per_step(small_gpu({"l2.latency=100"}), {"", "membar.gl;"}) == 100);
  CHECK(per_step(small_gpu({"l2.latency=100"}), {"", "membar.gl;", "", 1024}) == 32 * 8);
}

TEST_CASE("Each pass of a wide shared load delays its result by two cycles") {
  const Loop chase{"shl.b32 %r1, %r0, 4; st.shared.u32 [%r1], %r1;",
                   "ld.shared.v4.u32 {%r1,%r2,%r3,%r4}, [%r1];", "st.shared.u32 [%r1], %r1;"};
  CHECK(per_step(small_gpu(), chase) == 23 + 2 * (4 - 1));
}

TEST_CASE("An integer division waits twice for a guard") {
  const Loop divisions = chain("rem.u32 %r1, %r1, %r0;");
  CHECK(per_step(small_gpu({"sm.guard_latency=20"}), divisions) ==
        per_step(small_gpu({"sm.guard_latency=13"}), divisions) + 2 * (20 - 13));
}

TEST_CASE("Splitting a warp costs six cycles, and a jump for the lanes that wait") {
  const auto cycles = [](int lanes_skipping) {
    std::string arm;
    for (int i = 0; i < 20; ++i) arm += kFp32;
    Loop loop = chain(fmt::format("{{ setp.lt.u32 %p1, %r0, {}; @%p1 bra done; {} done: }}",
                                  lanes_skipping, arm));
    return per_step(small_gpu({"sm.branch_latency=15"}), loop);
  };
  CHECK(cycles(16) - cycles(0) == 6 + 15);
}

}  // namespace
}  // namespace warpsim::test
