#include "sim/detail_collector.hpp"

#include "sim/ptx_lines.hpp"

namespace warpsim::sim {
namespace {

stats::Counter flop_counter(const lower::Op& op, const lower::OpNote& note) {
  using enum stats::Counter;
  if (op.unit == lower::Unit::tensor || op.action == lower::Action::warpgroup_product)
    return flop_tensor;
  return note.mnemonic[0] == 'H' ? flop_half : note.mnemonic[0] == 'D' ? flop_fp64 : flop_fp32;
}

}  // namespace

bool DetailCollector::enrol(stats::KernelResult& result, const ptx::Kernel& kernel,
                            const lower::Program& program) {
  const bool separate = ++launches_ <= stats::kMostSeparateLaunches;
  const auto [found, is_new] =
      entry_of_.try_emplace(stats::group_of(result, separate), entries_.size());
  result.details = found->second;
  if (is_new)
    entries_.push_back({&kernel, &program, std::vector<stats::OpCounters>(program.ops.size())});
  return is_new && records_charts_;
}

void DetailCollector::add(stats::KernelResult& result, const timing::LaunchRecord& record) {
  Entry& entry = entries_[result.details];
  for (size_t i = 0; i < record.by_op.size(); ++i) {
    const int64_t lanes = record.by_op[i][stats::Counter::thread_instructions];
    if (lanes == 0) continue;
    entry.by_op[i] += record.by_op[i];
    if (const lower::OpNote& note = entry.program->notes[i]; note.flops != 0)
      result.counters[flop_counter(entry.program->ops[i], note)] += lanes * note.flops;
  }
  entry.details.curves += record.curves;
  if (record.charts.activity.empty()) return;
  entry.details.charts = record.charts;
  entry.details.charts.launch = result.launch;
}

std::vector<stats::KernelDetails> DetailCollector::finish() const {
  std::vector<stats::KernelDetails> all;
  for (const Entry& entry : entries_) {
    stats::KernelDetails& details = all.emplace_back(entry.details);
    details.ptx_file = entry.kernel->module->file;
    details.lines = ptx_lines(*entry.kernel, *entry.program, entry.by_op, records_charts_);
  }
  return all;
}

}  // namespace warpsim::sim
