#include "timing/sm/sm.hpp"

#include "base/instruction_set.hpp"

namespace warpsim::timing {

using Kind = Message::Kind;

/// More than any SM's state, and odd, so that the SMs' do not meet in the L2's sets.
constexpr Line kContextLines = (1 << 19) + 1237;

Sm::Sm(const Layout& gpu, uint32_t index, const RunningKernels& kernels, const PageTable& pages)
    : Component(gpu.sm(index)),
      layout(gpu),
      port(*this, gpu, pages, gpu.partition_of_sm(index)),
      load_store(*this),
      read_only(*this),
      fences(*this),
      index_(index),
      running_(kernels),
      switch_(port, kContextBase / kLineBytes + index * kContextLines) {
  core_events_.fill(kNever);
  add_sub_cores();
  if (gpu.profile.architecture >= 90) async = std::make_unique<AsyncUnits>(*this, async_event_);
  // Warps and kernels are pointed to, so they must not move.
  warps_.reserve(gpu.profile.interrupts_blocks() ? 2 * slots_per_set() : slots_per_set());
  kernels_.reserve(kMostKernels);
  if (sub_cores_[0].has_watcher()) load_store.l1.report_to_schedulers();
}

void Sm::add_sub_cores() {
  sub_cores_.reserve(layout.profile.sm.sub_cores);
  for (int64_t i = 0; i < layout.profile.sm.sub_cores; ++i)
    sub_cores_.emplace_back(*this, i, core_events_[i]);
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
  read_only.prepare(latest_->first_code_line, latest_->code_end);
  for (const SubCore& core : sub_cores_) core.prepare();
  for (size_t slot = 0; slot < slots; ++slot) warps_[slot].cursor.prepare();
}

Cycle Sm::advance(std::span<const Message> arrivals, Cycle end) {
  for (ResidentKernel& kernel : kernels_) {
    if (kernel.blocks > 0)
      kernel.op_counters = kernel.running->op_tables->of_worker(worker()).by_op.data();
  }
  if (resident_blocks_ > 0) prepare(arrivals.size());
  // A count that the compiler knows takes the loops out of the hottest path.
  if (sub_cores_.size() > 4) return run<kMostSubCores>(arrivals, end);
  return run_natively([&] { return run<4>(arrivals, end); });
}

template <size_t kCores>
Cycle Sm::run(std::span<const Message> arrivals, Cycle end) {
  for (auto message = arrivals.begin();;) {
    Cycle next = std::min(load_store.next_event(), async_event_);
    for (size_t i = 0; i < kCores; ++i) next = std::min(next, core_events_[i]);
    const Cycle next_message = message != arrivals.end() ? message->arrives : kNever;
    if (std::min(next, next_message) >= end) return next;

    const Cycle now = now_ = std::min(next, next_message);
    for (; message != arrivals.end() && message->arrives == now; ++message) receive(*message);
    while (load_store.next_event() == now) load_store.step(now);
    if (async_event_ == now) [[unlikely]]
      async->step(now);
    uint32_t due = 0;
    for (size_t i = 0; i < kCores; ++i) due |= (core_events_[i] == now ? 1U : 0U) << i;
    for (const int core : SetBits(due)) sub_cores_[core].step(now);
    if (is_draining_) report_drained_kernels();
  }
}

void Sm::receive(const Message& message) {
  if (message.kind > Kind::done) {
    if (message.kind == Kind::start_block) return start_block(message);
    if (message.kind > Kind::wake) return async->cluster.receive(message);
    if (message.kind >= Kind::signal) return load_store.handshakes.receive(message);
    return receive_order(message);
  }
  const Cycle complete = port.receive(message);
  if (message.token == CrossbarPort::kReadOnly) return read_only.fill(message.line, complete);
  if (CrossbarPort::is_bulk(message)) [[unlikely]] {
    async->copier.receive(message);
  } else if (message.token != CrossbarPort::kContext) {
    load_store.l1.receive(message, complete + layout.profile.l1.latency - 1);
  }
  if (switch_.is_busy()) [[unlikely]] {
    if (message.token == CrossbarPort::kContext) switch_.count_answer();
    continue_switch();
  }
  load_store.unblock(now_);
  if (fences.awaits_stores()) [[unlikely]]
    fences.note_answer(now_);
  if (uses_async_) [[unlikely]]
    async->copier.unblock(now_);
}

/// The driver empties the L1 and the constant cache for each kernel. Only an idle SM can change its
/// carve-out.
ResidentKernel& Sm::admit(uint32_t index) {
  if (index >= kernels_.size()) kernels_.resize(index + 1);
  ResidentKernel& kernel = kernels_[index];
  const RunningKernel& running = running_[index];
  const int64_t l1_bytes = running.plan.occupancy.l1_bytes;
  if (l1_bytes != l1_bytes_ && resident_blocks_ == 0 && load_store.is_idle() && port.is_idle())
    load_store.l1.reset(l1_bytes_ = l1_bytes);
  if (kernel.serial == running.serial) return kernel;

  const lower::Program& program = *running.plan.program;
  kernel = {.ops = program.ops.data(),
            .long_scoreboards = program.long_scoreboards,
            .first_code_line = running.first_code_line,
            .code_end = running.first_code_line + program.code_lines,
            .running = &running,
            .index = static_cast<uint8_t>(index),
            .uses_async = program.uses_async_units || running.cluster_size > 1,
            .serial = running.serial};
  if (resident_blocks_ == 0 && first_slot_ == 0) {
    scoreboards_ = used_slots_ = 0;
    load_store.handshakes.forget_shared_signals();
  }
  scoreboards_ = std::max<uint32_t>(scoreboards_, program.scoreboards);
  load_store.l1.invalidate();
  read_only.clear_constants();
  if (kernel.uses_async) {
    uses_async_ = true;
    async->copier.forget_maps();
  }
  return kernel;
}

void Sm::report_to(WarpChart* chart) {
  for (SubCore& core : sub_cores_) core.report_to(chart);
  for (SubCore& core : other_sub_cores_) core.report_to(nullptr);
}

void Sm::add_slot() {
  Warp& added = warps_.emplace_back();
  added.slot = warps_.size() - 1;
  added.index = (added.slot - first_slot_) / sub_cores_.size();
  added.core = &sub_cores_[added.slot % sub_cores_.size()];
  is_taken_.push_back(0);
}

[[gnu::noinline]] void Sm::start_block(const Message& message) {
  ResidentKernel& kernel = admit(message.value);
  const RunningKernel& running = *kernel.running;
  latest_ = &kernel;
  if (message.line == 0 && running.chart != nullptr) report_to(running.chart);
  if (kernel.blocks++ == 0) {
    kernel.active_since = now_;
    kernel.op_counters = running.op_tables->of_worker(worker()).by_op.data();
  }
  if (resident_blocks_++ == 0) active_since_ = now_;
  note(&ActivitySample::resident_warps, now_, running.warps_per_block);

  const size_t place = std::ranges::find(blocks_, 0U, &Block::live_warps) - blocks_.begin();
  if (place == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[place] = {message.line, message.token, running.warps_per_block};
  if (kernel.uses_async) async->cluster.start_block(place, running, message);
  uint32_t slot = first_slot_;
  for (uint32_t i = 0; i < running.warps_per_block; ++i) {
    while (slot < warps_.size() && is_taken_[slot] != 0) ++slot;
    if (slot == warps_.size()) add_slot();
    is_taken_[slot] = 1;
    block.slots[i] = slot;
  }
  used_slots_ = std::max(used_slots_, slot + 1);
  for (uint32_t i = 0; i < running.warps_per_block; ++i) {
    Warp& starting = warps_[block.slots[i]];
    starting.kernel = &kernel;
    starting.block = place;
    starting.index_in_block = i;
    starting.cursor.start(*running.plan.program, *running.traces[message.token], i);
    starting.core->start(starting, now_);
  }
}

uint64_t Sm::local_base(Ticket ticket) const {
  return kLocalBase + (index_ * layout.profile.sm.max_warps + ticket.slot) *
                          running_[ticket.kernel].plan.program->local_bytes * kWarpSize;
}

void Sm::arrive(Warp& warp, trace::Barrier barrier, bool waits) {
  Block& block = blocks_[warp.block];
  Block::Barrier& state = block.barriers[barrier.id];
  count_arrival();
  ++state.arrived;
  state.expected = barrier.warps;
  if (waits) state.waiting |= 1U << warp.index_in_block;
  release_if_complete(block, state);
}

void Sm::release_if_complete(Block& block, Block::Barrier& barrier) {
  if (barrier.arrived == 0 ||
      barrier.arrived < (barrier.expected != 0 ? barrier.expected : block.live_warps)) {
    return;
  }
  const Cycle last_arrival = std::max(now_, barrier_unit_.free_at() - kBarrierArrivalCycles);
  for (const int index : SetBits(std::exchange(barrier, {}).waiting)) {
    Warp& waiter = warps_[block.slots[index]];
    waiter.core->resume(waiter, last_arrival + layout.profile.sm.barrier_latency,
                        Counter::stall_barrier);
  }
}

void Sm::give_clock(const Warp& warp, Cycle now) const {
  const RunningKernel& kernel = *warp.kernel->running;
  if (kernel.lockstep)
    kernel.source->give_clock(kernel.command, blocks_[warp.block].index, warp.index_in_block, now);
}

[[gnu::noinline]] void Sm::finish(Warp& warp) {
  ResidentKernel& kernel = *warp.kernel;
  OpTables::Table& totals = kernel.running->op_tables->of_worker(worker());
  totals.warp_cycles += warp.accounted - warp.started;
  totals.ptx_instructions += static_cast<int64_t>(warp.cursor.ptx_instructions());
  note(&ActivitySample::resident_warps, now_, -1);
  if (kernel.uses_async) async->cluster.finish(warp, now_);
  Block& block = blocks_[warp.block];
  if (--block.live_warps > 0) {
    for (Block::Barrier& barrier : block.barriers) release_if_complete(block, barrier);
    return;
  }
  for (const uint16_t slot : std::span(block.slots).first(kernel.running->warps_per_block))
    is_taken_[slot] = 0;
  ++kernel.unreported_blocks;
  if (--kernel.blocks == 0) {
    leave(kernel);
    is_draining_ = true;
  }
  if (--resident_blocks_ == 0) counters[Counter::sm_active_cycles] += now_ + 1 - active_since_;
  send(layout.dispatcher(), now_ + layout.dispatch.back,
       {.token = block.token, .value = kernel.index, .kind = Kind::block_done});
}

void Sm::leave(ResidentKernel& kernel) {
  kernel.running->op_tables->of_worker(worker()).sm_active_cycles += now_ + 1 - kernel.active_since;
  kernel.last_access = load_store.pushed();
}

/// With no other blocks to keep the port busy, even unused loads are waited for.
void Sm::report_drained_kernels() {
  if (resident_blocks_ == 0 && !(load_store.is_idle() && port.is_idle())) return;
  is_draining_ = false;
  for (ResidentKernel& kernel : kernels_) {
    if (kernel.blocks > 0 || kernel.unreported_blocks == 0) continue;
    if (kernel.unanswered_stores > 0 || load_store.started() < kernel.last_access) {
      is_draining_ = true;
      continue;
    }
    send(layout.dispatcher(), now_ + layout.dispatch.back,
         {.token = std::exchange(kernel.unreported_blocks, 0),
          .value = kernel.index,
          .kind = Kind::sm_drained});
  }
}

void Sm::collect(stats::Counters& total) {
  counters[Counter::busy_load_store] = load_store.take_busy_cycles();
  counters[Counter::tlb_misses] = port.take_tlb_misses();
  for (SubCore& core : sub_cores_) core.collect(counters);
  for (SubCore& core : other_sub_cores_) core.collect(counters);
  load_store.l1.collect(total);
  Component::collect(total);
}

}  // namespace warpsim::timing
