#include "exec/kernel_run.hpp"

#include "base/error.hpp"
#include "exec/launch_state.hpp"

namespace warpsim::exec {
namespace {

constexpr uint64_t kSliceInstructions = 2048;
constexpr uint64_t kCountedCyclesPerInstruction = 4;
/// What other warps get done while a poll goes to L2 and back.
constexpr int64_t kInstructionsPerPoll = 64;

int64_t time_of(const Warp& warp) {
  return warp.head_start + static_cast<int64_t>(warp.instructions);
}

}  // namespace

KernelRun::KernelRun(LaunchState launch, std::span<const uint64_t> variables,
                     const Options& options)
    : launch_(std::move(launch)), options_(options) {
  prepare_launch(launch_, variables);
}

uint64_t KernelRun::counted_cycle() const {
  return options_.first_cycle + latest_ * kCountedCyclesPerInstruction;
}

void KernelRun::admit_blocks() {
  while (admitted_blocks_ < blocks() &&
         resident_.size() * launch_.shape.cluster.volume() < options_.wave) {
    if (spare_.empty()) spare_.push_back(make_cluster(launch_));
    Cluster& cluster = *(resident_[admitted_blocks_] = std::move(spare_.back()));
    spare_.pop_back();
    start_cluster(launch_, cluster, admitted_blocks_);
    for (ThreadBlock& block : cluster.blocks) {
      ++admitted_blocks_;
      if (launch_.tracing) {
        block.trace = std::make_shared<trace::BlockTrace>(block.warps.size(), options_.store);
        untaken_.push_back(block.trace);
      }
      for (Warp& warp : block.warps) {
        warp.head_start = now_;
        make_ready(warp);
      }
    }
  }
}

void KernelRun::make_ready(Warp& warp) {
  warp.head_start += std::max<int64_t>(now_ - time_of(warp), 0);
  ready_.push({time_of(warp), warp.block->index * kWarpSize + warp.index, &warp});
}

void KernelRun::wake_idle_warps() {
  for (Warp* warp : idle_) make_ready(*warp);
  idle_.clear();
  turns_since_wake_ = 0;
}

bool KernelRun::advance(Liberty liberty) {
  const uint64_t slice_end = instructions_ + kSliceInstructions;
  bool progressed = false;
  bool all_tried = false;  // Every idle warp has polled since the last progress.
  while (instructions_ < slice_end) {
    admit_blocks();
    if (ready_.empty() && (idle_.empty() || all_tried)) break;
    // Idle warps also get a turn now and then while others are busy, who may be waiting for them.
    if (ready_.empty() || turns_since_wake_ > 4 * (idle_.size() + ready_.size())) {
      all_tried = true;
      wake_idle_warps();
    }
    const Turn turn = ready_.top();
    ready_.pop();
    now_ = turn.time;
    ++turns_since_wake_;
    if (give_turn(*turn.warp, progressed ? Liberty::usual : liberty)) {
      progressed = true;
      all_tried = false;
    }
  }
  return progressed;
}

bool KernelRun::give_turn(Warp& warp, Liberty liberty) {
  const uint64_t before = warp.instructions;
  const Pause pause = run_warp(warp, liberty);
  const bool moved = warp.instructions != before;
  instructions_ += warp.instructions - before;
  latest_ = std::max(latest_, time_of(warp));
  if (moved && options_.lockstep) unpublished_.push_back(&warp);
  switch (pause) {
    case Pause::idle: idle_.push_back(&warp); return moved;
    case Pause::yielded:
      warp.head_start += launch_.program->kernel->polls ? kInstructionsPerPoll : 0;
      make_ready(warp);
      return moved;
    case Pause::barrier: warp.barrier_spans_cluster ? arrive_in_cluster(warp) : arrive(warp); break;
    case Pause::exited: retire(warp); break;
    case Pause::clock:
      if (options_.lockstep) {
        ++clock_waiters_;
      } else {
        finish_clock_read(warp,
                          options_.first_cycle + time_of(warp) * kCountedCyclesPerInstruction);
        make_ready(warp);
      }
  }
  return true;
}

void KernelRun::arrive(Warp& warp) {
  ThreadBlock::Barrier& barrier = warp.block->barriers[warp.barrier.id];
  ++barrier.arrived;
  barrier.expected = warp.barrier.warps;
  barrier.votes += warp.barrier_votes;
  barrier.voters += warp.barrier_voters;
  if (warp.barrier_blocks) {
    barrier.waiting |= 1U << warp.index;
  } else {
    leave_barrier(warp);
    make_ready(warp);
  }
  release_if_complete(*warp.block, barrier);
}

void KernelRun::release_if_complete(ThreadBlock& block, ThreadBlock::Barrier& barrier) {
  const uint32_t needed = barrier.expected != 0 ? barrier.expected : block.live_warps;
  if (barrier.arrived == 0 || barrier.arrived < needed) return;
  int64_t last_arrival = 0;
  for (const int index : SetBits(barrier.waiting)) {
    last_arrival = std::max(last_arrival, time_of(block.warps[index]));
  }
  for (const int index : SetBits(barrier.waiting)) {
    Warp& warp = block.warps[index];
    warp.head_start += last_arrival - time_of(warp);
    warp.barrier_votes = barrier.votes;
    warp.barrier_voters = barrier.voters;
    leave_barrier(warp);
    make_ready(warp);
  }
  barrier = {};
}

void KernelRun::arrive_in_cluster(Warp& warp) {
  Cluster& cluster = *warp.block->cluster;
  ++(warp.barrier_blocks ? warp.cluster_waits : warp.cluster_arrivals);
  if (warp.cluster_arrivals - warp.cluster_waits > 1) {
    fail("kernel {}, block {}: warp {} {} its cluster's barrier", kernel().name,
         warp.block->position.text(), warp.index,
         warp.barrier_blocks ? "waits without having arrived at"
                             : "arrives twice without waiting at");
  }
  if (warp.cluster_waits > cluster.phases) return cluster.waiting.push_back(&warp);
  leave_barrier(warp);
  make_ready(warp);
  if (!warp.barrier_blocks) count_cluster_arrival(cluster);
}

void KernelRun::count_cluster_arrival(Cluster& cluster) {
  if (--cluster.missing_warps > 0) return;
  ++cluster.phases;
  cluster.missing_warps = cluster.live_warps;
  for (Warp* waiter : cluster.waiting) {
    leave_barrier(*waiter);
    make_ready(*waiter);
  }
  cluster.waiting.clear();
}

void KernelRun::retire(Warp& warp) {
  ThreadBlock& block = *warp.block;
  Cluster& cluster = *block.cluster;
  --cluster.live_warps;
  if (warp.cluster_arrivals == cluster.phases) count_cluster_arrival(cluster);
  if (--block.live_warps > 0) {
    // Timing must see the exit before it can let the other warps past their next barrier.
    if (options_.lockstep && block.trace) {
      cut_segment(warp);
      block.trace->mark_exited(warp.index);
    }
    for (ThreadBlock::Barrier& barrier : block.barriers) release_if_complete(block, barrier);
    return;
  }
  if (block.trace) {
    std::array<std::span<const trace::Word>, kWarpSize> tails;
    for (const Warp& each : block.warps) tails[each.index] = each.trace.words();
    std::exchange(block.trace, nullptr)->complete({tails.data(), block.warps.size()});
  }
  ++finished_blocks_;
  if (cluster.live_warps == 0)
    spare_.push_back(std::move(resident_.extract(block.index - block.rank).mapped()));
}

std::shared_ptr<const trace::BlockTrace> KernelRun::take_block() {
  if (untaken_.empty() || (!options_.lockstep && !untaken_.front()->is_complete())) return nullptr;
  std::shared_ptr<const trace::BlockTrace> block = std::move(untaken_.front());
  untaken_.pop_front();
  return block;
}

void KernelRun::give_clock(uint64_t block, uint32_t warp, uint64_t cycle) {
  const uint64_t rank = block % launch_.shape.cluster.volume();
  Warp& reader = resident_.at(block - rank)->blocks[rank].warps[warp];
  --clock_waiters_;
  finish_clock_read(reader, cycle);
  make_ready(reader);
}

void KernelRun::publish() {
  for (Warp* warp : unpublished_) {
    if (warp->block->trace) cut_segment(*warp);
  }
  unpublished_.clear();
}

std::string KernelRun::describe_wait(const Warp& warp) const {
  const ptx::Kernel& code = kernel();
  const Group& spinning =
      warp.current.lanes == 0 && !warp.waiting.empty() ? warp.waiting.back() : warp.current;
  if (spinning.lanes != 0)
    return "polls in vain at " +
           code.place_of(code.instructions[code.blocks[spinning.at.block].first]);
  if (warp.at_barrier.empty()) return {};
  const std::string place =
      code.place_of(code.instructions[code.blocks[warp.at_barrier[0].at.block].last()]);
  if (warp.barrier_spans_cluster) {
    return fmt::format("waits at {} for {} more warps of its cluster", place,
                       warp.block->cluster->missing_warps);
  }
  const ThreadBlock::Barrier& barrier = warp.block->barriers[warp.barrier.id];
  return fmt::format("waits at {} for barrier {}, which {} of {} warps have reached", place,
                     uint32_t{warp.barrier.id}, barrier.arrived,
                     barrier.expected != 0 ? barrier.expected : warp.block->live_warps);
}

std::string KernelRun::describe_waits() const {
  constexpr size_t kShown = 8;
  // Warps that wait for the same thing at the same place share a line.
  std::map<std::string, std::pair<std::string, uint64_t>> waits;
  for (const auto& [index, cluster] : resident_) {
    for (const ThreadBlock& block : cluster->blocks) {
      for (const Warp& warp : block.warps) {
        const std::string what = describe_wait(warp);
        if (what.empty()) continue;
        auto& [first, count] = waits[what];
        if (count++ == 0)
          first = fmt::format("block {} warp {}", block.position.text(), warp.index);
      }
    }
  }
  std::string text =
      fmt::format("kernel {} on GPU {}, with {} of {} blocks started:", kernel().name,
                  launch_.device, admitted_blocks_, blocks());
  size_t shown = 0;
  for (const auto& [what, warps] : waits) {
    if (shown++ == kShown) return text + "\n  ...";
    text += fmt::format("\n  {} {}", warps.first, what);
    if (warps.second > 1) text += fmt::format(" (and {} more warps)", warps.second - 1);
  }
  return text;
}

}  // namespace warpsim::exec
