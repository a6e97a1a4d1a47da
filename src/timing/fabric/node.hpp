#pragma once

#include <deque>

#include "timing/engine.hpp"
#include "timing/fabric/wire.hpp"
#include "timing/pool.hpp"
#include "trace/commands.hpp"

namespace warpsim::timing {

/// Bytes that a copy engine moves from one memory to another.
struct Flow {
  trace::Transfer transfer;
  /// Whether it passes through the L2s and DRAM. Otherwise only links and the host limit it.
  bool uses_memory = false;
  Callback done;

  // The hub that drives it counts these, and the destination the last.
  uint64_t sent = 0;
  int64_t credit = 0;
  uint64_t arrived = 0;
};

/// A request on its way out, or its answer on the way back.
struct Packet {
  const config::Network::Route* route = nullptr;
  uint32_t hops = 0;  ///< Taken so far in this direction.
  bool is_answer = false;
  Load load;
  Tick tail = 0;  ///< When its last byte reaches the node that it is sent to.

  Message request;  ///< An SM's, unless it belongs to a flow.
  int place = 0;    ///< Whose memory that is for.
  std::shared_ptr<Flow> flow;
  uint64_t offset = 0;
  uint32_t awaited_lines = 0;
};

/// What the nodes share. They are serial components, and each wire is used by one of them.
struct Links {
  Engine& engine;
  const config::Network& network;
  std::vector<Wire> wires;  ///< By channel.
  std::vector<ComponentId> node_ids;
  Pool<Packet> packets;
};

/// A switch, which forwards packets. Hubs and CPUs also serve them.
class Node : public Component {
 public:
  Node(ComponentId id, Links& links) : Component(id), links_(links) {}

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;

 protected:
  virtual void receive(const Message& message);
  /// The request has reached the end of its route.
  virtual void serve(uint32_t /*packet*/, Cycle /*now*/) {}
  /// The answer is back.
  virtual void complete(uint32_t /*packet*/, Cycle /*now*/) {}

  /// Sends a packet that is ready at `now` one step further.
  void pass_on(uint32_t id, Cycle now);
  void answer(uint32_t id, Cycle now);
  /// Some of a flow's bytes are where they belong.
  void deliver(const Packet& packet, Cycle now);

  Links& links_;
};

/// A CPU with its memory, whose latency is part of the link's.
class Cpu final : public Node {
 public:
  Cpu(ComponentId id, Links& links, const Layout& layout) : Node(id, links), layout_(layout) {}

 private:
  void serve(uint32_t id, Cycle now) override;

  const Layout& layout_;
  Port memory_;
};

}  // namespace warpsim::timing
