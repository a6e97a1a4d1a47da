#pragma once

#include <cstddef>
#include <cstdint>

namespace warpsim {

constexpr size_t kHostLineBytes = 64;

/// Asks the host's caches for memory that is about to be used. A whole GPU's state does not fit in
/// them, and misses that are asked for together overlap where misses met one by one do not.
inline void prefetch(const void* data, size_t bytes = 1) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  for (uintptr_t line = begin & ~(kHostLineBytes - 1); line < begin + bytes; line += kHostLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));  // NOLINT(performance-no-int-to-ptr)
    asm volatile("");  // Without an effect, the compiler removes the loop.
  }
}

}  // namespace warpsim
