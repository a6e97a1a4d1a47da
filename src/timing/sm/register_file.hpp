#pragma once

#include <algorithm>
#include <bit>

#include "lower/machine.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// A sub-core's register banks, each of which reads one operand a cycle. An instruction's operands
/// are read within three cycles, so issue has to pause when a bank falls further behind than that
/// (Huerta et al., MICRO 2025).
class RegisterFile {
 public:
  /// Queues the reads of an instruction issued at `now`. Returns the first cycle in which the next
  /// one may issue.
  Cycle read(const lower::BankReads& reads, Cycle now) {
    // Each bank is a byte of one word, so that all four are handled at once.
    constexpr uint32_t kEach = 0x01010101;
    const auto elapsed = static_cast<uint32_t>(std::min<Cycle>(now - last_read_, 0x7F));
    const uint32_t left = (backlog_ | kEach << 7) - elapsed * kEach;
    backlog_ = (left & (left >> 7 & kEach) * 0x7F) +
               (std::bit_cast<uint32_t>(reads) << (now < shared_until_ ? 1 : 0));
    last_read_ = now;
    if ((backlog_ & ~(kReadWindow * kEach)) == 0) [[likely]]
      return now;
    return now + std::ranges::max(std::bit_cast<lower::BankReads>(backlog_)) - (kReadWindow - 1);
  }

  /// Until then, a wgmma's sums take every other cycle of each bank.
  void share_until(Cycle end) { shared_until_ = end; }

 private:
  static constexpr uint32_t kReadWindow = 3;

  uint32_t backlog_ = 0;  ///< Reads that each bank still had to do at `last_read_`.
  Cycle last_read_ = 0, shared_until_ = 0;
};

}  // namespace warpsim::timing
