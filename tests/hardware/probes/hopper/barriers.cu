// Probes of mbarriers, cluster barriers and fences.
#include "timing.hpp"

constexpr int kLaps = 32;
constexpr unsigned kNeverComplete = (1 << 20) - 1;

__global__ void arrivals(float* out, unsigned threads) {
  const Barrier barrier = make_barrier(kNeverComplete);
  time_laps<16>(out, 2 * kLaps, threadIdx.x < threads, [&](int) { barrier.arrive(); });
}

__global__ void passing_waits(float* out) {
  const Barrier barrier = make_barrier();
  time_laps(out, kLaps, true, [&](int) { barrier.wait(1); });
}

// How long try_wait suspends a thread before it gives up.
__global__ void failing_waits(float* out) {
  const Barrier barrier = make_barrier();
  time_laps<1>(out, 2, true, [&](int) {
    if (barrier.try_wait(0)) __trap();
  });
}

template <bool kExpects>
__global__ void arrive_then_wait(float* out) {
  const Barrier barrier = make_barrier();
  time_laps(out, kLaps, threadIdx.x == 0, [&](int lap) {
    kExpects ? barrier.arrive_expecting(0) : barrier.arrive();
    barrier.wait(lap);
  });
}

// A lap of a ping-pong is there and back.
__global__ void warp_ping_pong(float* out) {
  __shared__ uint64_t storage[2];
  const Barrier barriers{shared_address(storage)};
  const unsigned warp = threadIdx.x / 32;
  if (threadIdx.x < 2) barriers[threadIdx.x].init(1);
  time_laps(out, kLaps, threadIdx.x % 32 == 0, [&](int lap) {
    if (warp == 0) barriers[1].arrive();
    barriers[warp].wait(lap);
    if (warp == 1) barriers[0].arrive();
  });
}

enum Signal { kArrive, kReleasingArrive, kAsyncStore, kBulkCopy };

template <Signal kSignal>
__global__ void block_ping_pong(float* out, unsigned bytes) {
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  const unsigned rank = cluster_rank(), other = 1 - rank;
  auto signal = [&] {
    if (kSignal == kArrive) barrier.arrive_in(other);
    if (kSignal == kReleasingArrive) {
      asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(
                       in_block(barrier.address, other))
                   : "memory");
    }
    if (kSignal == kAsyncStore) {
      store_async(in_block(buffer, other), {}, in_block(barrier.address, other));
    }
    if (kSignal == kBulkCopy) bulk_send(other, buffer, buffer + bytes, bytes, barrier);
  };
  time_laps(out, kLaps, threadIdx.x == 0, [&](int lap) {
    if (kSignal >= kAsyncStore) barrier.arrive_expecting(bytes);
    if (rank == 0) signal();
    barrier.wait(lap);
    if (rank == 1) signal();
  });
}

template <bool kRelaxed>
__global__ void cluster_barriers(float* out) {
  time_laps(out, kLaps, true, [](int) { kRelaxed ? sync_cluster_relaxed() : sync_cluster(); });
}

enum Fence { kNone, kSharedProxy, kAllProxies, kBarrierInit, kClusterScope };

template <Fence kFence>
__global__ void store_then_fence(float* out) {
  __shared__ volatile int words[1024];
  time_laps(out, kLaps, true, [&](int lap) {
    words[threadIdx.x] = lap;
    if (kFence == kSharedProxy) fence_async_proxy();
    if (kFence == kAllProxies) asm volatile("fence.proxy.async;" ::: "memory");
    if (kFence == kBarrierInit) asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    if (kFence == kClusterScope) asm volatile("fence.acq_rel.cluster;" ::: "memory");
  });
  keep(out, words[0]);
}

// The first warp of each block fences, while the others keep the L1 busy until it has finished.
enum Traffic { kLoads, kStores };

template <Traffic kTraffic>
__global__ void fence_beside(float* out, float* data, unsigned words_per_block) {
  constexpr int kFences = 8, kRounds = 48, kDepth = 2;
  wait_for_block();
  if (threadIdx.x < 32) {
    __nanosleep(1000);
    const unsigned start = now();
#pragma unroll 1
    for (int i = 0; i < kFences; ++i) asm volatile("fence.acq_rel.cluster;" ::: "memory");
    if (threadIdx.x == 0) out[blockIdx.x] = float(now() - start) / kFences;
    return;
  }
  float* own = data + blockIdx.x * words_per_block;
  float sum = 0;
#pragma unroll 1
  for (unsigned round = 0; round < kRounds; ++round) {
#pragma unroll
    for (unsigned i = 0; i < kDepth; ++i) {
      float* word = own + ((round * kDepth + i) * blockDim.x + threadIdx.x) % words_per_block;
      if (kTraffic == kStores) *word = round;
      if (kTraffic == kLoads) sum += __ldcg(word);
    }
  }
  keep(out, sum);
}

void probe_busy_fences() {
  constexpr unsigned kWords = 1 << 17, kBlocks = 132;
  for (unsigned blocks : {1u, kBlocks}) {
    for (unsigned threads : {128, 1024}) {
      const std::string size = std::string(".blocks") + blocks + ".threads" + threads;
      // Fresh memory beyond the L2's size makes the first of these come from DRAM.
      float* data = zeroed<float>(2 * kBlocks * kWords * sizeof(float));
      const Shape shape{blocks, threads, kWholeSm};
      report_cycles("fence.beside.dram_loads" + size, fence_beside<kLoads>, shape, data, kWords);
      report_cycles("fence.beside.l2_loads" + size, fence_beside<kLoads>, shape, data, 2048u);
      report_cycles("fence.beside.stores" + size, fence_beside<kStores>, shape, data, 8192u);
      cudaFree(data);
    }
  }
}

int main(int argc, char** argv) {
  choose_probes(argc, argv);
  for (unsigned threads : {1, 32, 128}) {
    report_cycles(std::string("mbarrier.arrive.threads") + threads, arrivals, {1, 128}, threads);
  }
  report_cycles("mbarrier.try_wait.passing", passing_waits, {1, 32});
  report_cycles("mbarrier.try_wait.failing", failing_waits, {1, 32});
  report_cycles("mbarrier.arrive_then_wait", arrive_then_wait<false>, {1, 32});
  report_cycles("mbarrier.expect_then_wait", arrive_then_wait<true>, {1, 32});
  report_cycles("ping_pong.warps", warp_ping_pong, {1, 64});

  const Shape pair{2, 32, kWholeSm, 2};
  report_cycles("ping_pong.blocks.arrive", block_ping_pong<kArrive>, pair, 0);
  report_cycles("ping_pong.blocks.releasing_arrive", block_ping_pong<kReleasingArrive>, pair, 0);
  report_cycles("ping_pong.blocks.st_async", block_ping_pong<kAsyncStore>, pair, 16);
  for (unsigned bytes : {16, 1024, 16384}) {
    report_cycles(std::string("ping_pong.blocks.bulk.bytes") + bytes, block_ping_pong<kBulkCopy>,
                  pair, bytes);
  }

  for (unsigned blocks : {1, 2, 4, 8}) {
    for (unsigned threads : {32, 256, 1024}) {
      const std::string size = std::string(".blocks") + blocks + ".threads" + threads;
      const Shape shape{blocks, threads, kWholeSm, blocks};
      report_cycles("cluster_barrier.default" + size, cluster_barriers<false>, shape);
      report_cycles("cluster_barrier.relaxed" + size, cluster_barriers<true>, shape);
    }
  }

  for (unsigned threads : {32, 256}) {
    auto probe_fence = [&](const std::string& name, auto kernel) {
      report_cycles("fence." + name + ".threads" + threads, kernel, {1, threads});
    };
    probe_fence("none", store_then_fence<kNone>);
    probe_fence("proxy_async_shared", store_then_fence<kSharedProxy>);
    probe_fence("proxy_async", store_then_fence<kAllProxies>);
    probe_fence("mbarrier_init", store_then_fence<kBarrierInit>);
    probe_fence("cluster", store_then_fence<kClusterScope>);
  }
  probe_busy_fences();
  return finish();
}
