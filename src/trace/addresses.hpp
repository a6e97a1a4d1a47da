#pragma once

#include <cstdint>

// An address says whose memory it is. Each kind has a window, in a range that Linux leaves unused.

namespace warpsim::trace {

constexpr uint64_t kWindowBytes = uint64_t{1} << 39;
/// The first of one window for each GPU.
constexpr uint64_t kDeviceBase = 0x2000'0000'0000;
/// In traces of formats 1 and 2, the window before this one holds both pinned and managed memory.
/// It is timed as a GPU's own.
constexpr uint64_t kPinnedBase = 0x3000'0000'0000 + kWindowBytes;
constexpr uint64_t kManagedBase = kPinnedBase + kWindowBytes;

constexpr bool is_device_address(uint64_t address) {
  return address >= kDeviceBase && address < kPinnedBase;
}
constexpr bool is_managed_address(uint64_t address) {
  return address - kManagedBase < kWindowBytes;
}

/// What the driver moves of managed memory at the least. No two allocations share one.
constexpr uint64_t kManagedPageBytes = 64 << 10;

/// In an address of shared memory, the bits from here on are one more than the rank of a block of
/// the cluster, or else 0 for the block that uses it.
constexpr int kRankShift = 24;
constexpr uint32_t kMostClusterBlocks = 16;

constexpr uint64_t shared_offset(uint64_t address) { return address % (1 << kRankShift); }
constexpr uint64_t rank_of(uint64_t address, uint32_t own) {
  return address >> kRankShift == 0 ? own : (address >> kRankShift) - 1;
}

}  // namespace warpsim::trace
