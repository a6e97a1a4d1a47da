#include "timing/system/system.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "timing/system/gpu.hpp"
#include "timing/system/signal_board.hpp"
#include "trace/dependencies.hpp"

namespace warpsim::timing {

using trace::Command;

class System::Machine {
 public:
  Machine(const config::Profile& profile, SystemOptions options)
      : profile_(profile),
        options_(std::move(options)),
        engine_(Layout(profile, options_.gpus - 1).end(), options_.threads, options_.window),
        board_(Layout(profile, 0).crossbar.back) {
    engine_.add(board_, sizeof board_, Tier::first_l2);
    for (int device = 0; device < options_.gpus; ++device)
      gpus_.emplace_back(profile, device, engine_, options_.records_curves);
    engine_.set_background([this] { return work_->source.run_ahead(); });
    if (options_.on_progress) engine_.set_observer([this] { report_progress(); });
  }

  /// One batch in progress.
  struct Work {
    const trace::Batch& batch;
    const std::vector<LaunchPlan>& plans;
    trace::BlockSource& source;
    const std::function<void(const CommandTiming&)>& on_finished;
    trace::Dependencies dependencies{batch};
    size_t finished = 0;
  };

  void run(Work& work) {
    if (work.batch.empty()) return;
    work_ = &work;
    key_base_ += uint64_t{1} << 32;
    board_.clear();
    engine_.at(engine_.now(), [this] { start_ready_commands(); });
    if (!engine_.run()) fail_stuck();
  }

  Cycle now() const { return engine_.now(); }

 private:
  void start_ready_commands() {
    while (const std::optional<size_t> index = work_->dependencies.take_ready()) {
      const Command& command = work_->batch[*index];
      const CommandTiming timing{*index, now()};
      if (command.kind == Command::Kind::launch) {
        start_launch(command, timing);
      } else {
        start_transfer(command, timing);
      }
    }
  }

  void finish(CommandTiming timing) {
    timing.end = now();
    work_->on_finished(timing);
    work_->dependencies.finish(timing.command);
    if (++work_->finished == work_->batch.size()) return engine_.stop();
    engine_.at(now(), [this] { start_ready_commands(); });
  }

  void start_launch(const Command& command, const CommandTiming& timing) {
    Gpu& gpu = gpus_[command.device];
    RunningKernel kernel{.plan = work_->plans[timing.command],
                         .serial = ++launches_,
                         .blocks = command.launch.grid.volume(),
                         .warps_per_block = command.launch.warps_per_block(),
                         .key_base = key_base_,
                         .source = &work_->source,
                         .command = timing.command,
                         .lockstep = work_->source.needs_clock(timing.command)};
    if (options_.flush_caches) gpu.flush_caches();
    if (!kernel.plan.is_timed) {
      gpu.warm(kernel);
      return finish(timing);
    }
    gpu.launch(
        std::move(kernel), command.launch, [this, &gpu, index = timing.command, start = now()] {
          CommandTiming result{.command = index, .start = start, .record = gpu.take_record()};
          update_lockstep();
          finish(std::move(result));
        });
    update_lockstep();
  }

  /// Copies between device memories go through the model. Those from or to the host, and fills,
  /// have nothing to compete with, and take their size over their rate.
  void start_transfer(const Command& command, const CommandTiming& timing) {
    const trace::Transfer& transfer = command.transfer;
    if (command.kind == Command::Kind::marker || transfer.bytes == 0) return finish(timing);
    if (transfer.from_device != trace::kHost && transfer.to_device != trace::kHost) {
      return gpus_[transfer.from_device].copy(transfer, gpus_[transfer.to_device],
                                              [this, timing] { finish(timing); });
    }
    const Layout& layout = gpus_[command.device].layout();
    const double rate = command.kind == Command::Kind::fill
                            ? profile_.peak_dram_bandwidth()
                            : static_cast<double>(profile_.pcie.bandwidth);
    const Cycle duration =
        layout.cycles_in(profile_.pcie.latency) +
        to_cycle(layout.transfer_time(static_cast<double>(transfer.bytes), rate));
    engine_.at(now() + duration, [this, timing, &transfer] {
      if (transfer.to_device != trace::kHost && !options_.flush_caches) {
        gpus_[transfer.to_device].preload(transfer.to, transfer.bytes);
      }
      finish(timing);
    });
  }

  void update_lockstep() {
    engine_.set_lockstep(std::ranges::any_of(
        gpus_, [](const Gpu& gpu) { return gpu.is_running() && gpu.kernel().lockstep; }));
  }

  void report_progress() const {
    const auto gpu = std::ranges::find_if(gpus_, &Gpu::is_running);
    if (gpu != gpus_.end())
      options_.on_progress(gpu->kernel().command, gpu->dispatcher().finished());
  }

  [[noreturn]] void fail_stuck() const {
    const Gpu& gpu = gpus_.at(std::ranges::find_if(gpus_, &Gpu::is_running) - gpus_.begin());
    const RunningKernel& kernel = gpu.kernel();
    const std::string name = demangled_name(work_->batch[kernel.command].launch.kernel);
    if (gpu.dispatcher().dispatched() == kernel.blocks) {
      fail("kernel {} cannot be timed: its warps wait for a kernel that is not running", name);
    }
    fail(
        "kernel {} has blocks that wait for later ones, and needs more of them resident at once "
        "than "
        "the {} that fit on {}; run the program on this GPU instead of replaying its trace",
        name, kernel.plan.occupancy.blocks_per_sm * profile_.sm.count, profile_.name);
  }

  const config::Profile& profile_;
  SystemOptions options_;
  Engine engine_;
  SignalBoard board_;
  std::deque<Gpu> gpus_;
  Work* work_ = nullptr;
  uint64_t launches_ = 0;
  uint64_t key_base_ = 0;
};

System::System(const config::Profile& profile, const SystemOptions& options)
    : machine_(std::make_unique<Machine>(profile, options)) {}

System::~System() = default;

void System::run(const trace::Batch& batch, const std::vector<LaunchPlan>& plans,
                 trace::BlockSource& source,
                 const std::function<void(const CommandTiming&)>& on_finished) {
  Machine::Work work{batch, plans, source, on_finished};
  machine_->run(work);
}

Cycle System::now() const { return machine_->now(); }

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
}

}  // namespace warpsim::timing
