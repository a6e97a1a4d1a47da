// Atomics and reductions. Lanes take effect in order, lowest first.

#include "exec/ops/atomic.hpp"

#include <cstring>

#include "exec/ops/access.hpp"
#include "exec/ops/float_steps.hpp"
#include "exec/ops/memory_barrier.hpp"

namespace warpsim::exec {
namespace {

void note_changes(Warp& warp, LaneMask changed, bool polls) {
  warp.launch->access.changed = changed;
  warp.side_effects += changed != 0 ? 1 : 0;
  warp.lanes_hold_lock |= polls && changed != 0 && changed != warp.active;
}

/// Replaces memory by `Update(old, b, c)` and returns the old value. In place of a third source is
/// the element's offset in its vector, and the argument says whether the instruction polls.
template <typename T, typename Update>
void update(const Op& op, Warp& warp) {
  const Lanes<T> b(warp, op.sources[0]);
  const Lanes<T> c(warp, op.sources[1]);
  auto* out = warp.at<Stored<T>>(op.result);
  LaneMask changed = 0;
  const Access::View places = warp.launch->access.view();
  const uint32_t offset = op.sources[2];
  for (const int lane : SetBits(warp.active)) {
    std::byte* const memory = places[lane] + offset;
    T old;
    std::memcpy(&old, memory, sizeof old);
    const T updated = Update{}(old, b[lane], c[lane]);
    std::memcpy(memory, &updated, sizeof updated);
    out[lane] = to_stored(old);
    changed |= static_cast<LaneMask>(to_stored(updated) != to_stored(old)) << lane;
  }
  note_changes(warp, changed, op.argument != 0);
}

template <typename T, typename Update>
void update_range(std::byte* memory, const std::byte* operands, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(T)) {
    T value, operand;
    std::memcpy(&value, memory + at, sizeof value);
    std::memcpy(&operand, operands + at, sizeof operand);
    value = Update{}(value, operand, operand);
    std::memcpy(memory + at, &value, sizeof value);
  }
}

struct Updater {
  Handler lanes = nullptr;
  RangeUpdate range = nullptr;
};

template <typename T, typename Update>
Updater updater(Update /*lambda*/) {
  return {update<T, Update>, update_range<T, Update>};
}

template <typename T>
Updater integer_updater(const Decoder& d) {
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

template <typename T, Type kElement, typename Combine>
Updater half_updater(Combine /*lambda*/) {
  return updater<T>([](T old, T b, T) {
    constexpr SmallFloat kFormat = format_of(kElement);
    uint32_t result = 0;
    for (size_t shift = 0; shift < 8 * sizeof(T); shift += 16) {
      result |= kFormat.encode(Combine{}(kFormat.decode(old >> shift), kFormat.decode(b >> shift)))
                << shift;
    }
    return static_cast<T>(result);
  });
}

template <typename T, Type kElement>
Updater half_updater(const Decoder& d) {
  if (d.has("min"))
    return half_updater<T, kElement>(
        [](double a, double b) { return extreme<double, false>(a, b); });
  if (d.has("max"))
    return half_updater<T, kElement>(
        [](double a, double b) { return extreme<double, true>(a, b); });
  return d.has("add") ? half_updater<T, kElement>(std::plus<>()) : Updater();
}

Updater float_adder(bool flushes) {
  return flushes ? updater<float>([](float old, float b, float) {
    return canonical(flushed(flushed(old) + flushed(b)));
  })
                 : updater<float>([](float old, float b, float) { return canonical(old + b); });
}

Updater find_updater(const Decoder& d, Type type, bool flushes) {
  switch (type) {
    case Type::f16: return half_updater<uint16_t, Type::f16>(d);
    case Type::f16x2: return half_updater<uint32_t, Type::f16>(d);
    case Type::bf16: return half_updater<uint16_t, Type::bf16>(d);
    case Type::bf16x2: return half_updater<uint32_t, Type::bf16>(d);
    case Type::f32: return d.has("add") ? float_adder(flushes) : Updater();
    case Type::f64:
      return d.has("add") ? updater<double>([](double old, double b, double) { return old + b; })
                          : Updater();
    default: break;
  }
  Updater found;
  if (!ptx::is_float(type) && ptx::bits_of(type) >= 16)
    d.with_integer(type, [&]<typename T>(T) { found = integer_updater<T>(d); });
  return found;
}

/// Global memory flushes subnormal values, and shared memory keeps them.
void add_floats(const Op& op, Warp& warp) {
  float_adder(warp.launch->access.space != Space::shared).lanes(op, warp);
}

/// A 128-bit exchange, or compare-and-swap.
struct WideSwap : LargeOp {
  using Halves = std::array<Slot, 2>;
  Halves old{}, wanted{}, replacement{};
  bool compares = false, polls = false;
};

void swap_wide(const Op& op, Warp& warp) {
  const auto& swap = large_op<WideSwap>(op, warp);
  using Value = std::array<uint64_t, 2>;
  LaneMask changed = 0;
  for (const int lane : SetBits(warp.active)) {
    const auto value_of = [&](const WideSwap::Halves& halves) {
      return Value{warp.at<uint64_t>(halves[0])[lane], warp.at<uint64_t>(halves[1])[lane]};
    };
    std::byte* memory = warp.launch->access.pointer(lane);
    Value old;
    std::memcpy(&old, memory, sizeof old);
    const Value next =
        swap.compares && old != value_of(swap.wanted) ? old : value_of(swap.replacement);
    std::memcpy(memory, &next, sizeof next);
    changed |= static_cast<LaneMask>(next != old) << lane;
    for (size_t half = 0; half < old.size(); ++half)
      warp.at<uint64_t>(swap.old[half])[lane] = old[half];
  }
  note_changes(warp, changed, swap.polls);
}

void decode_wide_swap(Decoder& d, bool polls) {
  WideSwap swap;
  swap.compares = d.choice({"exch", "cas"}) == 1;
  swap.polls = polls;
  for (size_t half = 0; half < 2; ++half) {
    swap.old[half] = d.result(half, Type::b64);
    swap.wanted[half] = d.source(1 + half, Type::b64);
    swap.replacement[half] = d.source((swap.compares ? 3 : 1) + half, Type::b64);
  }
  d.emit(swap_wide, 0, {}, d.keep(swap));
}

void decode_updates(Decoder& d, bool polls) {
  const ptx::Instruction& instruction = d.instruction();
  const Type type = d.type();
  const Handler handler = find_updater(d, type, true).lanes;
  if (handler == nullptr) d.refuse();
  const size_t count = instruction.vector_size();
  std::vector<Slot> operands;
  for (size_t i = 0; i < count; ++i) {
    const Slot operand = d.source(1 + i, type);
    // An earlier element's result may go to this register.
    operands.push_back(i == 0 ? operand : d.temporary(width_of(type)));
    if (i > 0) d.copy(operands[i], operand, width_of(type));
  }
  for (size_t i = 0; i < count; ++i) {
    const Sources sources{operands[i], d.has("cas") ? d.source(2, type) : operands[i],
                          static_cast<Slot>(i * ptx::bytes_of(type))};
    d.emit(type == Type::f32 ? add_floats : handler,
           instruction.dst.empty() ? d.temporary(width_of(type)) : d.result(i, type), sources,
           polls ? 1 : 0);
  }
}

}  // namespace

RangeUpdate range_update(const Decoder& d, Type type, bool flushes) {
  return find_updater(d, type, flushes).range;
}

void decode_atomic(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const bool polls = instruction.sync == ptx::SyncRole::polls;
  emit_locate(d, 0, instruction.space, ptx::bytes_of(d.type()) * instruction.vector_size(), true);
  const bool is_wide = d.type() == Type::b64 && instruction.vector_size() == 2;
  is_wide ? decode_wide_swap(d, polls) : decode_updates(d, polls);
  instruction.opcode == Opcode::red_async ? emit_completion(d) : emit_edges(d);
}

}  // namespace warpsim::exec
