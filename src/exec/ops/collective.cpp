// Instructions in which the lanes of a warp, or the warps of a block, act together.

#include "base/error.hpp"
#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

enum class Shuffle : uint8_t { up, down, butterfly, index };

/// The fourth source slot receives which lanes had a source in range.
template <Shuffle kMode>
void shuffle(const Op& op, Warp& warp) {
  const Lanes<uint32_t> values(warp, op.sources[0]);
  const Lanes<int32_t> steps(warp, op.sources[1]);
  const Lanes<int32_t> limits(warp, op.sources[2]);
  alignas(64) std::array<int32_t, kWarpSize> from;
  alignas(64) std::array<int32_t, kWarpSize> in_range;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const int32_t step = steps[lane] & 31;
    const int32_t segment = limits[lane] >> 8 & 31;
    const int32_t bound = (lane & segment) | (limits[lane] & 31 & ~segment);
    const int32_t other = kMode == Shuffle::up          ? lane - step
                          : kMode == Shuffle::down      ? lane + step
                          : kMode == Shuffle::butterfly ? lane ^ step
                                                        : (lane & segment) | (step & ~segment);
    in_range[lane] = kMode == Shuffle::up ? other >= bound : other <= bound;
    from[lane] = in_range[lane] != 0 ? other : lane;
  }
  write_lanes(warp, op.result, [&](int lane) { return values[from[lane]]; });
  write_lanes(warp, op.sources[3], [&](int lane) { return in_range[lane] != 0; });
}

void decode_shuffle(Decoder& d) {
  const std::array handlers{
      vectorised<shuffle<Shuffle::up>>(), vectorised<shuffle<Shuffle::down>>(),
      vectorised<shuffle<Shuffle::butterfly>>(), vectorised<shuffle<Shuffle::index>>()};
  const Slot in_range =
      d.instruction().dst.size() > 1 ? d.result(1, Type::pred) : d.temporary(Width::predicate);
  d.emit(handlers[d.choice({"up", "down", "bfly", "idx"})], d.result(0, Type::b32),
         {d.source(0, Type::b32), d.source(1, Type::b32), d.source(2, Type::b32), in_range});
}

void read_active_mask(const Op& op, Warp& warp) {
  write_lanes(warp, op.result, [active = warp.active](int) { return active; });
}

/// For each lane, the active lanes that its member mask names.
Slot members(Decoder& d) {
  const Slot active = d.temporary(Width::word);
  d.emit(vectorised<read_active_mask>(), active);
  if (!d.has("sync")) return active;
  return d.compute([](uint32_t a, uint32_t b) { return a & b; }, {active, d.source(1, Type::b32)});
}

void ballot(const Op& op, Warp& warp) {
  const LaneMask votes = warp.predicate(op.sources[0]);
  const Lanes<uint32_t> voters(warp, op.sources[1]);
  write_lanes(warp, op.result, [&](int lane) { return votes & voters[lane]; });
}

void decode_vote(Decoder& d) {
  const uint32_t mode = d.choice({"all", "any", "uni", "ballot"});
  const Slot voters = members(d);
  const Slot votes = mode == 3 ? d.result(0, Type::b32) : d.temporary(Width::word);
  d.emit(vectorised<ballot>(), votes, {d.source(0, Type::pred), voters});
  if (mode == 3) return;
  const std::array handlers{
      lanewise([](uint32_t yes, uint32_t all) { return yes == all; }),
      lanewise([](uint32_t yes) { return yes != 0; }),
      lanewise([](uint32_t yes, uint32_t all) { return yes == all || yes == 0; })};
  d.emit(handlers[mode], d.result(0, Type::pred), {votes, voters});
}

template <typename T>
void match_any(const Op& op, Warp& warp) {
  const Lanes<T> values(warp, op.sources[0]);
  const Lanes<uint32_t> group(warp, op.sources[1]);
  std::array<LaneMask, kWarpSize> equals{};
  for (LaneMask left = warp.active; left != 0;) {
    const T value = values[std::countr_zero(left)];
    const LaneMask same = lanes_where([&](int other) { return values[other] == value; });
    for (const int lane : SetBits(same)) equals[lane] = same;
    left &= ~same;
  }
  write_lanes(warp, op.result, [&](int lane) { return group[lane] & equals[lane]; });
}

void decode_match(Decoder& d) {
  const bool all = d.choice({"any", "all"}) == 1;
  const Sources masks{all ? d.temporary(Width::word) : d.result(0, Type::b32), members(d)};
  d.with_bits(d.type(), [&]<typename T>(T) {
    d.emit(vectorised<match_any<T>>(), masks[0], {d.source(0, d.type()), masks[1]});
  });
  if (!all) return;
  d.emit(lanewise([](uint32_t same, uint32_t group) { return same == group ? group : 0; }),
         d.result(0, Type::b32), masks);
  if (d.instruction().dst.size() > 1) {
    d.emit(lanewise([](uint32_t same, uint32_t group) { return same == group; }),
           d.result(1, Type::pred), masks);
  }
}

template <typename T, typename Combine>
void reduce(const Op& op, Warp& warp) {
  const Lanes<T> values(warp, op.sources[0]);
  const Lanes<uint32_t> groups(warp, op.sources[1]);
  LaneMask last_group = 0;
  T total = 0;
  write_lanes(warp, op.result, [&](int lane) {
    const LaneMask group = groups[lane];
    if (group == last_group || group == 0) return total;
    last_group = group;
    total = values[std::countr_zero(group)];
    for (const int other : SetBits(group & (group - 1))) total = Combine{}(total, values[other]);
    return total;
  });
}

void decode_reduction(Decoder& d) {
  using Min = std::decay_t<decltype(std::ranges::min)>;
  using Max = std::decay_t<decltype(std::ranges::max)>;
  const bool is_signed = ptx::is_signed(d.type());
  if (ptx::is_float(d.type())) d.refuse();
  const std::array<Handler, 6> handlers{reduce<uint32_t, std::plus<>>,
                                        is_signed ? reduce<int32_t, Min> : reduce<uint32_t, Min>,
                                        is_signed ? reduce<int32_t, Max> : reduce<uint32_t, Max>,
                                        reduce<uint32_t, std::bit_and<>>,
                                        reduce<uint32_t, std::bit_or<>>,
                                        reduce<uint32_t, std::bit_xor<>>};
  d.emit(handlers[d.choice({"add", "min", "max", "and", "or", "xor"})], d.result(0, Type::b32),
         {d.source(0, Type::b32), members(d)});
}

void elect(const Op& op, Warp& warp) {
  const Lanes<uint32_t> groups(warp, op.sources[0]);
  const auto leader = [&](int lane) { return std::countr_zero(groups[lane] & warp.active); };
  write_lanes(warp, op.sources[1], [&](int lane) { return leader(lane) == lane; });
  write_lanes(warp, op.result, leader);
}

void decode_election(Decoder& d) {
  d.expect_operands(2, 1);
  d.emit(elect, d.result(0, Type::u32), {d.source(0, Type::b32), d.result(1, Type::pred)});
}

/// In place of a barrier's result.
enum BarrierFlags : uint8_t { kOnlyArrives = 1, kSpansCluster = 2 };

/// Notes which barrier the warp has come to. The warp's runner then makes it wait.
void reach_barrier(const Op& op, Warp& warp) {
  trace::Barrier barrier{};
  if (warp.active != 0) {
    const int lane = std::countr_zero(warp.active);
    const uint32_t id = Lanes<uint32_t>(warp, op.sources[0])[lane];
    const uint32_t threads = Lanes<uint32_t>(warp, op.sources[1])[lane];
    const ptx::Instruction& instruction = warp.launch->program->kernel->instructions[op.argument];
    if (id >= warp.block->barriers.size() || threads % kWarpSize != 0 ||
        threads / kWarpSize > warp.block->warps.size()) {
      fail("{}: there is no barrier {} for {} threads", place_of(warp, lane, instruction), id,
           threads);
    }
    barrier = {id, threads / kWarpSize, warp.at_barrier.empty() ? 1U : 0U, 0};
    if (barrier.arrives != 0) {
      warp.barrier = barrier;
      warp.barrier_blocks = (op.result & kOnlyArrives) == 0;
      warp.barrier_spans_cluster = (op.result & kSpansCluster) != 0;
      warp.barrier_votes = warp.barrier_voters = 0;
    }
    warp.barrier_votes += std::popcount(warp.active & warp.predicate(op.sources[2]));
    warp.barrier_voters += std::popcount(warp.active);
  }
  warp.trace.value(warp.active, std::bit_cast<trace::Word>(barrier));
}

/// The argument chooses popc, and, or.
void read_barrier_votes(const Op& op, Warp& warp) {
  if (op.argument == 0)
    return write_lanes(warp, op.result, [&](int) { return warp.barrier_votes; });
  const bool holds =
      op.argument == 1 ? warp.barrier_votes == warp.barrier_voters : warp.barrier_votes > 0;
  warp.set_predicate(op.result, holds ? kAllLanes : 0);
}

void decode_barrier(Decoder& d) {
  // Divergent lanes already meet at the first place that they have in common.
  if (d.has("warp")) return;
  const size_t operands = d.instruction().src.size();
  const bool votes = d.choice({"sync", "arrive", "red"}) == 2;
  const Sources sources{d.source(0, Type::u32),
                        operands > (votes ? 2 : 1) ? d.source(1, Type::u32) : d.constant(0),
                        votes ? d.source(operands - 1, Type::pred) : d.constant(0)};
  d.emit(reach_barrier, d.has("arrive") ? kOnlyArrives : 0, sources, d.position());
  if (!votes) return;
  d.pause_here();
  const uint32_t mode = d.choice({"popc", "and", "or"});
  d.emit(read_barrier_votes, d.result(0, mode == 0 ? Type::u32 : Type::pred), {}, mode);
}

void decode_cluster_barrier(Decoder& d) {
  const Slot zero = d.constant(0);
  d.emit(reach_barrier, kSpansCluster | (d.choice({"wait", "arrive"}) == 1 ? kOnlyArrives : 0),
         {zero, zero, zero}, d.position());
}

void note_sleep(const Op& op, Warp& warp) {
  const Lanes<uint32_t> nanoseconds(warp, op.sources[0]);
  warp.trace.value(warp.active, warp.active == 0 ? 0 : nanoseconds[std::countr_zero(warp.active)]);
}

}  // namespace

void decode_collective(Decoder& d) {
  switch (d.instruction().opcode) {
    case Opcode::shfl: return decode_shuffle(d);
    case Opcode::vote: return decode_vote(d);
    case Opcode::match: return decode_match(d);
    case Opcode::redux: return decode_reduction(d);
    case Opcode::activemask: return d.emit(vectorised<read_active_mask>(), d.result(0, Type::b32));
    case Opcode::elect: return decode_election(d);
    case Opcode::bar: return decode_barrier(d);
    case Opcode::cluster_barrier: return decode_cluster_barrier(d);
    default: return d.emit(note_sleep, 0, d.sources(Type::u32));
  }
}

}  // namespace warpsim::exec
