// One thread of each block takes a lock, and adds to a counter that nothing else protects.
extern "C" __global__ void locked_add(int* lock, volatile int* counter) {
  if (threadIdx.x != 0) return;
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  *counter = *counter + 1;
  __threadfence();
  atomicExch(lock, 0);
}
