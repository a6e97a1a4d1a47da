// Texture and surface objects.

#include <cstring>

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/arrays.hpp"
#include "exec/texture.hpp"

namespace warpsim::cuda {
namespace {

using exec::Texture;

/// cudaResourceDesc. An array uses only `source`, and linear memory gives its bytes as `width`.
struct Resource {
  enum class Kind : int { array, mipmapped_array, linear, pitched } kind;
  void* source;
  ChannelFormat format;
  size_t width, height, pitch;
};

/// cudaTextureDesc.
struct Sampling {
  std::array<Texture::Border, 3> border;
  int filter, read_mode, is_srgb;
  std::array<float, 4> border_colour;
  int normalised_coordinates;
  unsigned max_anisotropy;
  int level_filter;
  float level_bias, min_level, max_level;
  int exact_trilinear, is_seamless;
};

/// cudaResourceViewDesc.
struct View {
  int format;
  Extent extent{0, 0, 0};
  unsigned first_level, last_level, first_layer, last_layer;
};

/// What the program made an object from. A surface has no sampling.
struct Origin {
  Resource resource;
  std::optional<Sampling> sampling;
};

std::map<uint64_t, Origin>& origins() {
  static std::map<uint64_t, Origin> table;
  return table;
}

const Origin& origin_of(uint64_t object) {
  require(origins().contains(object));
  return origins()[object];
}

std::vector<Array> levels_of(const Resource& resource) {
  if (resource.kind == Resource::Kind::array) return {array(resource.source)};
  std::vector<Array> levels;
  if (resource.kind == Resource::Kind::mipmapped_array) {
    for (const Array* level : mipmapped_array(resource.source)) levels.push_back(*level);
    return levels;
  }
  Array memory{resource.format,
               {resource.width, resource.height},
               0,
               linear(resource.source, resource.pitch)};
  require(std::has_single_bit(memory.element_bytes()), Status::invalid_channel_descriptor);
  if (resource.kind == Resource::Kind::linear)
    memory.extent = {resource.width / memory.element_bytes()};
  return {memory};
}

Texture describe(const std::vector<Array>& levels) {
  const ChannelFormat& format = levels[0].format;
  require(format.bits[0] >= 8, Status::invalid_channel_descriptor);
  Texture texture{.level_count = static_cast<int32_t>(levels.size()),
                  .channels = static_cast<int32_t>(levels[0].element_bytes()) * 8 / format.bits[0],
                  .channel_bytes = format.bits[0] / 8,
                  .element = static_cast<Texture::Element>(format.kind)};
  std::ranges::transform(levels, texture.levels.begin(), [](const Array& level) {
    const auto size = [](size_t texels) {
      return static_cast<int32_t>(std::clamp<size_t>(texels, 1, INT32_MAX));
    };
    return Texture::Level{
        address_of(level.memory.pointer),
        level.memory.pitch,
        level.memory.pitch * level.memory.height,
        {size(level.extent.width), size(level.extent.height), size(level.extent.depth)}};
  });
  return texture;
}

void apply_sampling(const Sampling& sampling, bool is_cube, Texture& texture) {
  texture.border = sampling.border;
  texture.border_colour = sampling.border_colour;
  texture.interpolates = sampling.filter != 0;
  texture.normalises_coordinates = sampling.normalised_coordinates != 0 || is_cube;
  texture.blends_levels = sampling.level_filter != 0 && texture.level_count > 1;
  texture.is_anisotropic = sampling.max_anisotropy > 1;
  texture.level_bias = sampling.level_bias;
  texture.min_level = sampling.min_level;
  texture.max_level = sampling.max_level;
  if (is_cube && sampling.is_seamless != 0) {
    if (texture.interpolates)
      fail("filtering across the edges of a seamless cube map is not supported");
    texture.border.fill(Texture::Border::clamp);
  }
}

uint64_t make_object(Runtime& runtime, const Texture& texture, const Origin& origin) {
  const exec::Allocation* object =
      runtime.session.memory().allocate(Runtime::device(), sizeof texture, "a texture object");
  require(object != nullptr, Status::out_of_memory);
  std::memcpy(object->data, &texture, sizeof texture);
  origins()[object->address] = origin;
  return object->address;
}

}  // namespace

WARPSIM_API Status cudaCreateTextureObject(uint64_t* out, const Resource* resource,
                                           const Sampling* sampling, const void* view) {
  return call([&](Runtime& runtime) {
    require(resource != nullptr && sampling != nullptr);
    if (view != nullptr || sampling->is_srgb != 0)
      fail("texture views and sRGB textures are not supported");
    const std::vector<Array> levels = levels_of(*resource);
    Texture texture = describe(levels);
    texture.normalises_values = sampling->read_mode != 0;
    if (resource->kind != Resource::Kind::linear)
      apply_sampling(*sampling, (levels[0].flags & Array::kCubemap) != 0, texture);
    texture.normalises_coordinates |= resource->kind == Resource::Kind::mipmapped_array;
    require(!(texture.interpolates || texture.blends_levels) || texture.normalises_values ||
            texture.element == Texture::Element::floating);
    give(out, make_object(runtime, texture, {*resource, *sampling}));
  });
}

WARPSIM_API Status cudaCreateSurfaceObject(uint64_t* out, const Resource* resource) {
  return call([&](Runtime& runtime) {
    require(given(resource).kind == Resource::Kind::array);
    give(out, make_object(runtime, describe(levels_of(*resource)), {*resource}));
  });
}

WARPSIM_API Status cudaDestroyTextureObject(uint64_t object) {
  return call([&](Runtime& runtime) {
    runtime.session.synchronize();
    require(object == 0 ||
            (origins().erase(object) == 1 && runtime.session.memory().release(object)));
  });
}

WARPSIM_API Status cudaDestroySurfaceObject(uint64_t object) {
  return cudaDestroyTextureObject(object);
}

WARPSIM_API Status cudaGetTextureObjectResourceDesc(Resource* out, uint64_t object) {
  return call([&](Runtime&) { give(out, origin_of(object).resource); });
}

WARPSIM_API Status cudaGetSurfaceObjectResourceDesc(Resource* out, uint64_t object) {
  return cudaGetTextureObjectResourceDesc(out, object);
}

WARPSIM_API Status cudaGetTextureObjectTextureDesc(Sampling* out, uint64_t object) {
  return call([&](Runtime&) {
    const std::optional<Sampling>& sampling = origin_of(object).sampling;
    give(out, given(sampling ? &*sampling : nullptr));
  });
}

/// No object here has a view. A card then succeeds with arbitrary values; these are zeros.
WARPSIM_API Status cudaGetTextureObjectResourceViewDesc(View* out, uint64_t object) {
  return call([&](Runtime&) {
    require(origin_of(object).sampling.has_value());
    give(out, View{});
  });
}

}  // namespace warpsim::cuda
