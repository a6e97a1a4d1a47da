// Histograms, scatters and tables that are built with atomics.
#include "suite.hpp"

__global__ void histogram_global(const unsigned* in, int* bins, int count) {
  int i = thread_index();
  if (i < count) atomicAdd(&bins[in[i] % 256], 1);
}

__global__ void histogram_private(const uchar4* in, int* bins, int count) {
  __shared__ int mine[256];
  mine[threadIdx.x] = 0;
  __syncthreads();
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    uchar4 v = in[i];
    atomicAdd(&mine[v.x], 1);
    atomicAdd(&mine[v.y], 1);
    atomicAdd(&mine[v.z], 1);
    atomicAdd(&mine[v.w], 1);
  }
  __syncthreads();
  atomicAdd(&bins[threadIdx.x], mine[threadIdx.x]);
}

__global__ void deposit_charge(const float2* position, float* grid, int n) {
  float2 p = position[thread_index()];
  float x = p.x * (n - 1), y = p.y * (n - 1), dx = x - floorf(x), dy = y - floorf(y);
  float* cell = grid + int(y) * n + int(x);
  atomicAdd(cell, (1 - dx) * (1 - dy));
  atomicAdd(cell + 1, dx * (1 - dy));
  atomicAdd(cell + n, (1 - dx) * dy);
  atomicAdd(cell + n + 1, dx * dy);
}

__global__ void hash_insert(const unsigned* keys, unsigned* table, unsigned slots) {
  unsigned key = keys[thread_index()];
  for (unsigned slot = mix(key) % slots; atomicCAS(&table[slot], 0, key) != 0;)
    slot = (slot + 1) % slots;
}

__global__ void group_by_sum(const unsigned* keys, unsigned long long* sums, unsigned groups) {
  unsigned key = keys[thread_index()];
  atomicAdd(&sums[key % groups], static_cast<unsigned long long>(key));
}

__global__ void bucket_scatter(const unsigned* keys, int* filled, unsigned* buckets, int capacity) {
  unsigned key = keys[thread_index()], bucket = key >> 20;
  int slot = atomicAdd(&filled[bucket], 1);
  if (slot < capacity) buckets[bucket * capacity + slot] = key;
}

__global__ void centroid_accumulate(const float* points, const unsigned* labels, double* sums,
                                    int dimensions) {
  int point = thread_index(), cluster = labels[point] % 32;
  for (int d = 0; d < dimensions; ++d)
    atomicAdd(&sums[cluster * dimensions + d], double(points[point * dimensions + d]));
}

template <class T>
double total(const Buffer<T>& buffer) {
  std::vector<T> values = buffer.read();
  return sum_over(values.size(), [&](size_t i) { return values[i]; });
}

int main() {
  constexpr int kCount = 1 << 20;
  Buffer<unsigned> keys(generate<unsigned>(8 * kCount, [](size_t) { return random_bits(); }));
  Buffer<float> points(reals(2 * kCount, 0, 0.999f));
  double key_sum = sum_over(kCount, [&](size_t i) { return keys.input[i]; });

  std::vector<int> low_bytes(256), all_bytes(256);
  for (int i = 0; i < kCount; ++i) ++low_bytes[keys.input[i] % 256];
  for (unsigned key : keys.input)
    for (int shift = 0; shift < 32; shift += 8) ++all_bytes[key >> shift & 255];
  Buffer<int> direct(256), merged(256);
  histogram_global<<<kCount / 256, 256>>>(keys, direct, kCount);
  expect("histogram_global", direct.read() == low_bytes);
  histogram_private<<<480, 256>>>(keys.as<uchar4>(), merged, keys.size);
  expect("histogram_private", merged.read() == all_bytes);

  Buffer<float> grid(512 * 512);
  deposit_charge<<<kCount / 128, 128>>>(points.as<float2>(), grid, 512);
  expect("deposit_charge", std::fabs(total(grid) - kCount) < 1);

  Buffer<unsigned> table(4000037);
  hash_insert<<<kCount / 256, 256>>>(keys, table, table.size);
  expect("hash_insert", total(table) == key_sum);

  Buffer<unsigned long long> sums(50000);
  group_by_sum<<<kCount / 512, 512>>>(keys, sums, sums.size);
  expect("group_by_sum", total(sums) == key_sum);

  Buffer<int> filled(4096);
  Buffer<unsigned> buckets(4096 * 400);
  bucket_scatter<<<kCount / 256, 256>>>(keys, filled, buckets, 400);
  expect("bucket_scatter", total(buckets) == key_sum);

  Buffer<double> centroids(32 * 12);
  centroid_accumulate<<<512, 128>>>(points, keys, centroids, 12);
  check("centroid_accumulate", centroids, [&](size_t i) {
    return sum_over(65536, [&](size_t p) {
      return keys.input[p] % 32 == i / 12 ? points.input[p * 12 + i % 12] : 0;
    });
  });
  return finish();
}
