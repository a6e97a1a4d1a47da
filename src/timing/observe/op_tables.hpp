#pragma once

#include <span>
#include <utility>
#include <vector>

#include "stats/op_counters.hpp"

namespace warpsim::timing {

/// A launch's counters by operation. All SMs that a host thread advances share its table, which so
/// stays in that thread's cache.
class OpTables {
 public:
  struct alignas(64) Table {
    std::vector<stats::OpCounters> by_op;
    int64_t warp_cycles = 0, ptx_instructions = 0, sm_active_cycles = 0;
  };

  void begin(size_t workers, size_t ops) {
    ops_ = ops;
    tables_.resize(workers);
    for (Table& table : tables_) {
      table.by_op.clear();
      table.warp_cycles = table.ptx_instructions = table.sm_active_cycles = 0;
    }
  }

  Table& of_worker(size_t worker) {
    if (tables_[worker].by_op.empty()) tables_[worker].by_op.resize(ops_);
    return tables_[worker];
  }

  /// Everything so far. Only for the engine's actions.
  const Table& sum() {
    Table& sums = of_worker(0);
    for (Table& table : std::span(tables_).subspan(1)) {
      for (size_t op = 0; op < table.by_op.size(); ++op) sums.by_op[op] += table.by_op[op];
      table.by_op.clear();
      sums.warp_cycles += std::exchange(table.warp_cycles, 0);
      sums.ptx_instructions += std::exchange(table.ptx_instructions, 0);
      sums.sm_active_cycles += std::exchange(table.sm_active_cycles, 0);
    }
    return sums;
  }

 private:
  std::vector<Table> tables_;
  size_t ops_ = 0;
};

}  // namespace warpsim::timing
