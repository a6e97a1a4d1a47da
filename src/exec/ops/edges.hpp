#pragma once

#include "exec/state.hpp"

namespace warpsim::exec {

/// Gathers what the lanes of one access wait for and signal.
class Edges {
 public:
  /// `space` is global or shared.
  Edges(Warp& warp, ptx::Space space) : warp_(warp), is_shared_(space == ptx::Space::shared) {}

  void wait(const std::byte* word);
  /// Later polls wait for this signal, and all before it, only if it `is_seen` by them.
  void signal(const std::byte* word, bool is_seen = true);

  bool empty() const { return wait_count_ + key_count_ == 0; }
  void write() { warp_.trace.edges({waits_.data(), wait_count_}, {keys_.data(), key_count_}); }

 private:
  SignalTable* table() const;
  trace::Word new_key(const std::byte* word) const;

  Warp& warp_;
  bool is_shared_;
  size_t wait_count_ = 0, key_count_ = 0;
  std::array<trace::Wait, kWarpSize> waits_;
  std::array<trace::Word, kWarpSize> keys_;
};

}  // namespace warpsim::exec
