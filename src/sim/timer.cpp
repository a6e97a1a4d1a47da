#include "sim/timer.hpp"

#include "sim/spans.hpp"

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
  return {.launch = number,
          .name = kernel.name,
          .symbol = launch.kernel,
          .device = command.device,
          .grid = launch.grid,
          .block = launch.block,
          .shared_bytes = kernel.shared_bytes(launch.dynamic_shared_bytes),
          .stream = command.stream};
}

Timer::Timer(const Options& options, Catalog& catalog, stats::Results& results,
             KernelListener listener, MarkerListener on_marker)
    : options_(options),
      catalog_(catalog),
      results_(results),
      listener_(std::move(listener)),
      on_marker_(std::move(on_marker)),
      selection_(options),
      progress_(options.shows_progress),
      details_(options.records_charts),
      system_(options.profile,
              {options.topology, options.gpus, options.threads,
               options.window > 0 ? options.window : timing::kNever, options.flush_caches,
               options.records_curves, options.records_timeline,
               [this](trace::CommandNumber command, uint64_t blocks) {
                 const stats::KernelResult& kernel = planned_.at(command);
                 progress_.show(kernel.name, blocks, kernel.grid.volume(), "blocks");
               },
               [this](const timing::CommandTiming& timing) { add(timing); }}) {}

timing::LaunchPlan Timer::plan(const Command& command, trace::CommandNumber number) {
  const trace::Launch& launch = command.launch;
  CatalogEntry& entry = catalog_.kernel(launch.module, launch.kernel);
  entry.check(launch);
  const auto threads = static_cast<int64_t>(launch.block.volume());
  const config::Occupancy occupancy = entry.occupancy(launch);

  stats::KernelResult result = describe_launch(command, *entry.kernel, ++launches_);
  if (!selection_.has(result.launch, result.name)) return {&entry.lowered(), occupancy, false};
  result.registers = entry.registers(threads);
  result.registers_estimated = entry.registers_are_estimated();
  result.blocks_per_sm = occupancy.blocks_per_sm;
  result.occupancy_limit = occupancy.limit;
  result.l1_bytes = timing::System::effective_l1_bytes(options_.profile, occupancy.l1_bytes);
  result.l2_bytes = timing::System::effective_l2_bytes(options_.profile);
  const bool is_charted = details_.enrol(result, *entry.kernel, entry.lowered());
  for (const std::string& note : entry.substitutes()) {
    if (!std::ranges::contains(results_.notes, note)) results_.notes.push_back(note);
  }
  planned_[number] = std::move(result);
  return {&entry.lowered(), occupancy, true, is_charted, entry.kernel->polls};
}

void Timer::run(trace::Batch batch, std::shared_ptr<trace::BlockSource> source) {
  std::vector<timing::LaunchPlan> plans(batch.size());
  for (size_t i = 0; i < batch.size(); ++i, ++commands_) {
    if (batch[i].kind == Command::Kind::launch) plans[i] = plan(batch[i], commands_);
  }
  system_.run({std::move(batch), std::move(plans), std::move(source)});
  progress_.clear();
  results_.cycles = system_.now();
}

void Timer::add(const timing::CommandTiming& timing) {
  const Command& command = *timing.command;
  const trace::Transfer& transfer = command.transfer;
  if (auto launch = planned_.extract(timing.number))
    return add_launch(std::move(launch.mapped()), timing);
  if (options_.records_timeline) add_spans(timing, results_.spans);
  if (command.kind == Command::Kind::event && on_marker_) on_marker_(timing.number, timing.end);
  if (command.kind != Command::Kind::copy || transfer.bytes == 0 ||
      std::max(transfer.from_device, transfer.to_device) == trace::kHost)
    return;
  const bool has_host = transfer.from_device == trace::kHost || transfer.to_device == trace::kHost;
  (has_host ? results_.host_copies : results_.copies)
      .push_back({transfer.from_device, transfer.to_device, transfer.bytes, timing.start,
                  timing.end - timing.start, timing.route});
}

void Timer::add_launch(stats::KernelResult result, const timing::CommandTiming& timing) {
  result.start_cycle = timing.start;
  result.cycles = timing.end - timing.start;
  result.counters = timing.record.counters;
  result.shared_gpu = timing.record.shared_gpu;
  details_.add(result, timing.record);
  results_.add(result);
  if (options_.records_timeline) add_spans(timing, results_.spans, &result);
  if (listener_) listener_(result);
}

void Timer::finish() {
  run({}, nullptr);
  system_.report(results_);
  using enum stats::Counter;
  for (const stats::KernelResult& kernel : results_.kernels) {
    for (const stats::Counter flops : {flop_half, flop_fp32, flop_fp64, flop_tensor})
      results_.devices[kernel.device].counters[flops] += kernel.counters[flops];
  }
  results_.details = details_.finish();
  if (std::ranges::any_of(results_.kernels, &stats::KernelResult::shared_gpu)) {
    results_.notes.emplace_back(
        "kernels that ran at once divide the counts of pipelines, caches and DRAM by their use of "
        "them; --flush-caches runs each alone.");
  }
  if (options_.profile.launch.preemption && !options_.profile.interrupts_blocks())
    results_.notes.emplace_back("before Pascal, preemption has to wait for blocks to end.");
}

}  // namespace warpsim::sim
