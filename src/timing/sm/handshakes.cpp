#include "timing/sm/handshakes.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

[[gnu::noinline]] uint32_t Handshakes::add(trace::Item edges, Ticket ticket, Cycle distance) {
  // One more than the waits, for begin() to end.
  return open_.add({{edges.waits().begin(), edges.waits().end()},
                    {edges.signals().begin(), edges.signals().end()},
                    ticket,
                    edges.waits().size() + 1,
                    sm_.kernel(ticket).running->key_base,
                    distance});
}

[[gnu::noinline]] void Handshakes::begin(uint32_t id, Cycle now) {
  Handshake& handshake = open_[id];
  sm_.expect(handshake.ticket);
  for (const trace::Wait& wait : handshake.waits) {
    const Message message{.line = handshake.key_base + wait.key,
                          .token = id,
                          .value = wait.count,
                          .kind = Message::Kind::wait};
    if ((wait.key & trace::kSharedKey) == 0) {
      sm_.send(Layout::kSignalBoard, now + sm_.layout.crossbar.out, message);
    } else if (!shared_.hold(message)) {
      --handshake.unfinished;
    }
  }
  wake(id, now);
}

[[gnu::noinline]] void Handshakes::wake(uint32_t id, Cycle now) {
  if (--open_[id].unfinished > 0) return;
  const Handshake handshake = open_.take(id);
  const Cycle last_poll = sm_.layout.profile.shared.latency - 1 + handshake.distance;
  sm_.resolve(handshake.ticket, now + (handshake.waits.empty() ? 1 : last_poll));
  for (const trace::Word key : handshake.signals) {
    const uint64_t full_key = handshake.key_base + key;
    if ((key & trace::kSharedKey) != 0) {
      shared_.signal(full_key, [&](const Message& wait) { wake(wait.token, now); });
    } else {
      sm_.send(Layout::kSignalBoard, now + sm_.layout.crossbar.out + handshake.distance,
               {.line = full_key, .kind = Message::Kind::signal});
    }
  }
}

}  // namespace warpsim::timing
