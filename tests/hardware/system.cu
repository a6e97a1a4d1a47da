// Times what lies around the chip: copies, streams, launches and unified memory. It prints a row
// for each case, with the median microseconds between two events. An argument sets how
// many times each is run.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

namespace {

using Step = std::function<void()>;

constexpr size_t kLargest = 64 << 20;
constexpr int kStreams = 8;

int repeats = 15;
char *pinned, *device;
cudaStream_t streams[kStreams];

__global__ void nothing() {}

__global__ void compute(int steps, float* out) {
  float x = threadIdx.x;
  for (int i = 0; i < steps; ++i) x = x * x + 0.25f;
  if (x == 1.5f) *out = x;
}

__global__ void touch(char* data, size_t count, size_t stride, bool writes) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    auto* word = reinterpret_cast<int*>(data + i * stride);
    if (writes || __ldcg(word) == -1) *word = 1;
  }
}

__global__ void triad(float* sum, const float* first, const float* second) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  sum[i] = first[i] + 3 * second[i];
}

__global__ void gather(float* out, const float* table, unsigned mask) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = table[i * 2654435761U >> 4 & mask];
}

void keep_busy(int blocks, int steps, cudaStream_t stream) {
  compute<<<blocks, 256, 0, stream>>>(steps, reinterpret_cast<float*>(device));
}

void stream_over(char* data, size_t bytes, bool writes = false) {
  touch<<<1024, 256>>>(data, bytes / 4, 4, writes);
}

// The default stream waits for all others, so its events enclose their work.
void measure(
    const std::string& name, size_t amount, const Step& work, const Step& prepare = [] {},
    cudaStream_t stream = nullptr) {
  cudaEvent_t start, stop;
  cudaEventCreate(&start);
  cudaEventCreate(&stop);
  std::vector<float> times(repeats);
  for (float& milliseconds : times) {
    prepare();
    cudaEventRecord(start, stream);
    work();
    cudaEventRecord(stop, stream);
    if (const cudaError_t error = cudaDeviceSynchronize(); error != cudaSuccess) {
      std::fprintf(stderr, "%s: %s\n", name.c_str(), cudaGetErrorString(error));
      std::exit(1);
    }
    cudaEventElapsedTime(&milliseconds, start, stop);
  }
  std::sort(times.begin(), times.end());
  std::printf("%s,%zu,%.2f\n", name.c_str(), amount, 1000 * times[times.size() / 2]);
}

void copies() {
  std::vector<char> pageable(kLargest, 1);
  for (size_t bytes = 256; bytes <= kLargest; bytes *= 4) {
    const auto copy = [&](const char* name, void* to, const void* from) {
      measure(name, bytes, [&] { cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault); });
    };
    copy("copy.pinned_to_device", device, pinned);
    copy("copy.device_to_pinned", pinned, device);
    copy("copy.pageable_to_device", device, pageable.data());
    copy("copy.device_to_pageable", pageable.data(), device);
    copy("copy.within_device", device + kLargest, device);
    measure("copy.both_ways", bytes, [&] {
      cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyDefault, streams[0]);
      cudaMemcpyAsync(pinned + kLargest, device + kLargest, bytes, cudaMemcpyDefault, streams[1]);
    });
    measure("zero_copy.read", bytes, [&] { stream_over(pinned, bytes); });
    measure("zero_copy.write", bytes, [&] { stream_over(pinned, bytes, true); });
  }
  measure("zero_copy.dependent_reads", 256, [] { touch<<<1, 1>>>(pinned, 256, 4096, false); });
}

void overlap() {
  constexpr size_t kChunk = 4 << 20;
  for (int used = 1; used <= kStreams; used *= 2) {
    measure("pipeline.streams", used, [&] {
      for (size_t chunk = 0; chunk < 16; ++chunk) {
        cudaStream_t stream = streams[chunk % used];
        cudaMemcpyAsync(device + chunk * kChunk, pinned + chunk * kChunk, kChunk, cudaMemcpyDefault,
                        stream);
        keep_busy(8, 40000, stream);
        cudaMemcpyAsync(pinned + chunk * kChunk, device + chunk * kChunk, kChunk, cudaMemcpyDefault,
                        stream);
      }
    });
    for (const int blocks : {16, 128, 1280}) {
      measure("concurrent." + std::to_string(blocks) + "_blocks.streams", used, [&] {
        for (int kernel = 0; kernel < kStreams; ++kernel)
          keep_busy(blocks, blocks < 100 ? 20000 : 800000 / blocks, streams[kernel % used]);
      });
    }
  }
  for (const int priority : {0, -1}) {
    cudaStream_t urgent;
    cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, priority);
    measure(
        "behind_long_kernel.priority", -priority, [&] { keep_busy(8, 100, urgent); },
        [] { keep_busy(4096, 2000, streams[0]); }, urgent);
  }
}

void launches() {
  for (int count = 1; count <= 1000; count *= 10) {
    const auto launch_all = [&] {
      for (int i = 0; i < count; ++i) nothing<<<1, 32, 0, streams[0]>>>();
    };
    measure("launches.from_host", count, launch_all);
    measure(
        "launches.already_queued", count, launch_all, [] { keep_busy(1, 2500000, streams[0]); },
        streams[0]);
    measure("launches.each_awaited", count, [&] {
      for (int i = 0; i < count; ++i) {
        nothing<<<1, 32>>>();
        cudaDeviceSynchronize();
      }
    });
  }
}

void paging() {
  for (size_t bytes = 256 << 10; bytes <= kLargest; bytes *= 4) {
    char* managed = nullptr;
    const Step untouched = [&] {
      cudaFree(managed);
      cudaMallocManaged(&managed, bytes);
    };
    const Step on_host = [&] {
      untouched();
      std::memset(managed, 0, bytes);
    };
    const Step read = [&] { stream_over(managed, bytes); };
    measure("paging.read", bytes, read, on_host);
    measure("paging.first_touch", bytes, [&] { stream_over(managed, bytes, true); }, untouched);
    measure(
        "paging.one_thread_every_64KiB", bytes,
        [&] { touch<<<1, 1>>>(managed, bytes >> 16, 1 << 16, false); }, on_host);
    measure(
        "paging.prefetch_and_read", bytes,
        [&] {
          cudaMemPrefetchAsync(managed, bytes, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
          read();
        },
        on_host);
    measure("paging.resident", bytes, read);
    measure(
        "paging.back_to_host", bytes,
        [&] {
          for (size_t i = 0; i < bytes; i += 4096) ++managed[i];
        },
        [&] {
          read();
          cudaDeviceSynchronize();
        });
    cudaFree(managed);
  }
}

void run_triad(char* data, size_t bytes, cudaStream_t stream) {
  auto* floats = reinterpret_cast<float*>(data);
  triad<<<bytes / 1024, 256, 0, stream>>>(floats, floats + bytes / 4, floats + bytes / 2);
}

// No parameter was set from these.
void held_out() {
  constexpr size_t kArray = 32 << 20;
  for (const int blocks : {64, 256, 512}) {
    measure("test.concurrent.compute_beside_triads", blocks, [&] {
      keep_busy(blocks, 20000, streams[0]);
      for (int i = 0; i < 4; ++i) run_triad(device, kArray, streams[1]);
    });
    measure("test.concurrent.three_sizes", blocks, [&] {
      for (int i = 0; i < 6; ++i) keep_busy(blocks << i % 3, 4000 >> i % 3, streams[i % 3]);
    });
  }
  for (const size_t chunks : {2, 8, 32}) {
    measure("test.overlap.upload_and_triad", chunks, [&] {
      const size_t bytes = kArray / chunks;
      for (size_t i = 0; i < chunks; ++i) {
        char* chunk = device + 3 * i * bytes;
        cudaMemcpyAsync(chunk + bytes, pinned, 2 * bytes, cudaMemcpyDefault, streams[i % 3]);
        run_triad(chunk, bytes, streams[i % 3]);
        cudaMemcpyAsync(pinned + kLargest, chunk, bytes, cudaMemcpyDefault, streams[i % 3]);
      }
    });
  }
  for (const size_t bytes : {64 << 10, 4 << 20, 16 << 20}) {
    measure("test.launches.20_triads", bytes, [&] {
      for (int i = 0; i < 20; ++i) run_triad(device, bytes, nullptr);
    });
    char* managed = nullptr;
    const Step on_host = [&] {
      cudaFree(managed);
      cudaMallocManaged(&managed, 3 * bytes);
      std::memset(managed, 0, 3 * bytes);
    };
    measure("test.paging.triad", bytes, [&] { run_triad(managed, bytes, nullptr); }, on_host);
    measure(
        "test.paging.gather", bytes,
        [&] {
          gather<<<256, 256>>>(reinterpret_cast<float*>(device), reinterpret_cast<float*>(managed),
                               bytes / 4 - 1);
        },
        on_host);
    measure(
        "test.paging.there_and_back", bytes,
        [&] {
          stream_over(managed, bytes);
          cudaDeviceSynchronize();
          for (size_t i = 0; i < bytes; i += 4096) ++managed[i];
        },
        on_host);
    cudaFree(managed);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) repeats = std::max(std::atoi(argv[1]), 1);
  cudaMallocHost(&pinned, 2 * kLargest);
  cudaMalloc(&device, 2 * kLargest);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  std::puts("case,amount,microseconds");
  copies();
  overlap();
  launches();
  paging();
  held_out();
}
