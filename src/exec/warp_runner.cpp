#include "exec/warp_runner.hpp"

#include "base/error.hpp"
#include "exec/lanes.hpp"

namespace warpsim::exec {
namespace {

using End = CodeBlock::End;

/// After this many, a loop that counts its spins is taken to be waiting for its own warp.
constexpr uint32_t kPatientSpins = 1024;

void run_ops(Warp& warp, uint32_t first, uint32_t end) {
  const Op* ops = warp.launch->program->ops.data();
  for (const Op* op = ops + first; op != ops + end; ++op) op->run(*op, warp);
}

/// Sets lanes aside until they have the lowest rank, merged with any that wait at the same place.
void set_aside(Warp& warp, const Group& group) {
  if (group.lanes == 0) return;
  auto place = warp.waiting.end();
  while (place != warp.waiting.begin() && place[-1].at.rank < group.at.rank) --place;
  if (place != warp.waiting.begin() && place[-1].at.rank == group.at.rank) {
    place[-1].lanes |= group.lanes;
  } else {
    warp.waiting.insert(place, group);
  }
}

void move_on(Warp& warp, const Edge& edge) {
  warp.current.at = edge;
  if (!warp.waiting.empty() && warp.waiting.back().at.rank <= edge.rank) {
    set_aside(warp, std::exchange(warp.current, {}));
  }
}

void branch(Warp& warp, const CodeBlock& block, LaneMask taken) {
  const LaneMask lanes = warp.current.lanes;
  if (taken == lanes) return move_on(warp, block.taken);
  if (taken == 0) return move_on(warp, block.next);
  set_aside(warp, {block.taken, taken});
  set_aside(warp, {block.next, lanes & ~taken});
  warp.current = {};
}

void jump_indirectly(Warp& warp, const CodeBlock& block, LaneMask jumping) {
  const Group from = std::exchange(warp.current, {});
  set_aside(warp, {block.next, from.lanes & ~jumping});
  const Lanes<uint64_t> keys(warp, block.selector);
  while (jumping != 0) {
    const int lane = std::countr_zero(jumping);
    const auto found = std::ranges::find(block.cases, keys[lane], &CodeBlock::Case::key);
    if (found == block.cases.end()) {
      const ptx::Kernel& kernel = *warp.launch->program->kernel;
      fail("{}: {:#x} is not a place that this jump can go to",
           place_of(warp, lane, kernel.instructions[kernel.blocks[from.at.block].last()]),
           keys[lane]);
    }
    const LaneMask same =
        jumping & lanes_where([&](int other) { return keys[other] == keys[lane]; });
    set_aside(warp, {found->edge, same});
    jumping &= ~same;
  }
}

std::string carried_values(const Warp& warp, const CodeBlock& header) {
  std::string values;
  for (const auto& [slot, width] : header.carried)
    values.append(warp.at<char>(slot), slot_bytes(width));
  return values;
}

void restore_carried_values(Warp& warp, const CodeBlock& header) {
  const char* value = warp.snapshot.carried.data();
  for (const auto& [slot, width] : header.carried) {
    std::copy_n(value, slot_bytes(width), warp.at<char>(slot));
    value += slot_bytes(width);
  }
}

/// If the iteration just ended changed nothing, takes it out of the trace. A try_wait suspends its
/// thread, so an iteration in which one failed does not count either, while others can go on.
bool undo_idle_iteration(Warp& warp, const CodeBlock& header, Liberty liberty) {
  const PollSnapshot& before = warp.snapshot;
  if (before.group.at.block != warp.current.at.block || before.group.lanes != warp.current.lanes ||
      before.side_effects != warp.side_effects) {
    return false;
  }
  if (warp.has_waited_in_vain && liberty == Liberty::usual) {
    restore_carried_values(warp, header);
  } else if (before.carried != carried_values(warp, header)) {
    return false;
  }
  warp.trace.rewind(before.trace_size);
  warp.instructions = before.instructions;
  return true;
}

void hold_back(Warp& warp) {
  warp.held_back.push_back(std::exchange(warp.current, {}));
  warp.snapshot.group = {};
}

/// Decides what happens before a block at which warps take turns. Without a pause, the current
/// group runs it, unless that group has been held back.
std::optional<Pause> take_turn(Warp& warp, const CodeBlock& block, Liberty liberty) {
  if (std::exchange(warp.has_turn, false)) {
    if (block.poll_rank == ptx::kNone) return std::nullopt;
    warp.has_waited_in_vain = false;
    warp.snapshot = {warp.current, warp.side_effects, warp.instructions, warp.trace.size(),
                     carried_values(warp, block)};
    return std::nullopt;
  }
  const bool repeats = warp.current.at.rank == block.poll_rank;
  const bool idle = repeats && undo_idle_iteration(warp, block, liberty);
  warp.spins =
      repeats && !idle && warp.snapshot.side_effects == warp.side_effects ? warp.spins + 1 : 0;
  const bool waits_for_own_warp =
      warp.lanes_hold_lock || liberty != Liberty::usual || warp.spins > kPatientSpins;
  if (repeats && waits_for_own_warp && !warp.waiting.empty()) {
    hold_back(warp);
    return std::nullopt;
  }
  warp.has_turn = true;
  warp.lanes_hold_lock = false;
  return idle ? Pause::idle : Pause::yielded;
}

/// Picks the next group, or says why there is none.
std::optional<Pause> choose_group(Warp& warp) {
  if (!warp.waiting.empty()) {
    warp.current = warp.waiting.back();
    warp.waiting.pop_back();
    return std::nullopt;
  }
  if (warp.held_back.empty()) return warp.at_barrier.empty() ? Pause::exited : Pause::barrier;
  for (const Group& group : warp.held_back) set_aside(warp, group);
  warp.held_back.clear();
  return std::exchange(warp.lanes_hold_lock, false) ? Pause::yielded : Pause::idle;
}

}  // namespace

void cut_segment(Warp& warp) {
  if (warp.launch->tracing) warp.block->trace->add_items(warp.index, warp.trace.words());
  warp.trace.rewind();
  warp.snapshot.group = {};
}

Pause run_warp(Warp& warp, Liberty liberty) {
  const CodeBlock* blocks = warp.launch->program->blocks.data();
  for (;;) {
    if (warp.current.lanes == 0) {
      if (const std::optional<Pause> pause = choose_group(warp)) return *pause;
    }
    const CodeBlock& block = blocks[warp.current.at.block];
    if (!warp.held_back.empty() && block.needs_converged_warp &&
        liberty != Liberty::past_warp_collectives) [[unlikely]] {
      hold_back(warp);
      continue;
    }
    if (block.takes_turn) [[unlikely]] {
      if (const std::optional<Pause> pause = take_turn(warp, block, liberty)) return *pause;
      if (warp.current.lanes == 0) continue;
    }
    if (warp.trace.size() > trace::kChunkWords) cut_segment(warp);

    warp.trace.step(warp.current.at.block, warp.current.lanes, block.trace_words);
    warp.instructions += block.instructions;
    warp.active = warp.current.lanes;
    run_ops(warp, block.first_op, block.resume_op);

    const LaneMask guarded = warp.current.lanes & (warp.predicate(block.guard) ^ block.guard_flip);
    switch (block.end) {
      case End::next: move_on(warp, block.next); break;
      case End::branch: branch(warp, block, guarded); break;
      case End::indirect: jump_indirectly(warp, block, guarded); break;
      case End::exit:
        warp.current.lanes &= ~guarded;
        if (warp.current.lanes != 0) move_on(warp, block.next);
        break;
      case End::barrier:
        warp.snapshot.group = {};
        guarded == 0 ? move_on(warp, block.next)
                     : warp.at_barrier.push_back(std::exchange(warp.current, {}));
        break;
      case End::clock: warp.snapshot.group = {}; return Pause::clock;
    }
  }
}

void leave_barrier(Warp& warp) {
  for (const Group& group : warp.at_barrier) {
    const CodeBlock& block = warp.launch->program->blocks[group.at.block];
    warp.current = group;
    warp.active = group.lanes;
    run_ops(warp, block.resume_op, block.end_op);
    set_aside(warp, {block.next, group.lanes});
  }
  warp.at_barrier.clear();
  warp.current = {};
}

void finish_clock_read(Warp& warp, uint64_t cycle) {
  const CodeBlock& block = warp.launch->program->blocks[warp.current.at.block];
  warp.clock = cycle;
  run_ops(warp, block.resume_op, block.end_op);
  move_on(warp, block.next);
}

}  // namespace warpsim::exec
