// Stencils and convolutions, some with their weights in constant memory.
#include "suite.hpp"

__constant__ float weights[1024];

SHARED_CODE int clamp_index(int i, int n) { return i < 0 ? 0 : i >= n ? n - 1 : i; }

__global__ void jacobi_2d(const float* in, float* out, int n) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y,
      i = y * n + x;
  if (x > 0 && y > 0 && x < n - 1 && y < n - 1)
    out[i] = 0.25f * (in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
}

__global__ void heat_3d_marching(const float* __restrict__ in, float* __restrict__ out, int n,
                                 int layers) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x == 0 || y == 0 || x >= n - 1 || y >= n - 1) return;
  int plane = n * n, i = y * n + x;
  float below = 0, here = in[i];
  for (int z = 0; z < layers; ++z, i += plane) {
    float above = in[i + plane];
    out[i] = 0.4f * here + 0.1f * (below + above + in[i - 1] + in[i + 1] + in[i - n] + in[i + n]);
    below = here;
    here = above;
  }
}

SHARED_CODE float wave_at(const float* u, const float* w, long i, long n) {
  float laplacian = w[0] * u[i];
  for (int r = 1; r <= 4; ++r)
    laplacian += w[r] * (u[i - r] + u[i + r] + u[i - r * n] + u[i + r * n] + u[i - r * n * n] +
                         u[i + r * n * n]);
  return laplacian;
}

__global__ void wave_3d_eighth_order(const float* u, float* out, long n) {
  long i = (blockIdx.y * n + blockIdx.x) * n + threadIdx.x;
  out[i] = wave_at(u + 4 * n * n, weights, i, n);
}

__global__ void convolve_7x7_shared(const float* in, float* out, int n) {
  __shared__ float tile[22][22];
  for (int i = threadIdx.y * 16 + threadIdx.x; i < 22 * 22; i += 256)
    tile[i / 22][i % 22] = in[clamp_index(blockIdx.y * 16 + i / 22 - 3, n) * n +
                              clamp_index(blockIdx.x * 16 + i % 22 - 3, n)];
  __syncthreads();
  float sum = 0;
  for (int y = 0; y < 7; ++y)
    for (int x = 0; x < 7; ++x) sum += weights[y * 7 + x] * tile[threadIdx.y + y][threadIdx.x + x];
  out[(blockIdx.y * 16 + threadIdx.y) * n + blockIdx.x * 16 + threadIdx.x] = sum;
}

__global__ void fir_filter(const float* __restrict__ in, float* out, int taps) {
  int i = thread_index();
  float sum = 0;
  for (int k = 0; k < taps; ++k) sum += weights[k] * in[i + k];
  out[i] = sum;
}

SHARED_CODE float layer_at(const float* in, const float* filters, int i, int n, int channels) {
  int x = i % n, y = i / n % n, filter = i / (n * n);
  float sum = 0;
  for (int c = 0; c < channels; ++c)
    for (int dy = -1; dy <= 1; ++dy)
      for (int dx = -1; dx <= 1; ++dx)
        if (x + dx >= 0 && x + dx < n && y + dy >= 0 && y + dy < n)
          sum += in[(c * n + y + dy) * n + x + dx] *
                 filters[(filter * channels + c) * 9 + dy * 3 + dx + 4];
  return fmaxf(sum, 0);
}

__global__ void convolution_layer(const float* in, const float* filters, float* out, int n,
                                  int channels) {
  out[thread_index()] = layer_at(in, filters, thread_index(), n, channels);
}

SHARED_CODE int sobel_at(const uint8_t* p, int n) {
  int dx = p[2] + 2 * p[n + 2] + p[2 * n + 2] - p[0] - 2 * p[n] - p[2 * n];
  int dy = p[2 * n] + 2 * p[2 * n + 1] + p[2 * n + 2] - p[0] - 2 * p[1] - p[2];
  return int(fminf(sqrtf(float(dx * dx + dy * dy)), 255));
}

__global__ void sobel_bytes(const uint8_t* in, uint8_t* out, int n) {
  out[thread_index()] = sobel_at(in + thread_index(), n);
}

SHARED_CODE float bilateral_at(const float* p, int n, int radius) {
  float centre = p[radius * n + radius], sum = 0, total = 0;
  for (int y = -radius; y <= radius; ++y)
    for (int x = -radius; x <= radius; ++x) {
      float v = p[(y + radius) * n + x + radius];
      float w = expf(-(x * x + y * y) / 18.0f - (v - centre) * (v - centre) * 2);
      sum += w * v;
      total += w;
    }
  return sum / total;
}

__global__ void bilateral_filter(const float* in, float* out, int n, int radius) {
  out[thread_index()] = bilateral_at(in + thread_index(), n, radius);
}

// A D2Q9 lattice on a ring of cells: streams from the neighbours, then relaxes.
SHARED_CODE void lattice_at(const float* in, float (&f)[9], int cell, int n, int cells) {
  float density = 0, ux = 0, uy = 0;
  for (int q = 0; q < 9; ++q) {
    f[q] = 2 + in[q * cells + ((cell - (q / 3 - 1) * n - (q % 3 - 1)) & (cells - 1))];
    density += f[q];
    ux += (q % 3 - 1) * f[q];
    uy += (q / 3 - 1) * f[q];
  }
  ux /= density;
  uy /= density;
  for (int q = 0; q < 9; ++q) {
    float w = q == 4  ? 4.f / 9
              : q % 2 ? 1.f / 9
                      : 1.f / 36,
          along = (q % 3 - 1) * ux + (q / 3 - 1) * uy;
    f[q] +=
        1.2f *
        (w * density * (1 + 3 * along + 4.5f * along * along - 1.5f * (ux * ux + uy * uy)) - f[q]);
  }
}

__global__ void lattice_boltzmann(const float* in, float* out, int n, int cells) {
  float f[9];
  lattice_at(in, f, thread_index(), n, cells);
  for (int q = 0; q < 9; ++q) out[q * cells + thread_index()] = f[q];
}

int main() {
  Buffer<float> in(reals(19 << 20));
  const float* u = in.input.data();
  std::vector<float> w = reals(1024);
  require(cudaMemcpyToSymbol(weights, w.data(), sizeof weights));
  auto inside = [](size_t i, size_t n) {
    return i % n > 0 && i % n < n - 1 && i / n % n > 0 && i / n % n < n - 1;
  };
  auto cross = [&](size_t i, size_t n) { return u[i - 1] + u[i + 1] + u[i - n] + u[i + n]; };

  Buffer<float> relaxed(2400 * 2400);
  jacobi_2d<<<dim3(75, 300), dim3(32, 8)>>>(in, relaxed, 2400);
  check("jacobi_2d", relaxed, [&](size_t i) { return inside(i, 2400) ? cross(i, 2400) / 4 : 0; });

  constexpr size_t kPlane = 160 * 160;
  Buffer<float> heat(kPlane * 480);
  heat_3d_marching<<<dim3(5, 40), dim3(32, 4)>>>(in, heat, 160, 480);
  check("heat_3d_marching", heat, [&](size_t i) {
    return inside(i, 160) ? 0.4 * u[i] + 0.1 * (cross(i, 160) + u[i + kPlane] +
                                                (i < kPlane ? 0 : u[i - kPlane]))
                          : 0;
  });

  Buffer<float> wave(kPlane * 80);
  wave_3d_eighth_order<<<dim3(160, 80), 160>>>(in, wave, 160);
  check("wave_3d_eighth_order", wave,
        [&](size_t i) { return wave_at(u + 4 * kPlane, w.data(), i, 160); });

  Buffer<float> blurred(1024 * 1024);
  convolve_7x7_shared<<<dim3(64, 64), dim3(16, 16)>>>(in, blurred, 1024);
  check("convolve_7x7_shared", blurred, [&](int i) {
    return sum_over(49, [&](int k) {
      return w[k] * u[clamp_index(i / 1024 + k / 7 - 3, 1024) * 1024 +
                      clamp_index(i % 1024 + k % 7 - 3, 1024)];
    });
  });

  Buffer<float> filtered(49152);
  fir_filter<<<192, 256>>>(in, filtered, 1000);
  check("fir_filter", filtered,
        [&](size_t i) { return sum_over(1000, [&](size_t k) { return w[k] * u[i + k]; }); });

  Buffer<float> activations(16 * 28 * 28);
  convolution_layer<<<98, 128>>>(in, in, activations, 28, 256);
  check("convolution_layer", activations, [&](size_t i) { return layer_at(u, u, i, 28, 256); });

  Buffer<uint8_t> image(integers<uint8_t>(1280 * 723, 100)), edges(1280 * 720);
  sobel_bytes<<<3600, 256>>>(image, edges, 1280);
  check("sobel_bytes", edges, [&](size_t i) { return sobel_at(&image.input[i], 1280); }, 0);

  Buffer<float> smooth(256 * 256);
  bilateral_filter<<<256, 256>>>(in, smooth, 256, 5);
  check("bilateral_filter", smooth, [&](size_t i) { return bilateral_at(u + i, 256, 5); });

  constexpr int kCells = 1 << 20;
  Buffer<float> lattice(9 * kCells);
  lattice_boltzmann<<<kCells / 128, 128>>>(in, lattice, 1024, kCells);
  check("lattice_boltzmann", lattice, [&](size_t i) {
    float f[9];
    lattice_at(u, f, i % kCells, 1024, kCells);
    return f[i / kCells];
  });
  return finish();
}
