#include "sim/session.hpp"

#include <cstring>

#include "config/schema.hpp"
#include "sim/batcher.hpp"
#include "sim/replay.hpp"

namespace warpsim::sim {
namespace {

using trace::Command;

constexpr uint64_t kGridBarrierBytes = 64;

}  // namespace

class Session::State {
 public:
  State(Options given, KernelListener on_kernel)
      : options(std::move(given)),
        network(options.topology, options.profile, options.gpus),
        memory(options.gpus, options.profile.dram.size, options.profile.paging.on_demand),
        catalog(options.profile),
        loader(catalog, memory),
        listener(std::move(on_kernel)),
        selection(options),
        batcher(options, catalog, memory, results, listener) {
    const config::Profile& profile = options.profile;
    machine = {static_cast<int>(profile.sm.count),
               static_cast<int>(profile.sm.max_warps),
               profile.clock.core,
               static_cast<int>(profile.tensor.group),
               static_cast<int>(profile.tensor.fraction_bits),
               static_cast<int>(profile.shared.reserved_per_block),
               warn};
    results.timed = options.is_timed();
  }

  void observe_kernel(const ptx::Kernel& kernel) {
    const auto any = [&](auto&& test) { return std::ranges::any_of(kernel.instructions, test); };
    if (kernel.polls_beyond_cluster || kernel.shares_work) observe_occupancy();
    if (any([](const ptx::Instruction& i) {
          return i.opcode == ptx::Opcode::mma || i.has_any({"mma", "mma_async"});
        })) {
      for (const char* key : {"tensor.group", "tensor.fraction_bits"}) observe(key);
    }
    if (any([](const ptx::Instruction& i) {
          return i.reads(ptx::Special::smid) || i.reads(ptx::Special::nsmid);
        }))
      observe("sm.count");
    if (any([](const ptx::Instruction& i) { return i.reads(ptx::Special::nwarpid); }))
      observe("sm.max_warps");
    if (any([](const ptx::Instruction& i) { return i.reads(ptx::Special::aggr_smem_size); }))
      observe("shared.reserved_per_block");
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

  /// Cooperative kernels of different streams may run at once.
  uint64_t grid_barrier(const Stream& stream) {
    const int device = stream.device;
    uint64_t& address = grid_barriers[{device, stream.id}];
    if (address != 0) return address;
    const exec::Allocation* allocation =
        memory.allocate(device, kGridBarrierBytes, "the grid barrier");
    if (allocation == nullptr) fail("GPU {} has no memory left for a grid barrier", device);
    return address = allocation->address;
  }

  Options options;
  config::Network network;
  exec::Memory memory;
  Catalog catalog;
  Loader loader;
  exec::Machine machine;
  KernelListener listener;
  Selection selection;
  stats::Results results;
  trace::Observations observed;
  Batcher batcher;

  std::map<std::pair<int, int>, uint64_t> grid_barriers;
  std::set<const ptx::Kernel*> seen_kernels;
  uint64_t launches = 0;
  uint64_t counted_cycle = 0;  ///< Stands in for time where nothing is timed.
};

Session::Session(Options options, KernelListener listener)
    : state_(std::make_unique<State>(std::move(options), std::move(listener))) {}

Session::~Session() = default;

const Options& Session::options() const { return state_->options; }
exec::Memory& Session::memory() { return state_->memory; }
Catalog& Session::catalog() { return state_->catalog; }
Loader& Session::loader() { return state_->loader; }
const config::Network& Session::network() const { return state_->network; }
Stream& Session::default_stream(int device) {
  return state_->batcher.streams.default_stream(device);
}
bool Session::should_stop() const { return state_->launches >= state_->options.stop_after; }
void Session::observe(std::string_view key) { state_->observe(key); }
void Session::abandon() { state_->batcher.writer.reset(); }
void Session::observe_occupancy() { state_->observe_occupancy(); }
void Session::observe_clocks() { state_->observed.clocks = true; }

void Session::note(std::string_view text) {
  std::vector<std::string>& notes = state_->observed.notes;
  if (!std::ranges::contains(notes, text)) notes.emplace_back(text);
}

/// Only pointers among the arguments can be seen without slowing every access down.
std::vector<trace::Buffer> Session::find_buffers(const ptx::Function& function,
                                                 std::string_view parameters) {
  const std::vector<uint64_t> offsets = ptx::lay_out(function.parameters);
  std::vector<trace::Buffer> buffers;
  for (size_t offset = 0; offset + sizeof(uint64_t) <= parameters.size();
       offset += sizeof(uint64_t)) {
    uint64_t address = 0;
    std::memcpy(&address, &parameters[offset], sizeof address);
    const exec::Allocation* target = memory().find(address);
    if (target == nullptr ||
        std::ranges::contains(buffers, target->address, &trace::Buffer::address))
      continue;
    const size_t argument = std::ranges::upper_bound(offsets, offset) - offsets.begin();
    const uint64_t within = offset - offsets[argument - 1];
    buffers.push_back({!target->name.empty()
                           ? target->name
                           : fmt::format("argument {}{}", argument,
                                         within > 0 ? fmt::format(", byte {}", within) : ""),
                       target->address, target->size});
  }
  return buffers;
}

void Session::launch(Stream& stream, const trace::Launch& launch, std::string parameters,
                     bool cooperative) {
  State& state = *state_;
  const int device = stream.device;
  const bool is_timed = state.results.timed;
  CatalogEntry& entry = state.catalog.kernel(launch.module, launch.kernel);
  const ptx::Kernel& kernel = *entry.kernel;
  entry.check(launch, cooperative);
  Command command{.kind = Command::Kind::launch,
                  .device = device,
                  .launch = launch,
                  .stream = stream.id,
                  .priority = stream.priority,
                  .is_call = true};
  command.launch.kernel = kernel.function->name;
  command.launch.cluster = entry.cluster_of(launch);
  command.launch.is_clustered |= kernel.function->bounds.required_cluster.has_value();
  command.launch.buffers = find_buffers(*kernel.function, parameters);
  const exec::Program& program = state.loader.program(entry.kernel);
  const std::vector<uint64_t>& variables = state.loader.variables(launch.module, device);
  if (state.seen_kernels.insert(&kernel).second) state.observe_kernel(kernel);

  stats::KernelResult result = describe_launch(command, kernel, ++state.launches);
  const bool selected = state.selection.has(result.launch, result.name);
  const bool lockstep = kernel.reads_clock && is_timed && selected;
  if (kernel.reads_clock && is_timed && !selected)
    note("clocks counted instructions in the launches that were not timed.");
  const uint64_t wave =
      kernel.polls_beyond_cluster || kernel.shares_work || lockstep ? entry.wave(launch) : 1;
  parameters.resize(ptx::lay_out(kernel.function->parameters).back());
  exec::LaunchState launch_state{.program = &program,
                                 .machine = &state.machine,
                                 .memory = &state.memory,
                                 .shape = command.launch,
                                 .device = device,
                                 .grid_id = state.launches,
                                 .grid_workspace = cooperative ? state.grid_barrier(stream) : 0,
                                 .parameters = std::move(parameters),
                                 .tracing = is_timed || state.batcher.writer};

  exec::Task task{.resident_blocks = is_timed ? entry.wave(launch) : 0,
                  .polls = kernel.polls,
                  .lockstep = lockstep};
  task.start = [&state, &variables,
                shared = std::make_shared<exec::LaunchState>(std::move(launch_state)), wave,
                lockstep](exec::Signals* signals) {
    shared->signals = signals;
    return std::make_unique<exec::KernelRun>(
        std::move(*shared), variables,
        exec::KernelRun::Options{wave, lockstep, state.counted_cycle, state.batcher.store()});
  };
  task.finish = [&state, selected, result = std::move(result)](const exec::KernelRun* run) mutable {
    state.counted_cycle = std::max(state.counted_cycle, run->counted_cycle());
    if (state.results.timed || !selected) return;
    result.counters[stats::Counter::ptx_warp_instructions] =
        static_cast<int64_t>(run->instructions());
    state.results.add(result);
    if (state.listener) state.listener(result);
  };
  state.batcher.add(stream, std::move(command), std::move(task));
}

void Session::copy(Stream& stream, trace::Transfer transfer, std::function<void()> move_bytes,
                   Command::Kind kind) {
  const int from = transfer.from_device;
  const int to = transfer.to_device;
  if (from != to && from != trace::kHost && to != trace::kHost)
    transfer.is_staged = !memory().has_peer_access(from, to) && !memory().has_peer_access(to, from);
  // In a default stream, it keeps its place on every GPU that it concerns.
  std::set<int> others = stream.is_default() ? std::set{from, to} : std::set<int>();
  others.erase(stream.device);
  others.erase(trace::kHost);
  for (const int other : others)
    follow(stream, state_->batcher.streams.ends_of(default_stream(other)));
  const trace::CommandNumber number = state_->batcher.add(
      stream, {.kind = kind, .transfer = transfer, .is_call = true},
      {.finish = [move = std::move(move_bytes)](const exec::KernelRun*) { move(); }});
  for (const int other : others) follow(default_stream(other), {number});
}

void Session::mark(Stream& stream, bool is_call, std::function<void()> callback) {
  exec::Task task;
  if (callback) task.finish = [call = std::move(callback)](const exec::KernelRun*) { call(); };
  state_->batcher.add(stream, {.is_call = is_call}, std::move(task));
}

std::shared_ptr<const Marker> Session::record_event(Stream& stream) {
  State& state = *state_;
  auto marker = std::make_shared<Marker>();
  exec::Task task;
  if (!state.results.timed)
    task.finish = [&state, marker](const exec::KernelRun*) { marker->cycle = state.counted_cycle; };
  marker->command = state.batcher.add(stream, {.kind = Command::Kind::event}, std::move(task));
  if (state.results.timed) state.batcher.watch(marker);
  return marker;
}

void Session::follow(Stream& stream, const Commands& commands) {
  stream.tails.append_range(commands);
  mark(stream);
}

void Session::prefetch(Stream& stream, uint64_t address, uint64_t bytes, int place) {
  state_->batcher.add(stream, {.kind = Command::Kind::prefetch,
                               .transfer = {.to_device = place, .to = address, .bytes = bytes},
                               .is_call = true});
}

void Session::advise(uint64_t address, uint64_t bytes, trace::Advice advice, int place) {
  state_->batcher.add_on_host({.kind = Command::Kind::advise,
                               .transfer = {.to_device = place, .to = address, .bytes = bytes},
                               .advice = advice});
  if (advice == trace::Advice::read_mostly && memory().is_shown_to_host())
    state_->batcher.host_touches.watch_contents(*memory().find(address), address, bytes);
}

void Session::touch(uint64_t address, uint64_t bytes, bool writes) {
  state_->batcher.add_on_host(
      {.kind = writes ? Command::Kind::host_write : Command::Kind::host_read,
       .transfer = {.to = address, .bytes = bytes}});
}

void Session::synchronize() { state_->batcher.wait_for_all(); }
void Session::synchronize(const Commands& commands) { state_->batcher.wait(commands); }

void Session::synchronize_device(int device) {
  synchronize(state_->batcher.streams.take_ends(device));
}

void Session::synchronize(const Stream& stream, bool is_call) {
  state_->batcher.wait(state_->batcher.streams.ends_of(stream), is_call);
}

stats::Results Session::finish() {
  State& state = *state_;
  state.batcher.finish();
  if (state.batcher.misses_host_touches)
    note(
        "this host has no /proc/self/pagemap, so the program's own touches of managed memory were "
        "not seen.");
  std::vector<std::string>& notes = state.results.notes;
  if (state.observed.clocks && !state.results.timed) notes.emplace_back(kCountedClocksNote);
  notes.insert(notes.begin(), state.observed.notes.begin(), state.observed.notes.end());
  if (std::optional<trace::TraceWriter>& writer = state.batcher.writer) {
    trace::Manifest& manifest = writer->manifest();
    manifest.gpu = state.options.profile.name;
    manifest.system = state.options.topology.name;
    manifest.gpus = state.options.gpus;
    manifest.observed = state.observed;
    manifest.modules = state.catalog.texts();
    writer->finish();
  }
  return state.results;
}

}  // namespace warpsim::sim
