// Cards give each block to the SM with the most room for it (Gilman et al., "Demystifying the
// Placement Policies of the NVIDIA GPU Thread Block Scheduler"). Older simulators go round.

#include <algorithm>

#include "timing/system/block_placement.hpp"

namespace warpsim::timing {
namespace {

class MostRoom : public BlockPlacement {
 public:
  size_t pick(std::span<const int16_t> room) override {
    return std::ranges::find(room, std::ranges::max(room)) - room.begin();
  }
};

class RoundRobin : public BlockPlacement {
 public:
  size_t pick(std::span<const int16_t> room) override {
    while (room[next_ % room.size()] == 0) ++next_;
    return next_++ % room.size();
  }

 private:
  size_t next_ = 0;
};

const bool kMostRoom = BlockPlacements::add<MostRoom>("most-room");
const bool kRoundRobin = BlockPlacements::add<RoundRobin>("round-robin");

}  // namespace
}  // namespace warpsim::timing
