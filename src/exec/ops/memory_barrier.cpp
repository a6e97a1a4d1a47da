// mbarrier objects. A phase ends when all expected arrivals and all expected bytes have come.

#include "exec/ops/memory_barrier.hpp"

#include <cstring>

#include "base/error.hpp"
#include "exec/ops/access.hpp"

namespace warpsim::exec {
namespace {

/// The 64 bits of an mbarrier object, and of the state that an arrival returns.
struct MemoryBarrier {
  uint64_t pending : 20;
  uint64_t expected : 20;
  uint64_t bytes : 21;  ///< It wraps round if they come before they are expected.
  uint64_t phase : 3;
};

MemoryBarrier read_barrier(const std::byte* place) {
  MemoryBarrier barrier{};
  std::memcpy(&barrier, place, sizeof barrier);
  return barrier;
}

void write_barrier(std::byte* place, MemoryBarrier barrier, Edges& edges) {
  const bool ends_phase = barrier.pending == 0 && barrier.bytes == 0;
  if (ends_phase) {
    barrier.pending = barrier.expected;
    ++barrier.phase;
  }
  std::memcpy(place, &barrier, sizeof barrier);
  edges.signal(place, ends_phase);
}

enum class Step : uint8_t { initialise, arrive, drop, test };

/// The sources are a count of arrivals and one of bytes to expect; the result is the old state.
template <Step kStep>
void step_barriers(const Op& op, Warp& warp) {
  const Access& access = warp.launch->access;
  if (warp.active != 0 && access.space != Space::shared) {
    fail("{}: an mbarrier must be in shared memory",
         place_of(warp, std::countr_zero(warp.active),
                  warp.launch->program->kernel->instructions[op.argument]));
  }
  const Lanes<uint32_t> counts(warp, op.sources[0]);
  const Lanes<uint32_t> bytes(warp, op.sources[1]);
  Edges edges(warp, Space::shared);
  const std::byte* previous = nullptr;
  for (const int lane : SetBits(warp.active)) {
    std::byte* place = access.pointer(lane);
    MemoryBarrier barrier = read_barrier(place);
    warp.at<uint64_t>(op.result)[lane] = std::bit_cast<uint64_t>(barrier);
    if (kStep == Step::test) {
      if (std::exchange(previous, place) != place) edges.wait(place);
      continue;
    }
    if (kStep == Step::drop) barrier.expected -= counts[lane];
    barrier.pending -= counts[lane];
    barrier.bytes += bytes[lane];
    if (kStep == Step::initialise) barrier = {counts[lane], counts[lane], 0, 0};
    write_barrier(place, barrier, edges);
    ++warp.side_effects;
  }
  if (!edges.empty()) edges.write();
}

void note_failure(const Op& op, Warp& warp) {
  warp.has_waited_in_vain |= (warp.active & ~warp.predicate(op.sources[0])) != 0;
}

void decode_test(Decoder& d) {
  const Sources states{
      d.temporary(Width::wide),
      d.has("parity")
          ? d.source(1, Type::u32)
          : d.compute([](uint64_t s) -> uint32_t { return std::bit_cast<MemoryBarrier>(s).phase; },
                      {d.source(1, Type::b64)})};
  d.emit(step_barriers<Step::test>, states[0], {}, d.position());
  d.emit(lanewise([](uint64_t now, uint32_t awaited) {
           return ((std::bit_cast<MemoryBarrier>(now).phase ^ awaited) & 1) != 0;
         }),
         d.result(0, Type::pred), states);
  if (d.has("try_wait")) d.emit(note_failure, 0, {d.result(0, Type::pred)});
}

struct Completion : LargeOp {
  LaneAddress barrier;
  uint32_t bytes = 0;
};

void complete_each_lane(const Op& op, Warp& warp) {
  const auto& completion = large_op<Completion>(op, warp);
  Edges edges(warp, Space::shared);
  for (const int lane : SetBits(warp.active))
    complete_transfer(completion.barrier.locate(warp, lane, sizeof(MemoryBarrier)),
                      completion.bytes, edges);
  if (!edges.empty()) edges.write();
}

}  // namespace

void complete_transfer(std::byte* barrier, uint32_t bytes, Edges& edges) {
  MemoryBarrier state = read_barrier(barrier);
  state.bytes -= bytes;
  write_barrier(barrier, state, edges);
}

void emit_completion(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  Completion completion;
  completion.barrier = {d, instruction.src.size() - 1, instruction.space, sizeof(MemoryBarrier),
                        true};
  completion.bytes = ptx::bytes_of(d.type()) * instruction.vector_size();
  d.emit(complete_each_lane, 0, {}, d.keep(completion));
}

void decode_memory_barrier(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  if (d.has("pending_count")) {
    return d.apply(
        [](uint64_t state) -> uint32_t { return std::bit_cast<MemoryBarrier>(state).pending; });
  }
  emit_locate(d, 0, instruction.space, sizeof(MemoryBarrier), true);
  if (instruction.tests_mbarrier()) return decode_test(d);
  if (d.has("inval")) return;

  // Copies are complete at once, so their arrival cancels the count that it adds, unless .noinc.
  const bool arrives = instruction.opcode == Opcode::cp
                           ? d.has("noinc")
                           : instruction.has_any({"arrive", "arrive_drop"});
  Sources sources{d.constant(arrives ? 1 : 0), d.constant(0)};
  if (d.has("complete_tx")) {
    sources[1] = d.compute([](uint32_t bytes) { return -bytes; }, {d.source(1, Type::u32)});
  } else if (instruction.src.size() > 1 || instruction.has_any({"init", "expect_tx"})) {
    sources[d.has("expect_tx") ? 1 : 0] = d.source(1, Type::u32);
  }
  d.emit(d.has("init")          ? step_barriers<Step::initialise>
         : d.has("arrive_drop") ? step_barriers<Step::drop>
                                : step_barriers<Step::arrive>,
         instruction.dst.empty() ? d.temporary(Width::wide) : d.result(0, Type::b64), sources,
         d.position());
}

}  // namespace warpsim::exec
