// Costs by line, and charts, to the exact cycle.

#include <catch2/catch.hpp>

#include "support/bench.hpp"

namespace warpsim::test {
namespace {

/// The body begins on line 10.
stats::Results run_recorded(const std::string& body, uint32_t threads) {
  Bench bench(kernel_with(body),
              sim::Options{.profile = small_gpu(), .records_curves = true, .records_charts = true});
  bench.queue("k", {1}, {threads}, {bench.allocate(1 << 20)});
  return bench.session.finish();
}

const stats::OpCounters& line_of(const stats::Results& results, uint32_t number) {
  return std::ranges::find(results.details[0].lines, number, &stats::PtxLine::number)->counters;
}

constexpr const char* kLoadAndUse =
    "mad.wide.u32 %rd1, %r0, 128, %rd0; shl.b32 %r2, %r0, 3; mov.u32 %r3, tile; add.u32 %r2, %r2, "
    "%r3;\n"
    "ld.global.f32 %f0, [%rd1];\n"
    "ld.shared.f32 %f1, [%r2];\n"
    "fma.rn.f32 %f0, %f0, %f0, %f1; cvt.f64.f32 %fd0, %f0; add.f64 %fd0, %fd0, %fd0;\n"
    "bar.sync 0; st.global.f64 [%rd1], %fd0;";

TEST_CASE("A wait counts against the load, and waste against its own line") {
  const stats::Results results = run_recorded(kLoadAndUse, 32);
  const stats::Counters& total = results.kernels[0].counters;
  CHECK(total[stall_memory] > 200);
  CHECK(line_of(results, 11)[stall_memory] == total[stall_memory]);
  CHECK(line_of(results, 11)[l1_sectors] == 32);
  CHECK(line_of(results, 11)[l1_ideal_sectors] == 4);
  CHECK(line_of(results, 12)[shared_conflicts] == 1);
  CHECK(line_of(results, 14)[l1_ideal_sectors] == 8);
  CHECK(total[flop_fp32] == 2 * 32);
  CHECK(total[flop_fp64] == 32);
}

TEST_CASE("Lines and the warp chart each account for every cycle") {
  const stats::Results results = run_recorded(kLoadAndUse, GENERATE(32, 96, 256));
  const stats::Counters& total = results.kernels[0].counters;
  stats::OpCounters by_line;
  for (const stats::PtxLine& line : results.details[0].lines) by_line += line.counters;
  stats::Counters charted;
  for (const stats::WarpSpan& span : results.details[0].charts.spans)
    charted[span.state] += span.to - span.from;
  CHECK(by_line.warp_cycles() == total[warp_cycles]);
  for (const stats::Counter counter : stats::kOpCounters) CHECK(by_line[counter] == total[counter]);
  for (const stats::Counter state : {issue_cycles, stall_memory, stall_barrier, stall_dependence})
    CHECK(charted[state] == total[state]);

  const stats::ActivitySample& last = results.details[0].charts.activity.back();
  CHECK(last.cycle == results.kernels[0].cycles);
  CHECK(last.issue_cycles == total[issue_cycles]);
  CHECK(last.l2_sectors == total[l2_sectors]);
}

TEST_CASE("Code from the toolkit's headers counts against the line that calls it") {
  const std::string body =
      ".loc 1 7 1\n.loc 2 30 1, function_name a, inlined_at 1 7 1\n"
      ".loc 2 90 1, function_name b, inlined_at 2 30 1\nst.global.u32 [%rd0], 1;\n"
      ".loc 1 3 1, function_name own, inlined_at 1 8 1\nst.global.u32 [%rd0+4], 1;";
  Bench bench(kernel_with(body) + "\n.file 1 \"k.cu\"\n.file 2 \"/opt/cuda/include/x.hpp\"",
              small_gpu());
  bench.queue("k", {1}, {32}, {bench.allocate(8)});
  const stats::Results results = bench.session.finish();
  std::vector<std::string> stores;
  for (const stats::PtxLine& line : results.details[0].lines) {
    if (line.counters[l1_accesses] > 0)
      stores.push_back(fmt::format("{}:{}", line.source_file, line.source_line));
  }
  CHECK(stores == std::vector<std::string>{"k.cu:7", "k.cu:3"});
}

}  // namespace
}  // namespace warpsim::test
