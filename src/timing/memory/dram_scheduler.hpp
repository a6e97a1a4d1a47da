#pragma once

#include <span>

#include "base/registry.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

struct DramRequest {
  Message message;
  uint64_t row;
  uint64_t age;  ///< Lower is older.
};

/// Chooses what one bank serves next. Among banks, the controller takes whichever is ready first.
class DramScheduler : public Policy {
 public:
  static constexpr uint64_t kNoRow = ~uint64_t{0};

  /// Returns a position in `waiting`, which is oldest first and not empty.
  virtual size_t pick(std::span<const DramRequest> waiting, uint64_t open_row) = 0;
};

using DramSchedulers = Registry<DramScheduler>;

}  // namespace warpsim::timing
