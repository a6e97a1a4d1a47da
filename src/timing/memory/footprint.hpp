#pragma once

#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>

#include "timing/component.hpp"

namespace warpsim::timing {

/// Which sectors of one slice's lines a kernel has touched, and which of them were already there.
class Footprint {
 public:
  /// `rank` is the line's number in the slice.
  void touch(uint64_t rank, SectorMask sectors, SectorMask present) {
    Bits& bits = pages_[rank / kLinesPerPage];
    const uint64_t shift = rank % kLinesPerPage * kSectorsPerLine;
    bits.warm |= uint64_t{present} << shift & uint64_t{sectors} << shift & ~bits.touched;
    bits.touched |= uint64_t{sectors} << shift;
  }

  /// Takes over what the twin slice has seen. Data was warm if it was warm in either.
  void absorb(Footprint& twin) {
    for (const auto& [page, other] : twin.pages_) {
      Bits& bits = pages_[page];
      bits = {bits.touched | other.touched, bits.warm | other.warm};
    }
    twin.pages_.clear();
  }

  void collect(stats::Counters& total) {
    for (const auto& entry : pages_) {
      total[Counter::footprint_bytes] += int64_t{std::popcount(entry.second.touched)} * kSectorBytes;
      total[Counter::warm_bytes] += int64_t{std::popcount(entry.second.warm)} * kSectorBytes;
    }
    pages_.clear();
  }

 private:
  static constexpr uint64_t kLinesPerPage = 64 / kSectorsPerLine;
  struct Bits {
    uint64_t touched = 0, warm = 0;
  };

  boost::unordered_flat_map<uint64_t, Bits> pages_;
};

}  // namespace warpsim::timing
