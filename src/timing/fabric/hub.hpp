#pragma once

#include "timing/fabric/fault_buffer.hpp"
#include "timing/fabric/node.hpp"

namespace warpsim::timing {

/// A GPU's end of the links. It takes the requests of its SMs for memory that is elsewhere, serves
/// those of its peers from the L2, and drives its copy engines' flows.
class Hub final : public Node {
 public:
  /// `wake_gpu` makes sure that the GPU's L2 exists.
  Hub(const Layout& layout, Links& links, const PageTable& pages, Callback wake_gpu);

  // These are for the engine's actions to call.
  /// The flow leads from this GPU, or to it from the host.
  void start(Flow flow);
  /// The next fault has `action` called, once.
  void call_on_fault(Callback action) { on_fault_ = std::move(action); }
  /// Lets the requests that wait for a page try again.
  void replay(uint64_t page);

  FaultBuffer faults;

 private:
  /// The SMs' requests for one place. They keep no more on their way than a flow does, so that the
  /// two share a link evenly.
  struct Lane {
    std::deque<uint32_t> waiting;
    Tick credit = 0;
  };

  void receive(const Message& message) override;
  void serve(uint32_t id, Cycle now) override;
  void complete(uint32_t id, Cycle now) override;
  void wake_soon();

  void take_request(const Message& request, int place, Cycle now);
  void hold(const Message& request, Cycle now);
  void drain(Lane& lane, Cycle now);
  void pump(const std::shared_ptr<Flow>& flow, Cycle now);
  void access_lines(uint32_t id, Message::Kind kind, uint64_t address, Cycle now);
  void take_answer(const Message& answer);

  const config::Network::Route& route_to(int place) const;
  /// How long the slowest wire of its route is held by a packet.
  Tick cost_of(const Packet& packet) const;
  /// Enough of that to keep the route busy.
  Tick window_of(const config::Network::Route& route) const;

  const Layout& layout_;
  const PageTable& pages_;
  Callback wake_gpu_, on_fault_;
  std::vector<Lane> lanes_;  ///< The host's, and then each GPU's.
  std::vector<std::shared_ptr<Flow>> new_flows_;
  std::vector<std::pair<Message, int>> replayed_;  ///< With their places.
};

}  // namespace warpsim::timing
