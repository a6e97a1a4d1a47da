#pragma once

#include <cstdint>

#include "base/registry.hpp"
#include "config/profile.hpp"

namespace warpsim::timing {

/// One bit for each 64 KiB page of a 2 MiB block of managed memory.
using PageMask = uint32_t;

/// Chooses what a batch of page faults brings along from one block.
class PagePrefetcher : public Policy {
 public:
  /// `all` has the block's pages, which are fewer at the end of an allocation. `present` has those
  /// that the faulting processor holds. Returns more to fetch with the `faulted` ones.
  virtual PageMask choose(PageMask faulted, PageMask present, PageMask all) = 0;
};

using PagePrefetchers = Registry<PagePrefetcher, const config::Profile&>;

}  // namespace warpsim::timing
