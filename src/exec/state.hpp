#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <functional>
#include <optional>
#include <string>

#include "base/dim3.hpp"
#include "base/zeroed_array.hpp"
#include "exec/memory.hpp"
#include "exec/program.hpp"
#include "trace/commands.hpp"
#include "trace/item_writer.hpp"

namespace warpsim::exec {

/// A stretch of one state space that is contiguous on the host.
struct Window {
  uint64_t begin = 0;
  uint32_t size = 0;
  std::byte* data = nullptr;
};

using LaneOffsets = std::array<int32_t, kWarpSize>;

/// Where the lanes of the current memory instruction point.
struct Access {
  enum class Shape : uint8_t {
    runs,       ///< Each kRun lanes are side by side in memory.
    repeats,    ///< Each kRun lanes have one address.
    gathered,   ///< Anywhere in one window.
    scattered,  ///< Anywhere at all.
  };
  static constexpr int kRun = 8;

  std::byte* data;
  const LaneOffsets* offsets;  ///< From `data`, unless scattered. An idle lane's is safe to read.
  Shape shape;
  ptx::Space space;
  LaneMask changed;                                         ///< The lanes that changed memory.
  std::array<std::byte*, kWarpSize> pointers;               ///< If scattered.
  std::array<std::array<std::byte, 32>, kWarpSize> strays;  ///< What stray loads read.

  /// The lanes' pointers, in a copy that writes through them cannot change.
  struct View {
    std::byte* data;
    const int32_t* offsets;
    std::byte* const* pointers;

    std::byte* operator[](int lane) const {
      return pointers != nullptr ? pointers[lane] : data + offsets[lane];
    }
  };
  View view() const {
    return shape == Shape::scattered ? View{nullptr, nullptr, pointers.data()}
                                     : View{data, offsets->data(), nullptr};
  }
  std::byte* pointer(int lane) const { return view()[lane]; }
};

/// What an access site did last. Most do the same again from another base, which is quick to check.
struct alignas(64) SiteHistory {
  LaneOffsets offsets{};  ///< From the first active lane's address.
  Window window;          ///< In global memory.
  LaneMask lanes = 0;
  int32_t lowest = 0, highest = 0;
  std::optional<trace::Pattern> pattern;  ///< With its base counted from that address too.
  Access::Shape shape = Access::Shape::gathered;
};

struct WatchedWord {
  trace::Wait awaited;  ///< For an mbarrier, the count is that at the end of its last phase.
  trace::Word signals;
};
/// By the word's host address.
using SignalTable = boost::unordered_flat_map<const std::byte*, WatchedWord>;

struct Signals {
  SignalTable global;
  trace::Word next_key = 0, next_shared_key = 0;
};

/// What kernels can see of the GPU that they run on.
struct Machine {
  int sm_count = 1;
  int max_warps_per_sm = 64;
  int64_t core_hertz = 1;
  int tensor_group = 1;
  int tensor_fraction_bits = 23;
  int reserved_shared_bytes = 0;
  std::function<void(const std::string&)> warn;
};

/// Aligned for vector instructions.
struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

/// What all warps of a launch share.
struct LaunchState {
  const Program* program;
  const Machine* machine;
  Memory* memory;
  trace::Launch shape;
  int device = 0;
  uint64_t grid_id = 0;
  uint64_t grid_workspace = 0;  ///< The address of a cooperative launch's barrier.
  std::string parameters;
  uint64_t shared_bytes = 0;
  Signals* signals = nullptr;  ///< Null unless some kernel that runs meanwhile polls.
  bool tracing = false;
  bool warned_of_padding = false;

  std::vector<CacheLine> constants;
  std::vector<SiteHistory> history;  ///< By access site.
  /// By warp of the block, then by axis.
  std::vector<std::array<std::array<uint32_t, kWarpSize>, 3>> thread_ids;
  Access access{};
  alignas(64) LaneOffsets scratch_offsets{};
  std::array<std::byte*, kWarpSize> copy_targets{};  ///< Of the cp.async in progress.
};

struct ThreadBlock;
struct Cluster;

/// Lanes of a warp that are at the same place.
struct Group {
  Edge at;
  LaneMask lanes = 0;
};

/// A warp's state at the top of a polling loop, to tell whether an iteration did anything.
struct PollSnapshot {
  Group group;
  uint64_t side_effects = 0, instructions = 0;
  size_t trace_size = 0;
  std::string carried;
};

struct Warp {
  /// The registers, and the launch's constants.
  std::array<std::byte*, 2> files{};
  LaneMask active = 0;  ///< The current group, less the lanes that a guard turns off.
  Group current;
  LaunchState* launch = nullptr;
  ThreadBlock* block = nullptr;
  uint32_t index = 0;
  trace::ItemWriter trace;
  uint64_t instructions = 0;
  uint64_t side_effects = 0;
  std::byte* local = nullptr;  ///< Each lane's local memory, one after the other.

  std::vector<Group> waiting;     ///< Highest rank first.
  std::vector<Group> held_back;   ///< Spinning, or unable to go on without those that spin.
  std::vector<Group> at_barrier;  ///< Each at the block that ends in the barrier.
  trace::Barrier barrier{};
  bool barrier_blocks = false, barrier_spans_cluster = false;
  uint32_t cluster_arrivals = 0, cluster_waits = 0;
  uint32_t barrier_votes = 0;  ///< Its own true predicates, then the whole barrier's.
  uint32_t barrier_voters = 0;
  uint64_t clock = 0;
  int64_t head_start = 0;  ///< Its turn comes when this plus `instructions` is the lowest.

  bool has_turn = false;            ///< It has already let others go first at this block.
  bool has_waited_in_vain = false;  ///< A try_wait has failed since the snapshot.
  bool lanes_hold_lock = false;     ///< Some lanes won a contest that others of the warp lost.
  uint32_t spins = 0;
  PollSnapshot snapshot;

  template <typename T>
  T* at(Slot slot) const {
    return reinterpret_cast<T*>(files[slot >> 31] + (slot & ~kConstantSlot));
  }
  LaneMask& predicate(Slot slot) const { return *at<LaneMask>(slot); }
  void set_predicate(Slot slot, LaneMask value) const {
    predicate(slot) = (predicate(slot) & ~active) | (value & active);
  }
};

struct ThreadBlock {
  struct Barrier {
    uint32_t arrived = 0, expected = 0, votes = 0, voters = 0;
    uint32_t waiting = 0;  ///< A bit per warp.
  };

  uint64_t index = 0;
  Dim3 position;
  Cluster* cluster = nullptr;
  uint32_t rank = 0;
  std::vector<Warp> warps;
  uint32_t live_warps = 0;
  std::array<Barrier, 16> barriers;
  std::vector<CacheLine> registers, shared;
  ZeroedArray<std::byte> local;
  std::shared_ptr<trace::BlockTrace> trace;

  /// What its shared addresses hold above the offset, for other blocks to use them.
  uint32_t tag = 0;

  std::byte* shared_memory() { return shared.data()->bytes.data(); }
};

/// Blocks that start together, and keep their shared memory until all have ended. A launch without
/// clusters has one for each block.
struct Cluster {
  std::vector<ThreadBlock> blocks;  ///< By rank.
  SignalTable signals;
  uint32_t live_warps = 0;
  // Its barrier.
  uint32_t phases = 0, missing_warps = 0;
  std::vector<Warp*> waiting;
};

/// "file.ptx:12: kernel k, block (0,0,0), thread (3,0,0)".
std::string place_of(const Warp& warp, int lane, const ptx::Instruction& instruction);

}  // namespace warpsim::exec
