// Calls, recursion, function pointers, jump tables, generic addresses, malloc and printf.
#include <cassert>
#include <cmath>

#include "check.hpp"

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

struct Pair {
  char small;
  double large;
};
__device__ __noinline__ Pair swapped(Pair pair, short more) {
  return {static_cast<char>(pair.large + more), static_cast<double>(pair.small)};
}

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int squared(int x) { return x * x; }
__device__ int (*operations[])(int) = {twice, squared};

struct Shape {
  __device__ virtual int corners() const = 0;
};
template <int kCorners>
struct Polygon : Shape {
  __device__ int corners() const override { return kCorners; }
};

__device__ __noinline__ int bump(int* anywhere) { return ++*anywhere; }

__host__ __device__ int choose(int x) {
  switch (x % 9) {
    case 0: return x * 3;
    case 1: return x / 7;
    case 2: return x ^ 5;
    case 3: return x % 4;
    case 4: return -x;
    case 6: return x << 3;
    case 7: return x * x;
    default: return 1;
  }
}

__global__ void compute(int (*out)[8], double* angles) {
  __shared__ int in_shared[64];
  const int t = threadIdx.x;
  int in_local[8];
  for (int i = 0; i < 8; ++i) in_local[i] = i * t;
  in_shared[t] = 100;
  out[t][7] = 200;
  out[t][0] = fibonacci(t % 12);
  const Pair pair = swapped({static_cast<char>(t), 3.0}, 4);
  out[t][1] = pair.small + static_cast<int>(pair.large);
  out[t][2] = operations[t % 2](t);
  const Polygon<3> triangle;
  const Polygon<4> square;
  const Shape* volatile shape = t % 3 == 0 ? static_cast<const Shape*>(&triangle) : &square;
  out[t][3] = shape->corners();
  out[t][4] = bump(t % 3 == 0 ? &in_local[t % 8] : t % 3 == 1 ? &in_shared[t] : &out[t][7]);
  out[t][5] = choose(t);
  auto* cell = static_cast<int*>(malloc(sizeof(int)));
  assert(cell != nullptr);
  *cell = t;
  out[t][6] = bump(cell);
  free(cell);
  angles[t] = sin(1e10 * t) + pow(t, 0.3);
  if (t == 5) printf("thread %d: %s %5.2f %llx %c%%\n", t, "text", 2.5, 1ULL << 40, 'z');
}

int main() {
  auto* out = managed<int[8]>(64);
  double* angles = managed<double>(64);
  compute<<<1, 64>>>(out, angles);
  cudaDeviceSynchronize();
  const int fibonaccis[] = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89};
  for (int t = 0; t < 64; ++t) {
    CHECK(out[t][0] == fibonaccis[t % 12]);
    CHECK(out[t][1] == 7 + t);
    CHECK(out[t][2] == (t % 2 == 0 ? 2 * t : t * t));
    CHECK(out[t][3] == (t % 3 == 0 ? 3 : 4));
    CHECK(out[t][4] == (t % 3 == 0 ? t % 8 * t + 1 : t % 3 == 1 ? 101 : 201));
    CHECK(out[t][5] == choose(t));
    CHECK(out[t][6] == t + 1);
    CHECK(std::abs(angles[t] - std::sin(1e10 * t) - std::pow(t, 0.3)) < 1e-12);
  }
  return finish();
}
