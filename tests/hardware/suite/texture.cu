// Texture fetches with and without filtering, and tables in constant memory.
#include "suite.hpp"

constexpr int kSide = 1024, kVolume = 128, kAtoms = 2000;

__constant__ float4 atoms[kAtoms];
__constant__ unsigned crc_table[256];

__global__ void rotate_bilinear(cudaTextureObject_t image, float* out, float cosine, float sine) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  out[y * kSide + x] = tex2D<float>(image, x * cosine - y * sine, x * sine + y * cosine);
}

__global__ void block_matching(cudaTextureObject_t image, float* cost, int range) {
  int x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 4 + threadIdx.y;
  float best = INFINITY;
  for (int shift = 1; shift <= range; ++shift) {
    float difference = 0;
    for (int k = 0; k < 25; ++k)
      difference += fabsf(tex2D<float>(image, x + k % 5, y + k / 5) -
                          tex2D<float>(image, x + k % 5 + shift, y + k / 5 + 300));
    best = fminf(best, difference);
  }
  cost[y * 256 + x] = best;
}

__global__ void back_projection(cudaTextureObject_t sinogram, float* out, int angles) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int a = 0; a < angles; ++a)
    sum += tex2D<float>(sinogram, 512 + x * __cosf(a * 0.008f) + y * __sinf(a * 0.008f), a + 0.5f);
  out[y * 192 + x] = sum;
}

// The host passes a sampler of its own.
#pragma nv_exec_check_disable
template <class Sample>
SHARED_CODE float composite(int x, int y, Sample sample) {
  float light = 0, clear = 1;
  for (float t = 0; t < kVolume && clear > 0.05f; t += 0.25f) {
    float density = sample(x * 0.6f + t * 0.2f, y * 0.6f + t * 0.1f, t);
    light += clear * density * density * 0.015f;
    clear *= 1 - density * 0.015f;
  }
  return light;
}

__global__ void volume_render(cudaTextureObject_t volume, float* out) {
  int x = blockIdx.x * 8 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y;
  out[y * 160 + x] =
      composite(x, y, [=](float u, float v, float w) { return tex3D<float>(volume, u, v, w); });
}

__global__ void gather_linear_texture(cudaTextureObject_t table, const int* index, float* out) {
  out[thread_index()] = tex1Dfetch<float>(table, index[thread_index()]);
}

SHARED_CODE float potential_at(const float4* charges, int i, int count) {
  float x = i % 128 / 128.0f, y = i / 128 / 128.0f, sum = 0;
  for (int a = 0; a < count; ++a) {
    float dx = x - charges[a].x, dy = y - charges[a].y;
    sum += charges[a].w * rsqrtf(dx * dx + dy * dy + charges[a].z);
  }
  return sum;
}

__global__ void coulomb_potential(float* out, int count) {
  out[thread_index()] = potential_at(atoms, thread_index(), count);
}

SHARED_CODE unsigned checksum(const unsigned* table, const uint8_t* bytes, int length) {
  unsigned crc = ~0u;
  for (int i = 0; i < length; ++i) crc = table[(crc ^ bytes[i]) & 255] ^ crc >> 8;
  return ~crc;
}

__global__ void crc32_packets(const uint8_t* packets, unsigned* out, int length) {
  out[thread_index()] = checksum(crc_table, packets + thread_index() * length, length);
}

cudaTextureObject_t make_texture(const cudaResourceDesc& resource, cudaTextureFilterMode filter) {
  cudaTextureDesc description{};
  for (auto& mode : description.addressMode) mode = cudaAddressModeClamp;
  description.filterMode = filter;
  cudaTextureObject_t texture;
  require(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  return texture;
}

// A depth of 0 makes a two-dimensional array.
cudaResourceDesc make_array(const float* texels, size_t side, size_t depth) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  require(cudaMalloc3DArray(&resource.res.array.array, &format, {side, side, depth}));
  cudaMemcpy3DParms copy{};
  copy.srcPtr = {const_cast<float*>(texels), side * sizeof(float), side, side};
  copy.dstArray = resource.res.array.array;
  copy.extent = {side, side, std::max<size_t>(depth, 1)};
  copy.kind = cudaMemcpyHostToDevice;
  require(cudaMemcpy3D(&copy));
  return resource;
}

int main() {
  Buffer<float> texels(reals(kVolume * kVolume * kVolume, 0, 1));
  const float* data = texels.input.data();
  auto texel = [&](int x, int y, int z, int side) {
    auto clamp = [&](int i) { return std::clamp(i, 0, side - 1); };
    return data[(clamp(z) * side + clamp(y)) * side + clamp(x)];
  };
  auto filtered = [&](float x, float y, float z, int side) {
    return sum_over(8, [&](int corner) {
      int i = floorf(x - 0.5f) + corner % 2, j = floorf(y - 0.5f) + corner / 2 % 2,
          k = floorf(z - 0.5f) + corner / 4;
      double weight = (1 - fabs(x - 0.5 - i)) * (1 - fabs(y - 0.5 - j)) * (1 - fabs(z - 0.5 - k));
      return weight > 0 ? weight * texel(i, j, k, side) : 0;
    });
  };
  cudaResourceDesc image = make_array(data, kSide, 0);
  cudaTextureObject_t smooth = make_texture(image, cudaFilterModeLinear);

  Buffer<float> rotated(kSide * kSide), cost(256 * 256), slice(192 * 192), frame(160 * 160);
  rotate_bilinear<<<dim3(64, 64), dim3(16, 16)>>>(smooth, rotated, 0.96f, 0.28f);
  check(
      "rotate_bilinear", rotated,
      [&](int i) {
        int x = i % kSide, y = i / kSide;
        return filtered(x * 0.96f - y * 0.28f, x * 0.28f + y * 0.96f, 0.5f, kSide);
      },
      1e-2);

  block_matching<<<dim3(8, 64), dim3(32, 4)>>>(make_texture(image, cudaFilterModePoint), cost, 8);
  check("block_matching", cost, [&](int i) {
    double best = INFINITY;
    for (int shift = 1; shift <= 8; ++shift)
      best = std::min(best, sum_over(25, [&](int k) {
                        int x = i % 256 + k % 5, y = i / 256 + k / 5;
                        return fabs(texel(x, y, 0, kSide) - texel(x + shift, y + 300, 0, kSide));
                      }));
    return best;
  });

  back_projection<<<dim3(12, 12), dim3(16, 16)>>>(smooth, slice, 360);
  check("back_projection", slice, [&](int i) {
    return sum_over(360, [&](int a) {
      return filtered(512 + i % 192 * cos(a * 0.008) + i / 192 * sin(a * 0.008), a + 0.5f, 0.5f,
                      kSide);
    });
  });

  volume_render<<<dim3(20, 20), dim3(8, 8)>>>(
      make_texture(make_array(data, kVolume, kVolume), cudaFilterModeLinear), frame);
  check(
      "volume_render", frame,
      [&](int i) {
        return composite(i % 160, i / 160,
                         [&](float u, float v, float w) { return filtered(u, v, w, kVolume); });
      },
      1e-2);

  cudaResourceDesc linear{};
  linear.resType = cudaResourceTypeLinear;
  linear.res.linear = {texels.as<void>(), cudaCreateChannelDesc<float>(),
                       texels.size * sizeof(float)};
  Buffer<int> index(integers(1 << 21, texels.size));
  Buffer<float> gathered(index.size);
  gather_linear_texture<<<8192, 256>>>(make_texture(linear, cudaFilterModePoint), index, gathered);
  check("gather_linear_texture", gathered, [&](int i) { return data[index.input[i]]; }, 0);

  require(cudaMemcpyToSymbol(atoms, data, sizeof atoms));
  Buffer<float> potential(128 * 64);
  coulomb_potential<<<64, 128>>>(potential, kAtoms);
  check("coulomb_potential", potential,
        [&](int i) { return potential_at(reinterpret_cast<const float4*>(data), i, kAtoms); });

  auto table = generate<unsigned>(256, [](unsigned crc) {
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    return crc;
  });
  require(cudaMemcpyToSymbol(crc_table, table.data(), sizeof crc_table));
  Buffer<uint8_t> packets(integers<uint8_t>(8192 * 500, 256));
  Buffer<unsigned> sums(8192);
  crc32_packets<<<64, 128>>>(packets, sums, 500);
  check(
      "crc32_packets", sums,
      [&](int i) { return checksum(table.data(), &packets.input[i * 500], 500); }, 0);
  return finish();
}
