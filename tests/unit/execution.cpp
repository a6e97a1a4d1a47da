// The executor's hard cases, and what it says when a kernel goes wrong.

#include <catch2/catch.hpp>

#include "support/bench.hpp"

namespace warpsim::test {
namespace {

using Catch::Contains;

Bench cooperating(const Overrides& overrides = {}, int gpus = 1) {
  return {read_file(source_path("tests/kernels/cooperation.ptx")),
          sim::Options{profile_of("a100", overrides), gpus}};
}

TEST_CASE("All lanes of all warps can contend for one lock") {
  Bench bench = cooperating();
  const uint64_t words = bench.allocate(1024);
  const stats::KernelResult result =
      bench.run("every_lane_locks", {4}, {64}, {words, words + 512, 2});
  CHECK(bench.at<int>(words + 512) == 4 * 64 * 2);
  // The holders follow each other, each for at least a round trip to L2.
  CHECK(result.cycles > 4 * 64 * 2 * 212);
}

TEST_CASE("A ticket lock with back-off serves every block once") {
  Bench bench = cooperating({"sm.count=4", "sm.max_blocks=4"});
  const uint64_t words = bench.allocate(4096);
  bench.run("ticket_lock", {100}, {32}, {words, words + 128, words + 256});
  int sum = 0;
  for (size_t i = 0; i < 100; ++i) sum += bench.at<int>(words + 256, i);
  CHECK(sum == 100 * 101 / 2);
}

TEST_CASE("Polling is timed as a wait, whose length the other warp decides") {
  const auto run = [](uint64_t nanoseconds) {
    Bench bench = cooperating({"clock.core=1GHz"});
    const uint64_t out = bench.allocate(128);
    stats::KernelResult result = bench.run("hand_over", {1}, {64}, {out, nanoseconds});
    CHECK(bench.at<int>(out, 31) == 42);
    return result;
  };
  CHECK(run(9000).cycles - run(4000).cycles == 2 * 5000);
  CHECK(run(9000).counters[warp_instructions] == run(4000).counters[warp_instructions]);
}

TEST_CASE("A kernel can wait for one on another GPU that was launched after it") {
  const auto waited = [](uint64_t nanoseconds) {
    Bench bench = cooperating({"clock.core=1GHz"}, 2);
    const uint64_t flag = bench.allocate(4, 0);
    bench.session.memory().set_peer_access(1, 0, true);
    bench.queue("await", {1}, {32}, {flag}, 0);
    bench.queue("signal_after", {1}, {32}, {flag, nanoseconds}, 1);
    return bench.session.finish().kernels.at(0).cycles;
  };
  CHECK(waited(30000) - waited(20000) == 10000);
}

TEST_CASE("Blocks that wait for later ones finish if they fit, and are reported if not") {
  Bench bench = cooperating({"sm.count=4", "sm.max_blocks=8"});
  const uint64_t chain = bench.allocate(4096);
  bench.run("wait_for_next", {32}, {32}, {chain});
  CHECK(bench.at<int>(chain) == 32);
  CHECK_THROWS_WITH(bench.run("wait_for_next", {33}, {32}, {bench.allocate(4096)}),
                    Contains("deadlock") && Contains("32 of 33 blocks") &&
                        Contains("polls in vain at test.ptx:"));
}

TEST_CASE("Lanes can wait for lanes of their own warp, and meet again") {
  Bench bench = cooperating();
  const uint64_t words = bench.allocate(1024);
  bench.run("lanes_wait", {1}, {32}, {words, words + 512});
  CHECK(bench.at<int>(words + 512) == 32);
}

TEST_CASE("A loop that checks a flag but does work keeps all of its iterations") {
  Bench bench = cooperating();
  const uint64_t words = bench.allocate(1024);
  const stats::Counters counters =
      bench.run("search", {1}, {32}, {words, 500, words + 512}).counters;
  CHECK(counters[l1_load_sectors] == 500);
}

TEST_CASE("A work queue is shared evenly by the resident blocks") {
  Bench bench = cooperating();
  const uint64_t words = bench.allocate(4096);
  bench.run("draw_tasks", {108}, {1}, {words, 1080, words + 512});
  for (size_t block = 0; block < 108; ++block) CHECK(bench.at<int>(words + 512, block) == 10);
}

TEST_CASE("Clocks give modelled time, in every block") {
  Bench bench = cooperating({"sm.count=2", "sm.max_blocks=2"});
  const uint64_t elapsed = bench.allocate(4096);
  const stats::KernelResult result = bench.run("spin_for", {12}, {64}, {5000, elapsed});
  for (size_t block = 0; block < 12; ++block)
    CHECK(bench.at<int64_t>(elapsed, block) == Approx(5050).margin(50));
  CHECK(result.cycles / 5000 == 3);  // Three waves.
}

TEST_CASE("A barrier between clock reads does not wait for warps that have exited") {
  Bench bench(kernel_with("setp.ge.u32 %p0, %r0, 32; @%p0 exit; mov.u32 %r1, %clock; bar.sync 0;"
                          "mov.u32 %r2, %clock; sub.u32 %r2, %r2, %r1; st.global.u32 [%rd0], %r2;"),
              small_gpu());
  const uint64_t elapsed = bench.allocate(4);
  bench.run("k", {1}, {32}, {elapsed});
  const int alone = bench.at<int>(elapsed);
  bench.run("k", {1}, {64}, {elapsed});
  CHECK(bench.at<int>(elapsed) == alone);
}

TEST_CASE("Mismatched barriers are a deadlock that says who waits where") {
  Bench bench(kernel_with("shr.u32 %r1, %r0, 5;\nbar.sync %r1;"), small_gpu());
  CHECK_THROWS_WITH(
      bench.run("k", {1}, {64}, {0}),
      Contains("warp 1 waits at test.ptx:11 for barrier 1, which 1 of 2 warps have reached"));
}

TEST_CASE("An access that would fault names its kernel, thread, address and line") {
  const auto [code, problem] = GENERATE(table<std::string, std::string>({
      {"mad.wide.u32 %rd1, %r0, 4, %rd0; st.global.u32 [%rd1], 1;",
       "thread (25,0,0): 'st.global.u32' of 4 bytes at global address 0x200000001064 is 0 bytes "
       "past the end"},
      {"ld.global.u32 %r1, [%rd0+2];", "is misaligned"},
      {"ld.global.u32 %r1, [%rd0+8000000];", "past the end"},
      {"mov.u64 %rd1, 0; ld.u32 %r1, [%rd1];", "is it a null or a host pointer?"},
      {"st.shared.u32 [tile+4096], 1;", "is outside the 4096 bytes"},
      {"atom.global.add.u32 %r1, [%rd0+-4], 1;", "4 bytes before"},
      {"trap;", "executed 'trap'"},
  }));
  Bench bench(kernel_with(code), small_gpu());
  CHECK_THROWS_WITH(bench.run("k", {1}, {32}, {bench.allocate(100)}),
                    Contains("test.ptx:10: kernel k, block (0,0,0)") && Contains(problem));
}

TEST_CASE("A load that strays into padding reads zero") {
  const std::string offset = GENERATE("256", "-1024");
  Bench bench(kernel_with("ld.global.u32 %r1, [%rd0+" + offset + "]; st.global.u32 [%rd0], %r1;"),
              small_gpu());
  const uint64_t buffer = bench.allocate(4);
  bench.at<int>(buffer) = 7;
  bench.run("k", {1}, {1}, {buffer});
  CHECK(bench.at<int>(buffer) == 0);
}

TEST_CASE("Lanes that store to one address leave what they leave on an H100") {
  const auto [store, winner] = GENERATE(table<std::string, int>({
      {"st.global.u32 [%rd0], %r0;", 0},
      {"setp.ge.u32 %p1, %r0, 4; @%p1 st.global.u8 [%rd0], %r0;", 4},
      {"cvt.u64.u32 %rd1, %r0; st.global.u64 [%rd0], %rd1;", 16},
      {"st.global.v4.u32 [%rd0], {%r0, %r0, %r0, %r0};", 24},
  }));
  Bench bench(kernel_with(store), small_gpu());
  const uint64_t out = bench.allocate(16);
  bench.run("k", {1}, {32}, {out});
  CHECK(bench.at<int>(out) == winner);
}

TEST_CASE("Vector registers can be numbered, and passed to and from functions") {
  const std::string swap = R"(
      .func (.reg .v2 .u32 out) swap(.reg .u16 more, .reg .v2 .u32 in) {
        .reg .u32 t; cvt.u32.u16 t, more; add.u32 out.x, in.y, t; mov.u32 out.y, in.x; ret;
      }
      .visible .entry calls(.param .u64 p) {
        .reg .v2 .u32 v<3>; .reg .u64 a; ld.param.u64 a, [p];
        mov.v2.u32 v1, {3, 40}; call (v2), swap, (500, v1);
        st.global.v2.u32 [a], v2; st.global.u64 [a+8], a + 1; ret;
      })";
  Bench calling(kernel_with("") + swap, small_gpu());
  const uint64_t out = calling.allocate(16);
  calling.run("calls", {1}, {1}, {out});
  CHECK(calling.at<int>(out, 0) == 540);
  CHECK(calling.at<int>(out, 1) == 3);
  CHECK(calling.at<uint64_t>(out, 1) == out + 1);
}

TEST_CASE("What alloca hands out lasts through calls, and is freed on return") {
  const std::string code = R"(
      .func (.reg .u32 sum) down(.reg .u32 n) {
        .reg .u64 cell; .reg .u32 t; .reg .pred more;
        alloca.u64 cell, 1000; st.local.u32 [cell], n;
        mov.u32 sum, 0; setp.gt.u32 more, n, 0; sub.u32 t, n, 1;
        @more call (sum), down, (t);
        ld.local.u32 t, [cell]; add.u32 sum, sum, t; ret;
      }
      .visible .entry twice(.param .u64 p, .param .u32 depth) {
        .reg .u64 a; .reg .u32 n, x, y; ld.param.u64 a, [p]; ld.param.u32 n, [depth];
        call (x), down, (n); call (y), down, (n); st.global.v2.u32 [a], {x, y}; ret;
      })";
  Bench bench(kernel_with("") + code, small_gpu());
  const uint64_t out = bench.allocate(8);
  bench.run("twice", {1}, {32}, {out, 12});
  CHECK(bench.at<int>(out, 0) == 78);
  CHECK(bench.at<int>(out, 1) == 78);
  CHECK_THROWS_WITH(bench.run("twice", {1}, {32}, {out, 20}), Contains("is outside the"));
}

TEST_CASE("Bad PTX is refused with its line and the cause") {
  const auto [code, problem] = GENERATE(table<std::string, std::string>({
      {"add.u32 %r1, %r0;", "takes 3 operands, not 2"},
      {"add.u32 %r1, %r0, %q;", "'%q' is not declared"},
      {"add.u32 %r1, %r0, %rd0;", "cannot read a .b64 register"},
      {"add.u32 %r1, %r0, 4O;", "expected a number, found '4O'"},
      {"add.u32 %r1, %r0, 1", "a ';' is missing"},
      {"add %r1, %r0, 1;", "lacks a type"},
      {"add.fast.u32 %r1, %r0, 1;", "'.fast' in 'add.fast.u32' is unknown"},
      {"shlf.b32 %r1, %r0, 1;", "did you mean 'shl'?"},
      {"sin.approx.u32 %r1, %r0;", "not a form that warpsim supports"},
      {"vadd.u32.u32.u32 %r1.h1, %r0, %r0, %r0;", "cards and the manual disagree"},
      {"vadd4.u32.u32.u32 %r1, %r0.b8210, %r0, %r0;", "'.b8210', that does not fit"},
      {"bra nowhere;", "there is no label 'nowhere'"},
      {"wgmma.fence.sync.aligned;", "'wgmma.fence.sync.aligned', which needs sm_90"},
      {"cvt.rn.f16x2.e4m3x2 %r1, %r0;", "needs sm_89, but a100 is sm_80"},
  }));
  Bench bench(kernel_with(code), small_gpu());
  CHECK_THROWS_WITH(bench.run("k", {1}, {32}, {0}), Contains("test.ptx:10: ") && Contains(problem));
}

}  // namespace
}  // namespace warpsim::test
