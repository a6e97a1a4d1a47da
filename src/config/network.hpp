#pragma once

#include "config/topology.hpp"

namespace warpsim::config {

/// A topology with a profile's figures filled in, and the routes through it.
class Network {
 public:
  /// One direction of a link, or of several side by side. Channels `n` and `n ^ 1` are a pair.
  struct Channel {
    int from = 0, to = 0;  ///< Among nodes().
    bool is_nvlink = false;
    double read_rate = 0, write_rate = 0;  ///< Raw bytes a second, for answers and for requests.
    int64_t latency = 0;
    int64_t copy_header = 0, access_header = 0;
  };
  using Route = std::vector<int>;

  /// The program sees the first `gpus` of the topology's GPUs. Without a system file, it is plain.
  Network(const Topology& topology, const Profile& profile, int gpus);

  int gpus() const { return gpus_; }
  /// The GPUs come first.
  const std::vector<std::string>& nodes() const { return nodes_; }
  bool is_cpu(int node) const { return nodes_[node].starts_with("cpu"); }
  const std::vector<Channel>& channels() const { return channels_; }

  /// The channels to a peer, or with a negative `peer` to the nearest CPU. NVLinks are preferred,
  /// and no route leads through a GPU. It is empty if there is none.
  const Route& route(int gpu, int peer) const { return routes_[gpu][peer < 0 ? gpu : peer]; }
  bool connects(int gpu, int peer) const { return gpu != peer && !route(gpu, peer).empty(); }
  bool uses_nvlink(int gpu, int peer) const {
    return !route(gpu, peer).empty() && channels_[route(gpu, peer)[0]].is_nvlink;
  }

 private:
  int node(const std::string& name);
  void add(const Topology::Link& link, const Profile& profile);
  std::vector<Route> routes_from(int gpu) const;

  int gpus_;
  std::vector<std::string> nodes_;
  std::vector<Channel> channels_;
  std::vector<std::vector<Route>> routes_;  ///< A GPU's own entry leads to the host.
};

}  // namespace warpsim::config
