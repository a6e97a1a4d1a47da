#include "sim/session.hpp"

#include <cstring>

#include "config/schema.hpp"
#include "exec/executor.hpp"
#include "sim/replay.hpp"
#include "sim/timer.hpp"

namespace warpsim::sim {
namespace {

using trace::Command;

/// A queue this long is run without waiting for the host, unless a kernel in it might be waiting
/// for one that has not been launched yet.
constexpr size_t kLongQueue = 4096;
constexpr uint64_t kGridBarrierBytes = 64;

}  // namespace

class Session::State {
 public:
  State(Options given, KernelListener on_kernel)
      : options(std::move(given)),
        memory(options.gpus, options.profile.dram.size),
        catalog(options.profile),
        loader(catalog, memory),
        listener(std::move(on_kernel)),
        selection(options),
        progress(options.shows_progress),
        last_command(options.gpus) {
    const config::Profile& profile = options.profile;
    machine = {static_cast<int>(profile.sm.count),
               static_cast<int>(profile.sm.max_warps),
               profile.clock.core,
               static_cast<int>(profile.tensor.group),
               static_cast<int>(profile.tensor.fraction_bits),
               warn};
    results.timed = options.is_timed();
    if (results.timed) timer.emplace(options, catalog, results, listener);
    if (!options.trace_file.empty()) writer.emplace(options.trace_file);
  }

  void enqueue(Command command, exec::Task task) {
    std::optional<uint32_t>& last = last_command[command.device];
    if (last) command.after.push_back(*last);
    last = batch.size();
    batch.push_back(std::move(command));
    tasks.push_back(std::move(task));
    if (batch.size() % kLongQueue == 0 && std::ranges::none_of(tasks, &exec::Task::polls))
      run_batch();
  }

  void run_batch() {
    if (batch.empty()) return;
    const trace::Batch commands = std::exchange(batch, {});
    const auto reached = std::exchange(markers, {});
    std::ranges::fill(last_command, std::nullopt);
    ++batches;

    store.emplace(options.trace_memory_bytes);
    exec::Executor executor(commands, std::exchange(tasks, {}), *store);
    if (timer) {
      const std::vector<timing::Cycle> ends = timer->run(commands, executor);
      executor.finish();
      for (const auto& marker : reached) marker->cycle = ends[marker->command];
      return;
    }
    executor.set_observer([&](const exec::KernelRun& run) {
      progress.show(run.kernel().name, run.finished_blocks(), run.blocks(), "blocks");
    });
    if (writer) writer->write_batch(commands, executor);
    executor.finish();
    progress.clear();
  }

  void observe_kernel(const ptx::Kernel& kernel) {
    const auto any = [&](auto&& test) { return std::ranges::any_of(kernel.instructions, test); };
    if (kernel.polls || kernel.shares_work) observe_occupancy();
    if (any([](const ptx::Instruction& i) {
          return i.opcode == ptx::Opcode::mma || i.has("mma");
        })) {
      for (const char* key : {"tensor.group", "tensor.fraction_bits"}) observe(key);
    }
    if (any([](const ptx::Instruction& i) {
          return i.reads(ptx::Special::smid) || i.reads(ptx::Special::nsmid);
        }))
      observe("sm.count");
    if (any([](const ptx::Instruction& i) { return i.reads(ptx::Special::nwarpid); }))
      observe("sm.max_warps");
    observed.clocks |= kernel.reads_clock;
  }

  void observe_occupancy() {
    for (const char* key :
         {"sm.count", "sm.max_warps", "sm.max_blocks", "sm.registers", "shared.size"})
      observe(key);
  }

  void observe(std::string_view key) {
    observed.values[std::string(key)] = config::find_key(key).get(options.profile);
  }

  uint64_t grid_barrier(int device) {
    uint64_t& address = grid_barriers[device];
    if (address != 0) return address;
    const exec::Allocation* allocation =
        memory.allocate(device, kGridBarrierBytes, "the grid barrier");
    if (allocation == nullptr) fail("GPU {} has no memory left for a grid barrier", device);
    return address = allocation->address;
  }

  Options options;
  exec::Memory memory;
  Catalog catalog;
  Loader loader;
  exec::Machine machine;
  KernelListener listener;
  Selection selection;
  Progress progress;
  stats::Results results;
  trace::Observations observed;
  std::optional<trace::SegmentStore> store;
  std::optional<Timer> timer;
  std::optional<trace::TraceWriter> writer;

  trace::Batch batch;
  std::vector<exec::Task> tasks;
  std::vector<std::shared_ptr<Marker>> markers;
  std::vector<std::optional<uint32_t>> last_command;  ///< By GPU.
  std::map<int, uint64_t> grid_barriers;
  std::set<const ptx::Kernel*> seen_kernels;
  uint64_t batches = 0, launches = 0;
  uint64_t counted_cycle = 0;  ///< Stands in for time where nothing is timed.
};

Session::Session(Options options, KernelListener listener)
    : state_(std::make_unique<State>(std::move(options), std::move(listener))) {}

Session::~Session() = default;

const Options& Session::options() const { return state_->options; }
exec::Memory& Session::memory() { return state_->memory; }
Catalog& Session::catalog() { return state_->catalog; }
Loader& Session::loader() { return state_->loader; }
void Session::synchronize() { state_->run_batch(); }
bool Session::should_stop() const { return state_->launches >= state_->options.stop_after; }
void Session::observe(std::string_view key) { state_->observe(key); }
void Session::abandon() { state_->writer.reset(); }
void Session::observe_occupancy() { state_->observe_occupancy(); }
void Session::observe_clocks() { state_->observed.clocks = true; }

void Session::note(std::string_view text) {
  std::vector<std::string>& notes = state_->observed.notes;
  if (std::ranges::find(notes, text) == notes.end()) notes.emplace_back(text);
}

/// Only pointers among the arguments can be seen without slowing every access down.
std::vector<trace::Buffer> Session::find_buffers(int device, const ptx::Function& function,
                                                 std::string_view parameters) {
  const std::vector<uint64_t> offsets = ptx::lay_out(function.parameters);
  std::vector<trace::Buffer> buffers;
  for (size_t offset = 0; offset + sizeof(uint64_t) <= parameters.size();
       offset += sizeof(uint64_t)) {
    uint64_t address = 0;
    std::memcpy(&address, &parameters[offset], sizeof address);
    const exec::Allocation* target = memory().find(address);
    if (target == nullptr ||
        std::ranges::count(buffers, target->address, &trace::Buffer::address) > 0)
      continue;
    const size_t argument = std::ranges::upper_bound(offsets, offset) - offsets.begin();
    const uint64_t within = offset - offsets[argument - 1];
    buffers.push_back({!target->name.empty()
                           ? target->name
                           : fmt::format("argument {}{}", argument,
                                         within > 0 ? fmt::format(", byte {}", within) : ""),
                       target->address, target->size});
    if (target->kind == exec::Allocation::Kind::managed) continue;
    if (target->kind != exec::Allocation::Kind::device || target->device != device) {
      note(
          "kernels were given host or peer memory, which is timed as their own GPU's; the links "
          "are not modelled for loads and stores.");
    }
  }
  return buffers;
}

void Session::launch(int device, const trace::Launch& launch, std::string parameters,
                     bool cooperative) {
  State& state = *state_;
  CatalogEntry& entry = state.catalog.kernel(launch.module, launch.kernel);
  const ptx::Kernel& kernel = *entry.kernel;
  entry.check(launch, cooperative);
  Command command{.kind = Command::Kind::launch, .device = device, .launch = launch};
  command.launch.kernel = kernel.function->name;
  command.launch.buffers = find_buffers(device, *kernel.function, parameters);
  const exec::Program& program = state.loader.program(entry.kernel);
  const std::vector<uint64_t>& variables = state.loader.variables(launch.module, device);
  if (state.seen_kernels.insert(&kernel).second) state.observe_kernel(kernel);

  stats::KernelResult result = describe_launch(command, kernel, ++state.launches);
  const bool selected = state.selection.has(result.launch, result.name);
  const bool lockstep = kernel.reads_clock && state.timer && selected;
  if (kernel.reads_clock && state.timer && !selected)
    note("clocks counted instructions in the launches that were not timed.");
  const uint64_t wave = kernel.polls || kernel.shares_work || lockstep ? entry.wave(launch) : 1;
  parameters.resize(ptx::lay_out(kernel.function->parameters).back());
  exec::LaunchState launch_state{.program = &program,
                                 .machine = &state.machine,
                                 .memory = &state.memory,
                                 .shape = command.launch,
                                 .device = device,
                                 .grid_id = state.launches,
                                 .grid_workspace = cooperative ? state.grid_barrier(device) : 0,
                                 .parameters = std::move(parameters),
                                 .tracing = state.timer || state.writer};

  exec::Task task{.resident_blocks = state.timer ? entry.wave(launch) : 0,
                  .polls = kernel.polls,
                  .lockstep = lockstep};
  task.start = [&state, &variables,
                shared = std::make_shared<exec::LaunchState>(std::move(launch_state)), wave,
                lockstep](exec::Signals* signals) {
    shared->signals = signals;
    return std::make_unique<exec::KernelRun>(
        std::move(*shared), variables,
        exec::KernelRun::Options{wave, lockstep, state.counted_cycle, &*state.store});
  };
  task.finish = [&state, selected, result = std::move(result)](const exec::KernelRun* run) mutable {
    state.counted_cycle = std::max(state.counted_cycle, run->counted_cycle());
    if (state.timer || !selected) return;
    result.counters[stats::Counter::ptx_warp_instructions] =
        static_cast<int64_t>(run->instructions());
    state.results.add(result);
    if (state.listener) state.listener(result);
  };
  state.enqueue(std::move(command), std::move(task));
}

void Session::copy(int device, const trace::Transfer& transfer, std::function<void()> move_bytes,
                   Command::Kind kind) {
  // A copy between GPUs is the sender's work, and keeps its place in both queues.
  const bool between_gpus =
      transfer.from_device != trace::kHost && transfer.to_device != trace::kHost;
  const int owner = between_gpus                         ? transfer.from_device
                    : transfer.to_device != trace::kHost ? transfer.to_device
                                                         : device;
  std::set<int> others{device, transfer.from_device, transfer.to_device};
  others.erase(owner);
  others.erase(trace::kHost);
  for (const int other : others) wait_for(owner, *mark(other));
  state_->enqueue({.kind = kind, .device = owner, .transfer = transfer},
                  {.finish = [move = std::move(move_bytes)](const exec::KernelRun*) { move(); }});
  for (const int other : others) wait_for(other, *mark(owner));
}

std::shared_ptr<const Session::Marker> Session::mark(int device) {
  State& state = *state_;
  auto marker =
      std::make_shared<Marker>(Marker{state.batches, static_cast<uint32_t>(state.batch.size())});
  state.markers.push_back(marker);
  state.enqueue({.device = device}, {.finish = [&state, marker](const exec::KernelRun*) {
                  marker->cycle = state.counted_cycle;
                }});
  return marker;
}

void Session::wait_for(int device, const Marker& marker) {
  if (marker.batch == state_->batches)
    state_->enqueue({.device = device, .after = {marker.command}}, {});
}

stats::Results Session::finish() {
  State& state = *state_;
  state.run_batch();
  if (state.timer) state.timer->finish();
  state.results.notes = state.observed.notes;
  if (state.observed.clocks && !state.timer) state.results.notes.emplace_back(kCountedClocksNote);
  if (state.writer) {
    trace::Manifest& manifest = state.writer->manifest();
    manifest.gpu = state.options.profile.name;
    manifest.gpus = state.options.gpus;
    manifest.observed = state.observed;
    manifest.modules = state.catalog.texts();
    state.writer->finish();
  }
  return state.results;
}

}  // namespace warpsim::sim
