#pragma once

#include <algorithm>
#include <vector>

#include "config/profile.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// Address translation for the requests that leave one SM; the L1 itself is virtually addressed.
/// A small TLB is backed by the chip's large one, of which each SM models its own view.
class Tlb {
 public:
  explicit Tlb(const config::Profile::Tlb& tlb)
      : tlb_(tlb),
        own_(tlb.entries, tlb.entry_size),
        shared_(std::max<int64_t>(tlb.shared_reach / kSharedEntryBytes, 1), kSharedEntryBytes) {}

  /// Returns when a request that is ready at `now` has been translated. A miss holds up no hit.
  Cycle translate(Line line, Cycle now) {
    if (tlb_.entries == 0 || own_.touch(line) == Outcome::hit) return now;
    ++misses;
    // The copies and kernels that wrote the data have filled the large TLB, as far as it reaches.
    const bool walks = shared_.touch(line) == Outcome::replaced;
    return miss_port_.reserve(now, tlb_.miss_interval) + tlb_.miss_latency +
           (walks ? tlb_.walk_latency : 0);
  }

  int64_t misses = 0;

 private:
  /// Jia et al., arXiv:1804.06826, on Pascal and Volta.
  static constexpr int64_t kSharedEntryBytes = 32 << 20;

  enum class Outcome : uint8_t { hit, added, replaced };

  /// Fully associative; first in, first out.
  class Entries {
   public:
    Entries(size_t capacity, uint64_t entry_bytes)
        : capacity_(capacity), lines_per_entry_(entry_bytes / kLineBytes) {}

    Outcome touch(Line line) {
      const uint64_t page = line / lines_per_entry_;
      if (page == latest_) return Outcome::hit;
      latest_ = page;
      if (std::ranges::contains(pages_, page)) return Outcome::hit;
      if (pages_.size() < capacity_) {
        pages_.push_back(page);
        return Outcome::added;
      }
      pages_[replaced_++ % capacity_] = page;
      return Outcome::replaced;
    }

   private:
    std::vector<uint64_t> pages_;
    uint64_t latest_ = ~uint64_t{0};
    size_t capacity_, replaced_ = 0;
    uint64_t lines_per_entry_;
  };

  const config::Profile::Tlb& tlb_;
  Entries own_, shared_;
  Port miss_port_;
};

}  // namespace warpsim::timing
