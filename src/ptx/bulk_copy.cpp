#include "ptx/bulk_copy.hpp"

#include <utility>

namespace warpsim::ptx {
namespace {

using Direction = BulkCopy::Direction;

std::optional<Direction> direction_of(const Instruction& instruction) {
  if (instruction.has("tensormap")) return Direction::prefetch_map;
  if (instruction.has("prefetch")) return Direction::prefetch;
  const std::pair spaces(instruction.space, instruction.source_space);
  if (spaces == std::pair(Space::global, Space::shared)) return Direction::store;
  if (spaces == std::pair(Space::shared, Space::shared) && !instruction.has("tensor"))
    return Direction::to_peer;
  if (spaces == std::pair(Space::shared, Space::global) && instruction.opcode == Opcode::bulk_copy)
    return Direction::load;
  return std::nullopt;
}

}  // namespace

std::optional<BulkCopy> bulk_copy(const Instruction& instruction) {
  const std::optional<Direction> direction = direction_of(instruction);
  if (!direction) return std::nullopt;
  BulkCopy copy{*direction};
  int rank = 0;
  for (const std::string_view name : {"1d", "2d", "3d", "4d", "5d"}) {
    ++rank;
    if (instruction.has(name)) copy.rank = rank;
  }
  const bool gathers = instruction.has_any({"im2col", "im2col_no_offs"});
  if (instruction.has("tensor") != (copy.rank > 0) || (gathers && copy.rank < 3))
    return std::nullopt;

  size_t next = 0;
  const auto take = [&](size_t count = 1) { return std::exchange(next, next + count); };
  if (copy.direction == Direction::load) copy.near = take();
  copy.far = take(1 + copy.rank);
  if (copy.direction == Direction::store || copy.direction == Direction::to_peer)
    copy.near = take();
  if (copy.rank == 0 && copy.direction != Direction::prefetch_map) copy.size = take();
  if (copy.direction == Direction::load || copy.direction == Direction::to_peer)
    copy.barrier = take();
  if (instruction.has("im2col")) copy.offsets = take(copy.rank - 2);
  if (instruction.has("multicast::cluster")) copy.receivers = take();
  if (instruction.has("L2::cache_hint")) take();
  if (next != instruction.src.size() || (copy.receivers && copy.direction != Direction::load))
    return std::nullopt;
  return copy;
}

}  // namespace warpsim::ptx
