#pragma once

#include <cstddef>
#include <cstdint>

namespace warpsim {

constexpr size_t kHostLineBytes = 64;

// A whole GPU's state does not fit in the host's caches. Misses that are asked for together
// overlap, where misses met one by one do not.

/// Reads one byte of each line. Unlike a long run of hints, which processors drop, this always
/// works.
inline void preload(const void* data, size_t bytes) {
  const auto* first = static_cast<const volatile unsigned char*>(data);
  for (size_t offset = 0; offset < bytes; offset += kHostLineBytes)
    static_cast<void>(first[offset]);
  if (bytes > 0) static_cast<void>(first[bytes - 1]);
}

/// Hints at a few lines, at any address.
inline void prefetch(const void* data, size_t bytes = 1) {
  const auto begin = reinterpret_cast<uintptr_t>(data);
  for (uintptr_t line = begin & ~(kHostLineBytes - 1); line < begin + bytes;
       line += kHostLineBytes) {
    __builtin_prefetch(reinterpret_cast<const void*>(line));  // NOLINT(performance-no-int-to-ptr)
    asm volatile("");  // Without an effect, the compiler removes the loop.
  }
}

}  // namespace warpsim
