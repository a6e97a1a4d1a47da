// Routes, copies, and kernels that reach over links, to the cycle.

#include <catch2/catch.hpp>

#include "support/bench.hpp"

namespace warpsim::test {
namespace {

using trace::kHost;

constexpr uint64_t kMebibyte = 1 << 20;

config::Topology topology_of(const std::string& name) {
  return config::SystemFile::read(source_path("configs/systems") / (name + ".yaml")).topology;
}

/// A cycle is a nanosecond. A line takes 10 of them on an NVLink, and 16 on PCIe.
sim::Options round_links(Overrides overrides, const std::string& system = "") {
  overrides.insert(
      overrides.begin(),
      {"clock.core=1GHz", "host.copy_time=0ns", "host.launch_time=0ns", "nvlink.links=4",
       "nvlink.bandwidth=16GB/s", "nvlink.header_size=32B", "nvlink.access_header_size=32B",
       "pcie.bandwidth=8GB/s", "pcie.write_percent=100"});
  sim::Options options{small_gpu(overrides), 2};
  if (!system.empty()) options.topology = topology_of(system);
  options.gpus = std::max(options.topology.gpus, 2);
  return options;
}

/// Runs copies side by side, and returns when the last has ended.
int64_t cycles_of_copies(const sim::Options& options, const std::vector<trace::Transfer>& copies) {
  Bench bench(kernel_with(""), options);
  bench.session.memory().set_peer_access(0, 1, true);
  int id = 0;
  for (const trace::Transfer& copy : copies) {
    sim::Stream stream{0, ++id};
    bench.session.copy(stream, copy, [] {});
  }
  return bench.session.finish().cycles;
}

trace::Transfer upload(int gpu, uint64_t bytes) { return {.to_device = gpu, .bytes = bytes}; }
trace::Transfer download(int gpu, uint64_t bytes) { return {.from_device = gpu, .bytes = bytes}; }

TEST_CASE("A DGX-1's GPUs reach four peers over NVLink, and no others") {
  const std::string gpu = GENERATE("p100", "v100");
  const config::Network network(topology_of("dgx1-" + gpu), profile_of(gpu), 8);
  for (int from = 0; from < 8; ++from) {
    double rate = 0;
    for (int to = 0; to < 8; ++to) {
      const bool is_neighbour = from != to && (from / 4 == to / 4 || from % 4 == to % 4);
      CHECK(network.connects(from, to) == is_neighbour);
      if (is_neighbour) rate += network.channels()[network.route(from, to).at(0)].write_rate;
    }
    CHECK(rate == (gpu == "p100" ? 4 * 20e9 : 6 * 25e9));
    CHECK(!network.uses_nvlink(from, kHost));
  }
  CHECK(config::Network(topology_of("ac922"), profile_of("v100"), 4).uses_nvlink(3, kHost));
}

TEST_CASE("An upload takes its fixed costs, a round trip, and its bytes over the rate") {
  const sim::Options options =
      round_links({"pcie.latency=2us", "copy.host_latency=3us", "pcie.link_latency=400ns"});
  CHECK(cycles_of_copies(options, {upload(0, 128)}) == 5000 + 2 * 400 + 16);
  CHECK(cycles_of_copies(options, {upload(0, kMebibyte)}) == 5000 + 2 * 400 + kMebibyte / 8);
  CHECK(cycles_of_copies(options, {download(0, kMebibyte)}) == 5000 + 400 + kMebibyte / 8);
}

TEST_CASE("Downloads have their own rate") {
  const auto cycles = [](uint64_t bytes) {
    return cycles_of_copies(round_links({"pcie.write_percent=200"}), {download(0, bytes)});
  };
  CHECK(cycles(2 * kMebibyte) - cycles(kMebibyte) == kMebibyte / 16);
}

TEST_CASE("Copies in one direction take turns, and the two directions overlap") {
  const sim::Options options = round_links({});
  const int64_t one = cycles_of_copies(options, {upload(0, kMebibyte)});
  CHECK(cycles_of_copies(options, {upload(0, kMebibyte), upload(0, kMebibyte)}) == 2 * one);
  // The upload's requests take 24 bytes for each 256 from the download.
  CHECK(cycles_of_copies(options, {upload(0, kMebibyte), download(0, kMebibyte)}) ==
        Approx(one * (1 + 24.0 / 304)).epsilon(0.01));
}

TEST_CASE("GPUs share the link above their PCIe switch, and the host's memory") {
  const auto cycles = [](int other, const std::string& host_rate) {
    return cycles_of_copies(round_links({"host.bandwidth=" + host_rate}, "dgx1-p100"),
                            {upload(0, 4 * kMebibyte), upload(other, 4 * kMebibyte)});
  };
  constexpr double kAlone = 4.0 * kMebibyte / 8;
  CHECK(cycles(2, "100GB/s") == Approx(kAlone).epsilon(0.01));
  CHECK(cycles(1, "100GB/s") == Approx(2 * kAlone).epsilon(0.01));
  CHECK(cycles(2, "4GB/s") == Approx(4 * kAlone).epsilon(0.01));
  CHECK(cycles(4, "4GB/s") == Approx(2 * kAlone).epsilon(0.01));
}

TEST_CASE("Pageable memory is staged a mebibyte at a time, beside the transfer before") {
  const auto cycles = [](uint64_t bytes) {
    return cycles_of_copies(round_links({"host.staging_bandwidth=4GB/s"}),
                            {{.to_device = 0, .bytes = bytes, .is_staged = true}});
  };
  CHECK(cycles(kMebibyte) - cycles(kMebibyte / 2) == kMebibyte / 2 / 4 + kMebibyte / 2 / 8);
  CHECK(cycles(5 * kMebibyte) - cycles(kMebibyte) == 4 * kMebibyte / 4);
}

TEST_CASE("A copy between GPUs without peer access goes by way of the host") {
  Bench bench(kernel_with(""), round_links({}));
  bench.session.copy(bench.session.default_stream(0), {0, 1, 0, 0, kMebibyte}, [] {});
  const stats::Results results = bench.session.finish();
  CHECK(results.copies.at(0).route == "staged");
  CHECK(results.links.size() == 2);
  CHECK(std::ranges::count(results.links, "PCIe", &stats::LinkResult::kind) == 2);
}

const std::string kLineEach =
    "mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 256, %r0; mad.wide.u32 %rd1, %r1, 4, %rd0;";

/// Runs a kernel on GPU 0 with a buffer of GPU 1's, perhaps beside a copy to that GPU.
stats::Results run_on_peer(const std::string& body, const sim::Options& options, uint32_t blocks,
                           uint64_t copied = 0) {
  Bench bench(kernel_with(kLineEach + body), options);
  bench.session.memory().set_peer_access(0, 1, true);
  sim::Stream stream{.id = 1, .is_blocking = false};
  bench.session.copy(stream, {0, 1, bench.allocate(copied), bench.allocate(copied, 1), copied},
                     [] {});
  bench.queue("k", {blocks}, {256}, {bench.allocate(uint64_t{1024} * blocks, 1)});
  return bench.session.finish();
}

TEST_CASE("A peer's memory is a round trip away") {
  const std::string access =
      GENERATE("ld.global.u32 %r2, [%rd1];", "atom.global.add.u32 %r2, [%rd1], 1;");
  const auto cycles = [&](const std::string& latency) {
    return run_on_peer(access + "st.shared.u32 [tile], %r2;",
                       round_links({"nvlink.latency=" + latency, "dram.t_refi=1000us"}), 1)
        .kernels[0]
        .cycles;
  };
  CHECK(cycles("1500ns") - cycles("500ns") == Approx(2000).margin(1));
}

TEST_CASE("Stores to a peer are packets with headers, and share the link with a copy") {
  const sim::Options options = round_links({"nvlink.links=1", "sm.count=4"});
  const std::string store = "st.global.u32 [%rd1], %r0;";
  const stats::Results alone = run_on_peer(store, options, 1024);
  CHECK(alone.kernels[0].counters[peer_bytes] == kMebibyte);
  CHECK(run_on_peer(store, options, 2048).cycles - alone.cycles == Approx(8192 * 10).margin(10));
  const stats::Results both = run_on_peer(store, options, 1024, kMebibyte);
  CHECK(both.cycles - alone.cycles == Approx(8192 * 10).epsilon(0.02));
  CHECK(both.kernels[0].cycles == Approx(both.copies[0].cycles).epsilon(0.15));
}

TEST_CASE("A kernel reads pinned memory over PCIe") {
  const auto run = [](uint32_t blocks) {
    Bench bench(kernel_with(kLineEach + "ld.global.u32 %r2, [%rd1]; st.shared.u32 [tile], %r2;"),
                round_links({"sm.count=8"}));
    return bench.run("k", {blocks}, {256},
                     {bench.allocate(uint64_t{1024} * blocks, 0, exec::Allocation::Kind::pinned)});
  };
  CHECK(run(512).counters[host_bytes] == 512 * 1024);
  CHECK(run(512).counters[dram_read_bytes] < 4096);
  CHECK(run(1024).cycles - run(512).cycles == Approx(4096 * 16).margin(16));
}

}  // namespace
}  // namespace warpsim::test
