#pragma once

#include <vector>

#include "timing/pool.hpp"
#include "timing/signal_table.hpp"
#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// The waits and signals of an SM's accesses. A poll's result is held until its waits end, and an
/// access that both waits and signals, such as taking a lock, signals only then.
class Handshakes {
 public:
  explicit Handshakes(Sm& sm) : sm_(sm) {}

  /// Copies an edges item, and returns a name for it that is never 0. `distance` is what
  /// reaching its memory takes beyond the way to the L2. With `spans_cluster`, a signal takes as
  /// long to its own SM as to another.
  uint32_t add(const Warp& warp, trace::Item edges, Ticket ticket, Cycle distance,
               bool spans_cluster);
  /// The access has passed the load/store unit.
  void begin(uint32_t id, Cycle now);
  /// Takes a wake, or another SM's wait or signal.
  void receive(const Message& message);
  void forget_shared_signals() { shared_.clear(); }

  /// A wait or signal, addressed to where its key is counted: this SM, a peer or the signal board.
  Message address(const Warp& warp, trace::Word key, Message::Kind kind) const;
  void signal(const Message& addressed, Cycle now);

 private:
  struct Handshake {
    std::vector<Message> messages;  ///< The waits, and then the signals.
    size_t waits;
    size_t unfinished;
    Ticket ticket;
    Cycle distance;
    bool spans_cluster;
  };

  void send(const Message& addressed, Cycle now);
  void count_signal(uint64_t key, Cycle now);
  void answer(const Message& wait, Cycle now);
  void wake(uint32_t id, Cycle now);

  Sm& sm_;
  Pool<Handshake> open_;
  SignalTable shared_;
};

}  // namespace warpsim::timing
