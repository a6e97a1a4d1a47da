#pragma once

#include "lower/machine.hpp"
#include "timing/observe/op_tables.hpp"

namespace warpsim::timing {

/// The counters of one kernel. What its own instructions do is counted exactly. Pipelines, caches
/// and DRAM count for all kernels together, so those that run at once divide their counts by how
/// much each has used them.
class CounterShare {
 public:
  /// Divides what the GPU has counted since the last call among the running kernels.
  static void divide(const stats::Counters& counted, std::span<CounterShare* const> kernels);

  void begin(size_t workers, const lower::Program& program);
  OpTables& tables() { return tables_; }
  bool was_shared() const { return was_shared_; }
  /// Also adds the exact counts to `of_gpu`, which has the others already.
  stats::Counters end(stats::Counters& of_gpu);

 private:
  /// The arithmetic units come first.
  enum Use : uint8_t { load_store = 6, instructions, sectors };
  using Uses = std::array<int64_t, sectors + 1>;

  static size_t use_behind(stats::Counter counter);
  Uses take_uses();

  const lower::Program* program_ = nullptr;
  OpTables tables_;
  stats::Counters counters_;
  Uses divided_{};
  bool was_shared_ = false;
};

}  // namespace warpsim::timing
