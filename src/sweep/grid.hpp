#pragma once

#include "config/schema.hpp"

namespace warpsim::sweep {

constexpr size_t kMostPoints = 100'000;

/// Every combination of some keys' values. The last key changes fastest.
class Grid {
 public:
  /// Each of `variations` is "KEY=A,B,C", where an item may be a range: FROM:TO:STEP or
  /// FROM:TO:xFACTOR.
  explicit Grid(const std::vector<std::string>& variations);

  size_t size() const { return size_; }
  std::vector<std::string> keys() const;
  /// Sets the keys to the values of a point, and returns those.
  std::vector<std::string> apply(size_t point, config::Profile& profile) const;

 private:
  struct Dimension {
    const config::Key* key;
    std::vector<std::string> values;
  };

  std::vector<Dimension> dimensions_;
  size_t size_ = 1;
};

}  // namespace warpsim::sweep
