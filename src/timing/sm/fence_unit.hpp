#pragma once

#include <vector>

#include "timing/sm/warp.hpp"

namespace warpsim::timing {

class Sm;

/// Fences that span the GPU. As measured on an H200, one follows all the stores that its SM has
/// sent, then goes to the L2 and back, and to the far partition if other requests are on their way.
class FenceUnit {
 public:
  explicit FenceUnit(Sm& sm) : sm_(sm) {}

  /// Returns when it ends, or kNever if the warp has to wait for SubCore::resume.
  Cycle start(Warp& warp, Cycle now);
  bool awaits_stores() const { return !waiting_.empty(); }
  void note_answer(Cycle now);

 private:
  struct Fence {
    Warp* warp;
    uint64_t stores;
    Cycle earliest_end;
  };

  Sm& sm_;
  Port entry_;
  std::vector<Fence> waiting_;
};

}  // namespace warpsim::timing
