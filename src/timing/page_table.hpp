#pragma once

#include <vector>

#include "timing/message.hpp"
#include "trace/addresses.hpp"
#include "trace/commands.hpp"

namespace warpsim::timing {

/// A bit for the host, and then one for each GPU.
using Places = uint32_t;
constexpr Places bit_of(int place) { return Places{1} << (place - trace::kHost); }

/// Says whose memory holds a line. Only the engine's actions change it.
class PageTable {
 public:
  /// In place of a GPU's number or trace::kHost: the access faults.
  static constexpr int kUnmapped = -2;

  /// Of managed memory.
  struct Page {
    Places copies = 0;  ///< None until it is first touched, and several only if it is read-mostly.
    Places mapped = 0;  ///< The GPUs that reach it where it is.
    bool is_allocated = false, is_moving = false;

    int first_holder() const { return std::countr_zero(copies) + trace::kHost; }
  };

  explicit PageTable(int gpus) : gpus_(gpus) {}

  static uint64_t page_of(Line line) {
    return (line * kLineBytes - trace::kManagedBase) / trace::kManagedPageBytes;
  }

  int locate(Line line, int device, bool writes) const {
    const uint64_t window = (line * kLineBytes - trace::kDeviceBase) / trace::kWindowBytes;
    if (window < gpus_) [[likely]]
      return static_cast<int>(window);
    if (line * kLineBytes - trace::kPinnedBase < trace::kWindowBytes) return trace::kHost;
    if (page_of(line) >= pages.size()) return device;
    const Page& page = pages[page_of(line)];
    if (!page.is_allocated) return device;
    if (page.is_moving || (writes && !std::has_single_bit(page.copies))) return kUnmapped;
    if ((page.copies & bit_of(device)) != 0) return device;
    return (page.mapped & bit_of(device)) != 0 ? page.first_holder() : kUnmapped;
  }

  std::vector<Page> pages;

 private:
  uint64_t gpus_;
};

}  // namespace warpsim::timing
