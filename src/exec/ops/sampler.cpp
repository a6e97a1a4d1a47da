#include "exec/ops/sampler.hpp"

#include <cstring>

#include "base/error.hpp"
#include "exec/small_float.hpp"

namespace warpsim::exec {
namespace {

using Border = Texture::Border;

/// The weights of linear filtering have eight fraction bits.
constexpr double kWeightSteps = 256;

uint32_t as_word(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

class WeightedSum {
 public:
  void add(double weight, const Sampler::Texel& texel) {
    for (size_t i = 0; i < sums_.size(); ++i) sums_[i] += weight * std::bit_cast<float>(texel[i]);
  }
  Sampler::Texel texel() const {
    Sampler::Texel result;
    std::ranges::transform(sums_, result.begin(), as_word);
    return result;
  }

 private:
  std::array<double, 4> sums_{};
};

}  // namespace

Sampler::Sampler(Warp& warp, int lane, const AccessSite& site, uint64_t handle)
    : warp_(warp), lane_(lane), site_(site) {
  const Allocation* allocation = warp.launch->memory->find(handle);
  const bool fits =
      allocation != nullptr && allocation->address == handle && allocation->size == sizeof(Texture);
  texture_ = fits ? reinterpret_cast<const Texture*>(allocation->data) : nullptr;
  if (!fits || texture_->level_count < 1 || texture_->level_count > Texture::kMaxLevels)
    fail("{}: {:#x} is not a texture or surface object", place(), handle);
}

std::byte* Sampler::bytes_at(const Position& at, uint64_t count, int level) {
  const Texture::Level& image = texture_->levels[level];
  const uint64_t address =
      image.address + at[0] + at[1] * image.row_bytes + at[2] * image.slice_bytes;
  if (first_address_ == 0) first_address_ = address;
  return locate_lane(warp_, lane_, site_, address, count);
}

Sampler::Texel Sampler::fetch(Position at, int level) {
  for (size_t axis = 0; axis < at.size(); ++axis) {
    const std::optional<int64_t> index = inside(at[axis], axis, level);
    if (!index) return std::bit_cast<Texel>(texture_->border_colour);
    at[axis] = *index;
  }
  at[0] *= texture_->texel_bytes();
  const std::byte* data = bytes_at(at, texture_->texel_bytes(), level);
  Texel texel{};
  for (int i = 0; i < texture_->channels; ++i, data += texture_->channel_bytes)
    texel[i] = decode_channel(data);
  return texel;
}

Sampler::Texel Sampler::sample(const Point& point, std::optional<float> level_of_detail) {
  if (texture_->level_count == 1) return sample_level(point, 0);
  double level = level_of_detail ? *level_of_detail + texture_->level_bias : 0;
  level = std::fmin(std::fmax(level, texture_->min_level), texture_->max_level);
  level = std::fmin(std::fmax(level, 0), texture_->level_count - 1);
  level = std::floor(level * kWeightSteps) / kWeightSteps;
  if (!texture_->blends_levels) level = std::floor(level + 0.5);
  const int finer = static_cast<int>(level);
  if (level == finer) return sample_level(point, finer);
  WeightedSum sum;
  sum.add(finer + 1 - level, sample_level(point, finer));
  sum.add(level - finer, sample_level(point, finer + 1));
  return sum.texel();
}

Sampler::Texel Sampler::gather(const Point& point, int channel) {
  const auto [x, y, layer] = footprint_of(point, 0, true).corner;
  return {fetch({x, y + 1, layer})[channel], fetch({x + 1, y + 1, layer})[channel],
          fetch({x + 1, y, layer})[channel], fetch({x, y, layer})[channel]};
}

float Sampler::level_for(const std::array<Vector, 2>& gradients, int axes) const {
  if (texture_->is_anisotropic) fail("{}: anisotropic filtering is not supported", place());
  // As measured on an H100: lengths are estimated without roots, and the diagonals count too.
  constexpr double kDiagonal = 11.0 / 16;
  const auto length = [&](double first, double second) {
    std::array<double, 3> texels{};
    for (int axis = 0; axis < axes; ++axis) {
      const double step = first * gradients[0][axis] + second * gradients[1][axis];
      texels[axis] = std::isnan(step) ? 0 : std::abs(step) * texture_->levels[0].extent[axis];
    }
    std::ranges::sort(texels);
    return texels[2] + texels[1] * 11 / 32 + texels[0] / 4;
  };
  const double longest = std::max(
      {length(1, 0), length(0, 1), length(kDiagonal, kDiagonal), length(kDiagonal, -kDiagonal)});
  return static_cast<float>(std::round(std::log2(longest) * kWeightSteps) / kWeightSteps);
}

Sampler::Footprint Sampler::footprint_of(const Point& point, int level, bool interpolates) const {
  Footprint footprint{{0, 0, point.layer}};
  for (int axis = 0; axis < point.axes; ++axis) {
    double x = point.coordinates[axis];
    if (texture_->normalises_coordinates) x *= texture_->levels[level].extent[axis];
    x = std::isnan(x) ? 0 : std::clamp(x, -0x1p40, 0x1p40);
    if (interpolates) x = std::floor((x - 0.5) * kWeightSteps + 0.5) / kWeightSteps;
    footprint.corner[axis] = static_cast<int64_t>(std::floor(x));
    footprint.weights[axis] = x - std::floor(x);
  }
  return footprint;
}

Sampler::Texel Sampler::sample_level(const Point& point, int level) {
  const auto [first, weights] = footprint_of(point, level, texture_->interpolates);
  if (!texture_->interpolates) return fetch(first, level);
  WeightedSum sum;
  for (int corner = 0; corner < 1 << point.axes; ++corner) {
    Position neighbour = first;
    double weight = 1;
    for (int axis = 0; axis < point.axes; ++axis) {
      neighbour[axis] += corner >> axis & 1;
      weight *= (corner >> axis & 1) != 0 ? weights[axis] : 1 - weights[axis];
    }
    if (weight > 0) sum.add(weight, fetch(neighbour, level));
  }
  return sum.texel();
}

std::optional<int64_t> Sampler::inside(int64_t index, size_t axis, int level) const {
  const int64_t size = texture_->levels[level].extent[axis];
  if (index >= 0 && index < size) return index;
  const Border border = texture_->border[axis];
  if (border == Border::colour) return std::nullopt;
  if (border == Border::clamp || !texture_->normalises_coordinates)
    return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t turned = (index % (2 * size) + 2 * size) % (2 * size);
  return turned < size ? turned : border == Border::wrap ? turned - size : 2 * size - 1 - turned;
}

uint32_t Sampler::decode_channel(const std::byte* data) const {
  uint32_t bits = 0;
  std::memcpy(&bits, data, texture_->channel_bytes);
  if (texture_->channel_bytes == 4) return bits;
  if (texture_->element == Texture::Element::floating) return as_word(kHalf.decode(bits));
  const int spare = 32 - 8 * texture_->channel_bytes;
  const bool is_signed = texture_->element == Texture::Element::signed_integer;
  const int32_t value =
      is_signed ? static_cast<int32_t>(bits << spare) >> spare : static_cast<int32_t>(bits);
  const double largest = ~0U >> (spare + (is_signed ? 1 : 0));
  return texture_->normalises_values ? as_word(std::max(value / largest, -1.0)) : value;
}

CubeFace::CubeFace(const Sampler::Vector& direction) : direction_(direction), major_axis_(2) {
  for (const int axis : {1, 0}) {
    if (std::abs(direction[axis]) > std::abs(direction[major_axis_])) major_axis_ = axis;
  }
}

Sampler::Vector CubeFace::coordinates() const { return unfolded(direction_); }

Sampler::Vector CubeFace::gradient(const Sampler::Vector& change) const {
  const Sampler::Vector from = coordinates();
  const Sampler::Vector to =
      unfolded({direction_[0] + change[0], direction_[1] + change[1], direction_[2] + change[2]});
  return {to[0] - from[0], to[1] - from[1]};
}

Sampler::Vector CubeFace::unfolded(const Sampler::Vector& direction) const {
  const auto [across, down, towards] = turned(direction);
  const float major = std::max({std::abs(across), std::abs(down), std::abs(towards)});
  Sampler::Vector at{across / major, down / major};
  if (towards != major) {
    const size_t axis = std::abs(across) >= std::abs(down) ? 0 : 1;
    const float distance = towards == -major ? 4 - std::abs(at[axis]) : 2 - towards / major;
    at[axis] = std::copysign(distance, at[axis]);
  }
  return {(at[0] + 1) / 2, (at[1] + 1) / 2};
}

Sampler::Vector CubeFace::turned(const Sampler::Vector& vector) const {
  const auto [x, y, z] = vector;
  const std::array<Sampler::Vector, Texture::kCubeFaces> by_face{
      {{-z, -y, x}, {z, -y, -x}, {x, z, y}, {x, -z, -y}, {x, -y, z}, {-x, -y, -z}}};
  return by_face[index()];
}

}  // namespace warpsim::exec
