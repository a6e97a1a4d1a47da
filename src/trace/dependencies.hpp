#pragma once

#include <optional>
#include <set>

#include "trace/commands.hpp"

namespace warpsim::trace {

/// Tells which commands of a batch can start.
class Dependencies {
 public:
  explicit Dependencies(const Batch& batch) : followers_(batch.size()), awaited_(batch.size()) {
    for (size_t command = 0; command < batch.size(); ++command) {
      ready_.insert(ready_.end(), command);
      for (const uint32_t earlier : batch[command].after) add(earlier, command);
    }
  }

  /// Only before any command is taken.
  void add(size_t earlier, size_t later) {
    followers_[earlier].push_back(later);
    ++awaited_[later];
    ready_.erase(later);
  }

  /// The earliest command that can start and has not been taken.
  std::optional<size_t> take_ready() {
    if (ready_.empty()) return std::nullopt;
    return ready_.extract(ready_.begin()).value();
  }

  void finish(size_t command) {
    for (const size_t follower : followers_[command]) {
      if (--awaited_[follower] == 0) ready_.insert(follower);
    }
  }

 private:
  std::vector<std::vector<size_t>> followers_;
  std::vector<size_t> awaited_;
  std::set<size_t> ready_;
};

}  // namespace warpsim::trace
