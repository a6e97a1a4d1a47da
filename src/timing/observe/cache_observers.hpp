#pragma once

#include "timing/observe/miss_tally.hpp"
#include "timing/sm/coalescer.hpp"

// What the caches tell the recorder of miss curves. None of it affects timing.

namespace warpsim::timing {

/// Follows one SM's L1.
struct alignas(64) L1Observer {
  [[gnu::noinline]] void load(const LineAccess& access, bool keeps) {
    MissTally::Counts& counts = tally.of(access.line);
    counts.sectors += std::popcount(access.sectors);
    if (!keeps) return void(counts.always_missing += std::popcount(access.sectors));
    LruStack::Needs& needs = stack.use(access.line);
    for (const int sector : SetBits(access.sectors))
      counts.add_need(std::exchange(needs[sector], 0));
  }

  [[gnu::noinline]] void write(const LineAccess& access, bool keeps) {
    if (!keeps) return stack.invalidate(access.line, access.sectors);
    LruStack::Needs& needs = stack.use(access.line);
    for (const int sector : SetBits(full_sectors(access.filled))) needs[sector] = 0;
  }

  MissTally tally;
  LruStack stack;
};

/// Follows one L2 slice. A line's fate also depends on the twin slice, which may be running on
/// another thread, so requests are only logged here.
struct alignas(64) L2Observer {
  struct Request {
    Cycle cycle;
    Line line;
    Message::Kind kind;
    SectorMask sectors;
    bool is_counted;
  };

  /// `counted` is what the request adds to l2_sectors.
  [[gnu::noinline]] void request(const Message& message, int counted, Cycle now) {
    if (counted > 0) tally.of(message.line).sectors += counted;
    if (is_followed) log.push_back({now, message.line, message.kind, message.sectors, counted > 0});
  }

  MissTally tally;
  bool is_followed;  ///< Otherwise it only counts sectors.
  std::vector<Request> log;
  LruStack stack;
};

}  // namespace warpsim::timing
