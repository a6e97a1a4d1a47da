#include "timing/observe/counter_shares.hpp"

namespace warpsim::timing {

using stats::Counter;

void CounterShare::begin(size_t workers, const lower::Program& program) {
  program_ = &program;
  tables_.begin(workers, program.ops.size());
  counters_ = {};
  divided_ = {};
  was_shared_ = false;
}

size_t CounterShare::use_behind(Counter counter) {
  if (counter >= Counter::busy_fp32 && counter <= Counter::busy_load_store)
    return static_cast<size_t>(counter) - static_cast<size_t>(Counter::busy_fp32);
  return counter < Counter::l1_accesses || counter == Counter::preemptions ? instructions : sectors;
}

CounterShare::Uses CounterShare::take_uses() {
  Uses uses{};
  const std::vector<stats::OpCounters>& by_op = tables_.sum().by_op;
  for (size_t i = 0; i < by_op.size(); ++i) {
    const lower::Op& op = program_->ops[i];
    const int64_t issued = by_op[i][Counter::warp_instructions];
    if (const auto unit = static_cast<size_t>(op.unit); unit < load_store)
      uses[unit] += issued * op.occupancy;
    uses[load_store] += by_op[i].load_store_time;
    uses[instructions] += issued;
    uses[sectors] += by_op[i][Counter::l1_sectors];
  }
  const Uses before = std::exchange(divided_, uses);
  for (size_t use = 0; use < uses.size(); ++use) uses[use] -= before[use];
  return uses;
}

void CounterShare::divide(const stats::Counters& counted, std::span<CounterShare* const> kernels) {
  if (kernels.empty()) return;
  std::vector<Uses> uses;
  for (CounterShare* kernel : kernels) {
    uses.push_back(kernel->take_uses());
    kernel->was_shared_ |= kernels.size() > 1;
  }
  // The oldest keeps what the others have no claim to.
  stats::Counters& oldest = kernels[0]->counters_ += counted;
  for (size_t i = 1; i < kernels.size(); ++i) {
    for (const stats::CounterInfo& info : stats::kCounters) {
      const size_t use = use_behind(info.counter);
      if (counted[info.counter] == 0 || uses[i][use] == 0) continue;
      double all = 0;
      for (const Uses& other : uses) all += static_cast<double>(other[use]);
      const auto share = static_cast<int64_t>(static_cast<double>(counted[info.counter]) *
                                              (static_cast<double>(uses[i][use]) / all));
      kernels[i]->counters_[info.counter] += share;
      oldest[info.counter] -= share;
    }
  }
}

stats::Counters CounterShare::end(stats::Counters& of_gpu) {
  const OpTables::Table& table = tables_.sum();
  stats::OpCounters all_ops;
  for (const stats::OpCounters& op : table.by_op) all_ops += op;
  for (const Counter counter : stats::kOpCounters)
    of_gpu[counter] += counters_[counter] = all_ops[counter];
  of_gpu[Counter::warp_cycles] += counters_[Counter::warp_cycles] = table.warp_cycles;
  of_gpu[Counter::ptx_warp_instructions] += counters_[Counter::ptx_warp_instructions] =
      table.ptx_instructions;
  counters_[Counter::sm_active_cycles] = table.sm_active_cycles;
  if (was_shared_) {
    const int64_t stalls = all_ops.warp_cycles() - all_ops[Counter::warp_instructions];
    counters_[Counter::issue_cycles] = table.warp_cycles - stalls;
  }
  return counters_;
}

}  // namespace warpsim::timing
