// Texture and surface objects.

#include <cstring>

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/arrays.hpp"
#include "exec/texture.hpp"

namespace warpsim::cuda {
namespace {

using exec::Texture;

constexpr unsigned kCubemap = 4;

/// cudaResourceDesc. An array uses only `source`, and linear memory gives its bytes as `width`.
struct Resource {
  enum class Kind : int { array, mipmapped_array, linear, pitched } kind;
  void* source;
  ChannelFormat format;
  size_t width, height, pitch;
};

/// The first members of cudaTextureDesc.
struct Sampling {
  std::array<Texture::Border, 3> border;
  int filter, read_mode, is_srgb;
  std::array<float, 4> border_colour;
  int normalised_coordinates;
};

Texture describe(const Resource& resource) {
  Array memory{resource.format,
               {resource.width, resource.height},
               0,
               linear(resource.source, resource.pitch)};
  if (resource.kind == Resource::Kind::array) memory = array(resource.source);
  require(std::has_single_bit(memory.element_bytes()) && memory.format.bits[0] >= 8,
          Status::invalid_channel_descriptor);
  if (resource.kind == Resource::Kind::linear)
    memory.extent = {resource.width / memory.element_bytes()};
  if (resource.kind == Resource::Kind::mipmapped_array || (memory.flags & kCubemap) != 0)
    fail("mipmaps and cube maps are not supported");
  const auto size = [](size_t texels) {
    return static_cast<int32_t>(std::clamp<size_t>(texels, 1, INT32_MAX));
  };
  const int channel_bytes = memory.format.bits[0] / 8;
  return {address_of(memory.memory.pointer),
          memory.memory.pitch,
          memory.memory.pitch * memory.memory.height,
          {size(memory.extent.width), size(memory.extent.height), size(memory.extent.depth)},
          static_cast<int32_t>(memory.element_bytes()) / channel_bytes,
          channel_bytes,
          static_cast<Texture::Element>(memory.format.kind)};
}

uint64_t make_object(Runtime& runtime, const Texture& texture) {
  const exec::Allocation* object =
      runtime.session.memory().allocate(Runtime::device(), sizeof texture, "a texture object");
  require(object != nullptr, Status::out_of_memory);
  std::memcpy(object->data, &texture, sizeof texture);
  return object->address;
}

}  // namespace

WARPSIM_API Status cudaCreateTextureObject(uint64_t* out, const Resource* resource,
                                           const Sampling* sampling, const void* view) {
  return call([&](Runtime& runtime) {
    require(resource != nullptr && sampling != nullptr);
    if (view != nullptr || sampling->is_srgb != 0)
      fail("texture views and sRGB textures are not supported");
    Texture texture = describe(*resource);
    texture.normalises_values = sampling->read_mode != 0;
    if (resource->kind != Resource::Kind::linear) {
      texture.border = sampling->border;
      texture.border_colour = sampling->border_colour;
      texture.interpolates = sampling->filter != 0;
      texture.normalises_coordinates = sampling->normalised_coordinates != 0;
    }
    require(!texture.interpolates || texture.normalises_values ||
            texture.element == Texture::Element::floating);
    give(out, make_object(runtime, texture));
  });
}

WARPSIM_API Status cudaCreateSurfaceObject(uint64_t* out, const Resource* resource) {
  return call([&](Runtime& runtime) {
    require(resource != nullptr && resource->kind == Resource::Kind::array);
    give(out, make_object(runtime, describe(*resource)));
  });
}

WARPSIM_API Status cudaDestroyTextureObject(uint64_t object) {
  return call([&](Runtime& runtime) {
    runtime.session.synchronize();
    require(object == 0 || runtime.session.memory().release(object));
  });
}

WARPSIM_API Status cudaDestroySurfaceObject(uint64_t object) {
  return cudaDestroyTextureObject(object);
}

}  // namespace warpsim::cuda
