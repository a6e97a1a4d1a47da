#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ptx/types.hpp"

namespace warpsim::exec {

/// Where a space's window begins among generic addresses. Global and constant addresses are
/// already generic.
constexpr uint64_t generic_base(ptx::Space space) {
  const bool has_window = space >= ptx::Space::shared && space != ptx::Space::constant;
  return has_window ? 0x1000'0000'0000 + (uint64_t{static_cast<uint8_t>(space)} << 32) : 0;
}

constexpr ptx::Space space_of(uint64_t generic_address) {
  for (const ptx::Space space : {ptx::Space::shared, ptx::Space::local, ptx::Space::param}) {
    if (generic_address >> 32 == generic_base(space) >> 32) return space;
  }
  return ptx::Space::global;
}

/// Whether `address` lies where only GPUs have memory.
bool is_device_address(uint64_t address);

struct Allocation {
  enum class Kind : uint8_t {
    device,
    pinned,      ///< Host memory that GPUs can reach.
    managed,     ///< Like pinned memory, its address is valid on the host too.
    registered,  ///< The program's own memory, which GPUs reach under another address.
  };

  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* data = nullptr;
  int device = 0;
  Kind kind = Kind::device;
  std::string name;

  bool holds(uint64_t begin, uint64_t bytes) const {
    return begin - address <= size && bytes <= size - (begin - address);
  }
  std::byte* at(uint64_t inside) const { return data + (inside - address); }
};

/// The memory of all GPUs. Addresses depend only on the order of allocations, and host memory is
/// taken only when it is touched.
class Memory {
 public:
  Memory(int devices, uint64_t bytes_per_device);
  Memory(Memory&&) = delete;
  ~Memory();

  /// Zero-filled. Returns nothing if the device is full.
  const Allocation* allocate(int device, uint64_t bytes, std::string name = {},
                             Allocation::Kind kind = Allocation::Kind::device,
                             void* registered = nullptr);
  /// Returns false unless `address` is the start of an allocation.
  bool release(uint64_t address);

  const Allocation* find(uint64_t address) const;
  /// The allocation that lies closest to `address`, if there is any.
  const Allocation* nearest(uint64_t address) const;
  /// Whether `address` is within a page of an allocation. An H100 lets loads from there pass.
  bool is_padding(uint64_t address) const;
  const std::map<uint64_t, Allocation>& allocations() const { return allocations_; }
  uint64_t bytes_used(int device) const { return used_[device]; }

  /// Returns whether this changed anything.
  bool set_peer_access(int device, int peer, bool enabled);
  bool can_reach(int device, const Allocation& allocation) const;

 private:
  uint64_t capacity_;
  std::map<uint64_t, Allocation> allocations_;
  std::vector<uint64_t> used_;
  std::set<std::pair<int, int>> peers_;
};

}  // namespace warpsim::exec
