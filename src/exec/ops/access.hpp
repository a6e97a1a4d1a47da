#pragma once

#include <optional>

#include "exec/decoder.hpp"

namespace warpsim::exec {

/// An address operand as a slot and an offset.
struct AddressOperand {
  Slot slot;
  int64_t offset;
  bool is_wide;
};
AddressOperand decode_address(Decoder& d, size_t index);

/// Emits the op that fills in LaunchState::access for source `index`, after checking `bytes` at
/// each lane's address. It also records the access in the trace.
void emit_locate(Decoder& d, size_t index, Space space, uint32_t bytes, bool writes);

/// Emits the op that records what the access waits for and signals, if it can do either.
void emit_edges(Decoder& d);

/// An address with its space made explicit.
struct Located {
  Space space;
  uint64_t address;
};
Located resolve_generic(Space space, uint64_t address);

/// The host memory behind one lane's access of `bytes`. Stops the run if the access would fault.
std::byte* locate_lane(Warp& warp, int lane, const AccessSite& site, uint64_t address,
                       uint64_t bytes);

/// An address operand that is followed lane by lane, and leaves nothing in the trace.
class LaneAddress {
 public:
  LaneAddress() = default;
  LaneAddress(Decoder& d, size_t index, Space space, uint32_t alignment, bool writes);

  uint64_t of(const Warp& warp, int lane) const;
  const AccessSite& site() const { return site_; }
  std::byte* locate(Warp& warp, int lane, uint64_t bytes) const {
    return locate_lane(warp, lane, site_, of(warp, lane), bytes);
  }

 private:
  AddressOperand operand_{};
  AccessSite site_{};
};

}  // namespace warpsim::exec
