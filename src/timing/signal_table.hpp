#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>

#include "timing/message.hpp"

namespace warpsim::timing {

/// Honours the trace's dependences between warps: counts the signals of each key, and holds each
/// wait until its count is reached.
class SignalTable {
 public:
  /// `wait` has the key in `line` and the count in `value`. Returns whether it has to be held.
  bool hold(const Message& wait) {
    if (counts_[wait.line] >= wait.value) return false;
    held_.emplace(std::pair(wait.line, wait.value), wait);
    return true;
  }

  /// Passes each wait that this signal ends to `release`.
  template <typename Release>
  void signal(uint64_t key, Release&& release) {
    const std::pair reached(key, ++counts_[key]);
    for (auto wait = held_.lower_bound(reached); wait != held_.end() && wait->first == reached;
         wait = held_.lower_bound(reached)) {
      release(held_.extract(wait).mapped());
    }
  }

  void clear() { counts_.clear(); }

 private:
  boost::unordered_flat_map<uint64_t, uint32_t> counts_;
  std::multimap<std::pair<uint64_t, uint32_t>, Message> held_;
};

}  // namespace warpsim::timing
