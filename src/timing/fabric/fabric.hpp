#pragma once

#include "timing/fabric/hub.hpp"

namespace warpsim::timing {

/// The links of a system, and the nodes at their ends.
class Fabric {
 public:
  /// `layouts` has an entry for each of the network's GPUs. The other nodes are named after them.
  Fabric(const config::Network& network, const std::deque<Layout>& layouts, Engine& engine,
         const PageTable& pages, const std::function<void(int)>& wake_gpu, bool records_bursts);
  Fabric(Fabric&&) = delete;

  const config::Network& network() const { return links_.network; }
  Hub& hub(int device) { return hubs_[device]; }

  /// Moves bytes between two memories. Between GPUs that have no route, they go by way of the host.
  void move(const trace::Transfer& transfer, bool uses_memory, Callback done);

  /// Adds the links' traffic.
  void report(stats::Results& results) const;

 private:
  Links links_;
  std::deque<Hub> hubs_;
  std::vector<std::unique_ptr<Node>> others_;
};

}  // namespace warpsim::timing
