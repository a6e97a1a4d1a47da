#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "ptx/types.hpp"
#include "trace/addresses.hpp"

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

struct Allocation {
  enum class Kind : uint8_t {
    device,
    pinned,      ///< Host memory that GPUs can reach.
    managed,     ///< It migrates between the host and the GPUs.
    registered,  ///< The program's own memory, which GPUs reach under another address.
  };

  uint64_t address = 0;
  uint64_t size = 0;
  std::byte* data = nullptr;  ///< Where the simulator finds it.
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
  /// Unless it is `paged`, managed memory has to fit on its GPU.
  Memory(int devices, uint64_t bytes_per_device, bool paged);
  Memory(Memory&&) = delete;
  ~Memory();

  /// Makes the addresses of later pinned and managed allocations valid in this process, as only one
  /// Memory can.
  void show_to_host() { is_shown_ = true; }
  bool is_shown_to_host() const { return is_shown_; }

  /// Zero-filled. Returns nothing if the device is full.
  const Allocation* allocate(int device, uint64_t bytes, std::string name = {},
                             Allocation::Kind kind = Allocation::Kind::device,
                             void* registered = nullptr);
  /// Returns false unless `address` is the start of an allocation.
  bool release(uint64_t address);

  const Allocation* find(uint64_t address) const;
  /// The allocation that gives GPUs access to an address of the host's, if there is one.
  const Allocation* mapping_of(const void* pointer) const;
  /// The allocation that lies closest to `address`, if there is any.
  const Allocation* nearest(uint64_t address) const;
  /// Whether `address` is within a page of an allocation. An H100 lets loads from there pass.
  bool is_padding(uint64_t address) const;
  const std::map<uint64_t, Allocation>& allocations() const { return allocations_; }
  uint64_t bytes_used(int device) const { return used_[device]; }
  /// The same without managed memory.
  uint64_t fixed_bytes(int device) const { return fixed_[device]; }

  /// A managed allocation that has been made or released.
  struct Change {
    uint64_t address, bytes;
    bool is_new;
  };
  std::vector<Change> take_changes() { return std::exchange(changes_, {}); }

  /// Returns whether this changed anything.
  bool set_peer_access(int device, int peer, bool enabled);
  bool has_peer_access(int device, int peer) const { return peers_.contains({device, peer}); }
  bool can_reach(int device, const Allocation& allocation) const;

 private:
  bool takes_room(Allocation::Kind kind) const;

  uint64_t capacity_;
  bool is_paged_, is_shown_ = false;
  std::map<uint64_t, Allocation> allocations_;
  std::vector<uint64_t> used_, fixed_;
  std::vector<Change> changes_;
  std::set<std::pair<int, int>> peers_;
};

}  // namespace warpsim::exec
