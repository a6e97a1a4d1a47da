// Managed memory: faults, prefetches, advice and eviction.

#include <catch2/catch.hpp>
#include <random>

#include "support/bench.hpp"
#include "timing/paging/page_prefetcher.hpp"

namespace warpsim::test {
namespace {

using trace::Advice;

constexpr int64_t kPage = 64 << 10, kBlock = 2 << 20;

/// Threads read, or write, words that lie `stride` bytes apart.
std::string strided(bool writes, int64_t stride) {
  return kernel_with(
      fmt::format("mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mad.lo.u32 %r1, %r1, %r2, %r0; "
                  "mad.wide.u32 %rd1, %r1, {}, %rd0; {}",
                  stride,
                  writes ? "st.global.u32 [%rd1], 1;"
                         : "ld.global.u32 %r2, [%rd1]; st.shared.u32 [tile], %r2;"));
}

/// Managed memory that starts on the host. A cycle is a nanosecond, and a page takes 8,192 on PCIe.
struct Managed : Bench {
  Managed(const std::string& ptx, int64_t bytes, Overrides overrides = {})
      : Bench(ptx, options_with(std::move(overrides))),
        size(bytes),
        address(allocate(bytes, 0, exec::Allocation::Kind::managed)) {
    session.touch(address, bytes, true);
  }

  static sim::Options options_with(Overrides overrides) {
    overrides.insert(overrides.begin(), {"clock.core=1GHz", "pcie.bandwidth=8GB/s",
                                         "pcie.write_percent=100", "dram.t_refi=1000000us"});
    return {small_gpu(overrides), 2};
  }

  stats::KernelResult visit(uint32_t threads, int device = 0) {
    queue("k", {ceil_div(threads, 32)}, {std::min(threads, 32U)}, {address}, device);
    session.synchronize();
    return latest();
  }

  /// What `act` takes.
  int64_t cycles_of(const std::function<void()>& act) {
    const auto start = session.record_event(session.default_stream(0));
    session.synchronize();
    act();
    const auto end = session.record_event(session.default_stream(0));
    session.synchronize();
    return end->cycle.value_or(0) - start->cycle.value_or(0);
  }

  int64_t size;
  uint64_t address;
};

TEST_CASE("The tree prefetcher completes the largest subtree that is more than 51% there") {
  const auto tree = timing::PagePrefetchers::make("", "tree", profile_of("a100"));
  CHECK(tree->choose(0b1, 0, ~0U) == 0);
  CHECK(tree->choose(0b10, 0b1, ~0U) == 0b11);
  CHECK(tree->choose(0b100, 0b11, ~0U) == 0b1111);
  CHECK(tree->choose(1U << 16, 0xFFFF, ~0U) == ~0U);
  CHECK(tree->choose(1U << 16, 0x7FFF, ~0U) == 0);
  CHECK(tree->choose(0b1, 0b100, 0b111) == 0b111);
}

TEST_CASE("Each cost of a fault is paid once") {
  const auto [key, times] = GENERATE(table<std::string, int>({{"batch_latency", 1},
                                                              {"wake_latency", 1},
                                                              {"fault_time", 1},
                                                              {"block_time", 1},
                                                              {"page_time", 16},
                                                              {"peer_time", 0}}));
  const auto cycles = [name = "paging." + key](const std::string& time) {
    return Managed(strided(false, 4), kBlock, {name + "=" + time}).visit(1).cycles;
  };
  CHECK(cycles("9us") - cycles("2us") == Approx(times * 7000).margin(1));
}

TEST_CASE("A fault brings its 64 KiB, or what the allocation has of them") {
  const stats::KernelResult whole =
      Managed(strided(false, 4), kBlock, {"paging.page_time=0ns"}).visit(1);
  const stats::KernelResult small =
      Managed(strided(false, 4), 100, {"paging.page_time=0ns"}).visit(1);
  CHECK(whole.counters[migrated_in_bytes] == kPage);
  CHECK(small.counters[migrated_in_bytes] == 4096);
  CHECK(whole.cycles - small.cycles == Approx((kPage - 4096) / 8).margin(40));
}

TEST_CASE("Faults are served in batches, and pages then stay") {
  Managed memory(strided(false, kPage), 128 * kPage,
                 {"paging.batch_size=30", "paging.prefetcher=faults-only"});
  const stats::Counters first = memory.visit(128).counters;
  CHECK(first[page_faults] == 128);
  CHECK(first[fault_batches] == 5);
  CHECK(memory.visit(128).counters[page_faults] == 0);
}

TEST_CASE("Memory that nobody has touched faults, but nothing travels") {
  Bench bench(strided(true, 4), Managed::options_with({}));
  const stats::Counters count =
      bench.run("k", {1}, {1}, {bench.allocate(kBlock, 0, exec::Allocation::Kind::managed)})
          .counters;
  CHECK(count[page_faults] == 1);
  CHECK(count[migrated_in_bytes] == 0);
}

TEST_CASE("A prefetch overlaps its work on each block with the transfer of the one before") {
  const auto cycles = [](int64_t blocks, const std::string& page_time) {
    Managed memory(strided(false, kPage), blocks * kBlock, {"paging.page_time=" + page_time});
    const int64_t time = memory.cycles_of([&] {
      memory.session.prefetch(memory.session.default_stream(0), memory.address, memory.size, 0);
    });
    CHECK(memory.visit(32).counters[page_faults] == 0);
    return time;
  };
  CHECK(cycles(4, "100ns") - cycles(4, "0ns") == 512 * 100);
  CHECK(cycles(5, "1us") - cycles(4, "1us") == 512 * 1000);
}

TEST_CASE("The host pulls a block back with six faults, one after another") {
  const auto cycles = [](const std::string& latency) {
    Managed memory(strided(false, kPage), kBlock, {"paging.host_fault_latency=" + latency});
    memory.visit(32);
    const int64_t time =
        memory.cycles_of([&] { memory.session.touch(memory.address, kBlock, false); });
    CHECK(memory.visit(32).counters[migrated_in_bytes] == kBlock);
    return time;
  };
  CHECK(cycles("30us") - cycles("20us") == 6 * 10'000);
}

TEST_CASE("Read-mostly pages are copied, until somebody writes") {
  Managed memory(strided(false, 4), kPage);
  memory.session.advise(memory.address, kPage, Advice::read_mostly, trace::kHost);
  CHECK(memory.visit(1, 0).counters[page_faults] == 1);
  CHECK(memory.visit(1, 1).counters[page_faults] == 1);
  memory.session.touch(memory.address, kPage, false);
  CHECK(memory.visit(1, 0).counters[page_faults] + memory.visit(1, 1).counters[page_faults] == 0);
  memory.session.touch(memory.address, kPage, true);
  CHECK(memory.visit(1, 0).counters[migrated_in_bytes] == kPage);
}

TEST_CASE("Advice leaves pages where they are, and accessed-by spares the fault") {
  const Advice advice = GENERATE(Advice::preferred_location, Advice::accessed_by);
  Managed memory(strided(true, 4), kPage);
  memory.session.advise(memory.address, kPage, advice,
                        advice == Advice::accessed_by ? 0 : trace::kHost);
  const stats::Counters count = memory.visit(32).counters;
  CHECK(count[page_faults] == (advice == Advice::accessed_by ? 0 : 1));
  CHECK(count[migrated_in_bytes] == 0);
  CHECK(count[host_bytes] == 128);
}

TEST_CASE("A full GPU evicts the block that came first, and a read-mostly one needs no copy") {
  const bool is_read_mostly = GENERATE(false, true);
  Managed memory(strided(false, kBlock), 3 * kBlock,
                 {"dram.size=5MiB", "paging.prefetcher=whole-block"});
  memory.allocate((1 << 20) - 4096);  // The module's constants take the rest.
  if (is_read_mostly)
    memory.session.advise(memory.address, memory.size, Advice::read_mostly, trace::kHost);
  memory.visit(1);
  memory.visit(2);
  const stats::Counters count = memory.visit(3).counters;
  CHECK(count[evicted_bytes] == kBlock);
  CHECK(count[migrated_out_bytes] == (is_read_mostly ? 0 : kBlock));
  CHECK(memory.visit(1).counters[page_faults] == 1);
  CHECK(memory.session.finish().devices[0].peak_memory == 5 << 20);
}

TEST_CASE("Without paging on demand, a launch fetches everything, and everything has to fit") {
  Managed memory(strided(false, 4), 3 * kBlock, {"paging.on_demand=false", "dram.size=8MiB"});
  CHECK(memory.visit(1).counters[page_faults] == 0);
  CHECK(memory.session.memory().allocate(0, 2 * kBlock, "", exec::Allocation::Kind::managed) ==
        nullptr);
  CHECK(memory.session.finish().devices[0].counters[migrated_in_bytes] == 3 * kBlock);
}

TEST_CASE("Any mix of launches, prefetches, advice and touches ends, and the same in any window") {
  const uint32_t seed = GENERATE(range(0U, 16U));
  const auto run = [&](int64_t window) {
    sim::Options options = Managed::options_with(
        {"dram.size=3MiB", "sm.count=2", seed % 4 < 2 ? "nvlink.links=0" : "nvlink.links=2"});
    options.window = window;
    Bench bench(strided(seed % 2 == 0, 20'000), options);
    const uint64_t address = bench.allocate(7 << 20, 0, exec::Allocation::Kind::managed);
    std::mt19937 random(seed);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    std::vector<sim::Stream> streams{{0, 1}, {0, 2}, {1, 3}};
    for (int step = 0; step < 40; ++step) {
      const uint64_t start = address + uint64_t{4} * below(1 << 20);
      const uint64_t bytes = 1 + below(3 << 20);
      const int place = static_cast<int>(below(3)) - 1;
      sim::Stream& stream = streams[below(3)];
      switch (below(5)) {
        case 0: bench.session.prefetch(stream, start, bytes, place); break;
        case 1: bench.session.advise(start, bytes, static_cast<Advice>(1 + below(6)), place); break;
        case 2: bench.session.touch(start, bytes, below(2) == 0); break;
        default: bench.queue(stream, "k", {1 + below(4)}, {32}, {start});
      }
    }
    return bench.session.finish();
  };
  const stats::Results results = run(0);
  CHECK(results.cycles == run(33).cycles);
  CHECK(results.devices[0].counters[page_faults] > 0);
  CHECK(results.devices[0].peak_memory <= 3 << 20);
}

}  // namespace
}  // namespace warpsim::test
