// First come, first served: each bank keeps its requests' order, whichever row is open.

#include "timing/memory/dram_scheduler.hpp"

namespace warpsim::timing {
namespace {

class FirstCome : public DramScheduler {
 public:
  size_t pick(std::span<const DramRequest> /*waiting*/, uint64_t /*open_row*/) override {
    return 0;
  }
};

const bool kRegistered = DramSchedulers::add<FirstCome>("fcfs");

}  // namespace
}  // namespace warpsim::timing
