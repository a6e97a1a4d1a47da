#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/prefetch.hpp"

namespace warpsim::timing {

/// Objects that are named by small numbers, which are used again once released. 0 names none.
template <typename T>
class Pool {
 public:
  uint32_t add(T value) {
    if (free_.empty()) {
      items_.push_back(std::move(value));
      return items_.size();
    }
    const uint32_t id = free_.back();
    free_.pop_back();
    (*this)[id] = std::move(value);
    return id;
  }

  T take(uint32_t id) {
    free_.push_back(id);
    return std::move((*this)[id]);
  }

  /// Readies the host's caches for about `uses` uses, if they would touch most of it.
  void prepare(size_t uses) const {
    if (items_.size() * sizeof(T) > 8 * kHostLineBytes * uses) return;
    preload(items_.data(), items_.size() * sizeof(T));
    const size_t recent = std::min(free_.size(), uses);
    prefetch(free_.data() + free_.size() - recent, (recent + uses) * sizeof(uint32_t));
  }

  T& operator[](uint32_t id) { return items_[id - 1]; }
  const T& operator[](uint32_t id) const { return items_[id - 1]; }

 private:
  std::vector<T> items_;
  std::vector<uint32_t> free_;
};

}  // namespace warpsim::timing
