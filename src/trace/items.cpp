#include "trace/items.hpp"

#include "trace/addresses.hpp"

namespace warpsim::trace {

int items_of(const ptx::Instruction& instruction) {
  using ptx::Space;
  if (instruction.accesses_memory()) {
    if (instruction.space == Space::param || instruction.space == Space::frame) return 0;
    return instruction.opcode == ptx::Opcode::cp && !instruction.has("mbarrier") ? 2 : 1;
  }
  const bool has_value = instruction.has_slow_path() || instruction.is_barrier() ||
                         instruction.starts_bulk_copy() ||
                         instruction.opcode == ptx::Opcode::nanosleep;
  return has_value ? 1 : 0;
}

void Item::expand(Addresses& addresses) const {
  if (kind() == ItemKind::pattern) {
    pattern().expand(addresses);
  } else if (kind() == ItemKind::offsets) {
    const Word* offset = words_ + 4;
    const uint64_t from = base();
    if (lanes() == kAllLanes) {
      for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = from + offset[lane];
    } else {
      for (const int lane : SetBits(lanes())) addresses[lane] = from + *offset++;
    }
  } else {
    int index = 0;
    for (const int lane : SetBits(lanes())) addresses[lane] = wide(index += 2);
  }
}

bool Item::is_well_formed() const {
  const auto active = static_cast<Word>(std::popcount(lanes()));
  switch (kind()) {
    case ItemKind::step: return size() == 2;
    case ItemKind::pattern: return size() == 6 && pattern().log2_row <= 5;
    case ItemKind::offsets: return size() == 4 + active;
    case ItemKind::addresses: return size() == 2 + 2 * active;
    case ItemKind::value: return size() == 3;
    case ItemKind::edges: return words_[1] <= kWarpSize && size() >= 2 + 2 * words_[1];
    case ItemKind::box: return size() == 8 && words_[1] >> kMostClusterBlocks == 0;
  }
  return false;
}

}  // namespace warpsim::trace
