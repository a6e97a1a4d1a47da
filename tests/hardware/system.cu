// Times what lies around the chip: copies, streams, launches and unified memory. It prints a row
// for each case, with the median microseconds between two events.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

namespace {

using Step = std::function<void()>;

constexpr size_t kLargest = 256 << 20;
constexpr int kStreams = 8;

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
    auto* word = reinterpret_cast<volatile int*>(data + i * stride);
    if (writes || *word == -1) *word = 1;
  }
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
  std::vector<float> times(7);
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
        keep_busy(128, 40000, stream);
        cudaMemcpyAsync(pinned + chunk * kChunk, device + chunk * kChunk, kChunk, cudaMemcpyDefault,
                        stream);
      }
    });
    for (const int blocks : {16, 128, 2048}) {
      measure("concurrent." + std::to_string(blocks) + "_blocks.streams", used, [&] {
        for (int kernel = 0; kernel < kStreams; ++kernel)
          keep_busy(blocks, 20000, streams[kernel % used]);
      });
    }
  }
  for (const int priority : {0, -1}) {
    cudaStream_t urgent;
    cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, priority);
    measure(
        "behind_long_kernel.priority", -priority, [&] { keep_busy(8, 100, urgent); },
        [] { keep_busy(8192, 20000, streams[0]); }, urgent);
  }
}

void launches() {
  for (int count = 1; count <= 1000; count *= 10) {
    const auto launch_all = [&] {
      for (int i = 0; i < count; ++i) nothing<<<1, 32, 0, streams[0]>>>();
    };
    measure("launches.from_host", count, launch_all);
    measure(
        "launches.already_queued", count, launch_all, [] { keep_busy(1, 4000000, streams[0]); },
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
  for (size_t bytes = 64 << 10; bytes <= kLargest; bytes *= 8) {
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
    measure(
        "paging.first_touch", bytes, [&] { stream_over(managed, bytes, true); }, untouched);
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
    cudaFree(managed);
  }
}

}  // namespace

int main() {
  cudaMallocHost(&pinned, 2 * kLargest);
  cudaMalloc(&device, 2 * kLargest);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  std::puts("case,amount,microseconds");
  copies();
  overlap();
  launches();
  paging();
}
