// Kernels whose warps, or whose lanes, depend on each other.

extern "C" __global__ void every_lane_locks(int* lock, volatile int* counter, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    while (atomicCAS(lock, 0, 1) != 0) {
    }
    *counter = *counter + 1;
    __threadfence();
    atomicExch(lock, 0);
  }
}

extern "C" __global__ void ticket_lock(int* tickets, volatile int* serving, int* order) {
  if (threadIdx.x != 0) return;
  const int ticket = atomicAdd(tickets, 1);
  for (int pause = 8; *serving != ticket; pause = min(2 * pause, 256)) __nanosleep(pause);
  order[ticket] = blockIdx.x + 1;
  __threadfence();
  *serving = ticket + 1;
}

// Each block waits for the one after it, so they must all be resident.
extern "C" __global__ void wait_for_next(volatile int* chain) {
  if (threadIdx.x != 0) return;
  int length = 0;
  while (blockIdx.x + 1 < gridDim.x && (length = chain[blockIdx.x + 1]) == 0) {
  }
  chain[blockIdx.x] = length + 1;
}

extern "C" __global__ void signal_after(volatile int* flag, int nanoseconds) {
  __nanosleep(nanoseconds);
  *flag = 1;
}

extern "C" __global__ void await(volatile int* flag) {
  while (*flag == 0) {
  }
}

// The first warp hands a value to the second through shared memory.
extern "C" __global__ void hand_over(int* out, int nanoseconds) {
  __shared__ volatile int box;
  box = 0;
  __syncthreads();
  if (threadIdx.x >= 32) {
    __nanosleep(nanoseconds);
    box = 42;
  } else {
    while (box == 0) {
    }
    __nanosleep(nanoseconds);
    out[threadIdx.x] = box;
  }
}

// Lane 0 waits for lane 1 of its own warp, and counts how long.
extern "C" __global__ void lanes_wait(volatile int* flag, int* out) {
  int spins = 0;
  if (threadIdx.x == 0) {
    while (*flag == 0) ++spins;
    out[1] = spins;
  } else {
    __nanosleep(10);
    *flag = threadIdx.x;
  }
  out[0] = __reduce_add_sync(~0u, 1);
}

// Not a wait: the flag only ends the search early.
extern "C" __global__ void search(volatile int* found, int steps, unsigned* out) {
  unsigned state = threadIdx.x;
  for (int i = 0; i < steps && *found == 0; ++i) state = state * 1664525u + 1u;
  out[threadIdx.x] = state;
}

extern "C" __global__ void draw_tasks(int* next, int tasks, int* taken_by_block) {
  while (atomicAdd(next, 1) < tasks) ++taken_by_block[blockIdx.x];
}

extern "C" __global__ void spin_for(long long cycles, long long* elapsed) {
  const long long start = clock64();
  while (clock64() - start < cycles) __syncwarp();
  __syncthreads();
  elapsed[blockIdx.x] = clock64() - start;
}
