#pragma once

#include <cstdint>
#include <span>

#include "base/registry.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// One way of a cache set.
struct CacheLine {
  Line line : 48;
  uint64_t valid : 4;    ///< Sectors whose data is complete.
  uint64_t pending : 4;  ///< Sectors on their way. The line cannot be replaced until they are here.
  uint64_t dirty : 4;
  uint64_t copied : 1;  ///< The other L2 partition may hold a copy.
  WordMask written;     ///< Lets writes that each fill part of a sector make it valid.
  uint32_t waiters;
};

/// Chooses which line a full set gives up. Ways are numbered across the whole cache.
class Replacement {
 public:
  virtual ~Replacement() = default;

  virtual void on_insert(uint32_t way) = 0;
  virtual void on_hit(uint32_t way) = 0;
  /// Returns a position in `set`, whose first way is `first_way`. If that line has pending sectors,
  /// the new line bypasses the cache.
  virtual size_t victim(uint32_t first_way, std::span<const CacheLine> set) = 0;
};

/// Constructed from the number of ways in the cache.
using Replacements = Registry<Replacement, size_t>;

}  // namespace warpsim::timing
