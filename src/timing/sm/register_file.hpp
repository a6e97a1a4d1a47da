#pragma once

#include <algorithm>
#include <array>

#include "lower/machine.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// A sub-core's register banks, each of which reads one operand a cycle. An instruction's operands
/// are read within three cycles, so issue has to pause when a bank falls further behind than that
/// (Huerta et al., MICRO 2025).
class RegisterFile {
 public:
  /// Queues the reads of an instruction issued at `now`, a nibble per bank. Returns the first cycle
  /// in which the next one may issue.
  Cycle read(uint32_t reads, Cycle now) {
    Cycle last = 0;
    for (Cycle& free : bank_free_) {
      free = std::max(free, now) + (reads & 0xF);
      last = std::max(last, free);
      reads >>= 4;
    }
    return last - (kReadWindow - 1);
  }

 private:
  static constexpr Cycle kReadWindow = 3;

  std::array<Cycle, lower::kMaxBanks> bank_free_{};
};

}  // namespace warpsim::timing
