#include "timing/sm/sm.hpp"

#include "base/instruction_set.hpp"

namespace warpsim::timing {

using Kind = Message::Kind;

Sm::Sm(const Layout& gpu, uint32_t index, const RunningKernel& kernel)
    : Component(gpu.sm(index)),
      layout(gpu),
      port(*this, gpu, gpu.partition_of_sm(index)),
      load_store(*this),
      read_only(*this),
      index_(index),
      kernel_(kernel) {
  core_events_.fill(kNever);
  sub_cores_.reserve(gpu.profile.sm.sub_cores);
  for (int64_t i = 0; i < gpu.profile.sm.sub_cores; ++i)
    sub_cores_.emplace_back(*this, i, core_events_[i]);
  warps_.reserve(gpu.profile.sm.max_warps);
  if (sub_cores_[0].has_watcher()) load_store.l1.report_to_schedulers();
}

/// Asks the host's caches for what the window is likely to use, in rounds: each needs pointers
/// that the one before has fetched.
void Sm::prepare(size_t arrivals) {
  preload(sub_cores_.data(), sub_cores_.size() * sizeof(SubCore));
  // If few warps have moved lately, fetching them all costs more than it saves.
  const int64_t issued = counters[Counter::issue_cycles];
  const size_t activity = arrivals + std::abs(issued - std::exchange(issued_before_, issued));
  const size_t slots = 2 * activity < used_slots_ ? 0 : used_slots_;
  const size_t hot_bytes =
      sizeof(Warp) - sizeof(Warp::scoreboards) + scoreboards_ * sizeof(Warp::Scoreboard);
  for (size_t slot = 0; slot < slots; ++slot) preload(&warps_[slot], hot_bytes);
  port.prepare();
  load_store.prepare(arrivals);
  read_only.prepare(kernel_.first_code_line, code_end_);
  for (const SubCore& core : sub_cores_) core.prepare();
  for (size_t slot = 0; slot < slots; ++slot) warps_[slot].cursor.prepare();
}

Cycle Sm::advance(std::span<const Message> arrivals, Cycle end) {
  op_counters_ = kernel_.op_tables->of_worker(worker());
  if (resident_blocks_ > 0) prepare(arrivals.size());
  // A count that the compiler knows takes the loops out of the hottest path.
  if (sub_cores_.size() > 4) return run<kMostSubCores>(arrivals, end);
  return run_natively([&] { return run<4>(arrivals, end); });
}

template <size_t kCores>
Cycle Sm::run(std::span<const Message> arrivals, Cycle end) {
  for (auto message = arrivals.begin();;) {
    Cycle next = load_store.next_event();
    for (size_t i = 0; i < kCores; ++i) next = std::min(next, core_events_[i]);
    const Cycle next_message = message != arrivals.end() ? message->arrives : kNever;
    if (std::min(next, next_message) >= end) return next;

    const Cycle now = now_ = std::min(next, next_message);
    for (; message != arrivals.end() && message->arrives == now; ++message) receive(*message);
    while (load_store.next_event() == now) load_store.step(now);
    uint32_t due = 0;
    for (size_t i = 0; i < kCores; ++i) due |= (core_events_[i] == now ? 1U : 0U) << i;
    for (const int core : SetBits(due)) sub_cores_[core].step(now);
    if (resident_blocks_ == 0) report_if_drained();
  }
}

void Sm::receive(const Message& message) {
  if (message.kind == Kind::start_block) return start_block(message);
  if (message.kind == Kind::wake) return load_store.handshakes.wake(message.token, now_);
  const Cycle complete = port.receive(message);
  if (message.token == CrossbarPort::kReadOnly) return read_only.fill(message.line, complete);
  load_store.l1.receive(message, complete + layout.profile.l1.latency - 1);
  load_store.unblock(now_);
}

/// The driver empties the L1 and the constant cache between kernels.
void Sm::begin_kernel() {
  const lower::Program& program = *kernel_.plan.program;
  kernel_serial_ = kernel_.serial;
  ops_ = program.ops.data();
  scoreboards_ = program.scoreboards;
  used_slots_ = 0;
  code_end_ = kernel_.first_code_line + program.code_lines;
  blocks_.assign(kernel_.plan.occupancy.blocks_per_sm, {});
  load_store.l1.reset(kernel_.plan.occupancy.l1_bytes);
  load_store.handshakes.forget_shared_signals();
  read_only.clear_constants();
}

[[gnu::noinline]] void Sm::start_block(const Message& message) {
  if (kernel_serial_ != kernel_.serial) {
    begin_kernel();
    for (SubCore& core : sub_cores_) core.report_to(message.line == 0 ? kernel_.chart : nullptr);
  }
  const auto place =
      static_cast<uint32_t>(std::ranges::find(blocks_, 0U, &Block::live_warps) - blocks_.begin());
  blocks_[place] = {message.line, message.token, kernel_.warps_per_block};
  if (resident_blocks_++ == 0) active_since_ = now_;
  note(&ActivitySample::resident_warps, now_, kernel_.warps_per_block);

  const uint32_t first = place * kernel_.warps_per_block;
  used_slots_ = std::max(used_slots_, first + kernel_.warps_per_block);
  while (warps_.size() < used_slots_) {
    Warp& added = warps_.emplace_back();
    added.slot = warps_.size() - 1;
    added.index = added.slot / sub_cores_.size();
    added.core = &sub_cores_[added.slot % sub_cores_.size()];
  }
  for (uint32_t i = 0; i < kernel_.warps_per_block; ++i) {
    Warp& starting = warps_[first + i];
    starting.block = place;
    starting.index_in_block = i;
    starting.cursor.start(*kernel_.plan.program, *kernel_.traces[message.token], i);
    starting.core->start(starting, now_);
  }
}

uint64_t Sm::local_base(uint32_t slot) const {
  return kLocalBase + (index_ * layout.profile.sm.max_warps + slot) *
                          kernel_.plan.program->local_bytes * kWarpSize;
}

void Sm::arrive(Warp& warp, trace::Barrier barrier, bool waits) {
  Block::Barrier& state = blocks_[warp.block].barriers[barrier.id];
  barrier_unit_.reserve(now_, kBarrierArrivalCycles);
  ++state.arrived;
  state.expected = barrier.warps;
  if (waits) state.waiting |= 1U << warp.index_in_block;
  release_if_complete(warp.block, state);
}

void Sm::release_if_complete(uint32_t block, Block::Barrier& barrier) {
  if (barrier.arrived == 0 ||
      barrier.arrived < (barrier.expected != 0 ? barrier.expected : blocks_[block].live_warps)) {
    return;
  }
  const Cycle last_arrival = std::max(now_, barrier_unit_.free_at() - kBarrierArrivalCycles);
  for (const int index : SetBits(std::exchange(barrier, {}).waiting)) {
    Warp& waiter = warps_[block * kernel_.warps_per_block + index];
    waiter.core->leave_barrier(waiter, last_arrival + layout.profile.sm.barrier_latency);
  }
}

void Sm::give_clock(const Warp& warp, Cycle now) const {
  if (kernel_.lockstep) {
    kernel_.source->give_clock(kernel_.command, blocks_[warp.block].index, warp.index_in_block,
                               now);
  }
}

[[gnu::noinline]] void Sm::finish(Warp& warp) {
  counters[Counter::warp_cycles] += warp.accounted - warp.started;
  counters[Counter::ptx_warp_instructions] += static_cast<int64_t>(warp.cursor.ptx_instructions());
  note(&ActivitySample::resident_warps, now_, -1);
  Block& block = blocks_[warp.block];
  if (--block.live_warps > 0) {
    for (Block::Barrier& barrier : block.barriers) release_if_complete(warp.block, barrier);
    return;
  }
  ++unreported_blocks_;
  if (--resident_blocks_ == 0) counters[Counter::sm_active_cycles] += now_ + 1 - active_since_;
  send(layout.dispatcher(), now_ + layout.dispatch.back,
       {.token = block.token, .kind = Kind::block_done});
}

void Sm::report_if_drained() {
  if (unreported_blocks_ == 0 || !load_store.is_idle() || !port.is_idle()) return;
  send(layout.dispatcher(), now_ + layout.dispatch.back,
       {.value = std::exchange(unreported_blocks_, 0), .kind = Kind::sm_drained});
}

void Sm::collect(stats::Counters& total) {
  counters[Counter::busy_load_store] = load_store.take_busy_cycles();
  counters[Counter::tlb_misses] = port.take_tlb_misses();
  for (SubCore& core : sub_cores_) core.collect(counters);
  load_store.l1.collect(total);
  Component::collect(total);
}

}  // namespace warpsim::timing
