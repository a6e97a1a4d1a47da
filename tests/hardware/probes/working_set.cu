// The cache what-if: passes over a working set that outgrows the L2. Units are MiB read.
#include "probe.hpp"

using namespace std::string_literals;

constexpr int kPasses = 6;
constexpr unsigned kThreads = 1024;

// There is a block for each SM. In each pass, the pieces move `shift` blocks further on.
__global__ void read_in_passes(const uint4* data, unsigned pieces, unsigned shift, unsigned* out) {
  unsigned sum = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
#pragma unroll 4
    for (unsigned piece = (blockIdx.x + pass * shift) % gridDim.x; piece < pieces;
         piece += gridDim.x) {
      const uint4 vector = __ldcg(data + size_t{piece} * kThreads + threadIdx.x);
      sum |= vector.x | vector.y | vector.z | vector.w;
    }
  }
  if (sum != 0) *out = sum;
}

int main() {
  auto* data = zeroed<uint4>(128 << 20);
  for (const auto& [reader, shift] : {std::pair{"same_sm", 0}, {"other_sms", 37}}) {
    for (const size_t mib :
         {1, 2, 4, 8, 12, 16, 20, 22, 24, 26, 28, 30, 32, 34, 36, 40, 44, 48, 56, 64, 96, 128}) {
      probe(reader + ".MiB"s + mib, mib * kPasses);
      read_in_passes<<<sm_count(), kThreads>>>(data, (mib << 16) / kThreads, shift,
                                               reinterpret_cast<unsigned*>(data));
    }
  }
  return finish();
}
