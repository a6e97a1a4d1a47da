#include "timing/sm/handshakes.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

Message Handshakes::address(const Warp& warp, trace::Word key, Message::Kind kind) const {
  const RunningKernel& kernel = *warp.kernel->running;
  Message message{.line = kernel.key_base + key, .to = Layout::kSignalBoard, .kind = kind};
  if ((key & trace::kSharedKey) == 0) return message;
  message.to = sm_.id();
  if (kernel.cluster_size == 1) return message;
  const ClusterPlace& place = sm_.async->cluster.place_of(warp);
  if (trace::rank_of_key(key) == place.rank) return message;
  message.to = sm_.async->cluster.network();
  message.token = place.sm_of(trace::rank_of_key(key)) << kPeerShift;
  return message;
}

[[gnu::noinline]] uint32_t Handshakes::add(const Warp& warp, trace::Item edges, Ticket ticket,
                                           Cycle distance, bool spans_cluster) {
  // One more than the waits, for begin() to end.
  Handshake handshake{{},       edges.waits().size(), edges.waits().size() + 1, ticket,
                      distance, spans_cluster};
  handshake.messages.reserve(edges.waits().size() + edges.signals().size());
  for (const trace::Wait& wait : edges.waits())
    handshake.messages.emplace_back(address(warp, wait.key, Message::Kind::wait)).value =
        wait.count;
  for (const trace::Word key : edges.signals())
    handshake.messages.push_back(address(warp, key, Message::Kind::signal));
  return open_.add(std::move(handshake));
}

void Handshakes::send(const Message& addressed, Cycle now) {
  const Layout::Link& link =
      addressed.to == Layout::kSignalBoard ? sm_.layout.crossbar : sm_.layout.cluster;
  sm_.send(addressed.to, now + link.out, addressed);
}

[[gnu::noinline]] void Handshakes::begin(uint32_t id, Cycle now) {
  Handshake& handshake = open_[id];
  sm_.expect(handshake.ticket);
  for (Message& wait : std::span(handshake.messages).first(handshake.waits)) {
    wait.token |= id;
    wait.from = sm_.id();
    if (wait.to != sm_.id()) {
      send(wait, now);
    } else if (!shared_.hold(wait)) {
      --handshake.unfinished;
    }
  }
  wake(id, now);
}

[[gnu::noinline]] void Handshakes::receive(const Message& message) {
  if (message.kind == Message::Kind::wake)
    return wake(message.token & kOwnTokenBits, message.arrives);
  if (message.kind == Message::Kind::signal) return count_signal(message.line, message.arrives);
  if (!shared_.hold(message)) answer(message, message.arrives);
}

void Handshakes::signal(const Message& addressed, Cycle now) {
  addressed.to == sm_.id() ? count_signal(addressed.line, now) : send(addressed, now);
}

void Handshakes::count_signal(uint64_t key, Cycle now) {
  shared_.signal(key, [&](const Message& wait) { answer(wait, now); });
}

void Handshakes::answer(const Message& wait, Cycle now) {
  if (wait.from == sm_.id()) return wake(wait.token, now);
  send({.token = wait.token, .to = wait.from, .kind = Message::Kind::wake}, now);
}

[[gnu::noinline]] void Handshakes::wake(uint32_t id, Cycle now) {
  if (--open_[id].unfinished > 0) return;
  const Handshake handshake = open_.take(id);
  const Cycle last_poll = sm_.layout.profile.shared.latency - 1 + handshake.distance;
  sm_.resolve(handshake.ticket, now + (handshake.waits == 0 ? 1 : last_poll));
  for (const Message& addressed : std::span(handshake.messages).subspan(handshake.waits)) {
    if (handshake.spans_cluster && addressed.to == sm_.id()) {
      sm_.async->at(now + sm_.layout.profile.cluster.latency / 2,
                    [this, key = addressed.line] { count_signal(key, sm_.now()); });
    } else {
      signal(addressed, now + (addressed.to == Layout::kSignalBoard ? handshake.distance : 0));
    }
  }
}

}  // namespace warpsim::timing
