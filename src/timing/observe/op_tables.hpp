#pragma once

#include <span>
#include <vector>

#include "stats/op_counters.hpp"

namespace warpsim::timing {

/// A launch's counters by operation. All SMs that a host thread advances share its table, which so
/// stays in that thread's cache.
class OpTables {
 public:
  explicit OpTables(size_t workers) : tables_(workers) {}

  void begin(size_t ops) {
    ops_ = ops;
    for (std::vector<stats::OpCounters>& table : tables_) table.clear();
  }

  stats::OpCounters* of_worker(size_t worker) {
    if (tables_[worker].empty()) tables_[worker].resize(ops_);
    return tables_[worker].data();
  }

  /// The sums are valid until the next launch begins.
  std::span<const stats::OpCounters> end() {
    stats::OpCounters* sums = of_worker(0);
    for (const std::vector<stats::OpCounters>& table : std::span(tables_).subspan(1)) {
      for (size_t op = 0; op < table.size(); ++op) sums[op] += table[op];
    }
    return {sums, ops_};
  }

 private:
  std::vector<std::vector<stats::OpCounters>> tables_;
  size_t ops_ = 0;
};

}  // namespace warpsim::timing
