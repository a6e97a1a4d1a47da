// Warp-specialised products C = A * B^T. One warpgroup feeds a ring of stages with tensor copies,
// and each of the others multiplies 64 rows of the tile.
#include "async.hpp"
#include "cases.hpp"
#include "wgmma.hpp"

enum Variant { kPlain, kMulticast, kAInRegisters, kPersistent, kDirectStores };

struct Problem {
  CUtensorMap a, b, c;
  half* out;
  int m, n, k;
};

template <class Input, int kTileRows, int kTileColumns, int kStages, Variant kVariant = kPlain>
struct Gemm {
  using Element = Input;
  static constexpr int kConsumers = kTileRows / 64, kThreads = 128 * (1 + kConsumers);
  static constexpr int kBlocksPerSm = kConsumers == 1 ? 2 : 1;
  static constexpr int kCluster = kVariant == kMulticast ? 2 : 1;
  static constexpr int kDepth = kRowBytes / sizeof(Element);
  static constexpr unsigned kABytes = kTileRows * kRowBytes;
  static constexpr unsigned kStageBytes = kABytes + kTileColumns * kRowBytes;
  // C leaves in pieces of 64 x 64, through two buffers for each consumer.
  static constexpr unsigned kPieceBytes = 64 * kRowBytes;
  static constexpr unsigned kTileBytes = kStages * kStageBytes + 2 * kConsumers * kPieceBytes;
  using Sums = float[kTileColumns / 2];

  const Problem& p;
  const unsigned ring = aligned_dynamic_shared();
  const Barrier full{ring + kTileBytes}, empty = full[kStages];
  unsigned stage = 0, phase = 0, pieces_stored = 0;

  __device__ void advance() {
    if (++stage == kStages) stage = 0, phase ^= 1;
  }

  // Neighbouring blocks share their columns, which is what a cluster multicasts.
  template <class Work>
  __device__ void for_each_tile(Work work) {
    const int down = (p.m + kTileRows - 1) / kTileRows;
    const int tiles = down * ((p.n + kTileColumns - 1) / kTileColumns);
    int tile = blockIdx.x;
    do {
      work(tile % down * kTileRows, tile / down * kTileColumns);
    } while (kVariant == kPersistent && (tile += gridDim.x) < tiles);
  }

  __device__ void load_tile(int top, int left) {
    for (int k = 0; k < p.k; k += kDepth, advance()) {
      const unsigned a = ring + stage * kStageBytes, b = a + kABytes;
      empty[stage].wait(phase ^ 1);
      full[stage].arrive_expecting(kStageBytes);
      tensor_load(a, p.a, k, top, full[stage]);
      if constexpr (kVariant == kMulticast) {
        const int share = cluster_rank() * kTileColumns / kCluster;
        tensor_multicast(b + share * kRowBytes, p.b, k, left + share, full[stage], 0b11);
      } else {
        tensor_load(b, p.b, k, left, full[stage]);
      }
    }
  }

  __device__ void produce() {
    for_each_tile([&](int top, int left) { load_tile(top, left); });
    // A block must outlive the other's arrivals at its barriers.
    if constexpr (kVariant == kMulticast) {
      for (int i = 0; i < kStages; ++i, advance()) empty[stage].wait(phase ^ 1);
    }
  }

  __device__ void release(unsigned used) {
    if constexpr (kVariant == kMulticast) {
      if (threadIdx.x % 32 < kCluster) empty[used].arrive_in(threadIdx.x % 32);
    } else {
      if (threadIdx.x % 32 == 0) empty[used].arrive();
    }
  }

  __device__ void multiply_stage(Sums& sums, int consumer) {
    const unsigned a = ring + stage * kStageBytes + consumer * 64 * kRowBytes;
    const uint64_t b = describe_tile(ring + stage * kStageBytes + kABytes);
    uint4 fragments[kStepsPerRow];
    if constexpr (kVariant == kAInRegisters) {
#pragma unroll
      for (int i = 0; i < kStepsPerRow; ++i) fragments[i] = load_matrices(a + matrix_offset(i));
    }
    begin_products();
#pragma unroll
    for (int i = 0; i < kStepsPerRow; ++i) {
      const unsigned along = i * kStepBytes / 16;
      if constexpr (kVariant == kAInRegisters) {
        multiply_add(Element{}, sums, fragments[i], b + along);
      } else {
        multiply_add(Element{}, sums, describe_tile(a) + along, b + along);
      }
    }
    commit_products();
  }

  __device__ void multiply_tile(Sums& sums, int consumer) {
    unsigned previous = 0;
    pin(sums);
#pragma unroll 1
    for (int k = 0; k < p.k; k += kDepth, advance()) {
      full[stage].wait(phase);
      multiply_stage(sums, consumer);
      // Fragments cannot be reloaded while a product still reads them.
      if constexpr (kVariant == kAInRegisters) {
        wait_for_products<0>();
        release(stage);
      } else {
        wait_for_products<1>();
        if (k > 0) release(previous);
        previous = stage;
      }
    }
    wait_for_products<0>();
    pin(sums);
    if (kVariant != kAInRegisters) release(previous);
  }

  __device__ static unsigned pack(const float* pair) {
    const half2 packed = __floats2half2_rn(pair[0], pair[1]);
    return reinterpret_cast<const unsigned&>(packed);
  }

  __device__ void store_in_pieces(const Sums& sums, int consumer, int top, int left) {
    const bool leads = threadIdx.x % 128 == 0;
#pragma unroll
    for (int piece = 0; piece < kTileColumns / 64; ++piece) {
      const unsigned buffer =
          ring + kStages * kStageBytes + (2 * consumer + pieces_stored++ % 2) * kPieceBytes;
      if (leads) wait_until_stores_read<1>();
      sync_warpgroup(1 + consumer);
#pragma unroll
      for (int i = 0; i < kStepsPerRow; ++i) {
        const float* s = sums + 32 * piece + 8 * i;
        store_matrices(buffer + matrix_offset(i), {pack(s), pack(s + 2), pack(s + 4), pack(s + 6)});
      }
      fence_async_proxy();
      sync_warpgroup(1 + consumer);
      if (leads) {
        tensor_store(p.c, left + 64 * piece, top, buffer);
        commit_stores();
      }
    }
  }

  __device__ void store_directly(const Sums& sums, int top, int left) {
    const int row = top + threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
    half* first = p.out + row * p.n + left + threadIdx.x % 4 * 2;
#pragma unroll
    for (int i = 0; i < kTileColumns / 4; ++i) {
      *reinterpret_cast<unsigned*>(first + i % 2 * 8 * p.n + i / 2 * 8) = pack(sums + 2 * i);
    }
  }

  __device__ void consume(int consumer) {
    for_each_tile([&](int top, int left) {
      Sums sums = {};
      multiply_tile(sums, consumer);
      if constexpr (kVariant == kDirectStores) {
        store_directly(sums, top + 64 * consumer, left);
      } else {
        store_in_pieces(sums, consumer, top + 64 * consumer, left);
      }
    });
    if (threadIdx.x % 128 == 0) wait_until_stores_read<0>();
  }

  __device__ void run() {
    if (threadIdx.x == 0) {
      prefetch_map(p.a);
      prefetch_map(p.b);
      for (int i = 0; i < kStages; ++i) full[i].init(1), empty[i].init(4 * kConsumers * kCluster);
      publish_barriers();
    }
    kVariant == kMulticast ? sync_cluster() : __syncthreads();
    // The shuffle tells the compiler that a warp's lanes agree.
    const int warp = __shfl_sync(kAllLanes, threadIdx.x / 32, 0);
    if (warp < 4) {
      release_registers<40>();
      if (warp == 0 && elect_one()) produce();
    } else {
      claim_registers<kConsumers == 1 ? 216 : 232>();
      consume(kConsumers == 1 ? 0 : warp / 4 - 1);
    }
  }

  static void test(const char* name, void (*kernel)(Problem), unsigned m, unsigned n, unsigned k) {
    using In = Narrow<Element>;
    Buffer<In> a(seeded_reals<In>(m * k, 1)), b(seeded_reals<In>(n * k, 2));
    Buffer<Narrow<half>> c(m * n);
    constexpr auto kSwizzle = CU_TENSOR_MAP_SWIZZLE_128B;
    const Problem problem{tensor_map<In>(a, {k, m}, {kDepth, kTileRows}, kSwizzle),
                          tensor_map<In>(b, {k, n}, {kDepth, kTileColumns / kCluster}, kSwizzle),
                          tensor_map(c.as<half>(), {n, m}, {64, 64}, kSwizzle),
                          c.as<half>(),
                          int(m),
                          int(n),
                          int(k)};
    constexpr unsigned kPersistentBlocks = 132;
    const unsigned tiles = blocks_for(m, kTileRows) * blocks_for(n, kTileColumns);
    launch(kernel,
           {kVariant == kPersistent ? kPersistentBlocks : tiles, kThreads,
            kTileAlignment + kTileBytes + 16 * kStages, kVariant == kMulticast ? kCluster : 0},
           problem);
    auto expected = [&](size_t i) {
      return sum_over(k, [&](size_t j) { return a.input[i / n * k + j] * b.input[i % n * k + j]; });
    };
    // Tensor Cores keep fewer bits of a sum of FP8 products.
    check(name, c, expected, sizeof(Element) == 1 ? 0.1 : 3e-3);
  }
};

#define GEMM(name, ...)                                                               \
  using name##_type = Gemm<__VA_ARGS__>;                                              \
  __global__ void __launch_bounds__(name##_type::kThreads, name##_type::kBlocksPerSm) \
      name(const __grid_constant__ Problem problem) {                                 \
    name##_type{problem}.run();                                                       \
  }

GEMM(gemm_128x256, half, 128, 256, 4)
GEMM(gemm_128x128, half, 128, 128, 5)
GEMM(gemm_64x128, half, 64, 128, 3)
GEMM(gemm_64x64, half, 64, 64, 4)
GEMM(gemm_multicast, half, 128, 256, 4, kMulticast)
GEMM(gemm_fp8, fp8, 128, 256, 4)
GEMM(gemm_a_in_registers, half, 128, 128, 4, kAInRegisters)
GEMM(gemm_persistent, half, 128, 128, 6, kPersistent)
GEMM(gemm_two_stages, half, 128, 128, 2)
GEMM(gemm_skinny, half, 64, 64, 8)
GEMM(gemm_shallow, half, 128, 256, 3)
GEMM(gemm_ragged, half, 128, 128, 4)
GEMM(gemm_direct_stores, half, 128, 64, 6, kDirectStores)

#define CASE(name, m, n, k)                                                     \
  Case {                                                                        \
    #name, [](const char* kernel) { name##_type::test(kernel, name, m, n, k); } \
  }

int main(int argc, char** argv) {
  return run_cases(argc, argv,
                   {
                       CASE(gemm_128x256, 2048, 2048, 2048),
                       CASE(gemm_128x128, 2048, 2048, 2048),
                       CASE(gemm_64x128, 1024, 2048, 1024),
                       CASE(gemm_64x64, 512, 512, 512),
                       CASE(gemm_multicast, 2048, 2048, 2048),
                       CASE(gemm_fp8, 2048, 2048, 2048),
                       CASE(gemm_a_in_registers, 1536, 1408, 1024),
                       CASE(gemm_persistent, 4096, 2048, 512),
                       CASE(gemm_two_stages, 1024, 1024, 2048),
                       CASE(gemm_skinny, 64, 8192, 2048),
                       CASE(gemm_shallow, 4096, 3072, 128),
                       CASE(gemm_ragged, 1000, 1400, 1000),
                       CASE(gemm_direct_stores, 1024, 1024, 768),
                   });
}
