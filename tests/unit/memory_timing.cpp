// The L2 slice and the DRAM controller, to the cycle, against a probe.

#include <catch2/catch.hpp>

#include "support/bench.hpp"
#include "support/probe.hpp"
#include "timing/memory/dram_controller.hpp"
#include "timing/memory/l2_slice.hpp"

namespace warpsim::test {
namespace {

using timing::Cycle;
using timing::Line;
using timing::Message;
using Kind = Message::Kind;
using Cycles = std::vector<Cycle>;

/// All clocks tick once a nanosecond, and a sector is two cycles on the DRAM's bus.
config::Profile plain_memory(Overrides overrides) {
  overrides.insert(overrides.begin(), {"clock.core=1GHz",
                                       "clock.l2=1GHz",
                                       "clock.dram=1GHz",
                                       "dram.channels=1",
                                       "dram.pseudo_channels=1",
                                       "dram.channel_bits=64",
                                       "dram.controller_latency=100",
                                       "dram.t_cl=10ns",
                                       "dram.t_cwl=4ns",
                                       "dram.t_rcd=11ns",
                                       "dram.t_rp=12ns",
                                       "dram.t_ras=30ns",
                                       "dram.t_wr=13ns",
                                       "dram.t_rtp=3ns",
                                       "dram.t_wtr=7ns",
                                       "dram.t_ccd_l=4ns",
                                       "dram.t_rrd=5ns",
                                       "l2.slices=1",
                                       "l2.partitions=1",
                                       "l2.size=256",
                                       "l2.fetch_size=32",
                                       "l2.bytes_per_cycle=32",
                                       "l1.latency=20",
                                       "l2.latency=100",
                                       "l2.far_latency=60"});
  return profile_of("a100", overrides);
}

Cycles arrivals_of(const std::vector<Message>& messages, Cycle less) {
  Cycles cycles;
  for (const Message& message : messages) cycles.push_back(message.arrives - less);
  return cycles;
}

class Dram {
 public:
  explicit Dram(const Overrides& overrides = {})
      : gpu_(plain_memory(overrides)),
        layout_(gpu_, 0),
        controller(layout_, 0),
        probe_(controller, layout_) {}

  void add(Cycle at, Kind kind, uint32_t bank, uint64_t row, timing::SectorMask sectors = 1) {
    const int64_t banks = gpu_.dram.bank_groups * gpu_.dram.banks_per_group;
    uint64_t unit = row * banks;
    while (timing::Interleave(banks)(unit).place != bank) ++unit;
    requests_.push_back({at, unit * 8, static_cast<uint32_t>(requests_.size()), 0, layout_.slice(0),
                         controller.id(), kind, sectors});
  }

  /// When each request's data has crossed the bus, in order of request.
  Cycles run() {
    probe_.deliver(requests_);
    std::vector<Message> replies = probe_.sent_to(layout_.slice(0));
    std::ranges::sort(replies, {}, &Message::token);
    return arrivals_of(replies, 50);
  }

 private:
  config::Profile gpu_;
  timing::Layout layout_;

 public:
  timing::DramController controller;

 private:
  Probe probe_;
  std::vector<Message> requests_;
};

TEST_CASE("A DRAM read costs more the less of its row is open") {
  Dram dram;
  dram.add(0, Kind::read, 0, 0);
  dram.add(100, Kind::read, 0, 0);
  dram.add(200, Kind::read, 0, 1);
  CHECK(dram.run() == Cycles{11 + 10 + 2, 100 + 10 + 2, 200 + 12 + 11 + 10 + 2});
  CHECK(dram.controller.counters[dram_activates] == 2);
}

TEST_CASE("A row stays open for tRAS, and after a write for tWR") {
  Dram reads;
  reads.add(0, Kind::read, 0, 0);
  reads.add(0, Kind::read, 0, 1);
  CHECK(reads.run()[1] == 30 + 12 + 11 + 10 + 2);

  Dram writes({"dram.t_ras=0ns"});
  writes.add(0, Kind::write, 0, 0);
  writes.add(0, Kind::write, 0, 1);
  CHECK(writes.run() == Cycles{11 + 4 + 2, 17 + 13 + 12 + 11 + 4 + 2});

  Dram quick({"dram.t_ras=0ns"});
  quick.add(0, Kind::read, 0, 0);
  quick.add(0, Kind::read, 0, 1);
  CHECK(quick.run()[1] == 11 + 3 + 12 + 11 + 10 + 2);
}

TEST_CASE("Activates are tRRD apart") {
  Dram dram;
  for (const uint32_t bank : {0, 1, 2}) dram.add(0, Kind::read, bank, 0);
  CHECK(dram.run() == Cycles{23, 28, 33});
}

TEST_CASE("Bursts are further apart within a bank group than between groups") {
  const auto [second_bank, gap] = GENERATE(table<uint32_t, Cycle>({{4, 16}, {1, 8}}));
  Dram dram({"dram.t_rrd=0ns"});
  dram.add(0, Kind::read, 0, 0, 0xF);
  dram.add(0, Kind::read, second_bank, 0, 0xF);
  CHECK(dram.run() == Cycles{11 + 3 * 4 + 10 + 2, 35 + gap});
}

TEST_CASE("FR-FCFS serves hits in the open row first, and FCFS does not") {
  const auto overtakes = [](const std::string& policy) {
    Dram dram({"dram.scheduler=" + policy});
    for (const uint64_t row : {0, 1, 0}) dram.add(0, Kind::read, 0, row);
    const Cycles done = dram.run();
    return done[2] < done[1];
  };
  CHECK(overtakes("fr-fcfs"));
  CHECK_FALSE(overtakes("fcfs"));
}

TEST_CASE("Writes wait for reads until their queue is full, and then drain together") {
  const auto done_with_queue_of = [](const std::string& size) {
    Dram dram({"dram.write_queue=" + size});
    for (const Kind kind : {Kind::read, Kind::write, Kind::write, Kind::read})
      dram.add(0, kind, 0, 0);
    return dram.run();
  };
  // The bus rests for a cycle between a read's data and a write's, and a read waits tWTR.
  CHECK(done_with_queue_of("8") == Cycles{23, 27 + 1 + 2, 34, 27});
  CHECK(done_with_queue_of("2") == Cycles{21 + 7 + 10 + 2, 17, 21, 44});
}

TEST_CASE("A refresh closes every row, and holds reads up for tRFC") {
  Dram dram({"dram.t_refi=1000ns", "dram.t_rfc=100ns"});
  dram.add(0, Kind::read, 0, 0);
  dram.add(1001, Kind::read, 0, 0);
  dram.add(7500, Kind::read, 0, 0);
  CHECK(dram.run() == Cycles{23, 1000 + 12 + 100 + 23, 7500 + 23});
}

/// A slice of two lines.
class Slice {
 public:
  explicit Slice(const Overrides& overrides = {})
      : gpu(plain_memory(overrides)), layout(gpu, 0), slice(layout, 0), probe(slice, layout) {}

  void request(Cycle at, Kind kind, Line line, timing::SectorMask sectors, uint32_t value = 0) {
    probe.deliver({{at, line, 7, value, layout.sm(0), slice.id(), kind, sectors, true}});
  }
  std::vector<Message> to_dram() { return probe.sent_to(layout.controller(0)); }
  Cycles answers() { return arrivals_of(probe.sent_to(layout.sm(0)), 40); }

  /// Answers everything that it has asked `neighbour` for.
  std::vector<Message> answer_as(timing::ComponentId neighbour, Cycle at) {
    std::vector<Message> asked = probe.sent_to(neighbour);
    for (Message reply : asked) {
      reply.arrives = at;
      reply.from = neighbour;
      reply.kind = reply.kind == Kind::read ? Kind::data : Kind::done;
      probe.deliver({reply});
    }
    return asked;
  }
  std::vector<Message> fill(Cycle at) { return answer_as(layout.controller(0), at); }

  config::Profile gpu;
  timing::Layout layout;
  timing::L2Slice slice;
  Probe probe;
};

TEST_CASE("The L2 fetches only missing sectors, once however many ask") {
  Slice l2;
  l2.request(0, Kind::read, 1, 0b0011);
  l2.request(5, Kind::read, 1, 0b0110);
  const std::vector<Message> fetched = l2.fill(200);
  REQUIRE(fetched.size() == 2);
  CHECK(arrivals_of(fetched, 50) == Cycles{0, 5});
  CHECK(fetched[1].sectors == 0b0100);
  // Each answer holds the slice for a cycle per sector.
  CHECK(l2.answers() == Cycles{200, 202});
  l2.request(300, Kind::read, 1, 0b0111);
  CHECK(l2.answers() == Cycles{300});
  CHECK(l2.slice.counters[l2_misses] == 3);
}

TEST_CASE("A write takes a line without fetching it, and reaches DRAM only when it is replaced") {
  Slice l2;
  l2.request(0, Kind::write, 1, 0b0001, 0x0F);
  l2.request(10, Kind::write, 1, 0b0011, 0x1F0);
  l2.request(20, Kind::read, 1, 0b0001);  // Two halves have made this sector whole.
  CHECK(l2.answers() == Cycles{0, 10, 20});
  CHECK(l2.to_dram().empty());
  l2.request(30, Kind::read, 1, 0b0010);
  CHECK(l2.fill(100).size() == 1);

  for (const Line line : {2, 3}) l2.request(200, Kind::write, line, 1, 0xFF);
  const std::vector<Message> written = l2.to_dram();
  REQUIRE(written.size() == 1);
  CHECK(std::tuple(written[0].kind, written[0].line, written[0].sectors) ==
        std::tuple(Kind::write, 1, 0b0011));
}

TEST_CASE("A sector that is only partly written is read before it is written back") {
  Slice l2;
  l2.request(0, Kind::write, 1, 0b0011, 0x1FF);
  for (const Line line : {2, 3}) l2.request(200, Kind::write, line, 1, 0xFF);
  const std::vector<Message> asked = l2.fill(400);
  REQUIRE(asked.size() == 2);
  CHECK(std::tuple(asked[0].kind, asked[0].sectors) == std::tuple(Kind::read, 0b0010));
  CHECK(asked[1].kind == Kind::write);
}

TEST_CASE("A miss fetches the aligned bytes around it") {
  const auto [size, sectors] =
      GENERATE(table<std::string, int>({{"32", 0b0100}, {"64", 0b1100}, {"128", 0b1111}}));
  Slice l2({"l2.fetch_size=" + size});
  l2.request(0, Kind::read, 1, 0b0100);
  CHECK(l2.to_dram().at(0).sectors + 0 == sectors);
}

TEST_CASE("Only a line's home widens a fetch, so that a far miss counts once") {
  Slice l2(
      {"l2.partitions=2", "l2.slices=2", "l2.size=1KiB", "dram.channels=2", "l2.fetch_size=64"});
  Line far = 0;
  while (l2.layout.home_slice(far) != 1) ++far;
  l2.request(0, Kind::read, far, 0b0100);
  CHECK(l2.probe.sent_to(l2.layout.slice(1)).at(0).sectors + 0 == 0b0100);
}

TEST_CASE("Reads of one line that wait together are served together") {
  Slice l2({"l2.merged_reads=3"});
  l2.slice.preload(1, 0xF);
  for (int i = 0; i < 5; ++i) l2.request(0, Kind::read, 1, 0xF);
  CHECK(l2.answers() == Cycles{0, 4, 4, 4, 8});
}

TEST_CASE("A write holds a slice's input for its header and each sector") {
  Slice l2({"l2.bytes_per_cycle=128"});
  for (int i = 0; i < 3; ++i) l2.request(0, Kind::write, 1, 0xF, ~0U);
  CHECK(l2.answers() == Cycles{0, 5, 11});  // Five and a half cycles apart.
}

TEST_CASE("LRU keeps a line that was used again, and FIFO does not") {
  const auto misses = [](const std::string& policy) {
    Slice l2({"l2.replacement=" + policy});
    Cycle now = 0;
    for (const Line line : {1, 2, 1, 3, 1}) {
      l2.request(now += 200, Kind::read, line, 1);
      l2.fill(now + 100);
    }
    return l2.slice.counters[l2_misses];
  };
  CHECK(misses("lru") == 3);
  CHECK(misses("fifo") == 4);
}

TEST_CASE("Atomics to one sector follow each other, and floating-point ones more slowly") {
  const auto done = [](const timing::AtomicWork& work) {
    Slice l2({"l2.atomic_cycles=3"});
    l2.slice.preload(1, 0xF);
    for (int i = 0; i < 2; ++i)
      l2.request(0, Kind::atomic, 1, 0b0001, std::bit_cast<uint32_t>(work));
    return l2.answers();
  };
  using enum timing::AtomicWork::Operands;
  CHECK(done({1, 1, parts_of_sectors, true, false}) == Cycles{1, 2});
  CHECK(done({1, 1, parts_of_sectors, true, true}) == Cycles{3, 6});
  CHECK(done({16, 16, whole_sectors, false, false}) == Cycles{16, 32});
  CHECK(done({16, 16, parts_of_sectors, false, false}) == Cycles{20, 40});
  CHECK(done({16, 1, sectors_of_doubles, false, true}) == Cycles{32, 64});
  CHECK(done({16, 16, parts_of_sectors, false, true}) == Cycles{16 * 3, 2 * 16 * 3});
}

TEST_CASE("Without a DRAM credit, a miss waits and holds up those behind it") {
  Slice l2({"l2.pending_requests=1", "l2.size=1KiB"});
  l2.slice.preload(3, 1);
  for (const Line line : {1, 2, 3}) l2.request(0, Kind::read, line, 1);
  CHECK(l2.fill(100).size() == 1);
  CHECK(l2.answers() == Cycles{100, 101});
  CHECK(arrivals_of(l2.to_dram(), 50) == Cycles{100});
}

TEST_CASE("A far line is read through its home and then kept, and its home recalls the copy") {
  Slice l2({"l2.partitions=2", "l2.slices=2", "l2.size=1KiB", "dram.channels=2"});
  const timing::ComponentId twin = l2.layout.slice(1);
  Line far = 0;
  Line near = 0;
  while (l2.layout.home_slice(far) != 1) ++far;
  while (l2.layout.home_slice(near) != 0) ++near;

  l2.request(0, Kind::read, far, 1);
  CHECK(arrivals_of(l2.answer_as(twin, 60), 0) == Cycles{30});
  l2.request(100, Kind::read, far, 1);
  l2.request(200, Kind::write, far, 1, 0xFF);
  CHECK(l2.answer_as(twin, 260).size() == 1);
  CHECK(l2.answers() == Cycles{60, 100, 260});

  l2.slice.preload(near, 1);
  l2.probe.deliver({{300, near, 1, 0, twin, l2.slice.id(), Kind::read, 1}});
  l2.request(400, Kind::write, near, 1, 0xFF);
  const std::vector<Message> sent = l2.probe.sent_to(twin);
  REQUIRE(sent.size() == 2);
  CHECK(sent[1].kind == Kind::invalidate);
}

TEST_CASE("Interleaving spreads runs exactly, and strides nearly, over any number of places") {
  const uint64_t places = GENERATE(1, 7, 40, 64);
  const uint64_t stride = GENERATE(1, 32, 40, 4096);
  std::vector<int> load(places);
  for (uint64_t i = 0; i < 500 * places; ++i) ++load[timing::Interleave(places)(i * stride).place];
  CHECK(std::ranges::max(load) <= (stride == 1 ? 500 : 600));
}

TEST_CASE("A peer copy takes as long as its packets need on the links") {
  const auto cycles = [](uint64_t bytes) {
    sim::Options options{profile_of("a100", {"clock.core=1GHz", "nvlink.links=2",
                                             "nvlink.bandwidth=8GB/s", "nvlink.header_size=32B"}),
                         2};
    Bench bench(kernel_with(""), options);
    bench.session.memory().set_peer_access(0, 1, true);
    const uint64_t from = bench.allocate(bytes, 0);
    bench.session.copy(bench.session.default_stream(0),
                       {.to_device = 0, .to = from, .bytes = bytes}, [] {});
    bench.session.copy(bench.session.default_stream(0),
                       {0, 1, from, bench.allocate(bytes, 1), bytes}, [] {});
    return bench.session.finish().copies.at(0).cycles;
  };
  CHECK(cycles(256 << 10) - cycles(128 << 10) == 1024 * (128 + 32) / 16);
}

}  // namespace
}  // namespace warpsim::test
