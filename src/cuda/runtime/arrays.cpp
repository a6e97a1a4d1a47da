// CUDA arrays, which hold textures and surfaces.

#include "cuda/runtime/arrays.hpp"

#include "cuda/runtime/api.hpp"
#include "exec/texture.hpp"

namespace warpsim::cuda {
namespace {

constexpr size_t kRowAlignment = 32;

Handles<Array>& arrays() {
  static Handles<Array> table;
  return table;
}

Handles<MipmappedArray>& mipmapped_arrays() {
  static Handles<MipmappedArray> table;
  return table;
}

Array* allocate_array(Runtime& runtime, const ChannelFormat& format, Extent extent,
                      unsigned flags) {
  constexpr size_t kFaces = exec::Texture::kCubeFaces;
  require(extent.width > 0);
  if ((flags & Array::kCubemap) != 0) {
    require(extent.width == extent.height && extent.depth > 0 &&
            ((flags & Array::kLayered) != 0 ? extent.depth % kFaces == 0 : extent.depth == kFaces));
  }
  Array made{format, extent, flags};
  require(std::has_single_bit(made.element_bytes()), Status::invalid_channel_descriptor);
  const size_t row = extent.width * made.element_bytes();
  made.memory = {nullptr, round_up(row, kRowAlignment), row, std::max<size_t>(extent.height, 1)};
  const exec::Allocation* allocation = runtime.session.memory().allocate(
      Runtime::device(), made.memory.pitch * made.memory.height * std::max<size_t>(extent.depth, 1),
      "a CUDA array");
  require(allocation != nullptr, Status::out_of_memory);
  made.memory.pointer = pointer_to(allocation->address);
  return arrays().add(made);
}

void release_array(Runtime& runtime, const Array* handle) {
  runtime.session.synchronize();
  runtime.session.memory().release(address_of(array(handle).memory.pointer));
  arrays().remove(handle);
}

}  // namespace

const Array& array(const void* handle) { return arrays()[handle]; }
const MipmappedArray& mipmapped_array(const void* handle) { return mipmapped_arrays()[handle]; }

WARPSIM_API ChannelFormat cudaCreateChannelDesc(int x, int y, int z, int w,
                                                ChannelFormat::Kind kind) {
  return {{x, y, z, w}, kind};
}

WARPSIM_API Status cudaMalloc3DArray(Array** out, const ChannelFormat* format, Extent extent,
                                     unsigned flags) {
  return call(
      [&](Runtime& runtime) { give(out, allocate_array(runtime, given(format), extent, flags)); });
}

WARPSIM_API Status cudaMallocArray(Array** out, const ChannelFormat* format, size_t width,
                                   size_t height, unsigned flags) {
  return cudaMalloc3DArray(out, format, {width, height, 0}, flags);
}

WARPSIM_API Status cudaFreeArray(Array* handle) {
  return call([&](Runtime& runtime) {
    if (handle == nullptr) return;
    require(!array(handle).is_level);
    release_array(runtime, handle);
  });
}

WARPSIM_API Status cudaArrayGetInfo(ChannelFormat* format, Extent* extent, unsigned* flags,
                                    const Array* handle) {
  return call([&](Runtime&) {
    if (format != nullptr) *format = array(handle).format;
    if (extent != nullptr) *extent = array(handle).extent;
    if (flags != nullptr) *flags = array(handle).flags;
  });
}

WARPSIM_API Status cudaGetChannelDesc(ChannelFormat* format, const Array* handle) {
  return cudaArrayGetInfo(format, nullptr, nullptr, handle);
}

WARPSIM_API Status cudaMallocMipmappedArray(MipmappedArray** out, const ChannelFormat* format,
                                            Extent extent, unsigned count, unsigned flags) {
  return call([&](Runtime& runtime) {
    require(out != nullptr);
    const bool has_depth = (flags & (Array::kLayered | Array::kCubemap)) == 0;
    const auto halve = [](size_t& size) { size = size > 1 ? size / 2 : size; };
    const size_t longest = std::max({extent.width, extent.height, has_depth ? extent.depth : 0});
    const size_t most = std::bit_width(longest);
    require(most > 0 && most <= exec::Texture::kMaxLevels);
    MipmappedArray levels;
    try {
      while (levels.size() < std::clamp<size_t>(count, 1, most)) {
        levels.emplace_back(allocate_array(runtime, given(format), extent, flags))->is_level = true;
        halve(extent.width);
        halve(extent.height);
        if (has_depth) halve(extent.depth);
      }
    } catch (const Refusal&) {
      for (const Array* level : levels) release_array(runtime, level);
      throw;
    }
    *out = mipmapped_arrays().add(std::move(levels));
  });
}

WARPSIM_API Status cudaGetMipmappedArrayLevel(Array** out, const MipmappedArray* handle,
                                              unsigned level) {
  return call([&](Runtime&) {
    require(level < mipmapped_array(handle).size());
    give(out, mipmapped_array(handle)[level]);
  });
}

WARPSIM_API Status cudaFreeMipmappedArray(MipmappedArray* handle) {
  return call([&](Runtime& runtime) {
    if (handle == nullptr) return;
    for (const Array* level : mipmapped_array(handle)) release_array(runtime, level);
    mipmapped_arrays().remove(handle);
  });
}

}  // namespace warpsim::cuda
