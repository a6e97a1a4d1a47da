// Kernels whose blocks share their shared memory within a cluster.
#include "async.hpp"
#include "cases.hpp"

constexpr unsigned kThreads = 256;

template <class T>
__device__ T* in_rank(T* local, unsigned rank) {
  return static_cast<T*>(__cluster_map_shared_rank(local, rank));
}

// Each block owns a share of the bins.
constexpr unsigned kBinsPerBlock = 2048, kHistogramCluster = 4;

__global__ void cluster_histogram(const unsigned* keys, unsigned count, unsigned* totals) {
  __shared__ unsigned bins[kBinsPerBlock];
  for (int i = threadIdx.x; i < kBinsPerBlock; i += kThreads) bins[i] = 0;
  sync_cluster();
  for (int i = thread_index(); i < count; i += gridDim.x * kThreads) {
    const unsigned key = keys[i];
    atomicAdd(in_rank(bins, key / kBinsPerBlock) + key % kBinsPerBlock, 1);
  }
  sync_cluster();
  for (int i = threadIdx.x; i < kBinsPerBlock; i += kThreads) {
    atomicAdd(totals + cluster_rank() * kBinsPerBlock + i, bins[i]);
  }
}

void test_histogram(const char* name) {
  constexpr unsigned kBins = kBinsPerBlock * kHistogramCluster;
  Buffer<unsigned> keys(seeded_integers(1 << 21, kBins)), totals(kBins);
  launch(cluster_histogram, {256, kThreads, 0, kHistogramCluster}, keys, keys.size, totals);
  std::vector<unsigned> expected(kBins);
  for (unsigned key : keys.input) ++expected[key];
  check(name, totals, [&](size_t i) { return expected[i]; }, 0);
}

// A cluster scales one row to unit root mean square, and keeps it in registers meanwhile.
constexpr unsigned kRowCluster = 8, kVectorsPerThread = 2;
constexpr unsigned kRowLength = kRowCluster * kThreads * kVectorsPerThread * 4;

__global__ void cluster_reduction(const float4* in, float4* out) {
  __shared__ float partial;
  const int first = blockIdx.x * kThreads * kVectorsPerThread + threadIdx.x;
  float4 values[kVectorsPerThread];
  float squares = 0;
  for (int i = 0; i < kVectorsPerThread; ++i) {
    const float4 v = values[i] = in[first + i * kThreads];
    squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  squares = block_sum(squares);
  if (threadIdx.x == 0) partial = squares;
  sync_cluster();
  const unsigned lane = threadIdx.x % 32;
  const float total = warp_sum(lane < kRowCluster ? *in_rank(&partial, lane) : 0);
  __cluster_barrier_arrive();
  const float scale = rsqrtf(total / kRowLength);
  for (int i = 0; i < kVectorsPerThread; ++i) {
    const float4 v = values[i];
    out[first + i * kThreads] = {v.x * scale, v.y * scale, v.z * scale, v.w * scale};
  }
  __cluster_barrier_wait();
}

void test_reduction(const char* name) {
  constexpr unsigned kRows = 192;
  Buffer<float> in(seeded_reals(kRows * kRowLength, 1)), out(in.size);
  launch(cluster_reduction, {kRows * kRowCluster, kThreads, 0, kRowCluster}, in.as<float4>(),
         out.as<float4>());
  check(name, out, [&](size_t i) {
    const float* row = &in.input[i - i % kRowLength];
    const double squares = sum_over(kRowLength, [&](size_t j) { return row[j] * row[j]; });
    return in.input[i] / std::sqrt(squares / kRowLength);
  });
}

// A cluster diffuses heat over a torus. Each block holds a strip, and reads its neighbours' edges.
constexpr unsigned kStripRows = 8, kStrips = 4, kSteps = 16;
constexpr unsigned kTorusRows = kStripRows * kStrips, kTorusCells = kTorusRows * kThreads;

__global__ void cluster_halo_exchange(const float* in, float* out) {
  __shared__ float strips[2][kStripRows][kThreads];
  const unsigned x = threadIdx.x, first = blockIdx.x * kStripRows * kThreads + x;
  const unsigned above = (cluster_rank() - 1) % kStrips, below = (cluster_rank() + 1) % kStrips;
  for (int y = 0; y < kStripRows; ++y) strips[0][y][x] = in[first + y * kThreads];
  sync_cluster();
#pragma unroll 1
  for (int step = 0; step < kSteps; ++step) {
    auto& now = strips[step % 2];
    const float top = *in_rank(&now[kStripRows - 1][x], above),
                bottom = *in_rank(&now[0][x], below);
#pragma unroll
    for (int y = 0; y < kStripRows; ++y) {
      const float up = y == 0 ? top : now[y - 1][x];
      const float down = y == kStripRows - 1 ? bottom : now[y + 1][x];
      const float sides = now[y][(x - 1) % kThreads] + now[y][(x + 1) % kThreads];
      strips[1 - step % 2][y][x] = 0.25f * (up + down + sides);
    }
    sync_cluster();
  }
  for (int y = 0; y < kStripRows; ++y) out[first + y * kThreads] = strips[kSteps % 2][y][x];
}

std::vector<float> diffuse(const float* torus) {
  std::vector<float> now(torus, torus + kTorusCells);
  for (int step = 0; step < kSteps; ++step) {
    now = generate<float>(kTorusCells, [&](size_t i) {
      auto at = [&](size_t y, size_t x) { return now[y % kTorusRows * kThreads + x % kThreads]; };
      const size_t y = i / kThreads;
      return 0.25f * (at(y - 1, i) + at(y + 1, i) + (at(y, i - 1) + at(y, i + 1)));
    });
  }
  return now;
}

void test_halo_exchange(const char* name) {
  constexpr unsigned kTori = 64;
  Buffer<float> in(seeded_reals(kTori * kTorusCells, 1)), out(in.size);
  launch(cluster_halo_exchange, {kTori * kStrips, kThreads, 0, kStrips}, in, out);
  auto expected = [&](size_t i) {
    return diffuse(&in.input[i - i % kTorusCells])[i % kTorusCells];
  };
  check(name, out, expected, 1e-5);
}

// Each block of a cluster applies one map to a stream, and passes it on with st.async.
constexpr unsigned kPipelineBlocks = 4, kSlots = 4, kPackets = 48;

SHARED_CODE float pipeline_map(float x, unsigned rank) { return x * (0.5f * x + rank) * 0.5f; }

__global__ void cluster_pipeline(const float4* in, float4* out) {
  __shared__ float4 inbox[kSlots][kThreads];
  __shared__ uint64_t barriers[2 * kSlots];
  const Barrier received{shared_address(barriers)}, vacated = received[kSlots];
  const unsigned rank = cluster_rank();
  const unsigned first = blockIdx.x / kPipelineBlocks * kPackets * kThreads + threadIdx.x;
  if (threadIdx.x < kSlots) {
    received[threadIdx.x].init(1);
    vacated[threadIdx.x].init(kThreads / 32);
    publish_barriers();
  }
  sync_cluster();
  for (unsigned packet = 0; packet < kPackets; ++packet) {
    const unsigned slot = packet % kSlots, lap = packet / kSlots;
    float4 v;
    if (rank == 0) {
      v = in[first + packet * kThreads];
    } else {
      if (threadIdx.x == 0) received[slot].arrive_expecting(sizeof inbox[0]);
      received[slot].wait(lap);
      v = inbox[slot][threadIdx.x];
    }
    v = {pipeline_map(v.x, rank), pipeline_map(v.y, rank), pipeline_map(v.z, rank),
         pipeline_map(v.w, rank)};
    if (rank == kPipelineBlocks - 1) {
      out[first + packet * kThreads] = v;
    } else {
      vacated[slot].wait(lap + 1);
      store_async(in_block(shared_address(&inbox[slot][threadIdx.x]), rank + 1), v,
                  in_block(received[slot].address, rank + 1));
    }
    __syncwarp();
    if (rank > 0 && threadIdx.x % 32 == 0) vacated[slot].arrive_in(rank - 1);
  }
  sync_cluster();
}

void test_pipeline(const char* name) {
  constexpr unsigned kStreams = 60;
  Buffer<float> in(seeded_reals(kStreams * kPackets * kThreads * 4, 1)), out(in.size);
  launch(cluster_pipeline, {kStreams * kPipelineBlocks, kThreads, 0, kPipelineBlocks},
         in.as<float4>(), out.as<float4>());
  auto expected = [&](size_t i) {
    float x = in.input[i];
    for (unsigned rank = 0; rank < kPipelineBlocks; ++rank) x = pipeline_map(x, rank);
    return x;
  };
  check(name, out, expected, 1e-5);
}

// Random reads of a table that is spread over a pair of blocks.
constexpr unsigned kEntriesPerBlock = 8192;

__global__ void cluster_lookup(const float* table, const unsigned* keys, unsigned count,
                               float* out) {
  __shared__ float entries[kEntriesPerBlock];
  for (int i = threadIdx.x; i < kEntriesPerBlock; i += blockDim.x) {
    entries[i] = table[cluster_rank() * kEntriesPerBlock + i];
  }
  sync_cluster();
  for (int i = thread_index(); i < count; i += gridDim.x * blockDim.x) {
    const unsigned key = keys[i];
    out[i] = in_rank(entries, key / kEntriesPerBlock)[key % kEntriesPerBlock];
  }
  sync_cluster();
}

void test_lookup(const char* name) {
  Buffer<float> table(seeded_reals(2 * kEntriesPerBlock, 1)), out(1 << 21);
  Buffer<unsigned> keys(seeded_integers(out.size, table.size));
  launch(cluster_lookup, {264, 512, 0, 2}, table, keys, keys.size, out);
  check(name, out, [&](size_t i) { return table.input[keys.input[i]]; }, 0);
}

// The blocks of a cluster add up their tiles, as after a split product. Each is sent one slice.
constexpr unsigned kSplits = 4, kSliceFloats = 1024, kSliceBytes = 4 * kSliceFloats;

__global__ void cluster_reduce_scatter(const float4* tiles, float4* sums) {
  __shared__ float4 own[kSplits][kThreads], gathered[kSplits][kThreads];
  __shared__ uint64_t barrier;
  const Barrier received{shared_address(&barrier)};
  const unsigned rank = cluster_rank();
  for (int i = 0; i < kSplits; ++i) {
    own[i][threadIdx.x] = tiles[(blockIdx.x * kSplits + i) * kThreads + threadIdx.x];
  }
  if (threadIdx.x == 0) received.init(1);
  publish_barriers();
  sync_cluster();
  if (threadIdx.x == 0) {
    received.arrive_expecting((kSplits - 1) * kSliceBytes);
    for (unsigned i = 1; i < kSplits; ++i) {
      const unsigned to = (rank + i) % kSplits;
      bulk_send(to, shared_address(gathered[i]), shared_address(own[to]), kSliceBytes, received);
    }
  }
  received.wait(0);
  float4 sum = own[rank][threadIdx.x];
  for (int i = 1; i < kSplits; ++i) {
    const float4 v = gathered[i][threadIdx.x];
    sum = {sum.x + v.x, sum.y + v.y, sum.z + v.z, sum.w + v.w};
  }
  sums[thread_index()] = sum;
  sync_cluster_relaxed();
}

void test_reduce_scatter(const char* name) {
  constexpr unsigned kBlocks = 1024, kTile = kSplits * kSliceFloats;
  Buffer<float> tiles(seeded_reals(kBlocks * kTile, 1)), sums(tiles.size / kSplits);
  launch(cluster_reduce_scatter, {kBlocks, kThreads, 0, kSplits}, tiles.as<float4>(),
         sums.as<float4>());
  check(name, sums, [&](size_t i) {
    const float* first = &tiles.input[i / kTile * kSplits * kTile + i % kTile];
    return sum_over(kSplits, [&](size_t split) { return first[split * kTile]; });
  });
}

int main(int argc, char** argv) {
  return run_cases(argc, argv,
                   {
                       {"cluster_histogram", test_histogram},
                       {"cluster_reduction", test_reduction},
                       {"cluster_halo_exchange", test_halo_exchange},
                       {"cluster_pipeline", test_pipeline},
                       {"cluster_lookup", test_lookup},
                       {"cluster_reduce_scatter", test_reduce_scatter},
                   });
}
