#pragma once

#include <array>
#include <cstdint>

namespace warpsim::exec {

/// What a texture or surface object stands for. It lies in device memory, and the object's handle
/// is its address. The enumerators have CUDA's values.
struct Texture {
  enum class Element : int32_t { signed_integer, unsigned_integer, floating };
  enum class Border : int32_t { wrap, clamp, mirror, colour };

  static constexpr int kMaxLevels = 16;
  static constexpr int kCubeFaces = 6;

  struct Level {
    uint64_t address = 0;
    uint64_t row_bytes = 0, slice_bytes = 0;
    std::array<int32_t, 3> extent{1, 1, 1};  ///< In texels. Layers and faces count as depth.
  };

  std::array<Level, kMaxLevels> levels;
  int32_t level_count = 1;
  int32_t channels = 1, channel_bytes = 4;
  Element element = Element::floating;

  std::array<Border, 3> border{Border::colour, Border::colour, Border::colour};
  std::array<float, 4> border_colour{};
  bool interpolates = false;
  bool normalises_values = false;
  bool normalises_coordinates = false;

  bool blends_levels = false;
  bool is_anisotropic = false;
  float level_bias = 0, min_level = 0, max_level = 0;

  int32_t texel_bytes() const { return channels * channel_bytes; }
};

}  // namespace warpsim::exec
