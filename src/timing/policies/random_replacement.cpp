// Replaces any line, in a sequence that is the same on every run.

#include "base/bits.hpp"
#include "timing/memory/replacement.hpp"

namespace warpsim::timing {
namespace {

class Random : public Replacement {
 public:
  explicit Random(size_t /*ways*/) {}

  void on_insert(uint32_t /*way*/) override {}
  void on_hit(uint32_t /*way*/) override {}

  size_t victim(uint32_t /*first_way*/, std::span<const CacheLine> set) override {
    size_t choice = scramble(++draws_) % set.size();
    for (size_t tries = 1; tries < set.size() && set[choice].pending != 0; ++tries) {
      choice = (choice + 1) % set.size();
    }
    return choice;
  }

 private:
  uint64_t draws_ = 0;
};

const bool kRegistered = Replacements::add<Random>("random");

}  // namespace
}  // namespace warpsim::timing
