#include "sim/timer.hpp"

namespace warpsim::sim {

using trace::Command;

Selection::Selection(const Options& options)
    : first_(options.first_launch), last_(options.last_launch) {
  if (options.kernel_pattern.empty()) return;
  try {
    pattern_.emplace(options.kernel_pattern);
  } catch (const std::regex_error& error) {
    fail("--kernel '{}' is not a regular expression: {}", options.kernel_pattern, error.what());
  }
}

bool Selection::has(uint64_t launch, const std::string& name) const {
  return launch >= first_ && launch <= last_ && (!pattern_ || std::regex_search(name, *pattern_));
}

stats::KernelResult describe_launch(const Command& command, const ptx::Kernel& kernel,
                                    uint64_t number) {
  const trace::Launch& launch = command.launch;
  return {number,
          kernel.name,
          launch.kernel,
          command.device,
          launch.grid,
          launch.block,
          kernel.shared_bytes(launch.dynamic_shared_bytes)};
}

Timer::Timer(const Options& options, Catalog& catalog, stats::Results& results,
             KernelListener listener)
    : profile_(options.profile),
      catalog_(catalog),
      results_(results),
      listener_(std::move(listener)),
      selection_(options),
      progress_(options.shows_progress),
      details_(options.records_charts),
      system_(profile_, {options.gpus, options.threads,
                         options.window > 0 ? options.window : timing::kNever, options.flush_caches,
                         options.records_curves, [this](size_t command, uint64_t blocks) {
                           progress_.show(planned_[command].name, blocks,
                                          planned_[command].grid.volume(), "blocks");
                         }}) {}

timing::LaunchPlan Timer::plan(const Command& command, stats::KernelResult& result) {
  const trace::Launch& launch = command.launch;
  CatalogEntry& entry = catalog_.kernel(launch.module, launch.kernel);
  entry.check(launch);
  const auto threads = static_cast<int64_t>(launch.block.volume());
  const config::Occupancy occupancy = entry.occupancy(threads, launch.dynamic_shared_bytes);

  result = describe_launch(command, *entry.kernel, ++launches_);
  result.registers = entry.registers(threads);
  result.registers_estimated = entry.registers_are_estimated();
  result.blocks_per_sm = occupancy.blocks_per_sm;
  result.occupancy_limit = occupancy.limit;
  result.l1_bytes = timing::System::effective_l1_bytes(profile_, occupancy.l1_bytes);
  result.l2_bytes = timing::System::effective_l2_bytes(profile_);
  if (!selection_.has(result.launch, result.name)) return {&entry.lowered(), occupancy, false};
  return {&entry.lowered(), occupancy, true,
          details_.enrol(result, *entry.kernel, entry.lowered())};
}

std::vector<timing::Cycle> Timer::run(const trace::Batch& batch, trace::BlockSource& source) {
  std::vector<timing::LaunchPlan> plans(batch.size());
  planned_.assign(batch.size(), {});
  for (size_t i = 0; i < batch.size(); ++i) {
    if (batch[i].kind == Command::Kind::launch) plans[i] = plan(batch[i], planned_[i]);
  }

  std::vector<timing::Cycle> ends(batch.size());
  system_.run(batch, plans, source, [&](const timing::CommandTiming& timing) {
    ends[timing.command] = timing.end;
    const Command& command = batch[timing.command];
    const trace::Transfer& transfer = command.transfer;
    if (transfer.from_device != trace::kHost && transfer.to_device != trace::kHost &&
        transfer.bytes > 0) {
      results_.copies.push_back({transfer.from_device, transfer.to_device, transfer.bytes,
                                 timing.start, timing.end - timing.start});
    }
    if (command.kind != Command::Kind::launch || !plans[timing.command].is_timed) return;
    stats::KernelResult& result = planned_[timing.command];
    result.start_cycle = timing.start;
    result.cycles = timing.end - timing.start;
    result.counters = timing.record.counters;
    details_.add(result, timing.record);
    results_.add(result);
    if (listener_) listener_(result);
  });
  progress_.clear();
  results_.cycles = system_.now();
  return ends;
}

void Timer::finish() { results_.details = details_.finish(); }

}  // namespace warpsim::sim
