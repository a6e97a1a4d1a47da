// Texture fetches and surface accesses, after the "Texture Fetching" appendix of the CUDA C++
// Programming Guide. The trace gets the address of each lane's first texel.

#include "exec/texture.hpp"

#include <cstring>

#include "base/error.hpp"
#include "exec/ops/access.hpp"
#include "exec/small_float.hpp"

namespace warpsim::exec {
namespace {

using Border = Texture::Border;
using Position = std::array<int64_t, 3>;
using Texel = std::array<uint32_t, 4>;

/// The weights of linear filtering have eight fraction bits.
constexpr double kWeightSteps = 256;
constexpr int64_t kOutside = -1;

/// One lane's view of a texture.
class Sampler {
 public:
  Sampler(Warp& warp, int lane, const AccessSite& site, uint64_t handle)
      : warp_(warp), lane_(lane), site_(site) {
    const Allocation* allocation = warp.launch->memory->find(handle);
    if (allocation == nullptr || allocation->address != handle ||
        allocation->size != sizeof texture) {
      fail("{}: {:#x} is not a texture or surface object", place(), handle);
    }
    std::memcpy(&texture, allocation->data, sizeof texture);
  }

  std::string place() const { return place_of(warp_, lane_, *site_.instruction); }

  /// The x position is in bytes.
  std::byte* bytes_at(const Position& at, uint64_t count) {
    const uint64_t address =
        texture.address + at[0] + at[1] * texture.row_bytes + at[2] * texture.slice_bytes;
    if (first_address == 0) first_address = address;
    return locate_lane(warp_, lane_, site_, address, count);
  }

  Texel fetch(Position at) {
    Texel texel{};
    for (size_t axis = 0; axis < at.size(); ++axis) {
      if ((at[axis] = inside(at[axis], axis)) == kOutside)
        return std::bit_cast<Texel>(texture.border_colour);
    }
    at[0] *= texture.texel_bytes();
    const std::byte* data = bytes_at(at, texture.texel_bytes());
    for (int i = 0; i < texture.channels; ++i, data += texture.channel_bytes)
      texel[i] = channel(data);
    return texel;
  }

  /// Filters along the first `axes` axes; `at` already holds any layer.
  Texel sample(const std::array<float, 3>& coordinates, int axes, Position at) {
    std::array<double, 3> weights{};
    for (int axis = 0; axis < axes; ++axis) {
      double x = coordinates[axis] *
                 (texture.normalises_coordinates ? static_cast<double>(texture.extent[axis]) : 1.0);
      x = std::isnan(x) ? 0 : std::clamp(x, -0x1p40, 0x1p40);
      if (texture.interpolates) x = std::floor((x - 0.5) * kWeightSteps + 0.5) / kWeightSteps;
      at[axis] = static_cast<int64_t>(std::floor(x));
      weights[axis] = x - std::floor(x);
    }
    if (!texture.interpolates) return fetch(at);
    std::array<double, 4> sums{};
    for (int corner = 0; corner < 1 << axes; ++corner) {
      Position neighbour = at;
      double weight = 1;
      for (int axis = 0; axis < axes; ++axis) {
        neighbour[axis] += corner >> axis & 1;
        weight *= (corner >> axis & 1) != 0 ? weights[axis] : 1 - weights[axis];
      }
      const Texel texel = weight > 0 ? fetch(neighbour) : Texel{};
      for (size_t i = 0; i < sums.size(); ++i) sums[i] += weight * std::bit_cast<float>(texel[i]);
    }
    Texel result;
    std::ranges::transform(sums, result.begin(), [](double sum) {
      return std::bit_cast<uint32_t>(static_cast<float>(sum));
    });
    return result;
  }

  Texture texture;
  uint64_t first_address = 0;

 private:
  int64_t inside(int64_t index, size_t axis) const {
    const int64_t size = texture.extent[axis];
    if (index >= 0 && index < size) return index;
    const Border border = texture.border[axis];
    if (border == Border::colour) return kOutside;
    if (border == Border::clamp || !texture.normalises_coordinates)
      return std::clamp<int64_t>(index, 0, size - 1);
    const int64_t turned = (index % (2 * size) + 2 * size) % (2 * size);
    return turned < size ? turned : border == Border::wrap ? turned - size : 2 * size - 1 - turned;
  }

  uint32_t channel(const std::byte* data) const {
    uint32_t bits = 0;
    std::memcpy(&bits, data, texture.channel_bytes);
    if (texture.channel_bytes == 4) return bits;
    const auto as_word = [](double value) {
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    };
    if (texture.element == Texture::Element::floating) return as_word(kHalf.decode(bits));
    const int spare = 32 - 8 * texture.channel_bytes;
    const bool is_signed = texture.element == Texture::Element::signed_integer;
    const int32_t value =
        is_signed ? static_cast<int32_t>(bits << spare) >> spare : static_cast<int32_t>(bits);
    const double largest = ~0U >> (spare + (is_signed ? 1 : 0));
    return texture.normalises_values ? as_word(std::max(value / largest, -1.0)) : value;
  }

  Warp& warp_;
  int lane_;
  const AccessSite& site_;
};

class TextureOp : public LargeOp {
 public:
  AccessSite site{};
  Slot handle = 0;
  std::optional<Slot> layer;
  std::vector<Slot> coordinates, data;
  bool has_float_coordinates = false;
  int element_bytes = 4;

  void run_lane(Warp& warp, int lane, Sampler& sampler) const {
    Position at{};
    if (layer)
      at[2] = std::min<int64_t>(Lanes<uint32_t>(warp, *layer)[lane], sampler.texture.extent[2] - 1);
    std::array<float, 3> reals{};
    for (size_t axis = 0; axis < coordinates.size(); ++axis) {
      at[axis] = Lanes<int32_t>(warp, coordinates[axis])[lane];
      reals[axis] = Lanes<float>(warp, coordinates[axis])[lane];
    }
    if (site.instruction->opcode != Opcode::tex) return access_surface(warp, lane, sampler, at);
    const Texel texel = has_float_coordinates
                            ? sampler.sample(reals, static_cast<int>(coordinates.size()), at)
                            : sampler.fetch(at);
    for (size_t i = 0; i < data.size(); ++i) warp.at<uint32_t>(data[i])[lane] = texel[i];
  }

 private:
  void access_surface(Warp& warp, int lane, Sampler& sampler, Position at) const {
    const int64_t bytes = element_bytes * std::ssize(data);
    const Texture& surface = sampler.texture;
    const Position last{int64_t{surface.extent[0]} * surface.texel_bytes() - bytes,
                        surface.extent[1] - 1, surface.extent[2] - 1};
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
    addresses[lane] = sampler->first_address;
    lanes |= static_cast<LaneMask>(addresses[lane] != 0) << lane;
  }
  warp.trace.addresses(Space::global, lanes, addresses);
}

}  // namespace

void decode_texture(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const bool is_fetch = instruction.opcode == Opcode::tex;
  const uint32_t geometry = d.choice({"1d", "2d", "3d", "a1d", "a2d"});
  if (is_fetch && ptx::bits_of(d.type()) != 32) d.refuse();

  TextureOp op;
  op.site = {&instruction, Space::global, 0, 1, instruction.writes_memory()};
  op.has_float_coordinates = d.type(1) == Type::f32;
  op.element_bytes = ptx::bytes_of(d.type());
  op.handle = d.source(0, Type::u64);
  size_t next = 1;
  if (geometry > 2) op.layer = d.source(next++, Type::u32);
  for (uint32_t axis = 0; axis <= geometry % 3; ++axis)
    op.coordinates.push_back(d.source(next++, op.has_float_coordinates ? Type::f32 : Type::s32));
  // There are no mipmaps, so a level of detail changes nothing.
  const size_t count = instruction.vector_size();
  if (!op.site.writes && instruction.dst.size() != count) d.refuse();
  for (size_t i = 0; i < count; ++i) {
    op.data.push_back(op.site.writes ? d.source(instruction.src.size() - count + i, d.type())
                                     : d.result(i, d.type()));
  }
  d.emit(run_texture_op, 0, {}, d.keep(std::move(op)));
}

}  // namespace warpsim::exec
