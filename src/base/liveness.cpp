#include "base/liveness.hpp"

namespace warpsim {
namespace {

bool ends_with(const std::vector<uint32_t>& blocks, uint32_t block) {
  return !blocks.empty() && blocks.back() == block;
}

}  // namespace

void Liveness::begin_block(uint32_t first, uint32_t last, std::vector<uint32_t> successors) {
  blocks_.push_back({first, last, std::move(successors), {}, {}});
}

void Liveness::read(uint32_t reg, uint32_t position) {
  Register& state = registers_[reg];
  state.interval.cover(position);
  const uint32_t block = current_block();
  if (!ends_with(state.written_in, block) && !ends_with(state.read_before_write_in, block)) {
    state.read_before_write_in.push_back(block);
  }
}

void Liveness::write(uint32_t reg, uint32_t position, bool whole) {
  Register& state = registers_[reg];
  state.interval.cover(position);
  if (whole && !ends_with(state.written_in, current_block())) {
    state.written_in.push_back(current_block());
  }
}

// Walks backwards from each read, so that the cost follows the size of the answer.
void Liveness::solve() {
  for (uint32_t block = 0; block < blocks_.size(); ++block) {
    for (const uint32_t next : blocks_[block].successors) {
      blocks_[next].predecessors.push_back(block);
    }
  }
  for (uint32_t reg = 0; reg < registers_.size(); ++reg) {
    Register& state = registers_[reg];
    std::vector<uint32_t>& pending = state.read_before_write_in;
    while (!pending.empty()) {
      Block& block = blocks_[pending.back()];
      pending.pop_back();
      if (ends_with(block.live_in, reg)) continue;
      block.live_in.push_back(reg);
      state.interval.cover(block.first);
      for (const uint32_t previous : block.predecessors) {
        state.interval.cover(blocks_[previous].last);
        if (!std::ranges::binary_search(state.written_in, previous)) pending.push_back(previous);
      }
    }
  }
}

std::vector<uint32_t> Liveness::by_start() const {
  std::vector<uint32_t> order;
  for (uint32_t reg = 0; reg < registers_.size(); ++reg) {
    if (!interval(reg).empty()) order.push_back(reg);
  }
  std::ranges::stable_sort(order, {}, [&](uint32_t reg) { return interval(reg).begin; });
  return order;
}

}  // namespace warpsim
