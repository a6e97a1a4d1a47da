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
  /// reaching its memory takes beyond the way to the L2.
  uint32_t add(trace::Item edges, Ticket ticket, Cycle distance);
  /// The access has passed the load/store unit.
  void begin(uint32_t id, Cycle now);
  void wake(uint32_t id, Cycle now);
  void forget_shared_signals() { shared_.clear(); }

 private:
  struct Handshake {
    std::vector<trace::Wait> waits;
    std::vector<trace::Word> signals;
    Ticket ticket;
    size_t unfinished;
    uint64_t key_base;
    Cycle distance;
  };

  Sm& sm_;
  Pool<Handshake> open_;
  SignalTable shared_;
};

}  // namespace warpsim::timing
