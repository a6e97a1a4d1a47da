// Texture addressing, filtering and formats, and surfaces.
#include <cmath>

#include "check.hpp"

__global__ void sample(cudaTextureObject_t texture, float x, float y, float* out) {
  *out = tex2D<float>(texture, x, y);
}
__global__ void fetch(cudaTextureObject_t texture, int index, float4* out) {
  *out = tex1Dfetch<float4>(texture, index);
}

__global__ void double_surface(cudaSurfaceObject_t surface) {
  const int x = threadIdx.x * sizeof(float);
  surf2Dwrite(2 * surf2Dread<float>(surface, x, threadIdx.y, cudaBoundaryModeZero), surface, x,
              threadIdx.y, cudaBoundaryModeZero);
}

int main() {
  float texels[3][4];
  for (int i = 0; i < 12; ++i) texels[i / 4][i % 4] = 10 * (i / 4) + i % 4 + 1;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{cudaResourceTypeArray};
  cudaMallocArray(&resource.res.array.array, &format, 4, 3, cudaArraySurfaceLoadStore);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, 16, 16, 3, cudaMemcpyHostToDevice);
  float4* out = managed<float4>();

  const auto at = [&](float x, float y, cudaTextureAddressMode mode, cudaTextureFilterMode filter,
                      bool normalised) {
    cudaTextureDesc sampling{{mode, mode}, filter};
    sampling.normalizedCoords = normalised;
    cudaTextureObject_t texture = 0;
    cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
    sample<<<1, 1>>>(texture, x, y, &out->x);
    cudaDeviceSynchronize();
    cudaDestroyTextureObject(texture);
    return out->x;
  };
  CHECK(at(2.9f, 1.1f, cudaAddressModeClamp, cudaFilterModePoint, false) == 13);
  CHECK(at(-3, 7, cudaAddressModeClamp, cudaFilterModePoint, false) == 21);
  CHECK(at(4.5f, 1, cudaAddressModeBorder, cudaFilterModePoint, false) == 0);
  CHECK(at(1.3f, -0.1f, cudaAddressModeWrap, cudaFilterModePoint, true) == 22);
  CHECK(at(1.3f, -0.1f, cudaAddressModeMirror, cudaFilterModePoint, true) == 3);
  CHECK(at(1.75f, 1, cudaAddressModeClamp, cudaFilterModeLinear, false) == 7.25f);
  CHECK(at(0.6f, 0.5f, cudaAddressModeClamp, cudaFilterModeLinear, false) == 1 + 26 / 256.0f);
  CHECK(at(0, 0.5f, cudaAddressModeWrap, cudaFilterModeLinear, true) == 12.5f);

  cudaSurfaceObject_t surface = 0;
  cudaCreateSurfaceObject(&surface, &resource);
  double_surface<<<1, dim3(5, 4)>>>(surface);
  cudaMemcpy2DFromArray(texels, 16, resource.res.array.array, 0, 0, 16, 3, cudaMemcpyDeviceToHost);
  CHECK(texels[0][0] == 2 && texels[2][3] == 48);

  uchar4* bytes = managed<uchar4>(8);
  bytes[5] = {0, 51, 255, 102};
  resource = {cudaResourceTypeLinear};
  resource.res.linear = {bytes, cudaCreateChannelDesc<uchar4>(), 8 * sizeof(uchar4)};
  cudaTextureDesc sampling{};
  sampling.readMode = cudaReadModeNormalizedFloat;
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  fetch<<<1, 1>>>(texture, 5, out);
  cudaDeviceSynchronize();
  CHECK(out->x == 0 && std::abs(out->y - 0.2f) < 1e-7f && out->z == 1);
  return finish();
}
