// Times copies and paging as the published measurements of whole systems did, in microseconds. The
// first argument is the size of the host's pages. Each other is METHOD:FROM:TO:AMOUNT, where a
// place is a GPU's number, or -1 for the host.

#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>

namespace {

using Step = std::function<void()>;

constexpr int kHost = -1;
constexpr size_t kLink = 1 << 20;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void write_pages(char* data, size_t pages, size_t page_bytes) {
  const size_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  for (size_t page = thread / 32; page < pages && thread % 32 == 0;
       page += gridDim.x * blockDim.x / 32)
    data[page * page_bytes] = 0;
}

__host__ __device__ void follow(size_t* links, size_t steps) {
  size_t next = 0;
  for (size_t step = 0; step < steps; ++step) next = links[next];
  links[next] = 1;
}

__global__ void follow_on_gpu(size_t* links, size_t steps) { follow(links, steps); }

__global__ void copy_words(int4* __restrict__ to, const int4* __restrict__ from, size_t count) {
#pragma unroll 5
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    to[i] = from[i];
}

void wait_for_all() {
  int gpus = 0, current = 0;
  cudaGetDeviceCount(&gpus);
  cudaGetDevice(&current);
  for (int gpu = 1; gpu <= gpus; ++gpu) {
    cudaSetDevice((current + gpu) % gpus);
    check(cudaDeviceSynchronize());
  }
}

double microseconds(const Step& work, const Step& before = [] {}) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  wait_for_all();
  before();
  cudaEventRecord(start);
  work();
  cudaEventRecord(stop);
  wait_for_all();
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start, stop));
  return 1000.0 * milliseconds;
}

char* allocate(int place, size_t bytes, bool is_pageable = false) {
  char* data = nullptr;
  if (is_pageable && place == kHost) return static_cast<char*>(std::calloc(bytes, 1));
  if (place != kHost) cudaSetDevice(place);
  check(place == kHost ? cudaMallocHost(&data, bytes) : cudaMalloc(&data, bytes));
  return data;
}

void release(char* data, int place, bool is_pageable = false) {
  if (is_pageable && place == kHost) return std::free(data);
  check(place == kHost ? cudaFreeHost(data) : cudaFree(data));
}

void set_peer_access(int first, int second, bool enabled) {
  int can = 0;
  cudaDeviceCanAccessPeer(&can, first, second);
  for (const int from : {first, second}) {
    cudaSetDevice(from);
    const int to = first + second - from;
    if (can) check(enabled ? cudaDeviceEnablePeerAccess(to, 0) : cudaDeviceDisablePeerAccess(to));
  }
}

void prefetch(void* data, size_t bytes, int place) {
  check(cudaMemPrefetchAsync(
      data, bytes, {place == kHost ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, place},
      0));
}

// Pearson: one blocking copy between two events.
double one_copy(const std::string& method, int from, int to, size_t bytes) {
  const bool is_pageable = method == "memcpy_pageable";
  char* source = allocate(from, bytes, is_pageable);
  char* target = allocate(to, bytes, is_pageable);
  if (method == "memcpy_peer") set_peer_access(from, to, true);
  cudaSetDevice(0);
  const double time =
      microseconds([&] { check(cudaMemcpy(target, source, bytes, cudaMemcpyDefault)); });
  if (method == "memcpy_peer") set_peer_access(from, to, false);
  release(source, from, is_pageable);
  release(target, to, is_pageable);
  return time;
}

// Pearson: managed memory that starts in one place is wanted in another.
double paging(const std::string& method, int from, int to, size_t amount, size_t page_bytes) {
  const bool follows_links = method == "um_latency";
  const size_t bytes = follows_links ? (amount + 1) * kLink : amount;
  cudaSetDevice(to == kHost ? from : to);
  char* data = nullptr;
  check(cudaMallocManaged(&data, bytes));
  auto* links = reinterpret_cast<size_t*>(data);
  for (size_t i = 0; follows_links && i < amount; ++i) links[i * kLink / 8] = (i + 1) * kLink / 8;
  prefetch(data, bytes, from);
  const size_t pages = (bytes + page_bytes - 1) / page_bytes;
  const double time = microseconds([&] {
    if (method == "um_prefetch") return prefetch(data, bytes, to);
    if (to != kHost && follows_links) return follow_on_gpu<<<1, 1>>>(links, amount);
    if (to != kHost) return write_pages<<<256, 256>>>(data, pages, page_bytes);
    if (follows_links) return follow(links, amount);
    for (size_t page = 0; page < pages; ++page) data[page * page_bytes] = 0;
  });
  check(cudaFree(data));
  return time;
}

// Tartan and p2pBandwidthLatencyTest: the mean of some copies that are queued in advance. The
// method may have the words `peer`, `kernel` and `both`.
double queued_copies(const std::string& method, int from, int to, size_t bytes) {
  const auto has = [&](const char* word) { return method.find(word) != std::string::npos; };
  const int repeats = bytes < (1 << 20) ? 20 : 1;
  if (has("peer")) set_peer_access(from, to, true);
  char* target = allocate(to, bytes);
  cudaStream_t back, forth;
  cudaStreamCreateWithFlags(&back, cudaStreamNonBlocking);
  cudaEvent_t returned, begun;
  cudaEventCreate(&returned);
  char* source = allocate(from, bytes);
  char* delay = allocate(from, 256 << 20);
  cudaStreamCreate(&forth);
  cudaEventCreate(&begun);
  int blocks = 0, threads = 0;
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, copy_words);
  const auto copy = [&](char* into, const char* out_of, int gpu, cudaStream_t stream) {
    cudaSetDevice(gpu);
    if (!has("kernel"))
      return check(cudaMemcpyAsync(into, out_of, bytes, cudaMemcpyDefault, stream));
    copy_words<<<blocks, threads, 0, stream>>>(reinterpret_cast<int4*>(into),
                                               reinterpret_cast<const int4*>(out_of), bytes / 16);
  };
  const double time = microseconds(
      [&] {
        cudaEventRecord(begun);
        cudaStreamWaitEvent(back, begun);
        for (int i = 0; i < repeats; ++i) {
          if (has("both")) copy(source, target, to, back);
          copy(target, source, from, forth);
        }
        cudaEventRecord(returned, back);
        cudaStreamWaitEvent(nullptr, returned);
      },
      [&] { cudaMemsetAsync(delay, 0, 256 << 20); });
  if (has("peer")) set_peer_access(from, to, false);
  for (char* data : {source, target, delay}) check(cudaFree(data));
  return time / repeats;
}

}  // namespace

int main(int argc, char** argv) {
  const size_t page_bytes = argc > 1 ? std::atoi(argv[1]) : 0;
  for (int i = 2; i < argc; ++i) {
    char name[32];
    int from = 0, to = 0;
    size_t amount = 0;
    if (std::sscanf(argv[i], "%31[^:]:%d:%d:%zu", name, &from, &to, &amount) != 4) return 1;
    const std::string method = name;
    std::printf("%s %.3f\n", argv[i],
                method.rfind("memcpy", 0) == 0 ? one_copy(method, from, to, amount)
                : method.rfind("um", 0) == 0   ? paging(method, from, to, amount, page_bytes)
                                               : queued_copies(method, from, to, amount));
  }
}
