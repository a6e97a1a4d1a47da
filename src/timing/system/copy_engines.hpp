#pragma once

#include <deque>
#include <map>

#include "timing/fabric/fabric.hpp"

namespace warpsim::timing {

/// Runs copies and fills, one at a time for each source and destination. It works in the engine's
/// actions.
class CopyEngines {
 public:
  CopyEngines(const Layout& layout, Engine& engine, Fabric& fabric)
      : layout_(layout), engine_(engine), fabric_(fabric) {}

  /// Whether it passes through a buffer in the host's memory.
  bool is_staged(const trace::Transfer& transfer) const;
  /// `done` gets the cycle in which the command's turn came.
  void add(const trace::Command& command, std::function<void(Cycle)> done);

 private:
  struct Copy {
    const trace::Command* command;
    std::function<void(Cycle)> done;
  };
  using Queue = std::deque<Copy>;
  class Staging;

  void start_next(Queue& queue);
  int64_t fixed_cost(const trace::Command& command) const;
  void move(const trace::Command& command, Callback done);
  /// One side may be the host's pageable memory, which the CPU copies.
  void move_piece(int from, int to, uint64_t bytes, Callback done);
  Cycle cycles_for(uint64_t bytes, double rate) const;

  const Layout& layout_;
  Engine& engine_;
  Fabric& fabric_;
  std::map<std::pair<int, int>, Queue> queues_;
};

}  // namespace warpsim::timing
