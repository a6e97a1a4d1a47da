#pragma once

#include <cstdint>
#include <span>

#include "base/registry.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// One way of a cache set.
struct CacheLine {
  Line line;
  SectorMask valid;    ///< Sectors whose data is complete.
  SectorMask pending;  ///< Sectors on their way. The line cannot be replaced until they are here.
  SectorMask dirty;
  bool copied : 1;       ///< The other L2 partition may hold a copy.
  bool has_written : 1;  ///< The L2 is tracking which of its words have been written.
  uint32_t waiters;
};

/// Chooses which line a full set gives up. Ways are numbered across the whole cache.
class Replacement : public Policy {
 public:
  /// What it keeps, if that is an array by way, so that the host can fetch it ahead.
  virtual std::span<const std::byte> state() const { return {}; }

  virtual void on_insert(uint32_t way) = 0;
  virtual void on_hit(uint32_t way) = 0;
  /// Returns a position in `set`, whose first way is `first_way`. If that line has pending sectors,
  /// the new line bypasses the cache.
  virtual size_t victim(uint32_t first_way, std::span<const CacheLine> set) = 0;
};

/// Constructed from the number of ways in the cache.
using Replacements = Registry<Replacement, size_t>;

}  // namespace warpsim::timing
