#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

namespace warpsim {

/// Where registers hold a value that is still needed. Describe each block in layout order, then
/// call solve(). Positions are the caller's own, and must grow from block to block.
class Liveness {
 public:
  /// From a register's first to its last live position.
  struct Interval {
    uint32_t begin = std::numeric_limits<uint32_t>::max();
    uint32_t end = 0;

    bool empty() const { return begin > end; }
    void cover(uint32_t position) {
      begin = std::min(begin, position);
      end = std::max(end, position);
    }
  };

  explicit Liveness(size_t registers) : registers_(registers) {}

  void begin_block(uint32_t first, uint32_t last, std::vector<uint32_t> successors);
  void read(uint32_t reg, uint32_t position);
  /// A write that is not `whole`, such as a guarded one, leaves the older value live.
  void write(uint32_t reg, uint32_t position, bool whole);
  void solve();

  const std::vector<uint32_t>& live_in(uint32_t block) const { return blocks_[block].live_in; }
  const Interval& interval(uint32_t reg) const { return registers_[reg].interval; }
  /// The registers that are live anywhere, by the start of their intervals.
  std::vector<uint32_t> by_start() const;

 private:
  struct Block {
    uint32_t first, last;
    std::vector<uint32_t> successors, predecessors, live_in;
  };
  struct Register {
    Interval interval;
    std::vector<uint32_t> read_before_write_in, written_in;
  };

  uint32_t current_block() const { return static_cast<uint32_t>(blocks_.size() - 1); }

  std::vector<Block> blocks_;
  std::vector<Register> registers_;
};

}  // namespace warpsim
