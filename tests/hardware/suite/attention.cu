// Attention, normalisation and activations, in FP32 and FP16.
#include <cuda_fp16.h>

#include "suite.hpp"

constexpr int kHead = 64;

__device__ float warp_max(float value) {
  for (int offset = 16; offset > 0; offset /= 2)
    value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, offset));
  return value;
}

__global__ void softmax_three_pass(const float* in, float* out, int n) {
  int lane = threadIdx.x % 32;
  in += thread_index() / 32 * n;
  out += thread_index() / 32 * n;
  float peak = -INFINITY, sum = 0;
  for (int i = lane; i < n; i += 32) peak = fmaxf(peak, in[i]);
  peak = warp_max(peak);
  for (int i = lane; i < n; i += 32) sum += expf(in[i] - peak);
  sum = warp_sum(sum);
  for (int i = lane; i < n; i += 32) out[i] = expf(in[i] - peak) / sum;
}

__global__ void layer_norm(const float* __restrict__ in, const float* __restrict__ gain,
                           float* __restrict__ out, int n) {
  size_t base = size_t(blockIdx.x) * n;
  float sum = 0, squares = 0;
  for (int i = threadIdx.x; i < n; i += blockDim.x) {
    float v = in[base + i];
    sum += v;
    squares += v * v;
  }
  float mean = block_sum(sum) / n, scale = rsqrtf(block_sum(squares) / n - mean * mean + 1e-5f);
  for (int i = threadIdx.x; i < n; i += blockDim.x)
    out[base + i] = (in[base + i] - mean) * scale * gain[i];
}

struct alignas(16) EightHalves {
  half2 pairs[4];
};

__global__ void rms_norm_half(const EightHalves* in, EightHalves* out) {
  EightHalves v = in[thread_index()];
  float squares = 0;
  for (half2 pair : v.pairs) {
    float2 f = __half22float2(pair);
    squares += f.x * f.x + f.y * f.y;
  }
  half2 scale = __float2half2_rn(rsqrtf(block_sum(squares) / (8 * blockDim.x) + 1e-5f));
  for (half2& pair : v.pairs) pair = __hmul2(pair, scale);
  out[thread_index()] = v;
}

SHARED_CODE float gelu(float x) {
  return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x)));
}

__global__ void bias_gelu_half(const half* in, const half* bias, half* out, int n) {
  int i = thread_index();
  out[i] = __float2half(gelu(__half2float(__hadd(in[i], bias[i % n]))));
}

__global__ void rotary_embedding(const float2* in, float2* out, int pairs) {
  int i = thread_index();
  float sine, cosine;
  sincosf(i / pairs % 512 * powf(10000.0f, -float(i % pairs) / pairs), &sine, &cosine);
  float2 v = in[i];
  out[i] = {v.x * cosine - v.y * sine, v.x * sine + v.y * cosine};
}

// A thread per query, with an online softmax over tiles of keys.
__global__ void __launch_bounds__(64)
    attention_tiled(const float* q, const float* k, const float* v, float* out, int length) {
  __shared__ float keys[32 * kHead], values[32 * kHead];
  float query[kHead], sum[kHead] = {}, peak = -INFINITY, total = 0;
  int base = thread_index() / length * length * kHead;
#pragma unroll
  for (int d = 0; d < kHead; ++d) query[d] = q[thread_index() * kHead + d] * 0.125f;
  for (int tile = 0; tile < length; tile += 32) {
    __syncthreads();
    for (int i = threadIdx.x; i < 32 * kHead; i += 64) {
      keys[i] = k[base + tile * kHead + i];
      values[i] = v[base + tile * kHead + i];
    }
    __syncthreads();
    for (int j = 0; j < 32; ++j) {
      float score = 0;
#pragma unroll
      for (int d = 0; d < kHead; ++d) score += query[d] * keys[j * kHead + d];
      float next = fmaxf(peak, score), decay = __expf(peak - next), weight = __expf(score - next);
      peak = next;
      total = total * decay + weight;
#pragma unroll
      for (int d = 0; d < kHead; ++d) sum[d] = sum[d] * decay + weight * values[j * kHead + d];
    }
  }
#pragma unroll
  for (int d = 0; d < kHead; ++d) out[thread_index() * kHead + d] = sum[d] / total;
}

// A warp per head, with one new query against the cache of keys and values.
__global__ void attention_decode_half(const half2* __restrict__ q, const half2* __restrict__ k,
                                      const half2* __restrict__ v, float2* out, int length) {
  int base = thread_index() / 32 * length * 32 + threadIdx.x % 32;
  half2 query = q[thread_index()];
  float2 sum{};
  float peak = -INFINITY, total = 0;
  for (int j = 0; j < length; ++j) {
    float2 product = __half22float2(__hmul2(query, k[base + j * 32])),
           value = __half22float2(v[base + j * 32]);
    float score = warp_sum(product.x + product.y) * 0.125f;
    float next = fmaxf(peak, score), decay = __expf(peak - next), weight = __expf(score - next);
    peak = next;
    total = total * decay + weight;
    sum = {sum.x * decay + weight * value.x, sum.y * decay + weight * value.y};
  }
  out[thread_index()] = {__fdividef(sum.x, total), __fdividef(sum.y, total)};
}

__global__ void embedding_bag(const float4* table, const int64_t* tokens, float4* out, int bag) {
  float4 sum{};
  for (int j = 0; j < bag; ++j) {
    float4 v = table[tokens[blockIdx.x * bag + j] * blockDim.x + threadIdx.x];
    sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
  }
  out[thread_index()] = sum;
}

template <class T>
double attend(const T* query, const T* keys, const T* values, size_t length, size_t d) {
  double sum = 0, total = 0;
  for (size_t j = 0; j < length; ++j) {
    double weight = exp(
        sum_over(kHead, [&](size_t e) { return float(query[e]) * float(keys[j * kHead + e]); }) /
        8);
    sum += weight * float(values[j * kHead + d]);
    total += weight;
  }
  return sum / total;
}

int main() {
  Buffer<float> in(reals(1 << 23));
  Buffer<half> halves(reals<half>(1 << 23));
  const float* x = in.input.data();
  const half* h = halves.input.data();

  Buffer<float> probabilities(128 * 16000);
  softmax_three_pass<<<32, 128>>>(in, probabilities, 16000);
  check(
      "softmax_three_pass", probabilities,
      [&](size_t i) {
        return exp(x[i]) / sum_over(16000, [&](size_t j) { return exp(x[i - i % 16000 + j]); });
      },
      1e-7);

  Buffer<float> normal(2048 * 2048);
  layer_norm<<<2048, 256>>>(in, in, normal, 2048);
  check("layer_norm", normal, [&](size_t i) {
    const float* row = x + i / 2048 * 2048;
    double mean = sum_over(2048, [&](size_t j) { return row[j]; }) / 2048;
    double variance = sum_over(2048, [&](size_t j) { return pow(row[j] - mean, 2); }) / 2048;
    return (x[i] - mean) / sqrt(variance) * x[i % 2048];
  });

  Buffer<half> scaled(2048 * 4096), activated(1024 * 768);
  rms_norm_half<<<2048, 512>>>(halves.as<EightHalves>(), scaled.as<EightHalves>());
  check(
      "rms_norm_half", scaled,
      [&](size_t i) {
        return float(h[i]) /
               sqrt(
                   sum_over(4096, [&](size_t j) { return pow(float(h[i / 4096 * 4096 + j]), 2); }) /
                   4096);
      },
      3e-3);
  bias_gelu_half<<<3072, 256>>>(halves, halves, activated, 768);
  check(
      "bias_gelu_half", activated, [&](size_t i) { return gelu(float(h[i]) + float(h[i % 768])); },
      3e-3);

  Buffer<float> rotated(1 << 20);
  rotary_embedding<<<2048, 256>>>(in.as<float2>(), rotated.as<float2>(), 32);
  check("rotary_embedding", rotated, [&](size_t i) {
    double angle = i / 64 % 512 * pow(10000, -double(i / 2 % 32) / 32);
    return x[i] * cos(angle) + (i % 2 ? 1 : -1) * x[i ^ 1] * sin(angle);
  });

  constexpr size_t kKeys = 1 << 18, kValues = 1 << 22;
  Buffer<float> context(8 * 320 * kHead), decoded(128 * kHead);
  attention_tiled<<<40, 64>>>(in, in + kKeys, in + kValues, context, 320);
  check("attention_tiled", context, [&](size_t i) {
    size_t base = i - i % (320 * kHead);
    return attend(x + i - i % kHead, x + kKeys + base, x + kValues + base, 320, i % kHead);
  });
  attention_decode_half<<<32, 128>>>(halves.as<half2>(), halves.as<half2>(),
                                     halves.as<half2>() + kValues / 2, decoded.as<float2>(), 512);
  check("attention_decode_half", decoded, [&](size_t i) {
    size_t base = i / kHead * 512 * kHead;
    return attend(h + i - i % kHead, h + base, h + kValues + base, 512, i % kHead);
  });

  Buffer<int64_t> tokens(integers<int64_t>(4096 * 40, 65536));
  Buffer<float> pooled(4096 * 128);
  embedding_bag<<<4096, 32>>>(in.as<float4>(), tokens, pooled.as<float4>(), 40);
  check("embedding_bag", pooled, [&](size_t i) {
    return sum_over(40,
                    [&](size_t j) { return x[tokens.input[i / 128 * 40 + j] * 128 + i % 128]; });
  });
  return finish();
}
