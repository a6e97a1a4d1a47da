#pragma once

#include <algorithm>
#include <cstring>
#include <memory>
#include <utility>

#include "base/plugins.hpp"
#include "base/prefetch.hpp"
#include "base/zeroed_array.hpp"
#include "timing/layout.hpp"
#include "timing/memory/replacement.hpp"
#include "timing/pool.hpp"

namespace warpsim::timing {

/// A cache's size as whole sets.
struct CacheShape {
  CacheShape(int64_t bytes, int64_t wanted_ways)
      : ways(std::clamp<int64_t>(bytes / kLineBytes, 1, wanted_ways)),
        sets(std::max<int64_t>(bytes / kLineBytes / ways, 1)) {}

  int64_t bytes() const { return int64_t{sets} * ways * kLineBytes; }
  bool operator==(const CacheShape&) const = default;

  uint32_t ways, sets;
};

/// The tags of a set-associative cache whose lines are filled sector by sector, and the requests
/// that wait for those sectors. The L1 and the L2 slices are both built on it.
template <typename Waiter>
class SectorCache {
 public:
  /// Names a way, and is never 0.
  using Way = uint32_t;

  /// The outcome of a search, from which the line can be inserted.
  struct Lookup {
    Line line;
    uint32_t set;
    Way way;  ///< 0 if the line is absent.
  };

  /// `key` is the profile key that names the replacement `policy`.
  SectorCache(CacheShape shape, std::string_view key, const std::string& policy)
      : shape_(shape),
        sets_(shape.sets),
        lines_(size_t{shape.sets} * shape.ways),
        prints_(size_t{shape.sets} * shape.ways + sizeof(uint64_t)),
        filled_(shape.sets),
        replacement_(Replacements::make(key, policy, size_t{shape.sets} * shape.ways)),
        policy_state_(replacement_->state().data()),
        policy_bytes_(replacement_->state().size() / shape.sets),
        key_(key) {}

  const CacheShape& shape() const { return shape_; }
  Policy& policy() { return *replacement_; }
  CacheLine& operator[](Way way) { return lines_[way - 1]; }

  /// `rank` is the line's number among those that can come to this cache.
  Lookup find(Line line, uint64_t rank) {
    const uint32_t set = sets_(rank).place;
    const uint32_t first = set * shape_.ways;
    const uint32_t end = first + filled_[set];
    // A byte per way rules most of them out, eight at a time.
    constexpr uint64_t kOnes = 0x0101'0101'0101'0101;
    const uint64_t wanted = print_of(line) * kOnes;
    for (uint32_t group = first; group < end; group += 8) {
      uint64_t differences = 0;
      std::memcpy(&differences, &prints_[group], sizeof differences);
      differences ^= wanted;
      for (const int bit : SetBits((differences - kOnes) & ~differences & kOnes << 7)) {
        const uint32_t way = group + bit / 8;
        if (way < end && lines_[way].line == line) return {line, set, way + 1};
      }
    }
    return {line, set, 0};
  }

  /// Each readies the host's caches: for a search, a fill, or `searches` anywhere. The last does
  /// nothing, and returns false, unless that is cheaper than readying each search.
  void prepare_find(uint64_t rank) const { prepare_sets(sets_(rank).place, 1); }
  /// A large cache is better readied in two rounds. The second fetches only the likely way.
  void prepare_prints(uint64_t rank) const {
    const size_t set = sets_(rank).place;
    preload(&filled_[set], 1);
    preload(&prints_[set * shape_.ways], 1);
    preload(policy_state_ + set * policy_bytes_, policy_bytes_);
  }
  void prepare_way(Line line, uint64_t rank) const {
    const size_t set = sets_(rank).place;
    const size_t first = set * shape_.ways;
    const size_t way =
        std::find(&prints_[first], &prints_[first] + filled_[set], print_of(line)) - prints_.data();
    way < first + shape_.ways ? preload(&lines_[way], 1)
                              : preload(&lines_[first], shape_.ways * sizeof(CacheLine));
  }
  void prepare_fill(Way way) const { preload(&lines_[way - 1], 1); }
  bool prepare_all(size_t searches) const {
    waiting_.prepare(searches);
    prefetch(replacement_.get());
    if (2 * searches < shape_.sets) return false;
    prepare_sets(0, shape_.sets);
    return true;
  }

  void touch(Way way) { replacement_->on_hit(way - 1); }

  /// Makes room for an absent line, passing any line that has to go to `evict`. Returns 0 if every
  /// way of the set is waiting for data.
  template <typename Evict>
  Way insert(const Lookup& absent, Evict&& evict) {
    const uint32_t first = absent.set * shape_.ways;
    uint32_t way = first + filled_[absent.set];
    if (filled_[absent.set] < shape_.ways) {
      ++filled_[absent.set];
    } else {
      const size_t victim = replacement_->victim(first, {&lines_[first], shape_.ways});
      if (victim >= shape_.ways) fail_bad_choice(key_, "victim", static_cast<long>(victim));
      way = first + victim;
      if (lines_[way].pending != 0) return 0;
      evict(lines_[way]);
    }
    lines_[way] = {absent.line};
    prints_[way] = print_of(absent.line);
    replacement_->on_insert(way);
    return way + 1;
  }

  /// Holds `waiter` until `sectors` of the way have been filled.
  void wait(Way way, SectorMask sectors, const Waiter& waiter) {
    CacheLine& line = (*this)[way];
    line.waiters = waiting_.add({waiter, line.waiters, sectors});
  }

  /// Makes `sectors` valid, and passes each waiter that now has all that it needs to `release`,
  /// oldest first.
  template <typename Release>
  void fill(Way way, SectorMask sectors, Release&& release) {
    CacheLine& line = (*this)[way];
    line.valid |= sectors;
    line.pending &= ~sectors;
    uint32_t released = 0;
    for (uint32_t* link = &line.waiters; *link != 0;) {
      Waiting& entry = waiting_[*link];
      entry.sectors &= ~sectors;
      if (entry.sectors != 0) {
        link = &entry.next;
      } else {
        released = std::exchange(*link, std::exchange(entry.next, released));
      }
    }
    while (released != 0) {
      const Waiting entry = waiting_.take(released);
      released = entry.next;
      release(entry.waiter);
    }
  }

  /// Forgets all data, dirty or not. Lines with sectors on their way keep their place.
  void invalidate() {
    for (uint32_t set = 0; set < shape_.sets; ++set) {
      uint32_t kept = 0;
      for (uint32_t i = 0; i < filled_[set]; ++i) {
        CacheLine& line = lines_[set * shape_.ways + i];
        line.valid = line.dirty = 0;
        line.has_written = false;
        if (line.pending != 0) kept = i + 1;
      }
      filled_[set] = kept;
    }
  }

 private:
  struct Waiting {
    Waiter waiter;
    uint32_t next;
    SectorMask sectors;
  };

  void prepare_sets(size_t first, size_t count) const {
    preload(&filled_[first], count * sizeof(uint16_t));
    preload(&prints_[first * shape_.ways], count * shape_.ways);
    preload(&lines_[first * shape_.ways], count * shape_.ways * sizeof(CacheLine));
    preload(policy_state_ + first * policy_bytes_, count * policy_bytes_);
  }

  static uint8_t print_of(Line line) { return line * 0x9E3779B97F4A7C15 >> 56; }

  CacheShape shape_;
  Interleave sets_;
  ZeroedArray<CacheLine> lines_;
  ZeroedArray<uint8_t> prints_;
  ZeroedArray<uint16_t> filled_;  ///< By set: how many of its ways are in use.
  std::unique_ptr<Replacement> replacement_;
  const std::byte* policy_state_;
  size_t policy_bytes_;  ///< Per set.
  Pool<Waiting> waiting_;
  std::string_view key_;
};

}  // namespace warpsim::timing
