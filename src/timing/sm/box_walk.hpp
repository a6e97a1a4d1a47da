#pragma once

#include "timing/message.hpp"
#include "trace/items.hpp"

namespace warpsim::timing {

/// Steps through a box, each time to the part of a row that lies in one line.
class BoxWalk {
 public:
  BoxWalk() = default;
  explicit BoxWalk(const trace::Box& box)
      : box_(box), rows_left_(box.row_bytes > 0 ? box.rows : 0) {}

  const trace::Box& box() const { return box_; }
  bool is_done() const { return rows_left_ == 0; }
  Line line() const { return address() / kLineBytes; }
  uint32_t bytes() const {
    return std::min<uint32_t>(box_.row_bytes - offset_, kLineBytes - address() % kLineBytes);
  }
  WordMask words() const { return low_bits(ceil_div(bytes(), 4)) << address() % kLineBytes / 4; }

  void advance() {
    offset_ += bytes();
    if (offset_ < box_.row_bytes) return;
    offset_ = 0;
    box_.base += box_.stride;
    --rows_left_;
  }

 private:
  uint64_t address() const { return box_.base + offset_; }

  trace::Box box_;
  uint32_t rows_left_ = 0, offset_ = 0;
};

}  // namespace warpsim::timing
