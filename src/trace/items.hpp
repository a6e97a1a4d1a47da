#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "base/bits.hpp"
#include "ptx/instruction.hpp"

namespace warpsim::trace {

// A warp's trace is a stream of items. Each begins with a header word and a lane mask. A step
// enters a basic block, and is followed by the items of that block's instructions, in order.

using Word = uint32_t;
using Addresses = std::array<uint64_t, kWarpSize>;

enum class ItemKind : uint8_t {
  step,       ///< The header holds the block.
  pattern,    ///< A Pattern of addresses.
  offsets,    ///< A base, then a 32-bit offset for each active lane.
  addresses,  ///< A 64-bit address for each active lane.
  value,      ///< The lanes of a slow path, a barrier's operands, or a sleep's length.
  // These belong to the item before them.
  edges,  ///< Waits and signals of an access. Its mask word counts the waits.
  box,    ///< A part of a bulk copy. Each lane's copy is some boxes and then edges.
};

constexpr uint32_t kMaxBlocks = 1 << 21;
constexpr uint32_t kMaxItemWords = 2 + 3 * kWarpSize;

/// How many items an instruction leaves each time it runs, not counting edges and boxes.
int items_of(const ptx::Instruction& instruction);

/// Lanes in rows of 2^log2_row: evenly spaced within a row, and the rows evenly spaced too.
struct Pattern {
  uint64_t base = 0;
  int32_t stride = 0;
  int32_t row_stride = 0;
  uint32_t log2_row = 5;

  int64_t offset(int lane) const {
    return int64_t{lane & ((1 << log2_row) - 1)} * stride + int64_t{lane >> log2_row} * row_stride;
  }
  void expand(Addresses& addresses) const {
    for (int lane = 0; lane < kWarpSize; ++lane) addresses[lane] = base + offset(lane);
  }
};

/// A dependence between warps. Each write to a watched word signals its key, and a poll waits
/// until the key has had as many signals as it had when the poll was executed.
struct Wait {
  Word key;
  Word count;
};

/// Set in keys of shared memory. In a cluster, the bits below it hold their block's rank.
constexpr Word kSharedKey = Word{1} << 31;
constexpr int kKeyRankShift = 27;
constexpr Word rank_of_key(Word key) { return (key & ~kSharedKey) >> kKeyRankShift; }

/// Evenly spaced rows of global memory, or one row of a peer's shared memory.
struct Box {
  uint64_t base = 0;
  int64_t stride = 0;
  Word rows = 1, row_bytes = 0;
  Word receivers = 0;   ///< A bit for each block of the cluster whose shared memory takes part.
  bool is_map = false;  ///< It is the tensor map that describes the copy.
};

/// The value item of a barrier.
struct Barrier {
  Word id : 4;
  Word warps : 7;    ///< How many take part; 0 for all of the block.
  Word arrives : 1;  ///< False for lanes that follow others of their warp to the barrier.
  Word unused : 20;
};

constexpr Word item_header(ItemKind kind, Word words, Word extra = 0) {
  return static_cast<Word>(kind) | words << 3 | extra << 11;
}

/// A view of one item.
class Item {
 public:
  Item() = default;
  explicit Item(const Word* words) : words_(words) {}

  explicit operator bool() const { return words_ != nullptr; }
  ItemKind kind() const { return static_cast<ItemKind>(words_[0] & 7); }
  Word size() const { return words_[0] >> 3 & 0xFF; }
  LaneMask lanes() const { return words_[1]; }

  Word block() const { return extra(); }
  Word value() const { return words_[2]; }

  bool is_access() const { return kind() >= ItemKind::pattern && kind() <= ItemKind::addresses; }
  ptx::Space space() const { return static_cast<ptx::Space>(extra() & 7); }
  uint64_t base() const { return wide(2); }
  Pattern pattern() const {
    return {base(), static_cast<int32_t>(words_[4]), static_cast<int32_t>(words_[5]), extra() >> 3};
  }
  /// Whether it is an access in which every lane has the base as its address.
  bool is_uniform() const { return kind() == ItemKind::pattern && (words_[4] | words_[5]) == 0; }
  /// Writes the address of each active lane.
  void expand(Addresses& addresses) const;

  Box box() const {
    return {base(), static_cast<int64_t>(wide(4)), words_[6], words_[7], words_[1], extra() != 0};
  }
  bool belongs_to_previous() const { return kind() >= ItemKind::edges; }

  std::span<const Wait> waits() const {
    return {reinterpret_cast<const Wait*>(words_ + 2), words_[1]};
  }
  std::span<const Word> signals() const {
    return {words_ + 2 + size_t{2} * words_[1], words_ + size()};
  }

  /// Whether its size fits its kind.
  bool is_well_formed() const;

 private:
  Word extra() const { return words_[0] >> 11; }
  uint64_t wide(int index) const { return words_[index] | uint64_t{words_[index + 1]} << 32; }

  const Word* words_ = nullptr;
};

}  // namespace warpsim::trace
