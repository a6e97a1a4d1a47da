// Times dependent loads with the SM's own clock. Each 128-byte line points to another far away.
#include <initializer_list>

constexpr int kWordsPerLine = 16;

extern "C" __global__ void link_lines(unsigned long long* words, unsigned lines) {
  const unsigned line = blockIdx.x * blockDim.x + threadIdx.x;
  // With a power of two of lines, this visits them all before it repeats.
  const unsigned next = (line * 1664525u + 1013904223u) % lines;
  if (line < lines) {
    words[line * kWordsPerLine] =
        reinterpret_cast<unsigned long long>(words + next * kWordsPerLine);
  }
}

// Reads other data, to push the chain out of the L2.
extern "C" __global__ void evict(const int4* other, int* unused) {
  if (other[(blockIdx.x * blockDim.x + threadIdx.x) * 8].x != 0) *unused = 1;
}

extern "C" __global__ void chase(const unsigned long long* words, int warm_steps, int steps,
                                 float* cycles_per_load) {
  auto at = reinterpret_cast<unsigned long long>(words);
  long long start = 0;
  // The same code runs untimed first, to warm the caches.
#pragma unroll 1
  for (int count : {warm_steps, steps}) {
    start = clock64();
#pragma unroll 1
    for (int done = 0; done < count; done += 32) {
#pragma unroll
      for (int i = 0; i < 32; ++i) asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
    }
  }
  if (at != 0) *cycles_per_load = static_cast<float>(clock64() - start) / steps;
}
