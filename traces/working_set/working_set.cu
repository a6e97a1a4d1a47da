// Each block reads its own share of the data, `passes` times over. The later passes hit in L2 only
// if the whole working set fits there.
extern "C" __global__ void reread(int vectors, int passes, const int4* data, int* sums) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (int i = thread; i < vectors; i += gridDim.x * blockDim.x) {
      const int4 value = __ldcg(data + i);
      sum += value.x + value.y + value.z + value.w;
    }
  }
  sums[thread] = sum;
}
