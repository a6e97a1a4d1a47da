#include "timing/sm/load_store_unit.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {
namespace {

using lower::Action;

/// What shuffles and shared atomics take beyond a shared load, as measured on an H100.
constexpr uint16_t kShuffleOrAtomicCycles = 3;
constexpr uint16_t kSwapCycles = 29, kWideSwapCycles = 42;
/// What Hopper's operations on mbarriers take beyond a shared load, as measured on an H200.
constexpr uint16_t kMemoryBarrierCycles = 20;
/// While a wgmma runs, other accesses to shared memory get one cycle in this many.
constexpr Tick kTurnsBesideProducts = 4;

/// Spills are not in the trace. This is the item that one would have left.
std::array<trace::Word, 6> spill_item(const lower::Op& op, LaneMask lanes) {
  const auto space = static_cast<trace::Word>(ptx::Space::local);
  return {trace::item_header(trace::ItemKind::pattern, 6, space), lanes, 4U * op.detail};
}

}  // namespace

LoadStoreUnit::LoadStoreUnit(Sm& sm)
    : l1(sm),
      handshakes(sm),
      sm_(sm),
      profile_(sm.layout.profile),
      queue_(profile_.lsu.queue * profile_.sm.sub_cores),
      issue_time_(kTicksPerCycle * kWarpSize / profile_.lsu.lanes),
      pass_time_(kTicksPerCycle * kLineBytes / profile_.l1.bytes_per_cycle) {}

void LoadStoreUnit::prepare(size_t arrivals) {
  queue_.prepare();
  prefetch(lines_.data() + first_line_, (end_line_ - first_line_ + kWarpSize) * sizeof(LineAccess));
  l1.prepare(arrivals);
}

void LoadStoreUnit::push(Warp& warp, const lower::Op& op, Cycle now, Cycle addressed) {
  const uint8_t scoreboard = op.action == Action::async_copy
                                 ? lower::kFirstCopyScoreboard + warp.copy_group
                                 : op.scoreboard;
  const ResidentKernel& kernel = *warp.kernel;
  Entry& entry = queue_.push_back() = {
      now,   issue_time_, {warp.slot, scoreboard, kernel.index},
      0,     0,           op.action,
      false, false,       op.action == Action::shuffle ? kShuffleOrAtomicCycles : uint16_t{0}};
  entry.address_delay = addressed - now;
  warp.expect(scoreboard);
  const trace::Item item = op.item == lower::kNoItem ? trace::Item() : warp.cursor.access(op);
  if (item && item.lanes() != 0) {
    const WarpAccess access(*kernel.running->plan.program, op, item);
    const bool is_in_sm = item.space() == ptx::Space::shared || item.space() == ptx::Space::param;
    is_in_sm ? describe_shared(entry, access, op) : describe_global(entry, access, op);
    if (item.space() == ptx::Space::shared && kernel.running->cluster_size > 1 &&
        !op.flags.is_memory_barrier) [[unlikely]]
      describe_peers(entry, warp, access);
    if (const trace::Item edges = warp.cursor.edges(op)) {
      const bool is_remote =
          !is_in_sm && entry.lines > 0 && sm_.port.is_remote(lines_[end_line_ - 1].line, false);
      entry.handshake = handshakes.add(warp, edges, entry.ticket,
                                       is_remote                    ? sm_.layout.nvlink
                                       : op.flags.is_memory_barrier ? kMemoryBarrierCycles
                                                                    : 0,
                                       op.flags.is_memory_barrier);
    }
  } else if (op.flags.is_spill) {
    const auto words = spill_item(op, warp.cursor.lanes());
    describe_global(entry, {*kernel.running->plan.program, op, trace::Item(words.data())}, op);
  } else if (op.flags.uses_texture_unit) {
    pass_texture_unit(entry);
  }
  if (op.flags.is_swap) {
    // It reads and then writes.
    entry.duration *= 2;
    entry.extra_latency += op.bytes == 8 ? kWideSwapCycles : kSwapCycles;
  }
  kernel.counters_of(op).load_store_time += entry.duration;
  if (queue_.size() == 1) schedule_head();
}

void LoadStoreUnit::describe_shared(Entry& entry, const WarpAccess& access, const lower::Op& op) {
  const BankCost cost = shared_bank_cost(access, profile_.shared.banks);
  stats::OpCounters& counters = sm_.kernel(entry.ticket).counters_of(op);
  ++counters[Counter::shared_accesses];
  counters[Counter::shared_wavefronts] += cost.wavefronts;
  counters[Counter::shared_conflicts] += cost.conflicts;
  entry.duration = std::max(entry.duration, to_ticks(cost.wavefronts));
  // Each further pass holds the pipeline for one cycle, but delays its own result by two.
  entry.extra_latency = std::max<int>(cost.wavefronts, 1) - 1 +
                        (access.merged_lanes != 0 ? kShuffleOrAtomicCycles : 0);
  entry.uses_banks = !op.flags.is_memory_barrier;
  if (op.flags.is_memory_barrier) entry.extra_latency = kMemoryBarrierCycles;
}

void LoadStoreUnit::make_room_for_lines() {
  if (end_line_ + kMaxLinesPerAccess <= lines_.size()) return;
  std::copy(lines_.data() + first_line_, lines_.data() + end_line_, lines_.data());
  end_line_ -= std::exchange(first_line_, 0);
  lines_.resize(std::max(lines_.size(), 2 * end_line_ + kMaxLinesPerAccess));
}

[[gnu::noinline]] void LoadStoreUnit::describe_peers(Entry& entry, const Warp& warp,
                                                     const WarpAccess& access) {
  make_room_for_lines();
  LineAccess* const first = &lines_[end_line_];
  entry.lines = sm_.async->cluster.split(warp, access, entry.action, first) - first;
  end_line_ += entry.lines;
}

void LoadStoreUnit::describe_global(Entry& entry, const WarpAccess& access, const lower::Op& op) {
  make_room_for_lines();
  const bool is_local = access.item.space() == ptx::Space::local;
  LineAccess* const first = &lines_[end_line_];
  const auto [end, bank_passes] = is_local
                                      ? coalesce_local(access, sm_.local_base(entry.ticket), first)
                                      : coalesce(access, first);
  int sectors = 0;
  for (const LineAccess* line = first; line != end; ++line) {
    sectors += std::max<int>(std::popcount(line->sectors), line->updates);
    l1.prepare(*line);
  }
  stats::OpCounters& counters = sm_.kernel(entry.ticket).counters_of(op);
  ++counters[Counter::l1_accesses];
  counters[Counter::l1_sectors] += sectors;
  const int side_by_side = ceil_div(std::popcount(access.lanes) * access.bytes, kSectorBytes);
  counters[Counter::l1_ideal_sectors] +=
      op.flags.uses_texture_unit ? sectors : std::min(sectors, side_by_side);

  entry.lines = end - first;
  end_line_ += entry.lines;
  entry.uses_l1 = true;
  entry.keeps =
      !op.flags.bypasses_l1 && (is_local || op.flags.read_only || profile_.l1.caches_global);
  entry.float_bytes = op.flags.adds_floats ? op.bytes : 0;
  entry.duration =
      std::max(entry.duration, to_ticks(ceil_div(entry.lines, profile_.l1.tags_per_cycle)));
  if (!op.flags.uses_texture_unit) {
    // Each lane's words come out separately, even if all lanes want the same ones.
    const uint32_t fewest = ceil_div(std::bit_width(access.lanes) * access.bytes, kLineBytes);
    entry.duration = std::max(entry.duration, std::max(bank_passes, fewest) * pass_time_);
    entry.extra_latency = bank_passes - std::min(bank_passes, 1U);
    return;
  }
  pass_texture_unit(entry);
}

void LoadStoreUnit::pass_texture_unit(Entry& entry) const {
  entry.uses_l1 = true;
  entry.duration = std::max(entry.duration, to_ticks(kWarpSize) / profile_.texture.lanes);
  entry.extra_latency = profile_.texture.latency;
}

bool LoadStoreUnit::look_up_lines(Entry& entry, Cycle now) {
  using Kind = Message::Kind;
  const Kind kind = entry.action == Action::store       ? Kind::write
                    : entry.action == Action::atomic    ? Kind::atomic
                    : entry.action == Action::reduction ? Kind::reduction
                                                        : Kind::read;
  for (; entry.lines > 0; --entry.lines, ++first_line_) {
    const LineAccess& line = lines_[first_line_];
    if (!(!entry.uses_l1 ? sm_.async->cluster.request(line, entry.ticket, now)
          : kind == Kind::read
              ? l1.load(line, entry.keeps, entry.ticket, now)
              : l1.write(line, kind, entry.keeps, entry.float_bytes, entry.ticket, now))) {
      return false;
    }
  }
  if (first_line_ == end_line_) first_line_ = end_line_ = 0;
  return true;
}

void LoadStoreUnit::step(Cycle now) {
  next_event_ = kNever;
  if (queue_.front().lines > 0 && !look_up_lines(queue_.front(), now)) return;

  const Entry& entry = queue_.front();
  queue_.pop_front();
  ++started_;
  busy_ += entry.duration;
  const Tick duration =
      entry.duration * (now < products_end_ && entry.uses_banks ? kTurnsBesideProducts : 1);
  const Tick start = std::max(pipeline_.reserve(to_ticks(now), duration),
                              to_ticks(entry.issued + 1 + entry.address_delay));
  const Cycle last_cycle = to_cycle(start + duration - 1);
  if (entry.handshake != 0) handshakes.begin(entry.handshake, now);
  // The profile's latencies count from issue, a cycle before an idle unit starts.
  const Cycle latency = entry.uses_l1 ? profile_.l1.latency : profile_.shared.latency;
  sm_.warp(entry.ticket.slot).core->release_memory_slot(now);
  sm_.resolve(entry.ticket, last_cycle + latency + entry.extra_latency - 1);
  if (!queue_.empty()) schedule_head();
}

void LoadStoreUnit::schedule_head() {
  next_event_ = std::max(queue_.front().issued + 1, to_cycle(pipeline_.free_at()));
}

}  // namespace warpsim::timing
