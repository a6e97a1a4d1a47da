#pragma once

#include <map>
#include <optional>

#include "timing/fabric/fabric.hpp"
#include "timing/paging/page_prefetcher.hpp"

namespace warpsim::timing {

/// Some pages of one block that are wanted in one place.
struct Move {
  uint64_t block = 0;  ///< Its first page.
  PageMask pages = 0;
  int to = trace::kHost;
  PageMask written = 0;  ///< Of these, even read-mostly ones lose their other copies.
};

/// The driver's books: where each page of managed memory is, what the program has advised, and what
/// fills each GPU. It takes no time.
class Residency {
 public:
  /// The bytes of a move that come from each place.
  using Sources = std::map<int, uint64_t>;

  Residency(const config::Profile& profile, PageTable& table, Fabric& fabric);

  void allocate(uint64_t address, uint64_t bytes);
  void release(uint64_t address, uint64_t bytes);
  void advise(const trace::Transfer& range, trace::Advice advice);
  /// What cudaMalloc has taken.
  void set_fixed_bytes(int device, uint64_t bytes);
  uint64_t peak_bytes(int device) const { return gpus_[device].peak_bytes; }

  /// The allocated pages that hold any of these bytes, a block at a time.
  std::vector<Move> moves_for(uint64_t address, uint64_t bytes, int to, bool writes) const;
  uint64_t block_of(uint64_t page) const { return notes_[page].block; }
  PageMask pages_in(uint64_t block) const;
  PageMask untouched(uint64_t block) const;
  PageMask held_by(int place, uint64_t block) const;
  /// Those of its pages that are not yet as it wants them, nor on their way anywhere.
  PageMask needed(const Move& move) const;

  /// Gives a GPU's fault a mapping instead of the page, if advice says so.
  bool map_remotely(uint64_t page, int device, bool writes);
  /// Whether advice keeps a page from being brought along by a GPU's faults.
  bool prefers_elsewhere(uint64_t page, int device) const;

  bool has_room(const Move& move) const;
  /// What makes room: the block that came to the GPU longest ago, unless all are moving.
  std::optional<Move> victim_for(const Move& move) const;
  bool has_moving_pages() const { return moving_pages_ > 0; }

  /// Books a move of needed pages. Nobody can use them until they arrive().
  Sources depart(const Move& move);
  /// The same for a victim, of which only the last copies travel.
  Sources evict(const Move& victim, int device);
  void arrive(const Move& move);

 private:
  struct Notes {
    uint64_t block = 0;
    uint32_t bytes = 0;
    Places accessed_by = 0;
    std::optional<int> preferred;
    bool is_read_mostly = false;
  };
  struct Gpu {
    uint64_t fixed_bytes = 0, managed_bytes = 0, peak_bytes = 0;
    std::map<uint64_t, uint64_t> age_of_block, block_by_age;
  };

  template <typename Test>
  PageMask select(uint64_t block, PageMask pages, Test test) const;
  bool can_reach(int device, int place) const;
  void set_copies(uint64_t page, Places copies);
  void forget_if_gone(int device, uint64_t block);
  void publish(uint64_t page);

  const config::Profile& profile_;
  std::vector<PageTable::Page>& pages_;
  Fabric& fabric_;
  std::vector<Notes> notes_;  ///< By page.
  std::vector<Gpu> gpus_;
  uint64_t arrivals_ = 0, moving_pages_ = 0;
};

}  // namespace warpsim::timing
