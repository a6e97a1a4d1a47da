// Bulk and tensor copies, which take effect at once. The trace gets the rows of global memory that
// each one touches.

#include "ptx/bulk_copy.hpp"

#include <boost/container/static_vector.hpp>
#include <cstring>

#include "base/error.hpp"
#include "exec/ops/access.hpp"
#include "exec/ops/atomic.hpp"
#include "exec/ops/float_steps.hpp"
#include "exec/ops/memory_barrier.hpp"
#include "exec/tensor_map.hpp"

namespace warpsim::exec {
namespace {

using Direction = ptx::BulkCopy::Direction;
using Element = TensorMap::Element;

constexpr uint32_t kPieceBytes = 16;
constexpr uint32_t kTileAlignment = 128;
constexpr size_t kLongestRowBytes = 2048;

struct BulkOp : LargeOp {
  ptx::BulkCopy form;
  LaneAddress far, near, barrier;
  Slot size = 0, receivers = 0;
  TensorMap::ByAxis<Slot> coordinates{}, shifts{};
  /// For a reduction, by a tensor's element; a plain one has the first.
  std::array<RangeUpdate, TensorMap::kElements> updates{};
};

/// A load of TF32 elements rounds them.
void round_elements(std::byte* data, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, data + at, sizeof value);
    const uint32_t rounded = kTensorFloat.encode(value) << 13;
    std::memcpy(data + at, &rounded, sizeof rounded);
  }
}

/// One lane's copy.
class LaneCopy {
 public:
  LaneCopy(const BulkOp& op, Warp& warp, int lane)
      : op_(op), warp_(warp), lane_(lane), edges_(warp, Space::shared) {}

  void run() {
    if (op_.form.direction == Direction::prefetch_map) {
      record_map();
    } else {
      op_.form.rank > 0 ? copy_tensor() : copy_range();
    }
    flush_box();
    edges_.write();
  }

 private:
  using Pointers = boost::container::static_vector<std::byte*, trace::kMostClusterBlocks>;

  const ptx::Instruction& instruction() const { return *op_.far.site().instruction; }
  uint32_t word(Slot slot) const { return Lanes<uint32_t>(warp_, slot)[lane_]; }
  [[noreturn]] void refuse(std::string_view problem) const {
    fail("{}: '{}' {}", place_of(warp_, lane_, instruction()), instruction().mnemonic, problem);
  }

  /// Leaves room for the rest of the block's items.
  void flush_box() {
    warp_.trace.make_room(trace::ItemWriter::kBoxWords + trace::kMaxItemWords +
                          warp_.launch->program->blocks[warp_.current.at.block].trace_words);
    if (box_.row_bytes != 0) warp_.trace.box(std::exchange(box_, {}));
  }

  void record_row(uint64_t address, uint32_t bytes) {
    if (box_.rows == 1) box_.stride = static_cast<int64_t>(address - box_.base);
    if (bytes == box_.row_bytes && !box_.is_map && address == box_.base + box_.rows * box_.stride) {
      ++box_.rows;
      return;
    }
    flush_box();
    box_ = {.base = address, .row_bytes = bytes, .receivers = receivers_};
  }

  /// A map among the parameters is at hand in the constant cache.
  void record_map() {
    const Located at = resolve_generic(op_.far.site().space, op_.far.of(warp_, lane_));
    if (at.space == Space::param) return;
    box_ = {.base = at.address, .row_bytes = TensorMap::kBytes, .is_map = true};
  }

  /// The place that an operand names, in each block that a multicast goes to.
  Pointers in_each_receiver(const LaneAddress& operand, uint64_t bytes) {
    const uint64_t address = operand.of(warp_, lane_);
    if (!op_.form.receivers) return {operand.locate(warp_, lane_, bytes)};
    Pointers places;
    for (const uint64_t rank : SetBits(receivers_)) {
      places.push_back(locate_lane(warp_, lane_, operand.site(),
                                   trace::shared_offset(address) | (rank + 1) << trace::kRankShift,
                                   bytes));
    }
    return places;
  }

  Pointers locate_near(uint64_t bytes) {
    if (!op_.form.near) return {};
    ++warp_.side_effects;
    const LaneAddress& target = op_.form.direction == Direction::to_peer ? op_.far : op_.near;
    const uint64_t rank = trace::rank_of(target.of(warp_, lane_), warp_.block->rank);
    receivers_ =
        op_.form.receivers ? word(op_.receivers) & 0xFFFF : 1U << rank % trace::kMostClusterBlocks;
    return in_each_receiver(op_.near, bytes);
  }

  void complete(uint32_t bytes) {
    if (!op_.form.barrier) return;
    for (std::byte* barrier : in_each_receiver(op_.barrier, sizeof(uint64_t)))
      complete_transfer(barrier, bytes, edges_);
  }

  /// A prefetch never faults.
  void prefetch(uint64_t address, uint32_t bytes) {
    const Allocation* allocation = warp_.launch->memory->find(address);
    if (allocation != nullptr && allocation->holds(address, bytes)) record_row(address, bytes);
  }

  void deliver(std::byte* to, const std::byte* from, uint32_t bytes, Element element = {}) const {
    if (instruction().opcode == Opcode::bulk_copy) return void(std::memmove(to, from, bytes));
    const RangeUpdate update = op_.updates[static_cast<size_t>(element)];
    if (update == nullptr) refuse("cannot combine elements of its tensor's type");
    update(to, from, bytes);
  }

  void copy_range() {
    const uint32_t bytes = word(op_.size);
    if (bytes % kPieceBytes != 0)
      refuse(fmt::format("copies {} bytes, not a multiple of 16", bytes));
    if (bytes == 0) return;
    const uint64_t address = op_.far.of(warp_, lane_);
    if (op_.form.direction == Direction::prefetch) return prefetch(address, bytes);
    std::byte* far = op_.far.locate(warp_, lane_, bytes);
    for (std::byte* near : locate_near(bytes))
      op_.form.direction == Direction::load ? deliver(near, far, bytes) : deliver(far, near, bytes);
    record_row(address, bytes);
    complete(bytes);
  }

  TensorMap read_map() {
    TensorMap map;
    std::memcpy(&map, op_.far.locate(warp_, lane_, TensorMap::kBytes), sizeof map);
    if (const std::string_view problem = map.problem(); !problem.empty())
      refuse(fmt::format("has a bad tensor map: {}", problem));
    if (map.last_axis + 1 != op_.form.rank)
      refuse(fmt::format("has a tensor map of {} dimensions", map.last_axis + 1));
    if ((map.gathers_pixels != 0) != instruction().has_any({"im2col", "im2col_no_offs"}))
      refuse("and its tensor map disagree about im2col");
    record_map();
    return map;
  }

  void copy_tensor() {
    const TensorMap map = read_map();
    TensorMap::Corner corner;
    for (size_t axis = 0; axis <= map.last_axis; ++axis) {
      corner.at[axis] = static_cast<int32_t>(word(op_.coordinates[axis]));
      corner.shift[axis] = static_cast<uint16_t>(word(op_.shifts[axis]));
    }
    if (int64_t{corner.at[0]} * map.element_bytes() % kPieceBytes != 0)
      refuse(fmt::format("starts at element {} of a row, not at a multiple of 16 bytes",
                         corner.at[0]));
    const uint32_t pitch = std::max(map.row_bytes(), map.swizzle_bytes());
    const Pointers tiles = locate_near(uint64_t{pitch} * map.rows());
    if (tiles.empty()) {
      return map.for_each_row(corner, [&](const TensorMap::Row& row) {
        if (row.inside > 0) prefetch(row.address, row.inside);
      });
    }
    uint32_t offset = 0;
    map.for_each_row(corner, [&](const TensorMap::Row& row) {
      copy_row(map, row, tiles, std::exchange(offset, offset + pitch));
    });
    complete(map.row_bytes() * map.rows());
  }

  void copy_row(const TensorMap& map, TensorMap::Row row, const Pointers& tiles, uint32_t offset) {
    const bool loads = op_.form.direction == Direction::load;
    // A card stores whole pieces, even past the end of a row.
    if (!loads) row.inside = round_up(row.inside, kPieceBytes);
    std::byte* global = nullptr;
    if (row.inside > 0) {
      global = locate_lane(warp_, lane_, {&instruction(), Space::global, 0, 1, !loads}, row.address,
                           row.inside);
      record_row(row.address, row.inside);
    }
    std::array<uint16_t, kLongestRowBytes / 2> words;
    auto* staged = reinterpret_cast<std::byte*>(words.data());
    const uint32_t bytes = map.row_bytes();
    if (loads && row.inside < bytes)
      std::fill_n(words.data(), bytes / 2, map.fills_with_nan != 0 ? kOutsideNan : 0);
    if (loads && row.inside > 0) std::memcpy(staged + row.before, global, row.inside);
    if (loads && map.element >= Element::tf32) round_elements(staged + row.before, row.inside);

    const uint32_t start = trace::shared_offset(op_.near.of(warp_, lane_));
    for (std::byte* tile : tiles) {
      for (uint32_t at = 0; at < bytes; at += kPieceBytes) {
        std::byte* piece = tile + (swizzled(start + offset + at, map.swizzle_bytes()) - start);
        loads ? std::memcpy(piece, staged + at, kPieceBytes)
              : std::memcpy(staged + at, piece, kPieceBytes);
      }
    }
    if (!loads && row.inside > 0) deliver(global, staged + row.before, row.inside, map.element);
  }

  const BulkOp& op_;
  Warp& warp_;
  int lane_;
  Edges edges_;
  trace::Box box_;
  trace::Word receivers_ = 0;
};

void copy_each_lane(const Op& op, Warp& warp) {
  warp.trace.value(warp.active, 0);
  for (const int lane : SetBits(warp.active))
    LaneCopy(large_op<BulkOp>(op, warp), warp, lane).run();
}

void find_updates(const Decoder& d, BulkOp& op) {
  if (op.form.rank == 0) {
    op.updates[0] = range_update(d, d.type(), false);
    if (op.updates[0] == nullptr) d.refuse();
    return;
  }
  for (size_t i = 0; i < op.updates.size(); ++i) {
    const auto element = static_cast<Element>(i);
    op.updates[i] =
        range_update(d, element >= Element::tf32 ? Type::f32 : TensorMap::type_of(element),
                     element == Element::f32_ftz || element == Element::tf32_ftz);
  }
}

}  // namespace

void decode_bulk_copy(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  if (!instruction.starts_bulk_copy()) return d.expect_operands(0, d.has("wait_group") ? 1 : 0);
  const std::optional<ptx::BulkCopy> form = ptx::bulk_copy(instruction);
  if (!form) d.refuse();
  const bool loads = form->direction == Direction::load;
  BulkOp op;
  op.form = *form;
  if (form->direction == Direction::prefetch_map) {
    op.far = {d, form->far, instruction.space, TensorMap::kAlignment, false};
  } else if (form->rank > 0) {
    op.far = {d, form->far, Space::generic, TensorMap::kAlignment, false};
  } else {
    op.far = {d, form->far, form->direction == Direction::to_peer ? Space::shared : Space::global,
              kPieceBytes, !loads};
  }
  if (form->near)
    op.near = {d, *form->near, Space::shared, form->rank > 0 ? kTileAlignment : kPieceBytes, loads};
  if (form->barrier) op.barrier = {d, *form->barrier, Space::shared, sizeof(uint64_t), true};
  if (form->size) op.size = d.source(*form->size, Type::u32);
  if (form->receivers) op.receivers = d.source(*form->receivers, Type::u16);
  for (int axis = 0; axis < form->rank; ++axis) {
    op.coordinates[axis] = d.source(form->far + 1 + axis, Type::s32);
    const bool is_shifted = form->offsets && axis > 0 && axis + 1 < form->rank;
    op.shifts[axis] = is_shifted ? d.source(*form->offsets + axis - 1, Type::u16) : d.constant(0);
  }
  if (instruction.opcode == Opcode::bulk_reduce) find_updates(d, op);
  d.emit(copy_each_lane, 0, {}, d.keep(op));
}

}  // namespace warpsim::exec
