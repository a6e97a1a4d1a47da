#include "sim/batcher.hpp"

namespace warpsim::sim {
namespace {

using trace::Command;

/// The host waits for a queue this long, unless a kernel in it might be waiting for one that has
/// not been launched yet.
constexpr size_t kLongQueue = 4096;

}  // namespace

Batcher::Batcher(const Options& options, Catalog& catalog, exec::Memory& memory,
                 stats::Results& results, const KernelListener& listener)
    : streams(options.gpus),
      host_touches(memory),
      options_(options),
      memory_(memory),
      progress_(options.shows_progress),
      bytes_in_use_(options.gpus) {
  if (!options.trace_file.empty()) writer.emplace(options.trace_file);
  if (!options.is_timed()) return;
  timer_.emplace(options, catalog, results, listener,
                 [this](trace::CommandNumber command, int64_t cycle) {
                   if (const auto marker = markers_.extract(command))
                     marker.mapped()->cycle = cycle;
                 });
}

trace::CommandNumber Batcher::push(Command command, const Commands& after, exec::Task task) {
  for (const trace::CommandNumber earlier : after)
    earlier < first_ ? command.after_earlier.push_back(earlier)
                     : command.after.push_back(earlier - first_);
  batch_.push_back(std::move(command));
  tasks_.push_back(std::move(task));
  return first_ + batch_.size() - 1;
}

void Batcher::add_host_activity() {
  for (int device = 0; device < options_.gpus; ++device) {
    const uint64_t bytes = memory_.fixed_bytes(device);
    if (std::exchange(bytes_in_use_[device], bytes) != bytes)
      push({.device = device, .bytes_in_use = bytes}, {}, {});
  }
  for (const auto [address, bytes, is_new] : memory_.take_changes()) {
    push({.kind = is_new ? Command::Kind::allocate : Command::Kind::release,
          .transfer = {.to = address, .bytes = bytes}},
         {}, {});
  }
  if (!memory_.is_shown_to_host() || (!timer_ && !writer)) return;
  const auto touches = host_touches.take();
  misses_host_touches |= !touches;
  for (const auto [address, bytes, writes] :
       touches.value_or(std::vector<exec::HostTouches::Touch>())) {
    push({.kind = writes ? Command::Kind::host_write : Command::Kind::host_read,
          .transfer = {.to = address, .bytes = bytes}},
         {}, {});
  }
}

trace::CommandNumber Batcher::add(Stream& stream, Command command, exec::Task task) {
  if (batch_.size() >= kLongQueue && !any_polls_) wait_for_all(false);
  any_polls_ |= task.polls;
  add_host_activity();
  command.device = stream.device;
  command.stream = stream.id;
  command.is_call = command.is_call && !stream.is_in_graph;
  command.bytes_in_use = memory_.fixed_bytes(stream.device);
  return push(std::move(command), streams.append(stream, first_ + batch_.size()), std::move(task));
}

void Batcher::add_on_host(Command command) {
  add_host_activity();
  push(std::move(command), {}, {});
}

void Batcher::watch(const std::shared_ptr<Marker>& marker) { markers_[marker->command] = marker; }

void Batcher::wait(Commands commands, bool is_call) {
  add_host_activity();
  if (batch_.empty() && (commands.empty() || (timer_ ? timer_->is_idle() : !writer))) return;
  // A kernel that reads clocks cannot be executed ahead of its timing.
  for (size_t index = 0; index < tasks_.size(); ++index) {
    if (tasks_[index].lockstep) commands.push_back(first_ + index);
  }
  push({.kind = Command::Kind::wait, .is_call = is_call}, commands, {});
  execute();
}

void Batcher::wait_for_all(bool is_call) {
  Commands all;
  for (int device = 0; device < options_.gpus; ++device)
    all.append_range(streams.take_ends(device));
  wait(all, is_call);
}

void Batcher::execute() {
  trace::Batch batch = std::exchange(batch_, {});
  first_ += batch.size();
  any_polls_ = false;
  bool has_callback = false;
  for (size_t index = 0; index < batch.size(); ++index)
    has_callback |= batch[index].kind == Command::Kind::marker && tasks_[index].finish;
  if (!timer_ || timer_->is_idle()) store_.emplace(options_.trace_memory_bytes);

  const auto executor = std::make_shared<exec::Executor>(batch, std::exchange(tasks_, {}), *store_);
  if (timer_) {
    timer_->run(std::move(batch), executor);
  } else {
    executor->set_observer([&](const exec::KernelRun& run) {
      progress_.show(run.kernel().name, run.finished_blocks(), run.blocks(), "blocks");
    });
    if (writer) writer->write_batch(batch, *executor);
  }
  executor->finish();
  progress_.clear();
  if (!has_callback) host_touches.skip();
}

void Batcher::finish() {
  wait_for_all(false);
  if (timer_) timer_->finish();
}

}  // namespace warpsim::sim
