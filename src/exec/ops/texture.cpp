// Texture fetches and surface accesses. The trace gets the address of each lane's first texel.

#include <cstring>

#include "base/error.hpp"
#include "exec/ops/sampler.hpp"

namespace warpsim::exec {
namespace {

using Position = Sampler::Position;
using Vector = Sampler::Vector;

struct Geometry {
  size_t axes;
  bool is_layered = false, is_cube = false;
};

/// PTX pads a vector of three to four.
size_t padded(size_t count) { return count == 3 ? 4 : count; }

Vector vector_in(Warp& warp, int lane, const std::vector<Slot>& slots) {
  Vector vector{};
  for (size_t i = 0; i < slots.size(); ++i) vector[i] = Lanes<float>(warp, slots[i])[lane];
  return vector;
}

class TextureOp : public LargeOp {
 public:
  AccessSite site{};
  Slot handle = 0;
  std::optional<Slot> layer, level;
  std::vector<Slot> coordinates, data;
  std::array<std::vector<Slot>, 2> gradients;
  std::optional<int> gathered_channel;
  bool is_surface = false, is_cube = false, has_float_coordinates = false;
  int element_bytes = 4;

  void run_lane(Warp& warp, int lane, Sampler& sampler) const {
    Position at{0, 0, first_layer(warp, lane, sampler.texture())};
    for (size_t axis = 0; !has_float_coordinates && axis < coordinates.size(); ++axis)
      at[axis] = Lanes<int32_t>(warp, coordinates[axis])[lane];
    if (is_surface) return access_surface(warp, lane, sampler, at);
    const Sampler::Texel texel =
        has_float_coordinates ? sample(warp, lane, sampler, at[2]) : sampler.fetch(at);
    for (size_t i = 0; i < data.size(); ++i) warp.at<uint32_t>(data[i])[lane] = texel[i];
  }

 private:
  int64_t first_layer(Warp& warp, int lane, const Texture& texture) const {
    if (!layer) return 0;
    const int64_t index = Lanes<uint32_t>(warp, *layer)[lane];
    const int64_t faces = is_cube ? Texture::kCubeFaces : 1;
    return std::min(index, texture.levels[0].extent[2] / faces - 1) * faces;
  }

  Sampler::Texel sample(Warp& warp, int lane, Sampler& sampler, int64_t slice) const {
    Sampler::Point point{vector_in(warp, lane, coordinates), static_cast<int>(coordinates.size()),
                         slice};
    std::array steps{vector_in(warp, lane, gradients[0]), vector_in(warp, lane, gradients[1])};
    if (is_cube) {
      const CubeFace face(point.coordinates);
      point = {face.coordinates(), 2, slice + face.index()};
      for (Vector& step : steps) step = face.gradient(step);
    }
    if (gathered_channel) return sampler.gather(point, *gathered_channel);
    if (!gradients[0].empty()) return sampler.sample(point, sampler.level_for(steps, point.axes));
    return sampler.sample(point,
                          level ? std::optional(Lanes<float>(warp, *level)[lane]) : std::nullopt);
  }

  void access_surface(Warp& warp, int lane, Sampler& sampler, Position at) const {
    const int64_t bytes = element_bytes * std::ssize(data);
    const auto [width, height, depth] = sampler.texture().levels[0].extent;
    const Position last{int64_t{width} * sampler.texture().texel_bytes() - bytes, height - 1,
                        depth - 1};
    const Position wanted = at;
    for (size_t axis = 0; axis < at.size(); ++axis)
      at[axis] = std::max<int64_t>(std::min(at[axis], last[axis]), 0);
    if (at != wanted && site.instruction->has("trap")) {
      fail("{}: ({},{},{}) is outside the surface", sampler.place(), wanted[0], wanted[1],
           wanted[2]);
    }
    std::byte* memory =
        at == wanted || site.instruction->has("clamp") ? sampler.bytes_at(at, bytes) : nullptr;
    const size_t lane_bytes = std::max(element_bytes, 4);
    for (size_t i = 0; i < data.size(); ++i) {
      std::byte* value = warp.at<std::byte>(data[i]) + lane * lane_bytes;
      if (!site.writes) std::memset(value, 0, lane_bytes);
      if (memory == nullptr) continue;
      std::byte* element = memory + i * element_bytes;
      std::memcpy(site.writes ? element : value, site.writes ? value : element, element_bytes);
    }
    warp.side_effects += site.writes ? 1 : 0;
  }
};

void run_texture_op(const Op& op, Warp& warp) {
  const auto& operands = large_op<TextureOp>(op, warp);
  trace::Addresses addresses{};
  LaneMask lanes = 0;
  std::optional<Sampler> sampler;
  for (const int lane : SetBits(warp.active)) {
    sampler.emplace(warp, lane, operands.site, Lanes<uint64_t>(warp, operands.handle)[lane]);
    operands.run_lane(warp, lane, *sampler);
    addresses[lane] = sampler->first_address();
    lanes |= static_cast<LaneMask>(addresses[lane] != 0) << lane;
  }
  warp.trace.addresses(Space::global, lanes, addresses);
}

/// Reads the operands that choose a mipmap level, from `next` on. No others may follow them.
void decode_level(Decoder& d, TextureOp& op, size_t next) {
  if ((d.has("level") || d.has("grad")) && !op.has_float_coordinates)
    d.refuse("chooses a mipmap level with integer coordinates, which is not supported");
  if (d.has("level")) op.level = d.source(next++, Type::f32);
  if (d.has("grad")) {
    for (std::vector<Slot>& gradient : op.gradients) {
      for (size_t axis = 0; axis < op.coordinates.size(); ++axis)
        gradient.push_back(d.source(next + axis, Type::f32));
      next += padded(gradient.size());
    }
  }
  if (d.instruction().src.size() > next)
    d.refuse("has an offset, depth-compare or sampler operand, which is not supported");
}

}  // namespace

void decode_texture(Decoder& d) {
  constexpr std::array<Geometry, 7> kGeometries{
      {{1}, {2}, {3}, {1, true}, {2, true}, {3, false, true}, {3, true, true}}};
  const Geometry geometry =
      kGeometries[d.choice({"1d", "2d", "3d", "a1d", "a2d", "cube", "acube"})];
  const ptx::Instruction& instruction = d.instruction();

  TextureOp op;
  op.site = {&instruction, Space::global, 0, 1, instruction.writes_memory()};
  op.is_surface = instruction.opcode >= Opcode::suld;
  op.is_cube = geometry.is_cube;
  op.has_float_coordinates = !op.is_surface && d.type(1) == Type::f32;
  op.element_bytes = ptx::bytes_of(d.type());
  if (instruction.opcode == Opcode::tld4) op.gathered_channel = d.choice({"r", "g", "b", "a"});
  if (!op.is_surface && op.element_bytes != 4) d.refuse();
  if ((op.is_cube || op.gathered_channel) && !op.has_float_coordinates) d.refuse();

  op.handle = d.source(0, Type::u64);
  size_t next = 1;
  if (geometry.is_layered) op.layer = d.source(next++, Type::u32);
  for (size_t axis = 0; axis < geometry.axes; ++axis)
    op.coordinates.push_back(d.source(next++, op.has_float_coordinates ? Type::f32 : Type::s32));
  if (!op.is_surface) decode_level(d, op, 1 + padded(next - 1));

  const size_t count = instruction.vector_size();
  if (!op.is_surface && instruction.dst.size() == count + 1)
    d.refuse("asks whether a sparse texture is resident, which is not supported");
  if (!op.site.writes && instruction.dst.size() != count) d.refuse();
  for (size_t i = 0; i < count; ++i) {
    op.data.push_back(op.site.writes ? d.source(instruction.src.size() - count + i, d.type())
                                     : d.result(i, d.type()));
  }
  d.emit(run_texture_op, 0, {}, d.keep(std::move(op)));
}

}  // namespace warpsim::exec
