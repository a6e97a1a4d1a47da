#pragma once

#include <array>

#include "timing/sm/coalescer.hpp"

namespace warpsim::timing {

/// Remembers what was worked out for regular accesses. Kernels repeat a few patterns all the time,
/// and the answer depends only on where in a line, or among the banks, the pattern starts.
template <typename Answer>
class PatternMemo {
 public:
  /// `start` holds the pattern's phase, and anything else that the answer depends on.
  template <typename WorkOut>
  const Answer& get(const WarpAccess& access, const trace::Pattern& pattern, uint32_t start,
                    WorkOut work_out) {
    const Key key{uint64_t{static_cast<uint32_t>(pattern.stride)} << 32 |
                      static_cast<uint32_t>(pattern.row_stride),
                  uint64_t{access.lanes} << 32 | start,
                  access.bytes << 16 | access.merged_lanes << 8 | pattern.log2_row};
    Entry& entry =
        entries_[scramble(key.strides * 0x10003 + key.lanes_and_start * 0x101 + key.widths) >>
                 kSpareBits];
    if (entry.key != key) [[unlikely]] {
      entry.key = key;
      work_out(entry.answer);
    }
    return entry.answer;
  }

 private:
  static constexpr int kSpareBits = 24;
  static constexpr size_t kEntries = 1 << (32 - kSpareBits);
  struct Key {
    uint64_t strides, lanes_and_start, widths;
    bool operator==(const Key&) const = default;
  };
  struct Entry {
    Key key;
    Answer answer;
  };

  std::array<Entry, kEntries> entries_;
};

}  // namespace warpsim::timing
