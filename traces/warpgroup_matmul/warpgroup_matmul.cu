// C = A * B on Hopper, for an m x k A and a k x n B in FP16, with B stored by columns. A block
// makes a 128 x 128 tile of C, and its warps have two jobs. One thread, the producer, asks the
// Tensor Memory Accelerator (TMA) for tiles of A and B. Two warpgroups, the consumers, multiply
// them straight from shared memory. They meet only at the mbarriers of a ring of stages.
//
// Launch ceil(n / 128) x ceil(m / 128) blocks of 288 threads, with 132,096 bytes of shared memory.
// Both maps have k along their rows, boxes of 64 x 128 and the 128-byte swizzle.
#include <cuda.h>

#include <cstdint>

constexpr int kTile = 128;
constexpr int kDepth = 64;  // Of a stage, along k.
constexpr int kStages = 4;
constexpr int kRowBytes = 2 * kDepth;
constexpr int kTileBytes = kTile * kRowBytes;
constexpr int kConsumerThreads = 256;

__device__ unsigned shared_address(const void* pointer) {
  return __cvta_generic_to_shared(pointer);
}

// An mbarrier's phase ends when all its arrivals, and all the bytes that it expects, have come.
__device__ void init(uint64_t& barrier, int arrivals) {
  asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(&barrier)), "r"(arrivals)
               : "memory");
}

__device__ void arrive(uint64_t& barrier) {
  asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&barrier)) : "memory");
}

__device__ void arrive_and_expect(uint64_t& barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(shared_address(&barrier)),
               "r"(bytes)
               : "memory");
}

__device__ void wait(uint64_t& barrier, int phase) {
  asm volatile(
      "{.reg .pred ended;\n"
      "again: mbarrier.try_wait.parity.shared.b64 ended, [%0], %1;\n"
      "@!ended bra again;}" ::"r"(shared_address(&barrier)),
      "r"(phase & 1)
      : "memory");
}

// Returns at once. The TMA fills what lies outside the matrix with zeros.
__device__ void load_tile(unsigned to, const CUtensorMap& map, int k, int row, uint64_t& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(k), "r"(row), "r"(shared_address(&barrier))
      : "memory");
}

// Tells wgmma where an operand starts, how far apart its groups of 8 rows are, and its swizzle.
__device__ uint64_t describe(unsigned address) {
  return (address & 0x3ffff) / 16 | uint64_t{8 * kRowBytes / 16} << 32 | uint64_t{1} << 62;
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)

// Starts a 64 x 128 x 16 product. Each of the warpgroup's 128 threads holds 64 of the sums.
__device__ void multiply_add(float (&sums)[64], unsigned a, unsigned b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
      "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31, "
      "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, "
      "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
      "}, %64, %65, 1, 1, 1, 0, 0;"
      : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
      : "l"(describe(a)), "l"(describe(b)));
}

extern "C" __global__ void __launch_bounds__(kConsumerThreads + 32)
    warpgroup_matmul(int m, int n, int k, const __grid_constant__ CUtensorMap a,
                     const __grid_constant__ CUtensorMap b, float* c) {
  __shared__ uint64_t full[kStages], empty[kStages];
  extern __shared__ char buffer[];
  const unsigned ring = (shared_address(buffer) + 1023) & ~1023;  // The swizzle's period.
  const int top = blockIdx.y * kTile, left = blockIdx.x * kTile;
  const int steps = (k + kDepth - 1) / kDepth;

  if (threadIdx.x < kStages) {
    init(full[threadIdx.x], 1);
    init(empty[threadIdx.x], kConsumerThreads / 32);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");  // Shows them to the TMA.
  }
  __syncthreads();

  if (threadIdx.x == kConsumerThreads) {
    for (int step = 0; step < steps; ++step) {
      const int stage = step % kStages;
      const unsigned tiles = ring + stage * 2 * kTileBytes;
      if (step >= kStages) wait(empty[stage], step / kStages - 1);
      arrive_and_expect(full[stage], 2 * kTileBytes);
      load_tile(tiles, a, step * kDepth, top, full[stage]);
      load_tile(tiles + kTileBytes, b, step * kDepth, left, full[stage]);
    }
  }
  if (threadIdx.x >= kConsumerThreads) return;

  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
  float sums[64] = {};
  for (int step = 0; step < steps; ++step) {
    const int stage = step % kStages;
    const unsigned tiles = ring + stage * 2 * kTileBytes;
    const unsigned own_rows = tiles + warp / 4 * 64 * kRowBytes;
    wait(full[stage], step / kStages);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
    for (int offset = 0; offset < kRowBytes; offset += 32) {
      multiply_add(sums, own_rows + offset, tiles + kTileBytes + offset);
    }
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    // While this warpgroup waits, the other keeps the Tensor Cores busy.
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    if (lane == 0) arrive(empty[stage]);
  }

  // A warp has 16 rows. In every 8 columns, a lane has a pair in each of two of them.
#pragma unroll
  for (int pair = 0; pair < 32; ++pair) {
    const int row = top + 16 * warp + lane / 4 + pair % 2 * 8;
    const int column = left + pair / 2 * 8 + lane % 4 * 2;
    if (row < m && column < n) {
      *reinterpret_cast<float2*>(c + row * n + column) = {sums[2 * pair], sums[2 * pair + 1]};
    }
  }
}
