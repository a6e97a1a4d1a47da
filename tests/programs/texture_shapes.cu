// Gathers, cube maps, mipmaps, and what texture objects say about themselves.
#include <cmath>
#include <numeric>

#include "check.hpp"

using Texture = cudaTextureObject_t;

template <typename Fetch, typename Value>
__global__ void run(Fetch fetch, Texture texture, Value* out) {
  *out = fetch(texture);
}

template <typename Value, typename Fetch>
Value on_gpu(Texture texture, Fetch fetch) {
  Value* out = managed<Value>();
  run<<<1, 1>>>(fetch, texture, out);
  cudaDeviceSynchronize();
  return *out;
}

#define SAMPLE(function, texture, ...) \
  on_gpu<float>(texture, [=] __device__(Texture t) { return function<float>(t, __VA_ARGS__); })

const cudaChannelFormatDesc kFloat = cudaCreateChannelDesc<float>();

/// Its floats count up from `first`.
void fill(cudaArray_t array, float first) {
  cudaChannelFormatDesc format;
  cudaMemcpy3DParms copy{};
  cudaArrayGetInfo(&format, &copy.extent, nullptr, array);
  copy.extent.height = std::max<size_t>(copy.extent.height, 1);
  copy.extent.depth = std::max<size_t>(copy.extent.depth, 1);
  const size_t row = copy.extent.width * (format.x + format.y) / 32;
  std::vector<float> values(row * copy.extent.height * copy.extent.depth);
  std::iota(values.begin(), values.end(), first);
  copy.srcPtr = {values.data(), row * sizeof(float), row, copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy) == cudaSuccess);
}

cudaResourceDesc counting_array(cudaExtent extent, unsigned flags,
                                cudaChannelFormatDesc format = kFloat) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags) == cudaSuccess);
  fill(resource.res.array.array, 0);
  return resource;
}

/// Level n counts from 1000 n.
cudaResourceDesc counting_mipmap(cudaExtent extent, unsigned levels, unsigned flags = 0) {
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &kFloat, extent, levels, flags) ==
        cudaSuccess);
  for (unsigned level = 0; level < levels; ++level) {
    cudaArray_t array = nullptr;
    cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level);
    fill(array, 1000 * level);
  }
  return resource;
}

cudaTextureDesc clamped() {
  cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeClamp, cudaAddressModeClamp}};
  sampling.normalizedCoords = 1;
  sampling.maxMipmapLevelClamp = 16;
  sampling.disableTrilinearOptimization = 1;
  return sampling;
}

Texture texture_of(const cudaResourceDesc& resource, const cudaTextureDesc& sampling = clamped()) {
  Texture texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr) == cudaSuccess);
  return texture;
}

void gathers() {
  cudaTextureDesc sampling = clamped();
  sampling.normalizedCoords = 0;
  const Texture pairs = texture_of(
      counting_array({4, 3, 0}, cudaArrayTextureGather, cudaCreateChannelDesc<float2>()), sampling);
  const float4 inner = on_gpu<float4>(
      pairs, [] __device__(Texture t) { return tex2Dgather<float4>(t, 2.2f, 0.9f, 0); });
  CHECK(inner.x == 10 && inner.y == 12 && inner.z == 4 && inner.w == 2);
  const float4 edge = on_gpu<float4>(
      pairs, [] __device__(Texture t) { return tex2Dgather<float4>(t, 3.9f, 2, 1); });
  CHECK(edge.x == 23 && edge.y == 23 && edge.z == 15 && edge.w == 15);
}

__global__ void negate(cudaSurfaceObject_t cube, cudaSurfaceObject_t cubes) {
  surfCubemapwrite(-surfCubemapread<float>(cube, 4, 1, 4), cube, 4, 1, 4);
  surfCubemapLayeredwrite(-surfCubemapLayeredread<float>(cubes, 4, 1, 10), cubes, 4, 1, 10);
}

void cube_maps() {
  constexpr unsigned kFlags = cudaArrayCubemap | cudaArraySurfaceLoadStore;
  const cudaResourceDesc one = counting_array({4, 4, 6}, kFlags);
  const cudaResourceDesc two = counting_array({4, 4, 12}, kFlags | cudaArrayLayered);
  const Texture cube = texture_of(one), cubes = texture_of(two);
  const auto texel = [](int face, int x, int y) { return 16 * face + 4 * y + x; };
  CHECK(SAMPLE(texCubemap, cube, 2, 0.5f, 1.5f) == texel(0, 0, 1));
  CHECK(SAMPLE(texCubemap, cube, -2, 0.5f, 1.5f) == texel(1, 3, 1));
  CHECK(SAMPLE(texCubemap, cube, 0.5f, 2, 1.5f) == texel(2, 2, 3));
  CHECK(SAMPLE(texCubemap, cube, 0.5f, -2, 1.5f) == texel(3, 2, 0));
  CHECK(SAMPLE(texCubemap, cube, 0.5f, 1.5f, 2) == texel(4, 2, 0));
  CHECK(SAMPLE(texCubemap, cube, 0.5f, 1.5f, -2) == texel(5, 1, 0));
  CHECK(SAMPLE(texCubemap, cube, 1, 1, 1) == texel(4, 3, 0));
  CHECK(SAMPLE(texCubemap, cube, 1, 1, 0.25f) == texel(2, 3, 2));
  CHECK(SAMPLE(texCubemapLayered, cubes, 0.5f, 2, 1.5f, 1) == texel(6 + 2, 2, 3));
  CHECK(SAMPLE(texCubemapLayered, cubes, 0.5f, 2, 1.5f, 9) == texel(6 + 2, 2, 3));
  cudaTextureDesc smooth = clamped();
  smooth.filterMode = cudaFilterModeLinear;
  CHECK(SAMPLE(texCubemap, texture_of(one, smooth), 0, 0, 1) == texel(4, 1, 1) + 2.5f);

  cudaSurfaceObject_t surfaces[2];
  cudaCreateSurfaceObject(&surfaces[0], &one);
  cudaCreateSurfaceObject(&surfaces[1], &two);
  negate<<<1, 1>>>(surfaces[0], surfaces[1]);
  CHECK(SAMPLE(texCubemap, cube, -0.25f, 0.25f, 1) == -texel(4, 1, 1));
  CHECK(SAMPLE(texCubemapLayered, cubes, -0.25f, 0.25f, 1, 1) == -texel(10, 1, 1));

  cudaArray_t oblong = nullptr;
  cudaMalloc3DArray(&oblong, &kFloat, {4, 2, 6}, cudaArrayCubemap);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
}

/// To within one step of the blend between two levels.
bool is_near(float found, float expected) { return std::abs(found - expected) < 1000 / 256.0f + 1; }

void mipmaps() {
  const cudaResourceDesc image = counting_mipmap({16, 6, 0}, 5);
  cudaTextureDesc sampling = clamped();
  const Texture nearest = texture_of(image);
  CHECK(SAMPLE(tex2D, nearest, 0.3f, 0.4f) == 2 * 16 + 4);
  CHECK(SAMPLE(tex2DLod, nearest, 0.3f, 0.4f, 1.3f) == 1000 + 8 + 2);
  CHECK(SAMPLE(tex2DLod, nearest, 0.3f, 0.4f, 1.7f) == 2000 + 1);
  CHECK(SAMPLE(tex2DLod, nearest, 0.3f, 0.4f, 99) == 4000);
  CHECK(SAMPLE(tex2DLod, nearest, 0, 0, -3) == 0);
  CHECK(SAMPLE(tex2DGrad, nearest, 0, 0, float2{0.25f, 0}, float2{0, 0.1f}) == 2000);
  CHECK(SAMPLE(tex2DGrad, nearest, 0, 0, float2{0.01f, 0}, float2{0, -0.33f}) == 1000);

  sampling.mipmapFilterMode = cudaFilterModeLinear;
  const Texture blended = texture_of(image, sampling);
  CHECK(SAMPLE(tex2DLod, blended, 0, 0, 1.25f) == 1250);
  CHECK(is_near(SAMPLE(tex2DGrad, blended, 0, 0, float2{0.25f, 1 / 6.0f}, float2{}), 2121));
  CHECK(is_near(SAMPLE(tex2DGrad, blended, 0, 0, float2{0.125f, 0}, float2{0.125f, 0}), 1461));
  const Texture faces = texture_of(counting_mipmap({16, 16, 6}, 5, cudaArrayCubemap), sampling);
  CHECK(is_near(SAMPLE(texCubemapGrad, faces, 0.9f, 0.9f, 1, float4{1, 0, 0}, float4{}), 2568));
  sampling.mipmapLevelBias = 1;
  sampling.normalizedCoords = 0;  // A mipmap's are normalised all the same.
  CHECK(SAMPLE(tex2D, texture_of(image, sampling), 0.6f, 0) == 9);
  sampling.minMipmapLevelClamp = 1.5f;
  sampling.maxMipmapLevelClamp = 3;
  const Texture limited = texture_of(image, sampling);
  CHECK(SAMPLE(tex2DLod, limited, 0, 0, 0) == 1500);
  CHECK(SAMPLE(tex2DLod, limited, 0, 0, 1.25f) == 2250);
  CHECK(SAMPLE(tex2DLod, limited, 0, 0, 4) == 3000);
  CHECK(cudaFreeMipmappedArray(image.res.mipmap.mipmap) == cudaSuccess);

  const Texture line = texture_of(counting_mipmap({8, 0, 0}, 3));
  CHECK(SAMPLE(tex1DLod, line, 0.8f, 1) == 1003);
  CHECK(SAMPLE(tex1DGrad, line, 0.8f, 0, 0.5f) == 2001);
  const Texture volume = texture_of(counting_mipmap({4, 4, 8}, 3));
  CHECK(SAMPLE(tex3DLod, volume, 0.6f, 0.1f, 0.8f, 1) == 1000 + 3 * 4 + 1);
  CHECK(SAMPLE(tex3DGrad, volume, 0, 0, 0, float4{}, float4{0, 0, 0.5f}) == 2000);
  const Texture layers = texture_of(counting_mipmap({4, 4, 3}, 2, cudaArrayLayered));
  CHECK(SAMPLE(tex2DLayeredLod, layers, 0.6f, 0.1f, 2, 1) == 1000 + 2 * 4 + 1);
  const Texture cube = texture_of(counting_mipmap({8, 8, 6}, 4, cudaArrayCubemap));
  CHECK(SAMPLE(texCubemapLod, cube, 0.5f, 1.5f, 2, 2) == 2000 + 4 * 4 + 1);
  CHECK(SAMPLE(texCubemapGrad, cube, 0.1f, 0.1f, 2, float4{2, 0, 0}, float4{0, 2, 0}) ==
        2000 + 4 * 4 + 1);
}

void descriptions() {
  const cudaResourceDesc resource = counting_array({4, 4, 0}, cudaArraySurfaceLoadStore);
  cudaTextureDesc sampling = clamped();
  sampling.addressMode[1] = cudaAddressModeMirror;
  const Texture texture = texture_of(resource, sampling);
  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);

  cudaResourceDesc of_texture{}, of_surface{};
  cudaGetTextureObjectResourceDesc(&of_texture, texture);
  cudaGetSurfaceObjectResourceDesc(&of_surface, surface);
  CHECK(of_texture.res.array.array == resource.res.array.array &&
        of_surface.res.array.array == resource.res.array.array);
  cudaTextureDesc found{};
  cudaGetTextureObjectTextureDesc(&found, texture);
  CHECK(found.addressMode[1] == cudaAddressModeMirror && found.normalizedCoords == 1);
  cudaResourceViewDesc view;
  CHECK(cudaGetTextureObjectResourceViewDesc(&view, texture) == cudaSuccess);
}

int main() {
  gathers();
  cube_maps();
  mipmaps();
  descriptions();
  return finish();
}
