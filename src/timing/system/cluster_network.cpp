#include "timing/system/cluster_network.hpp"

namespace warpsim::timing {

ClusterNetwork::ClusterNetwork(const Layout& layout, size_t group)
    : Component(layout.cluster_network(group)), layout_(layout), ports_(layout.profile.sm.count) {}

Cycle ClusterNetwork::advance(std::span<const Message> arrivals, Cycle /*end*/) {
  for (const Message& message : arrivals)
    message.kind >= Message::Kind::cluster_arrive ? meet(message) : pass_on(message);
  return kNever;
}

Cycle ClusterNetwork::carry(size_t from, size_t to, uint32_t bytes, Cycle now) {
  counters[Counter::cluster_bytes] += bytes;
  const Tick duration = to_ticks(bytes) / layout_.profile.cluster.bytes_per_cycle;
  const Tick leaves = ports_[from].out.reserve(to_ticks(now), duration);
  return to_cycle(ports_[to].in.reserve(leaves, duration) + duration);
}

void ClusterNetwork::pass_on(Message message) {
  using Kind = Message::Kind;
  const size_t sender = message.from - layout_.sm(0);
  const size_t peer = message.token >> kPeerShift;
  const Cycle now = message.arrives;
  const Cycle round_trip = layout_.profile.cluster.latency;
  if (message.kind == Kind::peer_access) {
    const auto bytes = std::bit_cast<PeerBytes>(message.value);
    const Cycle sent = carry(sender, peer, bytes.out, now);
    const Cycle done = bytes.back > 0 ? std::max(sent, carry(peer, sender, bytes.back, now)) : sent;
    return send(message.from, done + round_trip - layout_.cluster.out,
                {.line = message.line, .kind = Kind::peer_answer});
  }
  if (message.kind == Kind::peer_copy) return void(carry(sender, peer, message.value, now));
  // A signal stays behind the data that it announces.
  const Cycle passed = message.kind == Kind::multicast ? now : carry(sender, peer, 0, now);
  message.token = sender << kPeerShift | (message.token & kOwnTokenBits);
  send(layout_.sm(peer), passed + round_trip / 2 - layout_.cluster.out, message);
}

/// `value` is the cluster's size, and `token` the block's place in its SM.
void ClusterNetwork::meet(const Message& message) {
  Barrier& barrier = barriers_[message.line];
  if (message.kind == Message::Kind::cluster_arrive) {
    barrier.arrivals.push_back(message);
  } else {
    ++barrier.blocks_gone;
    std::erase_if(barrier.arrivals, [&](const Message& earlier) {
      return earlier.from == message.from && earlier.token == message.token;
    });
  }
  if (barrier.arrivals.size() + barrier.blocks_gone < message.value) return;
  for (const Message& arrival : barrier.arrivals) {
    send(arrival.from,
         message.arrives + layout_.profile.cluster.barrier_latency - layout_.cluster.out,
         {.line = message.line, .token = arrival.token, .kind = Message::Kind::cluster_release});
  }
  barrier.arrivals.clear();
  if (barrier.blocks_gone == message.value) barriers_.erase(message.line);
}

}  // namespace warpsim::timing
