#pragma once

#include <array>
#include <boost/unordered/unordered_flat_map.hpp>
#include <vector>

#include "timing/message.hpp"

namespace warpsim::timing {

/// A number of lines, rounded up to one of 32 steps an octave. A larger one has a larger class.
using SizeClass = uint16_t;
/// Stands for what no cache is large enough for.
constexpr SizeClass kNoSize = 1023;

SizeClass size_class(uint64_t lines);
uint64_t lines_in(SizeClass size);

/// Stands for sectored LRU caches of all sizes at once (Mattson et al., 1970). A line stays in a
/// cache that is larger than its reuse distance: the number of other lines since its last use.
class LruStack {
 public:
  /// By sector, the smallest cache that holds it.
  using Needs = std::array<SizeClass, kSectorsPerLine>;

  /// Makes `line` the most recent. Set the need of a sector to 0 to fill it.
  Needs& use(Line line);
  void invalidate(Line line, SectorMask sectors);
  void clear() { *this = {}; }

 private:
  struct Entry {
    uint32_t time = 0;
    Needs needs{kNoSize, kNoSize, kNoSize, kNoSize};
  };

  void flip(uint32_t time, int change);
  uint32_t uses_before(uint32_t time) const;
  /// Closes the gaps between the times that are in use.
  void renumber();

  boost::unordered_flat_map<Line, Entry> entries_;
  std::vector<uint64_t> latest_;  ///< A bit for each time that is some line's latest use.
  std::vector<uint32_t> sums_;    ///< A Fenwick tree of the set bits in those words.
  uint32_t now_ = 0;
};

}  // namespace warpsim::timing
