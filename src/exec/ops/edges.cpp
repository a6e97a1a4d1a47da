#include "exec/ops/edges.hpp"

namespace warpsim::exec {

SignalTable* Edges::table() const {
  Signals* signals = warp_.launch->signals;
  if (signals == nullptr) return nullptr;
  return is_shared_ ? &warp_.block->cluster->signals : &signals->global;
}

trace::Word Edges::new_key(const std::byte* word) const {
  Signals& signals = *warp_.launch->signals;
  if (!is_shared_) return signals.next_key++;
  trace::Word rank = 0;
  for (ThreadBlock& block : warp_.block->cluster->blocks) {
    if (std::bit_cast<uintptr_t>(word) - std::bit_cast<uintptr_t>(block.shared_memory()) <
        warp_.launch->shared_bytes) {
      rank = block.rank;
    }
  }
  return trace::kSharedKey | rank << trace::kKeyRankShift |
         (signals.next_shared_key++ & low_bits(trace::kKeyRankShift));
}

void Edges::wait(const std::byte* word) {
  if (table() == nullptr) return;
  const auto found = table()->find(word);
  if (found == table()->end()) return;
  const trace::Wait& awaited = found->second.awaited;
  if (wait_count_ == 0 || waits_[wait_count_ - 1].key != awaited.key)
    waits_[wait_count_++] = awaited;
}

void Edges::signal(const std::byte* word, bool is_seen) {
  if (table() == nullptr) return;
  const auto [entry, is_new] = table()->try_emplace(word);
  WatchedWord& watched = entry->second;
  if (is_new) watched = {{new_key(word), 0}, 0};
  if (key_count_ == 0 || keys_[key_count_ - 1] != watched.awaited.key) {
    ++watched.signals;
    keys_[key_count_++] = watched.awaited.key;
  }
  if (is_seen) watched.awaited.count = watched.signals;
}

}  // namespace warpsim::exec
