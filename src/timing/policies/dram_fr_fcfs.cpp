// First ready, first come, first served (Rixner et al., ISCA 2000): hits in the open row go first.

#include <algorithm>

#include "timing/memory/dram_scheduler.hpp"

namespace warpsim::timing {
namespace {

class FirstReady : public DramScheduler {
 public:
  size_t pick(std::span<const DramRequest> waiting, uint64_t open_row) override {
    const auto hit = std::ranges::find(waiting, open_row, &DramRequest::row);
    return hit == waiting.end() ? 0 : hit - waiting.begin();
  }
};

const bool kRegistered = DramSchedulers::add<FirstReady>("fr-fcfs");

}  // namespace
}  // namespace warpsim::timing
