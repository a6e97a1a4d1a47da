// CUB's templates. Its look-back algorithms are left out, because their work depends on timing.
#include <cub/block/block_histogram.cuh>
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_reduce.cuh>

#include "suite.hpp"

constexpr int kThreads = 128, kItems = 8, kTile = kThreads * kItems;

__global__ void cub_radix_sort(const int* in, int* out) {
  using Sort = cub::BlockRadixSort<int, kThreads, kItems>;
  __shared__ Sort::TempStorage storage;
  int keys[kItems];
  cub::LoadDirectStriped<kThreads>(threadIdx.x, in + blockIdx.x * kTile, keys);
  Sort(storage).SortBlockedToStriped(keys);
  cub::StoreDirectStriped<kThreads>(threadIdx.x, out + blockIdx.x * kTile, keys);
}

__global__ void cub_merge_sort(const int* in, int* out) {
  using Sort = cub::BlockMergeSort<int, kThreads, kItems>;
  __shared__ Sort::TempStorage storage;
  int keys[kItems];
  cub::LoadDirectBlocked(threadIdx.x, in + blockIdx.x * kTile, keys);
  Sort(storage).Sort(keys, [](int a, int b) { return a < b; });
  cub::StoreDirectBlocked(threadIdx.x, out + blockIdx.x * kTile, keys);
}

__global__ void cub_running_scan(const int* in, int* out, int tiles) {
  using Load = cub::BlockLoad<int, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Scan = cub::BlockScan<int, kThreads>;
  using Store = cub::BlockStore<int, kThreads, kItems, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } storage;
  int carry = 0;
  for (int tile = 0; tile < tiles; ++tile) {
    int values[kItems], total, base = (blockIdx.x * tiles + tile) * kTile;
    Load(storage.load).Load(in + base, values);
    __syncthreads();
    Scan(storage.scan).InclusiveSum(values, values, total);
    __syncthreads();
    for (int& value : values) value += carry;
    carry += total;
    Store(storage.store).Store(out + base, values);
    __syncthreads();
  }
}

__global__ void cub_histogram(const int* in, unsigned* out) {
  using Histogram = cub::BlockHistogram<uint8_t, kThreads, kItems, 256, cub::BLOCK_HISTO_SORT>;
  __shared__ Histogram::TempStorage storage;
  __shared__ unsigned bins[256];
  uint8_t samples[kItems];
  for (int i = 0; i < kItems; ++i) samples[i] = in[blockIdx.x * kTile + i * kThreads + threadIdx.x];
  Histogram(storage).Histogram(samples, bins);
  __syncthreads();
  for (int i = threadIdx.x; i < 256; i += kThreads) out[blockIdx.x * 256 + i] = bins[i];
}

int main() {
  Buffer<int> in(integers(1 << 24, 1 << 12));
  auto sorted_tiles = [&](size_t i) {
    auto first = in.input.begin() + i / kTile * kTile;
    std::vector<int> tile(first, first + kTile);
    std::sort(tile.begin(), tile.end());
    return tile[i % kTile];
  };
  Buffer<int> by_digit(512 * kTile), by_merging(768 * kTile);
  cub_radix_sort<<<512, kThreads>>>(in, by_digit);
  check("cub_radix_sort", by_digit, sorted_tiles, 0);
  cub_merge_sort<<<768, kThreads>>>(in, by_merging);
  check("cub_merge_sort", by_merging, sorted_tiles, 0);

  constexpr int kRow = 160 * kTile;
  Buffer<int> scanned(32 * kRow);
  cub_running_scan<<<32, kThreads>>>(in, scanned, 160);
  check(
      "cub_running_scan", scanned,
      [&](size_t i) { return sum_over(i % kRow + 1, [&](size_t j) { return in.input[i - j]; }); },
      0);

  Buffer<unsigned> bins(512 * 256);
  cub_histogram<<<512, kThreads>>>(in, bins);
  check(
      "cub_histogram", bins,
      [&](size_t i) {
        return sum_over(
            kTile, [&](size_t j) { return in.input[i / 256 * kTile + j] % 256 == int(i % 256); });
      },
      0);

  Buffer<long long> total(1);
  size_t bytes = 0;
  require(
      cub::DeviceReduce::Sum(nullptr, bytes, in.as<int>(), total.as<long long>(), int(in.size)));
  Buffer<char> scratch(bytes);
  require(cub::DeviceReduce::Sum(scratch.as<void>(), bytes, in.as<int>(), total.as<long long>(),
                                 int(in.size)));
  expect("DeviceReduce",
         total.read()[0] == sum_over(in.size, [&](size_t i) { return in.input[i]; }));
  return finish();
}
