#include "timing/fabric/node.hpp"

namespace warpsim::timing {

Cycle Node::advance(std::span<const Message> arrivals, Cycle /*end*/) {
  for (const Message& message : arrivals) receive(message);
  return kNever;
}

void Node::receive(const Message& message) { pass_on(message.token, message.arrives); }

void Node::pass_on(uint32_t id, Cycle now) {
  Packet& packet = links_.packets[id];
  const config::Network::Route& route = *packet.route;
  if (packet.hops == route.size()) return packet.is_answer ? complete(id, now) : serve(id, now);
  const int channel =
      packet.is_answer ? route[route.size() - 1 - packet.hops] ^ 1 : route[packet.hops];
  const Wire::Passage arrival = links_.wires[channel].carry(
      packet.load, packet.is_answer, {to_ticks(now), std::max(packet.tail, to_ticks(now))});
  packet.tail = arrival.tail;
  send(links_.node_ids[links_.network.channels()[channel].to],
       to_cycle(++packet.hops == route.size() ? arrival.tail : arrival.head),
       {.token = id, .kind = Message::Kind::packet});
}

void Node::answer(uint32_t id, Cycle now) {
  Packet& packet = links_.packets[id];
  packet.is_answer = true;
  packet.hops = 0;
  pass_on(id, now);
}

void Node::deliver(const Packet& packet, Cycle now) {
  Flow& flow = *packet.flow;
  flow.arrived += packet.load.bytes;
  if (flow.arrived == flow.transfer.bytes)
    links_.engine.at(now + Layout::kReportCycles, std::move(flow.done), id());
}

void Cpu::serve(uint32_t id, Cycle now) {
  const Packet& packet = links_.packets[id];
  const auto rate = static_cast<double>(layout_.profile.host.bandwidth);
  now = to_cycle(memory_.reserve(to_ticks(now), layout_.transfer_time(packet.load.bytes, rate)));
  if (packet.flow && packet.load.writes) deliver(packet, now);
  answer(id, now);
}

}  // namespace warpsim::timing
