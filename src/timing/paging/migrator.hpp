#pragma once

#include "timing/paging/residency.hpp"

namespace warpsim::timing {

/// One thread of the driver. For each block it makes room, does its work on the host's pages, and
/// hands the block to a copy engine, which moves it while the thread goes on to the next. It works
/// in the engine's actions.
class Migrator {
 public:
  struct Plan {
    Cycle delay = 0;
    std::vector<Move> moves;
    int64_t block_time = 0, page_time = 0;  ///< Picoseconds, beyond what any migration takes.
  };
  struct Job {
    Cycle delay = 0;
    std::function<Plan()> plan;  ///< Called after that delay.
    Callback done;               ///< Called when all its pages have arrived.
    Callback then;               ///< Called when the thread is free again, which is sooner.
  };

  Migrator(const Layout& layout, Engine& engine, Fabric& fabric, Residency& residency)
      : layout_(layout), engine_(engine), fabric_(fabric), residency_(residency) {}
  Migrator(Migrator&&) = delete;

  void add(Job job);

 private:
  struct Transfer {
    Move move;
    Residency::Sources sources;
    Callback then;
  };

  void start_job();
  void next_move();
  void make_room(const Move& move);
  Cycle work_on(const Move& move, const Residency::Sources& sources) const;
  void queue(Transfer transfer);
  void start_transfer();

  const Layout& layout_;
  Engine& engine_;
  Fabric& fabric_;
  Residency& residency_;
  std::deque<Job> jobs_;
  Plan plan_;  ///< The first job's, with the moves that are left, last first.
  std::deque<Transfer> transfers_;
};

}  // namespace warpsim::timing
