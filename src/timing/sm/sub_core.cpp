#include "timing/sm/sub_core.hpp"

#include "base/error.hpp"
#include "timing/sm/sm.hpp"

namespace warpsim::timing {
namespace {

using lower::Action;
using lower::kSlotsPerCycle;
using lower::Op;
using lower::ScoreboardMask;
using lower::Unit;

constexpr uint32_t kNoCodeLine = ~uint32_t{0};
/// How often a warp that runs in lockstep looks for more of its trace.
constexpr Cycle kStarvedRetry = 32;
/// What a branch takes more if it sets lanes aside, as measured on an H100.
constexpr Cycle kSplitCycles = 6;
/// Far beyond any wait for memory.
constexpr Cycle kLongestRefusal = 1'000'000;
/// The longest that nanosleep sleeps.
constexpr int64_t kLongestSleepNs = 1'000'000;

Cycle ready_time(const Warp& warp, ScoreboardMask scoreboards) {
  Cycle ready = 0;
  for (const int scoreboard : SetBits(scoreboards))
    ready = std::max<Cycle>(ready, warp.scoreboards[scoreboard].ready);
  return ready;
}

/// The scoreboards of all committed groups of copies but the latest `allowed`.
ScoreboardMask older_copy_groups(const Warp& warp, int allowed) {
  const auto spared = static_cast<uint8_t>(low_bits(allowed + 1));
  return ScoreboardMask{static_cast<uint8_t>(~std::rotl(spared, warp.copy_group - allowed))}
         << lower::kFirstCopyScoreboard;
}

}  // namespace

SubCore::SubCore(Sm& sm, size_t index, Cycle& next_event)
    : next_event_(next_event),
      memory_slots_(sm.layout.profile.lsu.queue),
      sm_(sm),
      profile_(sm.layout.profile),
      index_(index),
      scheduler_(WarpSchedulers::make("sm.scheduler", profile_.sm.scheduler, profile_)),
      warp_stride_(profile_.sm.sub_cores) {}

[[gnu::always_inline]] inline void SubCore::stall_until(Warp& warp, const Op& op, Cycle cycle,
                                                        Counter reason) {
  if (chart_ != nullptr) [[unlikely]]
    chart_->add(warp.slot, reason, warp.accounted, cycle);
  const Cycle added = std::max<Cycle>(cycle - warp.accounted, 0);
  warp.kernel->counters_of(op)[reason] += added;
  warp.accounted += added;
}

void SubCore::start(Warp& warp, Cycle now) {
  first_warp_ = &warp - warp.index * warp_stride_;
  scheduler_->on_start(warp.index);
  warp.started = warp.accounted = now;
  warp.code_line = kNoCodeLine;
  warp.op = warp.region_end = nullptr;
  enter_next_region(warp, now);
}

[[gnu::noinline]] void SubCore::feed_starved_warps(Cycle now) {
  const WarpMask hungry = ready_ & starved_;
  ready_ &= ~hungry;
  starved_ &= ~hungry;
  for (const int index : SetBits(hungry)) enter_next_region(warp_at(index), now);
  ready_ |= wheel_.take(now);
}

void SubCore::step(Cycle now) {
  ready_ |= wheel_.take(now);
  if ((ready_ & starved_) != 0) [[unlikely]]
    feed_starved_warps(now);
  const WarpMask eligible = ready_ & ~pipelines_.held_at(now, ready_).warps;
  if (eligible != 0 && now >= can_issue_) {
    const int choice = scheduler_->pick(eligible);
    const bool is_eligible = static_cast<unsigned>(choice) < 32 && (eligible >> choice & 1) != 0;
    is_eligible ? issue(warp_at(choice), now) : note_refusal(choice, now);
  }

  Cycle next = kNever;
  if (ready_ != 0) {
    const Pipelines::Hold hold = pipelines_.held_at(now + 1, ready_);
    next = std::max(hold.warps == ready_ ? hold.until : now + 1, can_issue_);
  }
  next_event_ = std::min(next, wheel_.next(now));
}

[[gnu::noinline]] void SubCore::note_refusal(int choice, Cycle now) {
  if (choice != WarpScheduler::kNoWarp) fail_bad_choice("sm.scheduler", "pick", choice);
  if (std::exchange(last_refusal_, now) != now - 1) first_refusal_ = now;
  if (now - first_refusal_ < kLongestRefusal) return;
  fail(
      "the scheduler '{}' has let no warp issue for {} cycles; do those that it prefers wait for "
      "the others at a barrier?",
      profile_.sm.scheduler, kLongestRefusal);
}

/// A ready warp's wait is put down to the last thing that was in its way.
void SubCore::account_wait_to_issue(Warp& warp, Cycle now) {
  const Op& op = *warp.op;
  const bool is_memory = op.unit == Unit::memory;
  const Cycle unit_free =
      is_memory || op.occupancy > kSlotsPerCycle ? pipelines_.free_at(op.unit) : 0;
  stall_until(warp, op, unit_free,
              is_memory ? Counter::stall_memory_queue : Counter::stall_pipeline_busy);
  stall_until(warp, op, now,
              can_issue_ == now ? Counter::stall_register_banks : Counter::stall_not_selected);
}

void SubCore::issue(Warp& warp, Cycle now) {
  ready_ &= ~warp.bit();
  pipelines_.unwant(warp.op->unit, warp.bit());
  account_wait_to_issue(warp, now);
  ++sm_.counters[Counter::issue_cycles];
  sm_.note(&ActivitySample::issue_cycles, now, 1);
  if (chart_ != nullptr) [[unlikely]]
    chart_->add(warp.slot, Counter::issue_cycles, now, now + 1);
  warp.accounted = now + 1;
  for (;; ++warp.op) {
    const Op& op = *warp.op;
    pipelines_.occupy(op.unit, op.occupancy, now);
    can_issue_ = registers_.read(op.bank_reads[last_issued_ == &warp ? 1 : 0], now);
    last_issued_ = &warp;
    stats::OpCounters& counters = warp.kernel->counters_of(op);
    ++counters[Counter::warp_instructions];
    counters[Counter::thread_instructions] += warp.active_lanes;
    stall_until(warp, op, now + op.stall, Counter::stall_dependence);
    if (op.action != Action::none && !perform(warp, op, now)) return;
    if (op.stall != 0 || !can_pair(warp, now)) break;
  }
  move_on(warp, now);
}

/// Lowering marks the pairs; whether the second can really go now is known only here.
bool SubCore::can_pair(const Warp& warp, Cycle now) const {
  const Op& second = warp.op[1];
  return pipelines_.free_at(second.unit) <= now && (second.waits_for & warp.unresolved) == 0 &&
         ready_time(warp, second.waits_for) <= now && second.code_line == warp.code_line;
}

bool SubCore::perform(Warp& warp, const Op& op, Cycle now) {
  if (lower::uses_load_store_unit(op.action)) {
    // The instructions that wait for their addresses fill the same queue.
    const config::Profile::LoadStore& lsu = profile_.lsu;
    const Cycle addressed = address_stage_.reserve(now, lsu.interval);
    const Cycle has_room = addressed - (lsu.queue - 1) * lsu.interval;
    if (has_room > now) pipelines_.hold_until(Unit::memory, has_room);
    if (--memory_slots_ == 0) pipelines_.close(Unit::memory);
    sm_.load_store.push(warp, op, now, addressed);
    return true;
  }
  switch (op.action) {
    case Action::result: {
      Warp::Scoreboard& entry = warp.scoreboards[op.scoreboard];
      entry.ready = std::max<Cycle>(entry.ready, now + op.latency);
      break;
    }
    case Action::load_constant: load_constant(warp, op, now); break;
    case Action::slow_path:
      if (const trace::Item item = warp.cursor.value(op); !item || item.lanes() == 0) {
        warp.op += op.detail;
        stall_until(warp, op, now + profile_.sm.branch_latency, Counter::stall_branch);
      }
      break;
    case Action::barrier: {
      const auto barrier = std::bit_cast<trace::Barrier>(warp.cursor.value(op).value());
      if (barrier.arrives == 0) break;
      sm_.arrive(warp, barrier, op.detail != 0);
      return op.detail == 0;
    }
    case Action::fence: {
      const Cycle end =
          op.detail != 0 ? sm_.fences.start(warp, now) : now + profile_.shared.latency;
      if (end == kNever) return false;
      stall_until(warp, op, end, Counter::stall_fence_or_sleep);
      break;
    }
    case Action::commit_copies: warp.copy_group = (warp.copy_group + 1) % lower::kCopyGroups; break;
    case Action::wait_copies: warp.also_awaits = older_copy_groups(warp, op.detail); break;
    case Action::sleep: {
      const int64_t nanoseconds = std::min<int64_t>(warp.cursor.value(op).value(), kLongestSleepNs);
      stall_until(warp, op, now + sm_.layout.cycles_in(nanoseconds * 1000),
                  Counter::stall_fence_or_sleep);
      break;
    }
    case Action::read_clock: sm_.give_clock(warp, now); break;
    case Action::bulk_copy:
    case Action::bulk_reduction:
      now = copy_stage_.reserve(now, profile_.bulk.interval);
      stall_until(warp, op, now + 1, Counter::stall_memory_queue);
      [[fallthrough]];
    default: return sm_.async->perform(warp, op, now);
  }
  return true;
}

/// Lanes with different addresses are served one after another.
void SubCore::load_constant(Warp& warp, const Op& op, Cycle now) {
  Cycle ready = now + profile_.constant.latency;
  const trace::Item item = op.item == lower::kNoItem ? trace::Item() : warp.cursor.access(op);
  trace::Addresses addresses;
  LaneMask lanes = item ? item.lanes() : 0;
  if (lanes != 0 && item.is_uniform()) {
    lanes = 1;
    addresses[0] = item.base();
  } else if (lanes != 0) {
    item.expand(addresses);
  }
  for (Cycle turn = now; lanes != 0; turn += profile_.constant.replay_latency) {
    turn = sm_.read_only.reserve_constant_port(turn, now);
    const uint64_t address = addresses[std::countr_zero(lanes)];
    for (const int lane : SetBits(lanes))
      lanes &= ~(static_cast<LaneMask>(addresses[lane] == address) << lane);
    const Cycle known = sm_.read_only.load_constant(address, {warp.slot, op.scoreboard}, turn);
    known == kNever ? warp.expect(op.scoreboard) : void(ready = std::max(ready, known));
  }
  Warp::Scoreboard& entry = warp.scoreboards[op.scoreboard];
  entry.ready = std::max<Cycle>(entry.ready, ready);
}

void SubCore::move_on(Warp& warp, Cycle now) {
  ++warp.op == warp.region_end ? enter_next_region(warp, now) : fetch(warp);
}

void SubCore::enter_next_region(Warp& warp, Cycle now) {
  const LaneMask lanes_before = warp.cursor.lanes();
  const lower::Cursor::Status status = warp.cursor.advance();
  if (status == lower::Cursor::Status::finished) {
    scheduler_->on_finish(warp.index);
    return sm_.finish(warp);
  }
  const Op& last = warp.op != nullptr ? warp.op[-1] : *warp.kernel->ops;
  if (status == lower::Cursor::Status::starved) {
    stall_until(warp, last, now + kStarvedRetry, Counter::stall_memory);
    starved_ |= warp.bit();
    return sleep(warp, warp.accounted);
  }
  const lower::Region& region = warp.cursor.region();
  const Op* first = warp.kernel->ops + region.first_op;
  if (warp.op != nullptr) {
    const LaneMask lanes = warp.cursor.lanes();
    // Lanes that were set aside come back through a jump, wherever their code lies.
    if ((lanes & ~lanes_before) != 0) {
      stall_until(warp, last, warp.accounted + profile_.sm.branch_latency, Counter::stall_branch);
    } else {
      if (warp.op != first)
        stall_until(warp, last, now + profile_.sm.branch_latency, Counter::stall_branch);
      if (lanes != lanes_before)
        stall_until(warp, last, warp.accounted + kSplitCycles, Counter::stall_branch);
    }
  }
  warp.op = first;
  warp.region_end = warp.kernel->ops + region.end_op;
  warp.active_lanes = std::popcount(warp.cursor.lanes());
  fetch(warp);
}

void SubCore::fetch(Warp& warp) {
  if (const uint32_t line = warp.op->code_line; line != warp.code_line) {
    warp.code_line = line;
    const Cycle ready =
        sm_.read_only.fetch(index_, warp, warp.kernel->first_code_line + line, sm_.now());
    if (ready == kNever) return;
    stall_until(warp, *warp.op, ready, Counter::stall_instruction_fetch);
  }
  await_results(warp, warp.op->waits_for | std::exchange(warp.also_awaits, 0));
}

[[gnu::noinline]] void SubCore::code_arrived(Warp& warp, Cycle ready) {
  stall_until(warp, *warp.op, ready, Counter::stall_instruction_fetch);
  fetch(warp);
}

void SubCore::await_results(Warp& warp, ScoreboardMask scoreboards) {
  if (scoreboards != 0) {
    warp.awaited = (scoreboards & warp.unresolved) != 0 ? scoreboards : 0;
    if (warp.awaited != 0) return;
    const bool leaves_sm = (scoreboards & warp.kernel->long_scoreboards) != 0;
    stall_until(warp, *warp.op, ready_time(warp, scoreboards),
                leaves_sm ? Counter::stall_memory : Counter::stall_short_latency);
  }
  pipelines_.want(warp.op->unit, warp.bit());
  sleep(warp, warp.accounted);
}

void SubCore::sleep(Warp& warp, Cycle until) {
  wheel_.add(warp.bit(), until, sm_.now());
  next_event_ = std::min(next_event_, until);
}

[[gnu::noinline]] void SubCore::resume(Warp& warp, Cycle ready, Counter reason) {
  stall_until(warp, *warp.op, ready, reason);
  move_on(warp, sm_.now());
}

void SubCore::release_memory_slot(Cycle now) {
  if (memory_slots_++ > 0) return;
  pipelines_.open(Unit::memory, now);
  if ((ready_ & pipelines_.wanting(Unit::memory)) != 0) next_event_ = now;
}

void SubCore::collect(stats::Counters& total) {
  constexpr std::array kBusy{Counter::busy_fp32, Counter::busy_integer, Counter::busy_fp64,
                             Counter::busy_half, Counter::busy_sfu,     Counter::busy_tensor};
  scheduler_->collect(total.of_policies);
  for (size_t unit = 0; unit < kBusy.size(); ++unit)
    total[kBusy[unit]] += pipelines_.take_busy_cycles(static_cast<Unit>(unit));
}

}  // namespace warpsim::timing
