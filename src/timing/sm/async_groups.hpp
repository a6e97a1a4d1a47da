#pragma once

#include <cstdint>
#include <vector>

namespace warpsim::timing {

/// One warp's groups of asynchronous operations, as commit_group and wait_group see them.
class AsyncGroups {
 public:
  /// Counts an operation into the open group, and returns that group's number.
  uint64_t add() {
    ++unfinished_.back();
    return committed();
  }

  void commit() {
    unfinished_.push_back(0);
    drop_finished();
  }

  /// Returns whether the warp has to wait, until all but the latest `allowed` groups have finished.
  bool wait(uint64_t allowed) {
    awaited_ = committed() > first_ + allowed ? committed() - allowed : 0;
    return awaited_ != 0;
  }

  /// Returns whether that ends the warp's wait.
  bool finish(uint64_t group) {
    --unfinished_[group - first_];
    drop_finished();
    if (awaited_ == 0 || first_ < awaited_) return false;
    awaited_ = 0;
    return true;
  }

 private:
  uint64_t committed() const { return first_ + unfinished_.size() - 1; }
  void drop_finished() {
    for (; unfinished_.size() > 1 && unfinished_.front() == 0; ++first_)
      unfinished_.erase(unfinished_.begin());
  }

  std::vector<uint32_t> unfinished_{0};  ///< From group `first_` to the open one.
  uint64_t first_ = 0, awaited_ = 0;
};

}  // namespace warpsim::timing
