#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

namespace warpsim::timing {

/// Core clock cycles since the run began.
using Cycle = int64_t;
constexpr Cycle kNever = std::numeric_limits<Cycle>::max() / 8192;

/// The finer time in which other clock domains keep their state.
using Tick = int64_t;
constexpr Tick kTicksPerCycle = 4096;
constexpr Tick to_ticks(Cycle cycle) { return cycle * kTicksPerCycle; }
/// The cycle in which `tick` falls.
constexpr Cycle to_cycle(Tick tick) {
  return static_cast<Cycle>(static_cast<uint64_t>(tick) / kTicksPerCycle);
}

constexpr int kLineBytes = 128;
constexpr int kSectorBytes = 32;
constexpr int kSectorsPerLine = kLineBytes / kSectorBytes;

/// An address divided by kLineBytes.
using Line = uint64_t;
/// One bit per sector of a line.
using SectorMask = uint8_t;
constexpr SectorMask kAllSectors = 0xF;
/// One bit per 4-byte word of a line.
using WordMask = uint32_t;

/// The sectors in which `words` has any word, and those in which it has every word.
constexpr SectorMask touched_sectors(WordMask words) {
  // Sets the top bit of each byte that is not zero, then gathers those four bits.
  const WordMask tops = (((words & 0x7F7F7F7F) + 0x7F7F7F7F) | words) & 0x80808080;
  return tops * 0x00204081 >> 28;
}
constexpr SectorMask full_sectors(WordMask words) { return touched_sectors(~words) ^ kAllSectors; }

using ComponentId = uint16_t;

/// The value of an atomic's message.
struct alignas(uint32_t) AtomicWork {
  enum class Operands : uint8_t { whole_sectors, parts_of_sectors, sectors_of_doubles };

  uint8_t updates;  ///< Passes over a sector.
  uint8_t chain;    ///< The most of them in one sector. Each of those travels as its own packet.
  Operands operands;
  bool fits_in_header : 1;  ///< It has one operand.
  bool adds_floats : 1;
  uint8_t unused : 6 = 0;
};

/// All that components say to each other.
struct Message {
  enum class Kind : uint8_t {
    // Requests to an L2 slice or a DRAM controller, each answered by `data` or `done`.
    read,
    write,
    atomic,
    reduction,
    data,
    done,
    invalidate,  ///< From a line's home slice to the one that has a copy.
    // Between the block dispatcher and the SMs. `value` says which of the GPU's kernels it is.
    start_block,
    block_done,
    sm_drained,   ///< `token` counts the blocks.
    save_blocks,  ///< `line` holds the bytes of their state.
    blocks_saved,
    restore_blocks,
    // Between the SMs and the signal board; `line` holds the key.
    signal,
    wait,
    wake,
    // From SM to SM, through their ClusterNetwork; `value` counts bytes. Signals go that way too.
    peer_access,  ///< `value` is a PeerBytes.
    peer_answer,
    peer_copy,  ///< A write that is not answered.
    multicast,  ///< Data from the L2 that another SM asked for.
    // Between an SM and that network's barriers; `line` names the cluster.
    cluster_arrive,
    cluster_leave,
    cluster_release,
    packet,  ///< Between the nodes of the fabric; `token` names it.
    begin,   ///< Starts a dispatcher on a kernel, or a hub on the work that it has been given.
  };

  Cycle arrives = 0;
  Line line = 0;
  uint32_t token = 0;  ///< The requester's own, returned in the answer.
  uint32_t value =
      0;  ///< The words that a write fills, AtomicWork (also in its answer), or a number.
  ComponentId from = 0, to = 0;
  Kind kind = Kind::read;
  SectorMask sectors : kSectorsPerLine = 0;
  /// A kernel's global or local data, not instructions, constants or a copy.
  bool is_data : 1 = false;
  bool is_combined : 1 = false;  ///< A write that travels inside an earlier one, at no cost.
  uint16_t serial = 0;  ///< Counts its sender's messages, which orders those that arrive together.
};

/// What an access to another SM's shared memory sends, and gets back.
struct PeerBytes {
  uint16_t out, back;
};

/// On a ClusterNetwork, a token's upper bits hold the number of the SM at the other end.
constexpr int kPeerShift = 20;
constexpr uint32_t kOwnTokenBits = (1U << kPeerShift) - 1;

/// The pieces in which a request crosses to the L2: a header, and one for each sector of data.
inline int flits_of(const Message& request) {
  if (request.kind == Message::Kind::read) return 1;
  if (request.is_combined) return 0;
  if (request.kind == Message::Kind::write) return 1 + std::popcount<SectorMask>(request.sectors);
  const auto work = std::bit_cast<AtomicWork>(request.value);
  return work.fits_in_header
             ? 1
             : std::max(1 + std::popcount<SectorMask>(request.sectors), int{work.updates});
}

/// A link or pipeline that serves one thing after another, in order of arrival.
class Port {
 public:
  /// Returns when its service begins.
  int64_t reserve(int64_t arrival, int64_t duration) {
    const int64_t start = arrival > free_ ? arrival : free_;
    free_ = start + duration;
    return start;
  }
  int64_t free_at() const { return free_; }

 private:
  int64_t free_ = 0;
};

}  // namespace warpsim::timing
