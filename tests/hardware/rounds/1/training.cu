// Backward passes, an optimiser, expert routing and a quantised layer of a neural network.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_bf16.h>
#include <cuda_pipeline.h>

#include "../../suite/suite.hpp"

namespace cg = cooperative_groups;

struct AdamOptions {
  float rate, beta1, beta2, epsilon, decay, correction1, correction2;
};

SHARED_CODE float initial_weight(size_t i) { return (mix(i) & 0xffff) * 0x1p-15f - 1; }
// Eight significant bits, so that bf16 holds it exactly.
SHARED_CODE float gradient_at(size_t i) { return ((mix(i) >> 24) - 127.5f) * 0x1p-7f; }

__global__ void setup_parameters(float* weights, __nv_bfloat16* gradients) {
  weights[thread_index()] = initial_weight(thread_index());
  gradients[thread_index()] = __float2bfloat16(gradient_at(thread_index()));
}

__global__ void adamw_mixed_precision(float* master, __nv_bfloat16* working,
                                      const __nv_bfloat16* gradients, float* first_moment,
                                      float* second_moment, size_t count, AdamOptions o) {
  const size_t stride = size_t{gridDim.x} * blockDim.x;
  for (size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += stride) {
    float g = __bfloat162float(gradients[i]);
    float m = o.beta1 * first_moment[i] + (1 - o.beta1) * g;
    float v = o.beta2 * second_moment[i] + (1 - o.beta2) * g * g;
    first_moment[i] = m;
    second_moment[i] = v;
    float w = master[i];
    w -= o.rate * (m * o.correction1 / (sqrtf(v * o.correction2) + o.epsilon) + o.decay * w);
    master[i] = w;
    working[i] = __float2bfloat16(w);
  }
}

__global__ void __launch_bounds__(256)
    layer_norm_backward(const float* __restrict__ upstream, const float* __restrict__ normalised,
                        const float* __restrict__ gain, const float* __restrict__ inverse_deviation,
                        float* __restrict__ downstream, int rows, int width) {
  auto tile = cg::tiled_partition<32>(cg::this_thread_block());
  int64_t row = int64_t{blockIdx.x} * tile.meta_group_size() + tile.meta_group_rank();
  if (row >= rows) return;
  const float* dy = upstream + row * width;
  const float* x = normalised + row * width;
  float mean = 0, projection = 0;
  for (int c = tile.thread_rank(); c < width; c += tile.size()) {
    float scaled = dy[c] * gain[c];
    mean += scaled;
    projection += scaled * x[c];
  }
  mean = cg::reduce(tile, mean, cg::plus<float>()) / width;
  projection = cg::reduce(tile, projection, cg::plus<float>()) / width;
  for (int c = tile.thread_rank(); c < width; c += tile.size())
    downstream[row * width + c] =
        (dy[c] * gain[c] - mean - x[c] * projection) * inverse_deviation[row];
}

// Both operands are row-major along the depth, four int8 values to a word.
template <int kTile, int kWords>
__global__ void __launch_bounds__(256, 2)
    linear_int8_pipelined(const int* __restrict__ activations, const int* __restrict__ weights,
                          const float* __restrict__ scales, float* __restrict__ out, int features,
                          int words) {
  constexpr int kEach = kTile / 16, kChunks = kWords / 4;
  __shared__ __align__(16) int a[2][kTile][kWords + 4], b[2][kTile][kWords + 4];
  const int tx = threadIdx.x % 16, ty = threadIdx.x / 16;
  auto prefetch = [&](int stage, int first) {
    for (int i = threadIdx.x; i < kTile * kChunks; i += 256) {
      int row = i / kChunks, word = i % kChunks * 4;
      __pipeline_memcpy_async(&a[stage][row][word],
                              activations + (blockIdx.y * kTile + row) * words + first + word, 16);
      __pipeline_memcpy_async(&b[stage][row][word],
                              weights + (blockIdx.x * kTile + row) * words + first + word, 16);
    }
  };
  int sums[kEach][kEach] = {};
  prefetch(0, 0);
  __pipeline_commit();
  for (int first = 0, stage = 0; first < words; first += kWords, stage ^= 1) {
    if (first + kWords < words) prefetch(stage ^ 1, first + kWords);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < kWords; ++k)
#pragma unroll
      for (int i = 0; i < kEach; ++i)
#pragma unroll
        for (int j = 0; j < kEach; ++j)
          sums[i][j] = __dp4a(a[stage][ty + 16 * i][k], b[stage][tx + 16 * j][k], sums[i][j]);
    __syncthreads();
  }
  for (int i = 0; i < kEach; ++i)
    for (int j = 0; j < kEach; ++j) {
      int row = blockIdx.y * kTile + ty + 16 * i, feature = blockIdx.x * kTile + tx + 16 * j;
      out[row * features + feature] = sums[i][j] * scales[feature];
    }
}

template <int kTop>
__global__ void route_top_experts(const float* logits, int* chosen, float* gates, int tokens,
                                  int experts) {
  int token = blockIdx.x * blockDim.x + threadIdx.x;
  if (token >= tokens) return;
  float best[kTop];
  int who[kTop];
  for (int k = 0; k < kTop; ++k) best[k] = -INFINITY, who[k] = -1;
  for (int e = 0; e < experts; ++e) {
    float score = logits[token * experts + e];
    if (score <= best[kTop - 1]) continue;
    best[kTop - 1] = score;
    who[kTop - 1] = e;
#pragma unroll
    for (int k = kTop - 1; k > 0; --k)
      if (best[k] > best[k - 1]) {
        best[k] = best[k - 1], who[k] = who[k - 1];
        best[k - 1] = score, who[k - 1] = e;
      }
  }
  float total = 0;
  for (int k = 0; k < kTop; ++k) total += expf(best[k] - best[0]);
  for (int k = 0; k < kTop; ++k) {
    chosen[token * kTop + k] = who[k];
    gates[token * kTop + k] = expf(best[k] - best[0]) / total;
  }
}

__global__ void max_pool_backward(const float* upstream, const long long* winners,
                                  float* downstream, int channels, int side, int pooled, int window,
                                  int stride) {
  int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= side * side) return;
  int plane = blockIdx.z * channels + blockIdx.y, y = pixel / side, x = pixel % side;
  int top = y < window ? 0 : (y - window) / stride + 1, bottom = min(y / stride + 1, pooled);
  int left = x < window ? 0 : (x - window) / stride + 1, right = min(x / stride + 1, pooled);
  float gradient = 0;
  for (int py = top; py < bottom; py++)
    for (int px = left; px < right; px++) {
      int source = (plane * pooled + py) * pooled + px;
      if (winners[source] == pixel) gradient += upstream[source];
    }
  downstream[plane * side * side + pixel] = gradient;
}

void run_optimiser() {
  constexpr size_t kCount = 14 << 20;
  Buffer<float> master(kCount), first(kCount), second(kCount);
  Buffer<__nv_bfloat16> working(kCount), gradients(kCount);
  setup_parameters<<<kCount / 256, 256>>>(master, gradients);
  adamw_mixed_precision<<<1056, 512>>>(master, working, gradients, first, second, kCount,
                                       {0.05f, 0.9f, 0.99f, 1e-8f, 0.1f, 10, 100});
  // Adam's first step moves by the sign of the gradient.
  check("adamw_mixed_precision", master, [](size_t i) {
    return initial_weight(i) -
           0.05 * (std::copysign(1.0, gradient_at(i)) + 0.1 * initial_weight(i));
  });
}

void run_layer_norm() {
  constexpr int kRows = 6000, kWidth = 768;
  Buffer<float> dy(reals(kRows * kWidth)), x(reals(kRows * kWidth, -1.7f, 1.7f));
  Buffer<float> gain(reals(kWidth, 0.5f, 1.5f)), inverse(reals(kRows, 0.5f, 2)), dx(kRows * kWidth);
  layer_norm_backward<<<blocks_for(kRows, 8), 256>>>(dy, x, gain, inverse, dx, kRows, kWidth);
  check("layer_norm_backward", dx, [&](size_t i) {
    size_t base = i - i % kWidth;
    auto scaled = [&](size_t c) { return dy.input[base + c] * gain.input[c]; };
    double projection = sum_over(kWidth, [&](size_t c) { return scaled(c) * x.input[base + c]; });
    return (scaled(i % kWidth) - (sum_over(kWidth, scaled) + x.input[i] * projection) / kWidth) *
           inverse.input[i / kWidth];
  });
}

void run_linear() {
  constexpr int kRows = 768, kFeatures = 1536, kDepth = 1280;
  Buffer<int8_t> a(integers<int8_t>(kRows * kDepth, 256)),
      w(integers<int8_t>(kFeatures * kDepth, 256));
  Buffer<float> scales(reals(kFeatures, 0.001f, 0.01f)), out(kRows * kFeatures);
  linear_int8_pipelined<64, 16><<<dim3(kFeatures / 64, kRows / 64), 256>>>(
      a.as<int>(), w.as<int>(), scales, out, kFeatures, kDepth / 4);
  check("linear_int8_pipelined", out, [&](size_t i) {
    size_t row = i / kFeatures, feature = i % kFeatures;
    return scales.input[feature] * sum_over(kDepth, [&](size_t k) {
             return a.input[row * kDepth + k] * w.input[feature * kDepth + k];
           });
  });
}

void run_router() {
  constexpr int kTokens = 4096, kExperts = 32, kTop = 4;
  Buffer<float> logits(reals(kTokens * kExperts, -3, 3)), gates(kTokens * kTop);
  Buffer<int> chosen(kTokens * kTop);
  route_top_experts<kTop><<<kTokens / 128, 128>>>(logits, chosen, gates, kTokens, kExperts);
  check("route_top_experts", gates, [&](size_t i) {
    const float* first = &logits.input[i / kTop * kExperts];
    std::vector<float> row(first, first + kExperts);
    std::sort(row.rbegin(), row.rend());
    return std::exp(row[i % kTop]) / sum_over(kTop, [&](size_t k) { return std::exp(row[k]); });
  });
}

void run_pooling() {
  constexpr int kBatch = 8, kChannels = 96, kSide = 55, kPooled = 27;
  constexpr int kWindows = kPooled * kPooled, kPixels = kSide * kSide, kPlanes = kBatch * kChannels;
  Buffer<float> upstream(reals(kPlanes * kWindows)), downstream(kPlanes * kPixels);
  Buffer<long long> winners(generate<long long>(upstream.size, [](size_t i) {
    unsigned pick = random_bits() % 9;
    return (i % kWindows / kPooled * 2 + pick / 3) * kSide + i % kPooled * 2 + pick % 3;
  }));
  max_pool_backward<<<dim3(blocks_for(kPixels, 256), kChannels, kBatch), 256>>>(
      upstream, winners, downstream, kChannels, kSide, kPooled, 3, 2);
  check("max_pool_backward", downstream, [&](size_t i) {
    return sum_over(kWindows, [&](size_t k) {
      size_t source = i / kPixels * kWindows + k;
      return size_t(winners.input[source]) == i % kPixels ? upstream.input[source] : 0;
    });
  });
}

int main() {
  run_optimiser();
  run_layer_norm();
  run_linear();
  run_router();
  run_pooling();
  return finish();
}
