// Address translation. Each page gives one line, so the lines stay in L2 however many pages there
// are. Units are steps of a chase, or one warp's accesses.
#include "probe.hpp"

using namespace std::string_literals;

constexpr size_t kPageWords = (2 << 20) / 4;

__device__ const unsigned* line_in_page(const unsigned* data, unsigned page) {
  return data + page * kPageWords + mix(page) % 16384 * 32;
}

__global__ void chase_pages(unsigned* data, unsigned pages, int steps, unsigned zero) {
  unsigned value = 0;
#pragma unroll 4
  for (int step = 0; step < steps; ++step)
    value = __ldcg(line_in_page(data, step & (pages - 1)) + value) & zero;
  if (value != 0) *data = value;
}

// Every lane picks a page at random.
__global__ void gather_pages(unsigned* data, unsigned pages, int rounds, unsigned zero) {
  unsigned sum = 0;
#pragma unroll 4
  for (int round = 0; round < rounds; ++round)
    sum |= __ldcg(line_in_page(data, mix(thread_number() * 4099 + round) & (pages - 1)));
  if ((sum & zero) != 0) *data = sum;
}

int main() {
  constexpr size_t kMostPages = 16384;
  unsigned* data = nullptr;
  cudaMalloc(&data, kMostPages * kPageWords * 4);
  for (size_t pages = 8; pages <= kMostPages; pages *= 2) {
    const int steps = pages < 512 ? 4096 : 8 * pages;
    probe("chase.pages"s + pages, steps);
    chase_pages<<<1, 1>>>(data, pages, steps, 0);
  }
  for (size_t pages = 256; pages <= kMostPages; pages *= 4) {
    probe("gather.pages"s + pages, sm_count() * 32 * 16);
    gather_pages<<<sm_count(), 1024>>>(data, pages, 16, 0);
  }
  return finish();
}
