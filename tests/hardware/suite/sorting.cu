// Sorting, merging and searching.
#include "suite.hpp"

__global__ void bitonic_sort_shared(const int* in, int* out) {
  __shared__ int keys[1024];
  unsigned t = threadIdx.x;
  keys[t] = in[thread_index()];
  __syncthreads();
  for (unsigned size = 2; size <= blockDim.x; size *= 2)
    for (unsigned stride = size / 2; stride > 0; stride /= 2) {
      unsigned other = t ^ stride;
      if (other > t && (keys[t] > keys[other]) == ((t & size) == 0)) {
        int key = keys[t];
        keys[t] = keys[other];
        keys[other] = key;
      }
      __syncthreads();
    }
  out[thread_index()] = keys[t];
}

__global__ void bitonic_step_global(int* keys, unsigned stride, unsigned size) {
  unsigned t = thread_index(), i = 2 * t - (t & (stride - 1));
  int left = keys[i], right = keys[i + stride];
  if ((left > right) == ((i & size) == 0)) {
    keys[i] = right;
    keys[i + stride] = left;
  }
}

__global__ void warp_sort_shuffle(const int* in, int* out) {
  int key = in[thread_index()], lane = threadIdx.x % 32;
#pragma unroll
  for (int size = 2; size <= 32; size *= 2)
#pragma unroll
    for (int stride = size / 2; stride > 0; stride /= 2) {
      int other = __shfl_xor_sync(kAllLanes, key, stride);
      key = !(lane & size) == !(lane & stride) ? min(key, other) : max(key, other);
    }
  out[thread_index()] = key;
}

__global__ void insertion_sort_local(const int* in, int* out, int length) {
  int keys[64];
  for (int i = 0; i < length; ++i) {
    int key = in[thread_index() * length + i], j = i;
    for (; j > 0 && keys[j - 1] > key; --j) keys[j] = keys[j - 1];
    keys[j] = key;
  }
  for (int i = 0; i < length; ++i) out[thread_index() * length + i] = keys[i];
}

__global__ void radix_sort_ballot(const int* in, int* out, int bits) {
  __shared__ int keys[256], ones_in_warp[8];
  int key = in[thread_index()], lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int bit = 0; bit < bits; ++bit) {
    bool one = key >> bit & 1;
    unsigned votes = __ballot_sync(kAllLanes, one);
    if (lane == 0) ones_in_warp[warp] = __popc(votes);
    int ones = __syncthreads_count(one), before = __popc(votes & ((1u << lane) - 1));
    for (int w = 0; w < warp; ++w) before += ones_in_warp[w];
    keys[one ? 256 - ones + before : threadIdx.x - before] = key;
    __syncthreads();
    key = keys[threadIdx.x];
  }
  out[thread_index()] = key;
}

__global__ void merge_path(const int* a, const int* b, int* out, int n, int per_thread) {
  int diagonal = thread_index() * per_thread, i = max(0, diagonal - n), high = min(diagonal, n);
  while (i < high) {
    int middle = (i + high) / 2;
    if (a[middle] <= b[diagonal - middle - 1])
      i = middle + 1;
    else
      high = middle;
  }
  for (int k = 0, j = diagonal - i; k < per_thread; ++k)
    out[diagonal + k] = j >= n || (i < n && a[i] <= b[j]) ? a[i++] : b[j++];
}

__global__ void binary_search(const int* __restrict__ sorted, const int* __restrict__ queries,
                              int* position, size_t n) {
  int query = queries[thread_index()];
  size_t low = 0, high = n;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (sorted[middle] < query)
      low = middle + 1;
    else
      high = middle;
  }
  position[thread_index()] = low;
}

__global__ void rank_sort(const int* in, int* out, int n) {
  int i = thread_index(), key = in[i], rank = 0;
  for (int j = 0; j < n; ++j) rank += in[j] < key || (in[j] == key && j < i);
  out[rank] = key;
}

int main() {
  constexpr int kCount = 1 << 22;
  Buffer<int> keys(integers(kCount, 1 << 24));
  auto sorted_runs = [&](size_t length) {
    return [&, length](size_t i) {
      auto first = keys.input.begin() + i / length * length;
      std::vector<int> run(first, first + length);
      std::nth_element(run.begin(), run.begin() + i % length, run.end());
      return run[i % length];
    };
  };
  Buffer<int> by_block(160 * 1024);
  bitonic_sort_shared<<<160, 1024>>>(keys, by_block);
  check("bitonic_sort_shared", by_block, sorted_runs(1024), 0);

  Buffer<int> stepped(keys.input);
  bitonic_step_global<<<kCount / 512, 256>>>(stepped, 4096, kCount);
  check(
      "bitonic_step_global", stepped,
      [&](size_t i) {
        auto pair = std::minmax(keys.input[i], keys.input[i ^ 4096]);
        return i & 4096 ? pair.second : pair.first;
      },
      0);

  Buffer<int> by_warp(1 << 19), by_thread(8192 * 64), by_digit(400 * 256);
  warp_sort_shuffle<<<2048, 256>>>(keys, by_warp);
  check("warp_sort_shuffle", by_warp, sorted_runs(32), 0);
  insertion_sort_local<<<128, 64>>>(keys, by_thread, 64);
  check("insertion_sort_local", by_thread, sorted_runs(64), 0);
  radix_sort_ballot<<<400, 256>>>(keys, by_digit, 24);
  check("radix_sort_ballot", by_digit, sorted_runs(256), 0);

  auto ascending = [](size_t i) { return i * 4 + random_bits() % 4; };
  Buffer<int> a(generate<int>(kCount, ascending)), b(generate<int>(kCount, ascending)),
      merged(kCount / 2);
  merge_path<<<kCount / 2 / 16 / 128, 128>>>(a, b, merged, kCount / 4, 16);
  check(
      "merge_path", merged,
      [&](size_t i) {
        auto pair = std::minmax(a.input[i / 2], b.input[i / 2]);
        return i % 2 ? pair.second : pair.first;
      },
      0);

  Buffer<int> position(1 << 18);
  binary_search<<<1024, 256>>>(a, keys, position, kCount);
  check(
      "binary_search", position,
      [&](size_t i) {
        return std::lower_bound(a.input.begin(), a.input.end(), keys.input[i]) - a.input.begin();
      },
      0);

  Buffer<int> ranked(4096);
  rank_sort<<<32, 128>>>(keys, ranked, 4096);
  check("rank_sort", ranked, sorted_runs(4096), 0);
  return finish();
}
