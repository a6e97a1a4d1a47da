// Reductions, scans and bulk element-wise passes.
#include "suite.hpp"

__global__ void reduce_interleaved(const int* in, int* out) {
  extern __shared__ int partial[];
  unsigned t = threadIdx.x;
  partial[t] = in[thread_index()];
  __syncthreads();
  for (unsigned stride = 1; stride < blockDim.x; stride *= 2) {
    if (t % (2 * stride) == 0) partial[t] += partial[t + stride];
    __syncthreads();
  }
  if (t == 0) out[blockIdx.x] = partial[0];
}

__global__ void reduce_vectorised(const int4* __restrict__ in, int* total, size_t quads) {
  int sum = 0;
  for (size_t i = thread_index(); i < quads; i += size_t(gridDim.x) * blockDim.x) {
    int4 v = in[i];
    sum += v.x + v.y + v.z + v.w;
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

__global__ void saturating_add(const int4* a, const int4* b, int4* out, size_t quads, int limit) {
  for (size_t i = thread_index(); i < quads; i += size_t(gridDim.x) * blockDim.x) {
    int4 p = a[i], q = b[i];
    out[i] = {min(p.x + q.x, limit), min(p.y + q.y, limit), min(p.z + q.z, limit),
              min(p.w + q.w, limit)};
  }
}

__global__ void scan_up_down_sweep(const int* in, int* out) {
  __shared__ int tree[1024];
  int t = threadIdx.x, base = blockIdx.x * 1024;
  tree[t] = in[base + t];
  tree[t + 512] = in[base + t + 512];
  for (int stride = 1; stride <= 512; stride *= 2) {
    __syncthreads();
    int i = (t + 1) * stride * 2 - 1;
    if (i < 1024) tree[i] += tree[i - stride];
  }
  for (int stride = 256; stride > 0; stride /= 2) {
    __syncthreads();
    int i = (t + 1) * stride * 2 - 1;
    if (i + stride < 1024) tree[i + stride] += tree[i];
  }
  __syncthreads();
  out[base + t] = tree[t];
  out[base + t + 512] = tree[t + 512];
}

__global__ void scan_rows_shuffle(const int* in, int* out, int length) {
  int lane = threadIdx.x % 32, carry = 0, base = thread_index() / 32 * length;
  for (int i = lane; i < length; i += 32) {
    int value = in[base + i];
    for (int offset = 1; offset < 32; offset *= 2) {
      int before = __shfl_up_sync(kAllLanes, value, offset);
      if (lane >= offset) value += before;
    }
    out[base + i] = carry + value;
    carry += __shfl_sync(kAllLanes, value, 31);
  }
}

__global__ void scan_columns(const int* in, int* out, int rows, int columns) {
  int sum = 0;
  for (int row = 0; row < rows; ++row) {
    sum += in[row * columns + thread_index()];
    out[row * columns + thread_index()] = sum;
  }
}

__global__ void compact_aggregated(const int* in, int* out, int* count, int threshold) {
  int value = in[thread_index()], lane = threadIdx.x % 32, base = 0;
  unsigned kept = __ballot_sync(kAllLanes, value >= threshold);
  if (lane == 0) base = atomicAdd(count, __popc(kept));
  base = __shfl_sync(kAllLanes, base, 0);
  if (value >= threshold) out[base + __popc(kept & ((1u << lane) - 1))] = value;
}

__global__ void row_maximum(const int* in, int* out, int length) {
  __shared__ int best[128];
  int t = threadIdx.x, mine = 0;
  for (int i = t; i < length; i += 128) mine = max(mine, in[blockIdx.x * length + i]);
  best[t] = mine;
  for (int stride = 64; stride > 0; stride >>= 1) {
    __syncthreads();
    if (t < stride) best[t] = max(best[t], best[t + stride]);
  }
  if (t == 0) out[blockIdx.x] = best[0];
}

int main() {
  constexpr size_t kCount = 80 << 20, kAdded = 30 << 20;
  Buffer<int> in(integers(kCount, 40));
  auto range_sum = [&](size_t first, size_t count) {
    return sum_over(count, [&](size_t k) { return in.input[first + k]; });
  };
  auto scanned = [&](size_t length) {
    return [&, length](size_t i) { return range_sum(i - i % length, i % length + 1); };
  };

  Buffer<int> sums(2048), total(1);
  reduce_interleaved<<<2048, 256, 256 * sizeof(int)>>>(in, sums);
  check("reduce_interleaved", sums, [&](size_t i) { return range_sum(i * 256, 256); }, 0);
  reduce_vectorised<<<1024, 256>>>(in.as<int4>(), total, kCount / 4);
  expect("reduce_vectorised", total.read()[0] == range_sum(0, kCount));

  Buffer<int> added(kAdded);
  saturating_add<<<2048, 256>>>(in.as<int4>(), in.as<int4>() + kAdded / 4, added.as<int4>(),
                                kAdded / 4, 60);
  check(
      "saturating_add", added,
      [&](size_t i) { return std::min(in.input[i] + in.input[i + kAdded], 60); }, 0);

  Buffer<int> tiles(1 << 20), rows(256 * 12800), columns(2000 * 2048);
  scan_up_down_sweep<<<1024, 512>>>(in, tiles);
  check("scan_up_down_sweep", tiles, scanned(1024), 0);
  scan_rows_shuffle<<<64, 128>>>(in, rows, 12800);
  check("scan_rows_shuffle", rows, scanned(12800), 0);
  scan_columns<<<32, 64>>>(in, columns, 2000, 2048);
  check(
      "scan_columns", columns,
      [&](size_t i) {
        return sum_over(i / 2048 + 1, [&](size_t row) { return in.input[row * 2048 + i % 2048]; });
      },
      0);

  Buffer<int> kept(1 << 21), count(1);
  compact_aggregated<<<8192, 256>>>(in, kept, count, 30);
  std::vector<int> survivors = kept.read();
  expect("compact_aggregated", sum_over(kept.size, [&](size_t i) {
                                 return survivors[i] - (in.input[i] >= 30 ? in.input[i] : 0);
                               }) == 0);

  Buffer<int> scores(integers(512 * 1000, 1 << 20)), maxima(512);
  row_maximum<<<512, 128>>>(scores, maxima, 1000);
  check(
      "row_maximum", maxima,
      [&](size_t i) {
        return *std::max_element(&scores.input[i * 1000], &scores.input[i * 1000] + 1000);
      },
      0);
  return finish();
}
