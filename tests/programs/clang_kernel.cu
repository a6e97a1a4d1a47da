// For clang without CUDA's headers: calls, local and constant arrays, and a sum over the grid.
#define DEVICE __attribute__((device))

struct Pair {
  short low;
  double high;
};

__attribute__((constant)) int weights[4] = {3, -5, 7, 11};

DEVICE __attribute__((noinline)) int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

DEVICE __attribute__((noinline)) Pair split(int n) { return {static_cast<short>(-n), n / 4.0}; }

DEVICE int twice(int n) { return 2 * n; }
DEVICE int squared(int n) { return n * n; }

DEVICE int mix(int n) {
  int table[8];
  for (int i = 0; i < 8; ++i) table[i] = n * i;
  switch (n % 5) {
    case 0: return fibonacci(n % 9);
    case 1: return table[n % 8] * weights[n % 4];
    case 2: return split(n).low + static_cast<int>(8 * split(n).high);
    case 3: return (n % 2 == 0 ? twice : squared)(n);
    default: return __builtin_popcount(n) + static_cast<int>((1LL << 40) / n % 1000);
  }
}

extern "C" __attribute__((global)) void sum(const int* in, int* values, int* total, int count) {
  static __attribute__((shared)) int partial[64];
  const int thread = __nvvm_read_ptx_sreg_tid_x();
  const int index = __nvvm_read_ptx_sreg_ctaid_x() * 64 + thread;
  partial[thread] = index < count ? values[index] = mix(in[index]) : 0;
  __syncthreads();
  if (thread >= 32) return;
  int value = partial[thread] + partial[thread + 32];
  for (int step = 16; step > 0; step /= 2) value += __nvvm_shfl_sync_down_i32(~0U, value, step, 31);
  if (thread == 0) __nvvm_atom_add_gen_i(total, value);
}
