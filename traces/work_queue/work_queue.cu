// Persistent blocks draw tasks of uneven length from one counter until none is left.
extern "C" __global__ void drain_queue(int tasks, int* next, unsigned* total, int* tasks_done) {
  __shared__ int task;
  unsigned sum = 0;
  int done = 0;
  for (;; ++done) {
    if (threadIdx.x == 0) task = atomicAdd(next, 1);
    __syncthreads();
    const int mine = task;
    __syncthreads();
    if (mine >= tasks) break;
    unsigned state = mine;
    for (int step = 0; step < 16 + mine % 64; ++step) state = state * 1664525u + threadIdx.x;
    sum += state;
  }
  atomicAdd(total, sum);
  if (threadIdx.x == 0) tasks_done[blockIdx.x] = done;
}
