// Seeded properties, on random kernels and random GPUs.

#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "lower/cursor.hpp"
#include "sim/replay.hpp"
#include "support/bench.hpp"

namespace warpsim::test {
namespace {

constexpr uint64_t kBufferBytes = 1 << 16;

/// Nested branches, loops, early exits, slow paths and accesses. Each thread stores only to its own
/// word, so the result does not depend on the order of warps.
class RandomKernel {
 public:
  explicit RandomKernel(uint32_t seed) : random_(seed) {}

  std::string text() {
    return kernel_with(
        "mov.u32 %r2, %ctaid.x; mad.lo.u32 %r2, %r2, 128, %r0; mul.lo.u32 %r1, %r2, 2654435761; "
        "mad.wide.u32 %rd2, %r2, 4, %rd0;\n" +
        statements(0) + statements(0) + "st.global.u32 [%rd2+32768], %r1;\nend:");
  }

 private:
  uint32_t below(uint32_t limit) { return random_() % limit; }

  std::string condition() {
    return fmt::format("and.b32 %r3, %r{}, {}; setp.eq.u32 %p1, %r3, 0; @%p1 ", below(2) + 1,
                       1 << below(9));
  }

  std::string statements(int depth) {
    std::string text;
    for (uint32_t count = 1 + below(3); count > 0; --count) text += statement(depth) + "\n";
    return text;
  }

  std::string statement(int depth) {
    const int label = labels_++;
    switch (below(depth < 3 ? 12 : 7)) {
      case 0: return "mad.lo.u32 %r1, %r1, 69069, %r0;";
      case 1:
        return "and.b32 %r3, %r1, 32764; cvt.u64.u32 %rd1, %r3; add.u64 %rd1, %rd1, %rd0; "
               "ld.global.u32 %r3, [%rd1]; xor.b32 %r1, %r1, %r3;";
      case 2: return "ld.global.u32 %r3, [%rd2]; add.u32 %r1, %r1, %r3;";
      case 3: return condition() + "st.global.u32 [%rd2+32768], %r1;";
      case 4: return "shl.b32 %r3, %r0, 3; st.shared.u32 [%r3], %r1; ld.shared.u32 %r1, [%r3];";
      case 5:
        return "mov.b32 %f1, %r1; div.rn.f32 %f1, 3.0, %f1; mov.b32 %r3, %f1; add.u32 %r1, %r1, "
               "%r3;";
      case 6: return depth == 0 ? "bar.sync 0;" : "red.global.add.u32 [%rd0+65532], %r1;";
      case 7:
        return fmt::format("{0}bra skip{1}; {2} skip{1}:", condition(), label,
                           statements(depth + 1));
      case 8: {
        const std::string first = statements(depth + 1);
        return fmt::format("{0}bra other{1}; {2} bra done{1}; other{1}: {3} done{1}:", condition(),
                           label, first, statements(depth + 1));
      }
      case 9: return condition() + "bra end;";
      default: {
        const std::string start = below(2) == 0
                                      ? fmt::format("and.b32 %r{}, %r1, 15;", 10 + depth)
                                      : fmt::format("mov.u32 %r{}, {};", 10 + depth, below(16));
        return fmt::format(
            "{1} top{2}: {3} sub.s32 %r{0}, %r{0}, 1; setp.gt.s32 %p2, %r{0}, "
            "0; @%p2 bra top{2};",
            10 + depth, start, label, statements(depth + 1));
      }
    }
  }

  std::mt19937 random_;
  int labels_ = 0;
};

struct Outcome {
  stats::KernelResult result;
  std::string memory;
};

Outcome run_random(uint32_t seed, const sim::Options& options) {
  Bench bench(RandomKernel(seed).text(), options);
  const uint64_t buffer = bench.allocate(kBufferBytes);
  for (size_t i = 0; i < kBufferBytes / 8; ++i) bench.at<uint32_t>(buffer, i) = scramble(i);
  bench.queue("k", {24}, {80}, {buffer});
  return {bench.session.finish().kernels.at(0), {&bench.at<char>(buffer), kBufferBytes}};
}

/// The items of one warp's stream, other than steps.
size_t count_items(const trace::BlockTrace& block, size_t warp) {
  size_t items = 0;
  trace::StreamReader stream;
  for (stream.start(block, warp); stream.has_more();) {
    const std::span<const trace::Word> words = stream.next({});
    for (size_t at = 0; at < words.size(); at += trace::Item(&words[at]).size()) {
      items += trace::Item(&words[at]).kind() != trace::ItemKind::step ? 1 : 0;
    }
  }
  return items;
}

/// The items that operations use, none of which may be used twice.
size_t count_replayed(const lower::Program& program, const trace::BlockTrace& block, size_t warp) {
  size_t items = 0;
  bool once_each = true;
  lower::Cursor cursor;
  for (cursor.start(program, block, warp); cursor.advance() == lower::Cursor::Status::entered;) {
    std::set<uint32_t> used;
    for (uint32_t i = cursor.region().first_op; i < cursor.region().end_op; ++i) {
      const lower::Op& op = program.ops[i];
      if (op.item == lower::kNoItem) continue;
      once_each &= used.insert(op.item).second;
      items +=
          (lower::uses_load_store_unit(op.action) ? cursor.access(op) : cursor.value(op)) ? 1 : 0;
    }
  }
  REQUIRE(once_each);
  return items;
}

TEST_CASE("Replay consumes every traced access exactly once") {
  const TemporaryFolder folder;
  size_t unrolled = 0;
  size_t predicated = 0;
  for (uint32_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    run_random(seed, {.profile = small_gpu(), .trace_file = folder / "t.wtrace"});
    const trace::TraceReader reader(folder / "t.wtrace");
    const config::Profile gpu = profile_of(seed % 2 == 0 ? "p100" : "h100");
    sim::Catalog catalog(gpu);
    const lower::Program& program =
        catalog.kernel(catalog.add(reader.manifest().modules[0]), "k").lowered();
    for (const lower::Region& region : program.regions) {
      unrolled += region.has_fallback ? 1 : 0;
      predicated += std::ranges::count(region.members, true, &lower::Region::Member::optional);
    }
    const trace::Batch& batch = reader.manifest().batches[0];
    const auto launch =
        std::ranges::find(batch, trace::Command::Kind::launch, &trace::Command::kind);
    REQUIRE(launch != batch.end());
    const auto source = reader.open_batch(0);
    for (uint64_t index = 0; index < 4; ++index) {
      const auto block = source->take_block(launch - batch.begin(), index);
      for (size_t warp = 0; warp < block->warps(); ++warp)
        REQUIRE(count_replayed(program, *block, warp) == count_items(*block, warp));
    }
  }
  CHECK(unrolled > 10);
  CHECK(predicated > 10);
}

TEST_CASE("Threads, windows, spilling and replay change no number") {
  const uint32_t seed = GENERATE(range(100, 112));
  CAPTURE(seed);
  const config::Profile gpu = profile_of(seed % 2 == 0 ? "a100" : "p100", {"l2.size=80KiB"});
  const stats::KernelResult plain = run_random(seed, {gpu}).result;
  const auto same = [&](const stats::KernelResult& other) {
    return other.cycles == plain.cycles && other.counters == plain.counters;
  };
  CHECK(same(run_random(seed, {.profile = gpu, .threads = 3}).result));
  CHECK(same(run_random(seed, {.profile = gpu, .window = 1}).result));
  CHECK(same(run_random(seed, {.profile = gpu, .trace_memory_bytes = 0}).result));

  const TemporaryFolder folder;
  run_random(seed, {.profile = profile_of("h100"), .trace_file = folder / "t.wtrace"});
  CHECK(same(sim::replay(trace::TraceReader(folder / "t.wtrace"), {gpu}).kernels.at(0)));
}

TEST_CASE("Any valid GPU finishes with the same outputs, and its stalls add up") {
  const uint32_t seed = GENERATE(range(200, 260));
  std::mt19937 random(seed);
  Overrides overrides{"sm.max_warps=32"};
  const auto draw = [&](const std::string& key, uint32_t most, uint32_t scale = 1) {
    overrides.push_back(
        fmt::format("{}={}", key, (random() % 3 == 0 ? 1 : 1 + random() % most) * scale));
  };
  for (const char* key :
       {"sm.count", "sm.sub_cores", "sm.max_blocks", "lsu.queue", "l1.ways", "l2.ways",
        "l1.pending_requests", "crossbar.credits", "l2.pending_requests", "dram.channels",
        "dram.bank_groups", "dram.banks_per_group", "dram.read_queue", "dram.write_queue",
        "icache.prefetch", "shared.banks", "sm.scheduler_group"}) {
    draw(key, 7);
  }
  for (const char* key :
       {"l1.size", "icache.l0_size", "icache.size", "dram.row_size", "dram.interleave"})
    draw(key, 50, 128);
  for (const char* key : {"sm.dispatch_width", "l2.partitions"}) draw(key, 2);
  for (const char* key :
       {"l2.slices", "l2.far_latency", "dram.controller_latency", "launch.block_latency"})
    draw(key, 5, 2);
  for (const char* key : {"fp32.lanes", "integer.lanes", "lsu.lanes"}) draw(key, 100);
  draw("l2.size", 40, 1280);
  overrides.push_back(std::string("sm.scheduler=") +
                      std::array{"two-level", "round-robin", "greedy-then-oldest"}[seed % 3]);
  overrides.push_back(std::string("l2.replacement=") +
                      std::array{"lru", "fifo", "random", "lru"}[seed % 4]);
  CAPTURE(seed, overrides);

  const config::Profile gpu = profile_of("v100", overrides);
  const Outcome timed = run_random(seed, {gpu});
  const Outcome functional = run_random(seed, {.profile = small_gpu(), .functional = true});
  const stats::Counters& counters = timed.result.counters;
  CHECK((timed.memory == functional.memory));
  CHECK(counters[ptx_warp_instructions] == functional.result.counters[ptx_warp_instructions]);
  CHECK(counters[l2_misses] <= counters[l2_sectors]);
  int64_t accounted = counters[issue_cycles];
  for (const stats::CounterInfo& info : stats::kCounters)
    accounted += is_stall(info.counter) ? counters[info.counter] : 0;
  CHECK(accounted == counters[warp_cycles]);
  CHECK(run_random(seed, {.profile = gpu, .threads = 2, .window = 3}).result.counters == counters);
}

}  // namespace
}  // namespace warpsim::test
