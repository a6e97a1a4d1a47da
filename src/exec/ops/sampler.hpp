#pragma once

#include "exec/ops/access.hpp"
#include "exec/texture.hpp"

namespace warpsim::exec {

/// One lane's view of a texture, after the "Texture Fetching" appendix of the CUDA C++ Programming
/// Guide.
class Sampler {
 public:
  using Position = std::array<int64_t, 3>;
  using Vector = std::array<float, 3>;
  using Texel = std::array<uint32_t, 4>;

  /// A place to sample. Filtering works along the first `axes` coordinates.
  struct Point {
    Vector coordinates{};
    int axes = 0;
    int64_t layer = 0;
  };

  Sampler(Warp& warp, int lane, const AccessSite& site, uint64_t handle);

  const Texture& texture() const { return *texture_; }
  /// Of the first texel that was touched, or 0.
  uint64_t first_address() const { return first_address_; }
  std::string place() const { return place_of(warp_, lane_, *site_.instruction); }

  /// The x position is in bytes.
  std::byte* bytes_at(const Position& at, uint64_t count, int level = 0);
  Texel fetch(Position at, int level = 0);
  /// Without a level of detail, the texture's bias does not apply.
  Texel sample(const Point& point, std::optional<float> level_of_detail);
  /// One channel of each of the four texels that linear filtering would blend.
  Texel gather(const Point& point, int channel);

  /// The level of detail at which one step along the longer gradient crosses one texel.
  float level_for(const std::array<Vector, 2>& gradients, int axes) const;

 private:
  /// The first texel that a sample reads, and how far the sample lies towards the next ones.
  struct Footprint {
    Position corner{};
    std::array<double, 3> weights{};
  };

  Footprint footprint_of(const Point& point, int level, bool interpolates) const;
  Texel sample_level(const Point& point, int level);
  std::optional<int64_t> inside(int64_t index, size_t axis, int level) const;
  uint32_t decode_channel(const std::byte* data) const;

  Warp& warp_;
  int lane_;
  const AccessSite& site_;
  const Texture* texture_;
  uint64_t first_address_ = 0;
};

/// The face of a cube map that a direction points at.
class CubeFace {
 public:
  explicit CubeFace(const Sampler::Vector& direction);

  int index() const { return 2 * major_axis_ + (direction_[major_axis_] < 0 ? 1 : 0); }
  /// Where the direction meets the face, from 0 to 1.
  Sampler::Vector coordinates() const;
  /// How those coordinates change when the direction does.
  Sampler::Vector gradient(const Sampler::Vector& change) const;

 private:
  /// Where a direction meets the cube, with the other faces laid flat round this one.
  Sampler::Vector unfolded(const Sampler::Vector& direction) const;
  /// The vector's parts across the face, down it, and towards it.
  Sampler::Vector turned(const Sampler::Vector& vector) const;

  Sampler::Vector direction_;
  int major_axis_;
};

}  // namespace warpsim::exec
