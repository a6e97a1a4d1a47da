// The instructions with which a kernel builds its own tensor maps.

#include <cstring>

#include "exec/ops/access.hpp"
#include "exec/tensor_map.hpp"

namespace warpsim::exec {
namespace {

/// In the order of decode_tensor_map's choices.
enum class Field : uint8_t {
  box,
  size,
  stride,
  step,
  address,
  rank,
  element,
  interleave,
  swizzle,
  fill
};

struct MapEdit : LargeOp {
  LaneAddress map, source;
  Field field = Field::address;
  size_t axis = 0;
};

void set_field(TensorMap& map, Field field, size_t axis, uint64_t value) {
  const uint8_t small = std::min<uint64_t>(value, UINT8_MAX);
  switch (field) {
    case Field::box: map.box[axis] = value; break;
    case Field::size: map.last[axis] = value - 1; break;
    case Field::stride: map.strides[axis] = value; break;
    case Field::step: map.steps[axis] = small; break;
    case Field::address: map.address = value; break;
    case Field::rank: map.last_axis = small; break;
    case Field::element: map.element = static_cast<TensorMap::Element>(small); break;
    case Field::interleave: map.interleave = small; break;
    case Field::swizzle: map.swizzle = small; break;
    case Field::fill: map.fills_with_nan = small; break;
  }
}

template <typename T>
void replace_field(const Op& op, Warp& warp) {
  const auto& edit = large_op<MapEdit>(op, warp);
  for (const int lane : SetBits(warp.active)) {
    std::byte* place = edit.map.locate(warp, lane, TensorMap::kBytes);
    TensorMap map;
    std::memcpy(&map, place, sizeof map);
    set_field(map, edit.field, edit.axis, Lanes<T>(warp, op.sources[0])[lane]);
    std::memcpy(place, &map, sizeof map);
    ++warp.side_effects;
  }
}

void copy_map(const Op& op, Warp& warp) {
  if (warp.active == 0) return;
  const auto& edit = large_op<MapEdit>(op, warp);
  const int lane = std::countr_zero(warp.active);
  std::memcpy(edit.map.locate(warp, lane, TensorMap::kBytes),
              edit.source.locate(warp, lane, TensorMap::kBytes), TensorMap::kBytes);
  ++warp.side_effects;
}

}  // namespace

void decode_tensor_map(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  emit_locate(d, 0, instruction.space, 4, true);
  MapEdit edit;
  edit.map = {d, 0, instruction.space, 4, true};
  if (d.choice({"replace", "cp_fenceproxy"}) == 1) {
    edit.source = {d, 1, Space::shared, 4, false};
    return d.emit(copy_map, 0, {}, d.keep(edit));
  }
  edit.field = static_cast<Field>(
      d.choice({"box_dim", "global_dim", "global_stride", "element_stride", "global_address",
                "rank", "elemtype", "interleave_layout", "swizzle_mode", "fill_mode"}));
  const bool has_axis = edit.field <= Field::step;
  d.expect_operands(0, has_axis ? 3 : 2);
  edit.axis = has_axis ? instruction.src[1].value : 0;
  if ((has_axis && !instruction.src[1].is_literal()) ||
      edit.axis >= TensorMap::kMostAxes - (edit.field == Field::stride ? 1 : 0)) {
    d.refuse("names no dimension of a tensor map");
  }
  d.with_bits(d.type(), [&]<typename T>(T) {
    d.emit(replace_field<T>, 0, {d.source(has_axis ? 2 : 1, d.type())}, d.keep(edit));
  });
}

}  // namespace warpsim::exec
