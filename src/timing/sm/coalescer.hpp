#pragma once

#include <array>
#include <optional>

#include "lower/machine.hpp"
#include "timing/message.hpp"
#include "trace/items.hpp"

namespace warpsim::timing {

/// One memory operation of one warp.
struct WarpAccess {
  /// `item` must not be null.
  WarpAccess(const lower::Program& program, const lower::Op& op, trace::Item item);

  void expand(trace::Addresses& addresses) const;

  trace::Item item;
  std::optional<trace::Pattern> pattern;
  LaneMask lanes;
  uint32_t bytes;  ///< Per lane.
  /// How many lanes that update one word are served together; 0 if it is not an atomic.
  uint32_t merged_lanes = 0;
};

/// What a warp's access wants of one line.
struct LineAccess {
  Line line;
  WordMask filled;  ///< The words of which it covers every byte.
  SectorMask sectors;
  /// For an atomic: the passes over its sectors, each of which updates a word at most once.
  uint8_t updates;
  uint8_t longest_chain;  ///< The most of them in one sector.
  bool fills_passes;      ///< Whether each of them updates its whole sector.
};

/// A local access takes up to a line per lane for each of its words.
constexpr size_t kMaxLinesPerAccess = size_t{8} * kWarpSize;

struct Coalesced {
  LineAccess* end;
  /// The L1's data is in banks as shared memory's is. The most lines that need any one bank.
  uint32_t bank_passes;
};

/// Merges the lanes' addresses into lines, in order of first use.
Coalesced coalesce(const WarpAccess& access, LineAccess* out);

/// The same for local memory, where the lanes' words are interleaved from `base` on.
Coalesced coalesce_local(const WarpAccess& access, uint64_t base, LineAccess* out);

struct BankCost {
  uint16_t wavefronts;  ///< Passes through the banks.
  uint16_t conflicts;   ///< Those that a better layout would not need.
};
BankCost shared_bank_cost(const WarpAccess& access, uint32_t banks);

}  // namespace warpsim::timing
