#include "exec/register_slots.hpp"

#include <queue>
#include <utility>

namespace warpsim::exec {

Width width_of(ptx::Type type) {
  if (type == ptx::Type::pred) return Width::predicate;
  return ptx::bits_of(type) > 32 ? Width::wide : Width::word;
}

Slot RegisterSlots::add(Width width) {
  if (width != Width::predicate) return std::exchange(bytes_, bytes_ + slot_bytes(width));
  // Predicates are packed into word slots, to keep the others aligned.
  if (next_predicate_ % slot_bytes(Width::word) == 0) next_predicate_ = add(Width::word);
  return std::exchange(next_predicate_, next_predicate_ + slot_bytes(width));
}

// Widths never share a slot: a lane that waits elsewhere in the code still needs its own part.
// Nor do functions, because a caller's registers live through the call.
RegisterSlots::RegisterSlots(const ptx::Kernel& kernel, const Liveness& liveness)
    : slots_(kernel.registers.size(), ptx::kNone) {
  for (const uint32_t reg : kernel.call_registers)
    slots_[reg] = add(width_of(kernel.registers[reg]));

  std::vector<uint32_t> function_at;
  for (const ptx::Block& block : kernel.blocks) {
    function_at.insert(function_at.end(), block.count, block.function);
  }
  using Tenancy = std::pair<uint32_t, Slot>;  // Until when, and of which slot.
  using Pool = std::priority_queue<Tenancy, std::vector<Tenancy>, std::greater<>>;
  std::vector<std::array<Pool, 3>> pools(kernel.function_starts.size());
  for (const uint32_t reg : liveness.by_start()) {
    if (slots_[reg] != ptx::kNone) continue;
    const Liveness::Interval& life = liveness.interval(reg);
    const Width width = width_of(kernel.registers[reg]);
    Pool& pool = pools[function_at[life.begin]][static_cast<size_t>(width)];
    if (!pool.empty() && pool.top().first < life.begin) {
      slots_[reg] = pool.top().second;
      pool.pop();
    } else {
      slots_[reg] = add(width);
    }
    pool.emplace(life.end, slots_[reg]);
  }
  // The rest appear only in code that cannot be reached.
}

}  // namespace warpsim::exec
