// Built with -ffast-math, the host flushes subnormals. Neither that nor its rounding is the GPU's.
#include <cfenv>
#include <cstdio>

__global__ void compute(unsigned* out, float tiny, float one) {
  out[0] = __float_as_uint(tiny / 4);
  out[1] = __float_as_uint(one + tiny);
}

int main() {
  unsigned *device = nullptr, bits[2];
  cudaMalloc(&device, sizeof bits);
  std::fesetround(FE_UPWARD);
  compute<<<1, 1>>>(device, 0x1p-126f, 1);
  cudaMemcpy(bits, device, sizeof bits, cudaMemcpyDeviceToHost);
  std::printf("%x %x %s\n", bits[0], bits[1], std::fegetround() == FE_UPWARD ? "kept" : "lost");
}
