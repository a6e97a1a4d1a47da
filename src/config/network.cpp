#include "config/network.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.hpp"

namespace warpsim::config {
namespace {

/// A PCIe packet's framing, header and checksum.
constexpr int64_t kPcieHeaderBytes = 24;
/// A route over any number of NVLinks beats one over PCIe.
constexpr int kPcieCost = 4096;

/// The figures of the P100, V100, A100 and H100 profiles.
Profile with_generation(Profile profile, const Topology::Link& link) {
  constexpr std::array<int64_t, 3> kPcieMegabytes{11'600, 25'000, 50'000};
  constexpr std::array<std::array<int64_t, 3>, 4> kNvLinks{
      {{20, 11, 16}, {25, 8, 16}, {25, 12, 60}, {25, 12, 60}}};
  if (link.generation == 0) return profile;
  if (link.is_nvlink) {
    const auto [gigabytes, header, access_header] = kNvLinks[link.generation - 1];
    profile.nvlink.bandwidth = gigabytes * 1'000'000'000;
    profile.nvlink.header_size = header;
    profile.nvlink.access_header_size = access_header;
  } else {
    profile.pcie.bandwidth = kPcieMegabytes[link.generation - 3] * 1'000'000;
  }
  return profile;
}

}  // namespace

Network::Network(const Topology& topology, const Profile& profile, int gpus)
    : gpus_(std::max(gpus, topology.gpus)) {
  if (topology.gpus != 0 && gpus > topology.gpus)
    fail("the system {} has {} GPUs, and {} are needed", topology.name, topology.gpus, gpus);
  for (int gpu = 0; gpu < gpus_; ++gpu) node(fmt::format("gpu{}", gpu));
  const Topology whole = topology.gpus != 0 ? topology : Topology::plain(gpus);
  for (const Topology::Link& link : whole.links) add(link, with_generation(profile, link));

  for (int gpu = 0; gpu < gpus_; ++gpu) {
    int64_t used = 0;
    for (const Topology::Link& link : whole.links) {
      if (link.is_nvlink && link.generation == 0 &&
          (link.from == nodes_[gpu] || link.to == nodes_[gpu]))
        used += link.count != 0 ? link.count : profile.nvlink.links;
    }
    if (used > profile.nvlink.links) {
      fail("the system {} gives {} {} NVLinks, but nvlink.links is {} on {}", topology.name,
           nodes_[gpu], used, profile.nvlink.links, profile.name);
    }
    routes_.push_back(routes_from(gpu));
    if (route(gpu, -1).empty())
      fail("the system {} has no route from {} to a CPU, such as cpu0", topology.name, nodes_[gpu]);
  }
}

int Network::node(const std::string& name) {
  const auto index = static_cast<int>(std::ranges::find(nodes_, name) - nodes_.begin());
  if (index == std::ssize(nodes_)) nodes_.push_back(name);
  return index;
}

void Network::add(const Topology::Link& link, const Profile& profile) {
  const auto count = static_cast<double>(link.count != 0 ? link.count : profile.nvlink.links);
  if (count == 0) return;
  Channel channel{node(link.from), node(link.to), link.is_nvlink};
  const auto rate = [&](int64_t usual) {
    return count * static_cast<double>(link.bandwidth != 0 ? link.bandwidth : usual);
  };
  if (link.is_nvlink) {
    channel.read_rate = channel.write_rate = rate(profile.nvlink.bandwidth);
    channel.latency = profile.nvlink.latency;
    channel.copy_header = profile.nvlink.header_size;
    channel.access_header = profile.nvlink.access_header_size;
  } else {
    channel.read_rate = rate(profile.pcie.bandwidth) * (128 + kPcieHeaderBytes) / 128;
    channel.write_rate = channel.read_rate * static_cast<double>(profile.pcie.write_percent) / 100;
    channel.latency = profile.pcie.link_latency;
    channel.copy_header = channel.access_header = kPcieHeaderBytes;
  }
  // The profile's latencies are from end to end, whether or not a switch lies between.
  const auto is_switch = [&](int index) { return index >= gpus_ && !is_cpu(index); };
  if (is_switch(channel.from) || is_switch(channel.to)) channel.latency /= 2;
  if (link.latency != 0) channel.latency = link.latency;
  channels_.push_back(channel);
  std::swap(channel.from, channel.to);
  channels_.push_back(channel);
}

std::vector<Network::Route> Network::routes_from(int gpu) const {
  std::vector<Route> routes(nodes_.size());
  std::vector<int> costs(nodes_.size(), INT32_MAX / 2);
  costs[gpu] = 0;
  for (bool improved = true; std::exchange(improved, false);) {
    for (int index = 0; index < std::ssize(channels_); ++index) {
      const Channel& channel = channels_[index];
      const int cost = costs[channel.from] + (channel.is_nvlink ? 1 : kPcieCost);
      if ((channel.from < gpus_ && channel.from != gpu) || cost >= costs[channel.to]) continue;
      costs[channel.to] = cost;
      (routes[channel.to] = routes[channel.from]).push_back(index);
      improved = true;
    }
  }
  int nearest = INT32_MAX / 2;
  for (int index = gpus_; index < std::ssize(nodes_); ++index) {
    if (!is_cpu(index) || costs[index] >= nearest) continue;
    nearest = costs[index];
    routes[gpu] = routes[index];
  }
  routes.resize(gpus_);
  return routes;
}

}  // namespace warpsim::config
