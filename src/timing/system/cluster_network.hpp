#pragma once

#include <map>

#include "timing/component.hpp"
#include "timing/layout.hpp"

namespace warpsim::timing {

/// Connects the SMs of one group. Each has a port of finite width in either direction. The network
/// answers for the shared memory behind a port, and keeps the barriers of the group's clusters.
class ClusterNetwork final : public Component {
 public:
  ClusterNetwork(const Layout& layout, size_t group);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;

 private:
  struct Ports {
    Port out, in;
  };
  struct Barrier {
    std::vector<Message> arrivals;
    uint32_t blocks_gone = 0;
  };

  /// Returns when the last of the bytes has crossed.
  Cycle carry(size_t from, size_t to, uint32_t bytes, Cycle now);
  void pass_on(Message message);
  void meet(const Message& message);

  const Layout& layout_;
  std::vector<Ports> ports_;  ///< By SM.
  std::map<uint64_t, Barrier> barriers_;
};

}  // namespace warpsim::timing
