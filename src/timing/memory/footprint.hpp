#pragma once

#include <array>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <utility>

#include "timing/component.hpp"

namespace warpsim::timing {

/// Which sectors of one slice's lines a kernel has touched, and which of them were already there.
class Footprint {
 public:
  /// `rank` is the line's number in the slice.
  void touch(uint64_t rank, SectorMask sectors, SectorMask present) {
    const uint64_t page = rank / kLinesPerPage;
    Recent& recent = recent_[page % recent_.size()];
    if (recent.page != page) [[unlikely]] {
      put_away(recent);
      recent.page = page;
    }
    const uint64_t shift = rank % kLinesPerPage * kSectorsPerLine;
    recent.bits.add(
        {uint64_t{sectors} << shift, static_cast<uint64_t>(sectors & present) << shift});
    is_empty_ = false;
  }

  /// Takes over what the twin slice has seen. Data was warm if it was warm in either.
  void absorb(Footprint& twin) {
    put_all_away();
    twin.put_all_away();
    for (const auto& [page, other] : twin.pages_) {
      Bits& bits = pages_[page];
      bits = {bits.touched | other.touched, bits.warm | other.warm};
    }
    twin.pages_.clear();
  }

  void collect(stats::Counters& total) {
    put_all_away();
    for (const auto& entry : pages_) {
      total[Counter::footprint_bytes] +=
          int64_t{std::popcount(entry.second.touched)} * kSectorBytes;
      total[Counter::warm_bytes] += int64_t{std::popcount(entry.second.warm)} * kSectorBytes;
    }
    pages_.clear();
  }

 private:
  static constexpr uint64_t kLinesPerPage = 64 / kSectorsPerLine;
  struct Bits {
    uint64_t touched = 0, warm = 0;

    void add(const Bits& later) {
      warm |= later.warm & ~touched;
      touched |= later.touched;
    }
  };
  struct Recent {
    uint64_t page = 0;
    Bits bits;
  };

  void put_away(Recent& recent) {
    if (recent.bits.touched != 0) pages_[recent.page].add(std::exchange(recent.bits, {}));
  }
  void put_all_away() {
    if (std::exchange(is_empty_, true)) return;
    for (Recent& recent : recent_) put_away(recent);
  }

  bool is_empty_ = true;  ///< Whether `recent_` is.
  boost::unordered_flat_map<uint64_t, Bits> pages_;
  std::array<Recent, 64> recent_;  ///< Spares most touches the search of `pages_`.
};

}  // namespace warpsim::timing
