#include "exec/memory.hpp"

#include <sys/mman.h>

#include "base/bits.hpp"

namespace warpsim::exec {
namespace {

// Each GPU has a window of addresses, in a range that Linux leaves unused.
constexpr uint64_t kDeviceBase = 0x2000'0000'0000;
constexpr uint64_t kHostVisibleBase = 0x3000'0000'0000;
constexpr uint64_t kWindowBytes = uint64_t{1} << 39;

constexpr uint64_t kGranule = 512;
/// A multiple of 4 KiB, so that buffers lie among the L2's slices as a card's would.
constexpr uint64_t kGap = 4096;
constexpr uint64_t kHostPage = 4096;
constexpr uint64_t kDevicePage = 2 << 20;

uint64_t mapped_bytes(uint64_t size) {
  return round_up(std::max<uint64_t>(size, 1), size >= kDevicePage ? kDevicePage : kHostPage);
}

/// At `address`, or anywhere if that is 0.
void* map_pages(uint64_t address, uint64_t size) {
  const int flags =
      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (address != 0 ? MAP_FIXED_NOREPLACE : 0);
  void* data =
      mmap(std::bit_cast<void*>(address), mapped_bytes(size), PROT_READ | PROT_WRITE, flags, -1, 0);
  if (data != MAP_FAILED && size >= kDevicePage) madvise(data, mapped_bytes(size), MADV_HUGEPAGE);
  return data;
}

}  // namespace

bool is_device_address(uint64_t address) {
  return address >= kDeviceBase && address < kHostVisibleBase;
}

Memory::Memory(int devices, uint64_t bytes_per_device)
    : capacity_(bytes_per_device), used_(devices) {}

Memory::~Memory() {
  while (!allocations_.empty()) release(allocations_.begin()->first);
}

const Allocation* Memory::allocate(int device, uint64_t bytes, std::string name,
                                   Allocation::Kind kind, void* registered) {
  const bool on_device = kind == Allocation::Kind::device;
  if (bytes > (on_device ? capacity_ - used_[device] : kWindowBytes)) return nullptr;

  // First fit, with a gap after each allocation so that an overrun lands in none.
  const uint64_t window = on_device ? kDeviceBase + device * kWindowBytes : kHostVisibleBase;
  const uint64_t alignment = bytes >= kDevicePage ? kDevicePage : on_device ? kGranule : kHostPage;
  const auto extent = [&](uint64_t size) { return (on_device ? size : mapped_bytes(size)) + kGap; };
  uint64_t address = round_up(window + kGap, alignment);
  for (auto next = allocations_.lower_bound(window);
       next != allocations_.end() && next->first < address + extent(bytes); ++next) {
    address = std::max(address, round_up(next->first + extent(next->second.size), alignment));
  }
  if (address + extent(bytes) > window + kWindowBytes) return nullptr;

  void* data = registered != nullptr ? registered : map_pages(on_device ? 0 : address, bytes);
  if (data == MAP_FAILED) return nullptr;
  if (on_device) used_[device] += bytes;
  return &(allocations_[address] = {address, bytes, static_cast<std::byte*>(data), device, kind,
                                    std::move(name)});
}

bool Memory::release(uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return false;
  const Allocation& allocation = found->second;
  if (allocation.kind != Allocation::Kind::registered)
    munmap(allocation.data, mapped_bytes(allocation.size));
  if (allocation.kind == Allocation::Kind::device) used_[allocation.device] -= allocation.size;
  allocations_.erase(found);
  return true;
}

const Allocation* Memory::find(uint64_t address) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin() || !(--found)->second.holds(address, 1)) return nullptr;
  return &found->second;
}

const Allocation* Memory::nearest(uint64_t address) const {
  const auto above = allocations_.upper_bound(address);
  if (above == allocations_.begin()) return allocations_.empty() ? nullptr : &above->second;
  const Allocation& below = std::prev(above)->second;
  const bool above_is_nearer =
      above != allocations_.end() && above->first + below.address + below.size < 2 * address;
  return above_is_nearer ? &above->second : &below;
}

bool Memory::is_padding(uint64_t address) const {
  const Allocation* neighbour = nearest(address);
  return neighbour != nullptr && address + kDevicePage > neighbour->address &&
         address < neighbour->address + neighbour->size + kDevicePage;
}

bool Memory::set_peer_access(int device, int peer, bool enabled) {
  return enabled ? peers_.emplace(device, peer).second : peers_.erase({device, peer}) > 0;
}

bool Memory::can_reach(int device, const Allocation& allocation) const {
  return allocation.kind != Allocation::Kind::device || allocation.device == device ||
         peers_.contains({device, allocation.device});
}

}  // namespace warpsim::exec
