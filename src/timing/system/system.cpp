#include "timing/system/system.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "timing/paging/driver.hpp"
#include "timing/system/copy_engines.hpp"
#include "timing/system/gpu.hpp"
#include "timing/system/signal_board.hpp"

namespace warpsim::timing {
namespace {

using trace::Command;
using Entry = CommandQueue::Entry;

std::deque<Layout> layouts_of(const config::Profile& profile, const config::Network& network) {
  std::deque<Layout> layouts;
  for (int device = 0; device < network.gpus(); ++device) layouts.emplace_back(profile, device);
  const size_t per_gpu = layouts[0].end() - layouts[0].dispatcher();
  if (per_gpu * layouts.size() + network.nodes().size() >= UINT16_MAX)
    fail("{} such GPUs have more than 65,000 SMs, L2 slices and DRAM channels", layouts.size());
  return layouts;
}

}  // namespace

class System::Machine {
 public:
  Machine(const config::Profile& profile, SystemOptions options)
      : profile_(profile),
        options_(std::move(options)),
        network_(options_.topology, profile, options_.gpus),
        layouts_(layouts_of(profile, network_)),
        engine_(layouts_.back().end() + network_.nodes().size(), options_.threads, options_.window),
        board_(layouts_[0].crossbar.back),
        pages_(network_.gpus()),
        fabric_(
            network_, layouts_, engine_, pages_, [this](int device) { gpu(device); },
            options_.records_timeline),
        copy_engines_(layouts_[0], engine_, fabric_),
        driver_(layouts_[0], engine_, fabric_, pages_,
                options_.records_timeline ? &spans_ : nullptr),
        queue_(layouts_[0], engine_, [this](const Entry& entry) { start(entry); }),
        devices_(network_.gpus()) {
    engine_.add(board_, sizeof board_, Tier::first_l2);
    Gpu::declare_links(layouts_[0], engine_);
    engine_.set_background([this] { return source_ != nullptr && source_->run_ahead(); });
    if (options_.on_progress) engine_.set_observer([this] { report_progress(); });
  }

  void run(const std::shared_ptr<const Work>& work) {
    if (queue_.is_empty()) board_.clear();
    source_ = work->source.get();
    queue_.add(work);
    if (!engine_.run()) fail_stuck();
  }

  bool is_idle() const { return queue_.is_empty(); }
  Cycle now() const { return engine_.now(); }

  void report(stats::Results& results) {
    results.system = options_.topology.name;
    results.devices.resize(options_.gpus);
    for (int device = 0; device < options_.gpus; ++device) {
      stats::DeviceResult& result = results.devices[device];
      devices_[device].gpu ? gpu(device).report(result)
                           : fabric_.hub(device).collect(result.counters);
      result.peak_memory = driver_.residency.peak_bytes(device);
    }
    fabric_.report(results);
    results.spans.append_range(spans_);
  }

 private:
  struct Device {
    std::unique_ptr<Gpu> gpu;           ///< Made when it is first needed.
    std::deque<const Entry*> launches;  ///< Those that wait for it to run fewer kernels.
  };

  Gpu& gpu(int device) {
    std::unique_ptr<Gpu>& gpu = devices_[device].gpu;
    if (!gpu)
      gpu = std::make_unique<Gpu>(layouts_[device], engine_, pages_, fabric_.hub(device),
                                  options_.records_curves);
    return *gpu;
  }

  void start(const Entry& entry) {
    const Command& command = entry.command();
    const trace::Transfer& range = command.transfer;
    const Callback done = [this, &entry, start = now()] { finish(entry, {.start = start}); };
    const auto after = [&](int64_t picoseconds) {
      engine_.after(layouts_[0].cycles_in(picoseconds), done);
    };
    if (command.kind <= Command::Kind::prefetch && command.kind != Command::Kind::wait)
      driver_.residency.set_fixed_bytes(command.device, command.bytes_in_use);
    switch (command.kind) {
      using enum Command::Kind;
      case launch: return queue_launch(entry);
      case copy:
      case fill: return range.bytes == 0 ? done() : start_copy(entry);
      case event: return after(profile_.host.event_time);
      case wait:
        return after(command.is_call && entry.issued < now() ? profile_.host.wait_time : 0);
      case prefetch: return driver_.prefetch(range, profile_.paging.prefetch_latency, done);
      case host_read:
      case host_write: return driver_.touch(range, command.kind == host_write, done);
      case advise: driver_.residency.advise(range, command.advice); break;
      case allocate: driver_.residency.allocate(range.to, range.bytes); break;
      case release: driver_.residency.release(range.to, range.bytes); break;
      case marker: break;
    }
    done();
  }

  void finish(const Entry& entry, CommandTiming timing) {
    timing.number = entry.number;
    timing.command = &entry.command();
    timing.issued = entry.issued;
    timing.end = now();
    options_.on_finished(timing);
    queue_.finish(entry);
  }

  void queue_launch(const Entry& entry) {
    const int device = entry.command().device;
    driver_.prepare_launch(device, [this, &entry, device] {
      devices_[device].launches.push_back(&entry);
      start_launches(device);
    });
  }

  void start_launches(int device) {
    std::deque<const Entry*>& waiting = devices_[device].launches;
    while (!waiting.empty() &&
           gpu(device).running().size() < (options_.flush_caches ? 1 : kMostKernels)) {
      const Entry& entry = *waiting.front();
      waiting.pop_front();
      start_launch(entry, device);
    }
  }

  void start_launch(const Entry& entry, int device) {
    const Command& command = entry.command();
    RunningKernel kernel{.plan = entry.work->plans[entry.index],
                         .serial = ++launches_,
                         .blocks = command.launch.grid.volume(),
                         .warps_per_block = command.launch.warps_per_block(),
                         .cluster_size = static_cast<uint32_t>(command.launch.cluster.volume()),
                         .priority = command.priority,
                         .key_base = entry.key_base,
                         .source = entry.work->source.get(),
                         .command = entry.index,
                         .number = entry.number,
                         .lockstep = entry.work->source->needs_clock(entry.index)};
    if (options_.flush_caches) gpu(device).flush_caches();
    if (!kernel.plan.is_timed) {
      gpu(device).warm(kernel, [&](Line line, bool writes) {
        driver_.settle(device, line * kLineBytes, 1, writes);
      });
      return engine_.after(0, [this, &entry] { finish(entry, {.start = now()}); });
    }
    const Cycle head_start =
        options_.flush_caches
            ? 0
            : std::min({profile_.launch.overlap, now() - entry.issued, layouts_[0].launch_setup()});
    gpu(device).launch(std::move(kernel), command.launch, head_start,
                       [this, &entry, device, start = now() - head_start](LaunchRecord record) {
                         driver_.collect(record.counters);
                         update_lockstep();
                         engine_.after(0, [this, device] { start_launches(device); });
                         finish(entry, {.start = start, .record = std::move(record)});
                       });
    update_lockstep();
  }

  /// A managed source first comes to the GPU that reads it. A managed destination is then there.
  void start_copy(const Entry& entry) {
    const trace::Transfer& transfer = entry.command().transfer;
    const auto done = [this, &entry, &transfer](Cycle start) {
      const bool is_staged = copy_engines_.is_staged(transfer);
      if (transfer.to_device != trace::kHost) {
        driver_.settle(transfer.to_device, transfer.to, transfer.bytes, true);
        if (!options_.flush_caches && (transfer.from_device == trace::kHost || is_staged))
          gpu(transfer.to_device).preload(transfer.to, transfer.bytes);
      }
      finish(entry, {.start = start, .route = is_staged ? "staged" : route_of(transfer)});
    };
    const uint64_t read = transfer.to_device != trace::kHost ? transfer.bytes : 0;
    driver_.prefetch({.to_device = transfer.from_device, .to = transfer.from, .bytes = read}, 0,
                     [this, &entry, done] { copy_engines_.add(entry.command(), done); });
  }

  std::string route_of(const trace::Transfer& transfer) const {
    if (transfer.from_device == transfer.to_device) return "";
    const auto [other, device] = std::minmax(transfer.from_device, transfer.to_device);
    return network_.uses_nvlink(device, other) ? "NVLink" : "PCIe";
  }

  /// The first running kernel that passes `test`, and its GPU.
  std::pair<const Gpu*, uint32_t> find_kernel(auto test) const {
    for (const Device& device : devices_) {
      if (!device.gpu) continue;
      for (const uint32_t place : device.gpu->running()) {
        if (test(*device.gpu, place)) return {device.gpu.get(), place};
      }
    }
    return {};
  }

  void update_lockstep() {
    engine_.set_lockstep(find_kernel([](const Gpu& gpu, uint32_t place) {
                           return gpu.kernel(place).lockstep;
                         }).first != nullptr);
  }

  void report_progress() const {
    const auto [gpu, place] = find_kernel([](const Gpu&, uint32_t) { return true; });
    if (gpu != nullptr)
      options_.on_progress(gpu->kernel(place).number, gpu->progress(place).finished);
  }

  [[noreturn]] void fail_stuck() {
    const auto [gpu, place] = find_kernel([](const Gpu& on, uint32_t at) {
      return on.progress(at).dispatched > on.progress(at).finished;
    });
    if (gpu == nullptr) fail("the run cannot be timed: its commands wait for each other");
    const RunningKernel& kernel = gpu->kernel(place);
    const std::string name = demangled_name(queue_.at(kernel.number).command().launch.kernel);
    if (gpu->progress(place).dispatched == kernel.blocks) {
      fail("kernel {} cannot be timed: its warps wait for a kernel that is not running{}", name,
           options_.flush_caches ? ", and --flush-caches runs one at a time on each GPU"
                                 : ", or has no room");
    }
    fail(
        "kernel {} has blocks that wait for later ones, and needs more of them resident at once "
        "than the {} that fit on {}; run the program on this GPU instead of replaying its trace",
        name, kernel.plan.occupancy.blocks_per_sm * profile_.sm.count, profile_.name);
  }

  const config::Profile& profile_;
  SystemOptions options_;
  config::Network network_;
  std::deque<Layout> layouts_;
  Engine engine_;
  SignalBoard board_;
  PageTable pages_;
  Fabric fabric_;
  CopyEngines copy_engines_;
  std::vector<stats::Span> spans_;
  PagingDriver driver_;
  CommandQueue queue_;
  std::vector<Device> devices_;
  trace::BlockSource* source_ = nullptr;  ///< Of the latest batch.
  uint64_t launches_ = 0;
};

System::System(const config::Profile& profile, const SystemOptions& options)
    : machine_(std::make_unique<Machine>(profile, options)) {}

System::~System() = default;

void System::run(Work work) { machine_->run(std::make_shared<const Work>(std::move(work))); }
bool System::is_idle() const { return machine_->is_idle(); }
Cycle System::now() const { return machine_->now(); }
void System::report(stats::Results& results) { machine_->report(results); }

int64_t System::effective_l2_bytes(const config::Profile& profile) {
  return L2Slice::shape_of(profile).bytes() * profile.l2.slices;
}

int64_t System::effective_l1_bytes(const config::Profile& profile, int64_t available) {
  return CacheShape(available, profile.l1.ways).bytes();
}

void check_policies(const config::Profile& profile) {
  WarpSchedulers::make("sm.scheduler", profile.sm.scheduler, profile);
  Replacements::make("l1.replacement", profile.l1.replacement, 1);
  Replacements::make("l2.replacement", profile.l2.replacement, 1);
  DramSchedulers::make("dram.scheduler", profile.dram.scheduler);
  BlockPlacements::make("launch.placement", profile.launch.placement);
  PagePrefetchers::make("paging.prefetcher", profile.paging.prefetcher, profile);
}

}  // namespace warpsim::timing
