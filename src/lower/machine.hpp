#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// What lowering leaves for timing: flat tables, with everything that is static worked out.

namespace warpsim::lower {

/// The pipelines of a sub-core.
enum class Unit : uint8_t { fp32, integer, fp64, half, sfu, tensor, memory, other };
constexpr size_t kUnits = 8;

/// What an operation does besides occupying its pipeline.
enum class Action : uint8_t {
  none,
  result,  ///< Marks its scoreboard ready after `latency`.
  // These go through the load/store unit.
  load,
  store,
  atomic,
  reduction,  ///< An atomic that returns nothing.
  prefetch,
  async_copy,
  shuffle,
  // These stay in the sub-core.
  load_constant,
  slow_path,  ///< Skips `detail` operations unless its item has lanes.
  barrier,
  fence,  ///< Empties the L1.
  commit_copies,
  wait_copies,  ///< Waits until at most `detail` groups of copies are unfinished.
  sleep,
  read_clock,
  // These go to Hopper's asynchronous units.
  warpgroup_product,  ///< For `detail` cycles; its warpgroup passes `bytes` times through the
                      ///< banks.
  bulk_copy,          ///< `detail` is its ptx::BulkCopy::Direction.
  bulk_reduction,     ///< The same.
  commit_group,       ///< `bytes` is an Awaited.
  wait_group,         ///< The same, until at most `detail` groups are unfinished.
  cluster_barrier,    ///< It waits if `detail` is 1, and otherwise arrives.
};

/// What a warp can commit groups of, and wait for.
enum class Awaited : uint8_t { products, copies };
/// In the `detail` of a product that commits its group.
constexpr uint16_t kCommitsGroup = 0x8000;

constexpr bool uses_load_store_unit(Action action) {
  return action >= Action::load && action <= Action::shuffle;
}

/// Results whose latency varies are counted on scoreboards. A card has six, which ptxas shares out
/// with care; having more stands in for that care.
using ScoreboardMask = uint64_t;
constexpr int kScoreboards = 64;
constexpr int kStoreScoreboard = 0;       ///< Counts stores on their way, for fences.
constexpr int kFirstCopyScoreboard = 56;  ///< The last ones take turns for groups of copies.
constexpr int kCopyGroups = kScoreboards - kFirstCopyScoreboard;

/// Pipeline occupancy is counted in fractions of a cycle, so that any width works.
constexpr int kSlotsPerCycle = 16;
constexpr int kMaxBanks = 4;
constexpr uint32_t kNoItem = ~uint32_t{0};

/// How a memory operation treats the caches.
struct AccessFlags {
  bool bypasses_l1 : 1 = false;
  bool read_only : 1 = false;
  bool merges_lanes : 1 = false;  ///< Atomics to one address are combined before they leave.
  bool adds_floats : 1 = false;
  bool uses_texture_unit : 1 = false;
  bool is_tile_part : 1 = false;  ///< `detail` indexes Program::tile_parts.
  bool is_spill : 1 = false;      ///< It has no item; `detail` is its word of local memory.
  /// A compare-and-swap that may be retried; `detail` is 1 if all threads name one address.
  bool is_swap : 1 = false;
  bool is_memory_barrier : 1 = false;  ///< On Hopper, which has a unit for them.
};

using BankReads = std::array<uint8_t, kMaxBanks>;

struct Op {
  ScoreboardMask waits_for = 0;
  uint32_t item = kNoItem;  ///< Which of the region's trace items it uses.
  uint32_t code_line = 0;   ///< Its 128-byte line of instruction memory, from the kernel's first.
  uint16_t stall = 1;       ///< Cycles until its warp can issue again; 0 pairs it with the next.
  uint16_t occupancy = 0;   ///< Of its pipeline, in kSlotsPerCycle.
  uint16_t latency = 0;
  uint16_t detail = 0;
  /// Register reads per bank: after another warp's instruction, and after its own
  /// warp's, when the reuse cache helps.
  std::array<BankReads, 2> bank_reads{};
  Unit unit = Unit::other;
  Action action = Action::none;
  uint8_t scoreboard = 0;
  uint8_t bytes = 0;  ///< Per lane.
  AccessFlags flags;
};

/// The share of a matrix tile that one load or store moves. A tile's item gives its first line and
/// the distance between lines. Lanes form rows of 2^log2_row.
struct TilePart {
  /// A distance of so many lines and bytes.
  struct Step {
    int32_t lines = 0, bytes = 0;
    bool operator==(const Step&) const = default;
  };
  Step start, per_lane, per_row;
  uint32_t log2_row = 0;
  bool operator==(const TilePart&) const = default;
};

/// Machine operations, and the rule that says which stretch of a PTX path they stand for.
struct Region {
  struct Member {
    uint32_t block = 0;
    /// An if-converted arm, which a warp may skip. Other members must all have the same lanes,
    /// except that lanes may leave an unrolled loop.
    bool optional = false;
    uint32_t items = 0;
    uint32_t ptx_instructions = 0;
  };

  std::vector<Member> members;
  uint32_t first_op = 0, end_op = 0;
  /// Whether to try the next region if this one does not match. It is the same loop, unrolled less.
  bool has_fallback = false;
  /// Set if it stops at a compare-and-swap. That region holds one failed round and names itself,
  /// and the one after it has the rest of this region's operations. Neither has members.
  uint32_t retry_region = 0;

  uint32_t items() const {
    uint32_t total = 0;
    for (const Member& member : members) total += member.items;
    return total;
  }
};

/// For listings and reports; timing does not read it.
struct OpNote {
  std::string_view mnemonic;
  uint32_t ptx_line = 0;
  uint32_t flops = 0;  ///< Per lane.
};

struct Program {
  std::vector<Op> ops;
  std::vector<OpNote> notes;
  std::vector<Region> regions;
  /// By PTX block: the first region that starts there, or kNoItem.
  std::vector<uint32_t> region_at;
  std::vector<TilePart> tile_parts;
  uint32_t code_lines = 0;
  uint32_t most_items = 0;              ///< In any one region.
  uint32_t scoreboards = 0;             ///< How many it uses, besides those for copies.
  ScoreboardMask long_scoreboards = 0;  ///< Those for results from outside the SM.
  int registers = 0;                    ///< Per thread, estimated.
  uint64_t local_bytes = 0;
  bool uses_async_units = false;
};

}  // namespace warpsim::lower
