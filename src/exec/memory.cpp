#include "exec/memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/bits.hpp"

namespace warpsim::exec {
namespace {

using trace::kWindowBytes;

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

/// Maps new pages at `address` for the program, and again for the simulator; see HostTouches.
void* map_twice(uint64_t address, uint64_t size) {
  const size_t bytes = mapped_bytes(size);
  const int file = memfd_create("warpsim", MFD_CLOEXEC);
  const auto map = [&](uint64_t at, int flags) {
    return mmap(std::bit_cast<void*>(at), bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file,
                0);
  };
  void* data = ftruncate(file, static_cast<off_t>(bytes)) == 0 ? map(0, 0) : MAP_FAILED;
  if (data != MAP_FAILED && map(address, MAP_FIXED_NOREPLACE) == MAP_FAILED)
    munmap(std::exchange(data, MAP_FAILED), bytes);
  close(file);
  return data;
}

uint64_t alignment_of(Allocation::Kind kind, uint64_t bytes) {
  if (bytes >= kDevicePage) return kDevicePage;
  return kind == Allocation::Kind::device    ? kGranule
         : kind == Allocation::Kind::managed ? trace::kManagedPageBytes
                                             : kHostPage;
}

}  // namespace

Memory::Memory(int devices, uint64_t bytes_per_device, bool paged)
    : capacity_(bytes_per_device), is_paged_(paged), used_(devices), fixed_(devices) {}

Memory::~Memory() {
  while (!allocations_.empty()) release(allocations_.begin()->first);
}

bool Memory::takes_room(Allocation::Kind kind) const {
  return kind == Allocation::Kind::device || (kind == Allocation::Kind::managed && !is_paged_);
}

const Allocation* Memory::allocate(int device, uint64_t bytes, std::string name,
                                   Allocation::Kind kind, void* registered) {
  const bool on_device = kind == Allocation::Kind::device;
  const bool is_managed = kind == Allocation::Kind::managed;
  if (bytes > (takes_room(kind) ? capacity_ - used_[device] : kWindowBytes)) return nullptr;

  // First fit, with a gap after each allocation so that an overrun lands in none.
  const uint64_t window = on_device    ? trace::kDeviceBase + device * kWindowBytes
                          : is_managed ? trace::kManagedBase
                                       : trace::kPinnedBase;
  const uint64_t alignment = alignment_of(kind, bytes);
  const auto extent = [&](uint64_t size) { return (on_device ? size : mapped_bytes(size)) + kGap; };
  uint64_t address = round_up(window + kGap, alignment);
  for (auto next = allocations_.lower_bound(window);
       next != allocations_.end() && next->first < address + extent(bytes); ++next) {
    address = std::max(address, round_up(next->first + extent(next->second.size), alignment));
  }
  if (address + extent(bytes) > window + kWindowBytes) return nullptr;

  void* data = registered != nullptr     ? registered
               : is_shown_ && is_managed ? map_twice(address, bytes)
                                         : map_pages(is_shown_ && !on_device ? address : 0, bytes);
  if (data == MAP_FAILED) return nullptr;
  if (takes_room(kind)) used_[device] += bytes;
  if (on_device) fixed_[device] += bytes;
  if (is_managed) changes_.push_back({address, bytes, true});
  return &(allocations_[address] = {address, bytes, static_cast<std::byte*>(data), device, kind,
                                    std::move(name)});
}

bool Memory::release(uint64_t address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return false;
  const Allocation& allocation = found->second;
  if (allocation.kind != Allocation::Kind::registered)
    munmap(allocation.data, mapped_bytes(allocation.size));
  if (allocation.kind == Allocation::Kind::managed) {
    if (is_shown_) munmap(std::bit_cast<void*>(address), mapped_bytes(allocation.size));
    changes_.push_back({address, allocation.size, false});
  }
  if (takes_room(allocation.kind)) used_[allocation.device] -= allocation.size;
  if (allocation.kind == Allocation::Kind::device) fixed_[allocation.device] -= allocation.size;
  allocations_.erase(found);
  return true;
}

const Allocation* Memory::mapping_of(const void* pointer) const {
  const auto address = std::bit_cast<uint64_t>(pointer);
  if (const Allocation* own = find(address))
    return own->kind != Allocation::Kind::device ? own : nullptr;
  for (auto entry = allocations_.lower_bound(trace::kPinnedBase);
       entry != allocations_.end() && entry->first < trace::kManagedBase; ++entry) {
    if (address - std::bit_cast<uint64_t>(entry->second.data) < entry->second.size)
      return &entry->second;
  }
  return nullptr;
}

const Allocation* Memory::find(uint64_t address) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return nullptr;
  --found;
  return found->second.holds(address, 1) ? &found->second : nullptr;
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
         has_peer_access(device, allocation.device);
}

}  // namespace warpsim::exec
