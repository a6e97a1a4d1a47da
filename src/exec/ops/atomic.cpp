// Atomics, mbarriers and fences. Lanes take effect in order, lowest first.

#include <cstring>

#include "exec/ops/access.hpp"
#include "exec/ops/float_steps.hpp"

namespace warpsim::exec {
namespace {

/// Replaces memory by `Update(old, b, c)` and returns the old value. The argument says whether the
/// instruction polls.
template <typename T, typename Update>
void update(const Op& op, Warp& warp) {
  Access& access = warp.launch->access;
  const Lanes<T> b(warp, op.sources[0]);
  const Lanes<T> c(warp, op.sources[1]);
  auto* out = warp.at<Stored<T>>(op.result);
  LaneMask changed = 0;
  const Access::View places = access.view();
  for (const int lane : SetBits(warp.active)) {
    std::byte* const memory = places[lane];
    T old;
    std::memcpy(&old, memory, sizeof old);
    const T updated = Update{}(old, b[lane], c[lane]);
    std::memcpy(memory, &updated, sizeof updated);
    out[lane] = to_stored(old);
    changed |= static_cast<LaneMask>(to_stored(updated) != to_stored(old)) << lane;
  }
  access.changed = changed;
  warp.side_effects += changed != 0 ? 1 : 0;
  warp.lanes_hold_lock |= op.argument != 0 && changed != 0 && changed != warp.active;
}

template <typename T, typename Update>
Handler updater(Update /*lambda*/) {
  return update<T, Update>;
}

template <typename T>
Handler integer_updater(const Decoder& d) {
  switch (d.choice({"add", "exch", "cas", "min", "max", "and", "or", "xor", "inc", "dec"})) {
    case 0:
      return updater<T>(
          [](T old, T b, T) { return from_stored<T>(to_stored(old) + to_stored(b)); });
    case 1: return updater<T>([](T, T b, T) { return b; });
    case 2: return updater<T>([](T old, T b, T c) { return old == b ? c : old; });
    case 3: return updater<T>([](T old, T b, T) { return std::min(old, b); });
    case 4: return updater<T>([](T old, T b, T) { return std::max(old, b); });
    case 5: return updater<T>([](T old, T b, T) -> T { return old & b; });
    case 6: return updater<T>([](T old, T b, T) -> T { return old | b; });
    case 7: return updater<T>([](T old, T b, T) -> T { return old ^ b; });
    case 8: return updater<T>([](T old, T b, T) -> T { return old >= b ? 0 : old + 1; });
    default:
      return updater<T>([](T old, T b, T) -> T { return old == 0 || old > b ? b : old - 1; });
  }
}

template <typename T, Type kElement>
Handler half_adder() {
  return updater<T>([](T old, T b, T) {
    constexpr SmallFloat kFormat = format_of(kElement);
    uint32_t sum = 0;
    for (size_t shift = 0; shift < 8 * sizeof(T); shift += 16) {
      sum |= kFormat.encode(kFormat.decode(old >> shift) + kFormat.decode(b >> shift)) << shift;
    }
    return static_cast<T>(sum);
  });
}

/// Global memory flushes subnormal values, and shared memory keeps them.
void add_floats(const Op& op, Warp& warp) {
  const Handler handler =
      warp.launch->access.space == Space::shared
          ? updater<float>([](float old, float b, float) { return canonical(old + b); })
          : updater<float>([](float old, float b, float) {
              return canonical(flushed(flushed(old) + flushed(b)));
            });
  handler(op, warp);
}

Handler float_updater(const Decoder& d) {
  d.choice({"add"});
  switch (d.type()) {
    case Type::f16: return half_adder<uint16_t, Type::f16>();
    case Type::f16x2: return half_adder<uint32_t, Type::f16>();
    case Type::bf16: return half_adder<uint16_t, Type::bf16>();
    case Type::bf16x2: return half_adder<uint32_t, Type::bf16>();
    case Type::f32: return add_floats;
    case Type::f64: return updater<double>([](double old, double b, double) { return old + b; });
    default: d.refuse();
  }
}

void decode_update(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const Type type = d.type();
  Handler handler = nullptr;
  if (ptx::is_float(type)) {
    handler = float_updater(d);
  } else {
    d.with_integer(type, [&]<typename T>(T) { handler = integer_updater<T>(d); });
  }
  const Sources sources{d.source(1, type), d.source(d.has("cas") ? 2 : 1, type)};
  emit_locate(d, 0, instruction.space, ptx::bytes_of(type), true);
  d.emit(handler, instruction.dst.empty() ? d.temporary(width_of(type)) : d.result(0, type),
         sources, instruction.sync == ptx::SyncRole::polls ? 1 : 0);
}

/// The 64 bits of an mbarrier object, and of the state that an arrival returns.
struct MemoryBarrier {
  uint64_t pending : 20;
  uint64_t expected : 20;
  uint64_t phase : 24;
};

uint64_t arrive(uint64_t word, uint64_t count, uint64_t drops) {
  auto barrier = std::bit_cast<MemoryBarrier>(word);
  if (drops != 0) barrier.expected -= count;
  barrier.pending -= count;
  if (barrier.pending == 0) {
    barrier.pending = barrier.expected;
    ++barrier.phase;
  }
  return std::bit_cast<uint64_t>(barrier);
}

void decode_memory_barrier(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  if (d.has("pending_count")) {
    return d.apply(
        [](uint64_t state) -> uint32_t { return std::bit_cast<MemoryBarrier>(state).pending; });
  }
  const auto wide = [&](uint64_t value) { return d.constant(value, Width::wide); };
  const auto operand = [&] {
    return d.compute([](uint32_t a) { return uint64_t{a}; }, {d.source(1, Type::u32)});
  };
  const Handler arriver = updater<uint64_t>(
      [](uint64_t old, uint64_t n, uint64_t drops) { return arrive(old, n, drops); });
  const Slot state = d.temporary(Width::wide);
  emit_locate(d, 0, instruction.space, sizeof(MemoryBarrier), true);
  if (d.has("init")) {
    return d.emit(updater<uint64_t>([](uint64_t, uint64_t count, uint64_t) {
                    return std::bit_cast<uint64_t>(MemoryBarrier{count, count, 0});
                  }),
                  state, {operand(), wide(0)});
  }
  if (instruction.opcode == Opcode::mbarrier && instruction.has_any({"arrive", "arrive_drop"})) {
    return d.emit(arriver, d.result(0, Type::b64),
                  {instruction.src.size() > 1 ? operand() : wide(1), wide(d.has("arrive_drop"))});
  }
  // Copies are complete at once, so their arrival cancels the count that it adds, unless .noinc.
  if (d.has("noinc")) return d.emit(arriver, state, {wide(1), wide(0)});
  d.emit(updater<uint64_t>([](uint64_t old, uint64_t, uint64_t) { return old; }), state,
         {wide(0), wide(0)});
  if (!d.has("test_wait")) return;
  const Slot phase =
      d.has("parity")
          ? operand()
          : d.compute([](uint64_t s) -> uint64_t { return std::bit_cast<MemoryBarrier>(s).phase; },
                      {d.source(1, Type::b64)});
  d.emit(lanewise([](uint64_t now, uint64_t awaited) {
           return ((std::bit_cast<MemoryBarrier>(now).phase ^ awaited) & 1) != 0;
         }),
         d.result(0, Type::pred), {state, phase});
}

}  // namespace

void decode_atomic(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  // Every access takes effect at once, so a fence has nothing to order.
  if (opcode == Opcode::membar || opcode == Opcode::fence) return;
  opcode == Opcode::atom || opcode == Opcode::red ? decode_update(d) : decode_memory_barrier(d);
  emit_edges(d);
}

}  // namespace warpsim::exec
