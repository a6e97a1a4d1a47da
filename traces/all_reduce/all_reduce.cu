// A ring all-reduce in plain CUDA: every GPU ends up with the sum of all GPUs' arrays.
//
//   warpsim run traces/all_reduce/all_reduce.cu --system dgx1-p100 -- [MiB per GPU]
//
// Each GPU adds its part to what its predecessor in the ring has sent, and stores the sum straight
// into its successor's memory. A second lap hands the finished sums round. To use every link, the
// array is split among several rings that share none.

#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kMostGpus = 16, kMostRings = 4, kBlocksPerRing = 12, kThreads = 256;

struct Memory {
  float4 *data, *inbox;
  int* steps_done;  // By block: how many steps its predecessor has sent.
};

struct Neighbourhood {
  int position[kMostRings];
  Memory next[kMostRings];
};

// Each block has a slice of the array to itself, cut into a chunk for each GPU.
__global__ void all_reduce(Memory own, Neighbourhood rings, int gpus, int chunk_size) {
  const int ring = blockIdx.x / kBlocksPerRing;
  const Memory next = rings.next[ring];
  for (int step = 0;; ++step) {
    if (threadIdx.x == 0) {
      while (static_cast<volatile int*>(own.steps_done)[blockIdx.x] < step) {
      }
    }
    __syncthreads();
    if (step == 2 * (gpus - 1)) return;

    const int chunk = (rings.position[ring] + 2 * gpus - step) % gpus;
    const size_t first = (size_t{blockIdx.x} * gpus + chunk) * chunk_size;
    for (size_t i = first + threadIdx.x; i < first + chunk_size; i += kThreads) {
      float4 sum = __ldcg(own.data + i);
      if (step > 0 && step < gpus) {
        const float4 sent = __ldcg(own.inbox + i);
        sum = {sum.x + sent.x, sum.y + sent.y, sum.z + sent.z, sum.w + sent.w};
      }
      if (step == gpus - 1) own.data[i] = sum;
      (step < gpus - 1 ? next.inbox : next.data)[i] = sum;
    }
    __threadfence_system();
    __syncthreads();
    if (threadIdx.x == 0) static_cast<volatile int*>(next.steps_done)[blockIdx.x] = step + 1;
  }
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

using Ring = std::vector<int>;
bool is_free[kMostGpus][kMostGpus];  // Whether a ring may still step from one GPU to another.

// Completes `ring`, and then finds more until there are `wanted`. Takes back what it cannot finish.
bool find_rings(std::vector<Ring>& rings, Ring ring, size_t gpus, size_t wanted) {
  if (rings.size() == wanted) return true;
  for (int to = 0; to < static_cast<int>(gpus); ++to) {
    bool is_new = true;
    for (const int gpu : ring) is_new &= gpu != to;
    const bool closes = ring.size() == gpus && to == 0;
    if (!is_free[ring.back()][to] || !(is_new || closes)) continue;
    is_free[ring.back()][to] = false;
    Ring longer = closes ? Ring() : ring;
    longer.push_back(to);
    if (closes) rings.push_back(ring);
    if (find_rings(rings, longer, gpus, wanted)) return true;
    if (closes) rings.pop_back();
    is_free[ring.back()][to] = true;
  }
  return false;
}

std::vector<Ring> connect(int gpus) {
  size_t most = kMostRings;
  for (int from = 0; from < gpus; ++from) {
    check(cudaSetDevice(from));
    size_t peers = 0;
    for (int to = 0; to < gpus; ++to) {
      int can = 0;
      check(cudaDeviceCanAccessPeer(&can, from, to));
      if (can) check(cudaDeviceEnablePeerAccess(to, 0));
      peers += is_free[from][to] = can;
    }
    most = peers < most ? peers : most;
  }
  std::vector<Ring> rings;
  while (!find_rings(rings, {0}, gpus, most)) --most;
  return rings;
}

int main(int argc, char** argv) {
  int gpus = 0;
  check(cudaGetDeviceCount(&gpus));
  const std::vector<Ring> rings = connect(gpus);
  const int mebibytes = argc > 1 ? std::atoi(argv[1]) : 8;
  if (rings.empty() || mebibytes < 1) {
    std::fputs("This needs a size in MiB, and GPUs that form a ring; try --system dgx1-p100.\n",
               stderr);
    return 1;
  }
  const int blocks = rings.size() * kBlocksPerRing;
  // In whole lines of eight elements.
  const int chunk_size = (size_t{1} * mebibytes << 20) / sizeof(float4) / (blocks * gpus) / 8 * 8;
  const size_t bytes = sizeof(float4) * chunk_size * gpus * blocks;

  std::vector<Memory> memories(gpus);
  std::vector<float> values(bytes / sizeof(float));
  for (int gpu = 0; gpu < gpus; ++gpu) {
    check(cudaSetDevice(gpu));
    check(cudaMalloc(&memories[gpu].data, bytes));
    check(cudaMalloc(&memories[gpu].inbox, bytes));
    check(cudaMalloc(&memories[gpu].steps_done, blocks * sizeof(int)));
    check(cudaMemset(memories[gpu].steps_done, 0, blocks * sizeof(int)));
    for (size_t i = 0; i < values.size(); ++i) values[i] = (gpu + 1) * (i % 1000);
    check(cudaMemcpy(memories[gpu].data, values.data(), bytes, cudaMemcpyHostToDevice));
    check(cudaDeviceSynchronize());
  }

  std::vector<Neighbourhood> neighbourhoods(gpus);
  for (size_t ring = 0; ring < rings.size(); ++ring) {
    for (int position = 0; position < gpus; ++position) {
      Neighbourhood& of_gpu = neighbourhoods[rings[ring][position]];
      of_gpu.position[ring] = position;
      of_gpu.next[ring] = memories[rings[ring][(position + 1) % gpus]];
    }
  }
  cudaEvent_t start, stop;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&stop));
  check(cudaEventRecord(start));
  for (int gpu = 0; gpu < gpus; ++gpu) {
    check(cudaSetDevice(gpu));
    all_reduce<<<blocks, kThreads>>>(memories[gpu], neighbourhoods[gpu], gpus, chunk_size);
  }
  check(cudaEventRecord(stop));

  size_t wrong = 0;
  for (const Memory& memory : memories) {
    check(cudaMemcpy(values.data(), memory.data, bytes, cudaMemcpyDeviceToHost));
    for (size_t i = 0; i < values.size(); ++i)
      wrong += values[i] != gpus * (gpus + 1) / 2 * (i % 1000);
  }
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  // As NCCL's tests define it: what each GPU has to send, over the time.
  const double bus_bandwidth = 2.0 * (gpus - 1) / gpus * bytes / milliseconds / 1e6;
  std::printf("%d GPUs, %zu rings, %zu bytes: %.1f us, bus bandwidth %.1f GB/s, %zu wrong\n", gpus,
              rings.size(), bytes, 1000 * milliseconds, bus_bandwidth, wrong);
  return wrong != 0;
}
