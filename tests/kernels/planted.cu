// Sound work of several kinds, with one uncoalesced load and one bank conflict planted in it.
extern "C" __global__ void planted(const float* in, const float* scattered, float* out) {
  __shared__ float tile[256 * 32];
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = in[thread];
  for (int i = 0; i < 40; ++i) sum = __sinf(sum) + 1.0f;
  sum += __ldg(scattered + thread * 32);  // uncoalesced
  for (int i = 0; i < 20; ++i) sum = sqrtf(sum + 3.0f);
  tile[threadIdx.x * 32] = sum;  // conflict
  __syncthreads();
  for (int i = 0; i < 30; ++i) sum = __expf(-sum) + tile[i * 32];
  if (threadIdx.x % 4 == 0) {
    for (int i = 0; i < blockDim.x; ++i) sum = sum * sum - 0.5f;  // divergent
  }
  out[thread] = sum;
}
