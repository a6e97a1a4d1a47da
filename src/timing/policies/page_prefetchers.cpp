// NVIDIA's driver sees a block as a binary tree of pages. Of the subtrees around a fault, it
// completes the largest that is already mostly there (uvm_perf_prefetch.c in its open modules).

#include "base/bits.hpp"
#include "timing/paging/page_prefetcher.hpp"

namespace warpsim::timing {
namespace {

class Tree : public PagePrefetcher {
 public:
  explicit Tree(const config::Profile& profile) : threshold_(profile.paging.threshold) {}

  PageMask choose(PageMask faulted, PageMask present, PageMask all) override {
    PageMask chosen = 0;
    for (const int page : SetBits(faulted)) {
      for (int width = 2; width <= 32; width *= 2) {
        const PageMask subtree = low_bits(width) << (page - page % width) & all;
        if (int64_t{100} * std::popcount(subtree & (faulted | present)) >
            threshold_ * std::popcount(subtree))
          chosen |= subtree;
      }
    }
    return chosen;
  }

 private:
  int64_t threshold_;
};

template <PageMask kChosen>
class Fixed : public PagePrefetcher {
 public:
  explicit Fixed(const config::Profile& /*profile*/) {}
  PageMask choose(PageMask /*faulted*/, PageMask /*present*/, PageMask /*all*/) override {
    return kChosen;
  }
};

const bool kTree = PagePrefetchers::add<Tree>("tree");
const bool kWholeBlock = PagePrefetchers::add<Fixed<~PageMask{0}>>("whole-block");
const bool kFaultsOnly = PagePrefetchers::add<Fixed<0>>("faults-only");

}  // namespace
}  // namespace warpsim::timing
