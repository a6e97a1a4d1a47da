#pragma once

#include <cstdint>
#include <vector>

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

  T& operator[](uint32_t id) { return items_[id - 1]; }
  const T& operator[](uint32_t id) const { return items_[id - 1]; }

 private:
  std::vector<T> items_;
  std::vector<uint32_t> free_;
};

}  // namespace warpsim::timing
