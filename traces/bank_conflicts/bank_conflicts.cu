// Lane i reads word i * stride of shared memory. An even stride sends several lanes to one bank.
extern "C" __global__ void strided_reads(int stride, int rounds, int* out) {
  __shared__ int words[2048];
  for (int i = threadIdx.x; i < 2048; i += blockDim.x) words[i] = 1;
  __syncthreads();
  int sum = 0;
  for (int round = 0; round < rounds; ++round) sum += words[threadIdx.x % 32 * stride + round];
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}
