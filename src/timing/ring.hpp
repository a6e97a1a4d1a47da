#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "base/prefetch.hpp"

namespace warpsim::timing {

/// A queue that its user never fills beyond `capacity`.
template <typename T>
class Ring {
 public:
  explicit Ring(size_t capacity) : items_(std::bit_ceil(capacity)), mask_(items_.size() - 1) {}

  bool empty() const { return head_ == tail_; }
  size_t size() const { return tail_ - head_; }
  T& front() { return items_[head_ & mask_]; }
  /// Returns the new last item, to be filled in.
  T& push_back() { return items_[tail_++ & mask_]; }
  /// The item stays readable until the next push.
  void pop_front() {
    if (++head_ == tail_) head_ = tail_ = 0;  // A short queue then stays in few host cache lines.
  }
  void prepare() const {
    preload(items_.data(), std::min<size_t>(empty() ? 4 : tail_ + 4, items_.size()) * sizeof(T));
  }

 private:
  std::vector<T> items_;
  uint32_t mask_, head_ = 0, tail_ = 0;
};

}  // namespace warpsim::timing
