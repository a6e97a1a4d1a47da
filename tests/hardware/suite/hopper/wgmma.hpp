// Warpgroup products of 64 rows, over 32 bytes of K, summed in FP32. Tiles in shared memory have K
// along their rows, which are 128 bytes long and swizzled.
#pragma once

#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <cstdint>

using fp8 = __nv_fp8_e4m3;

constexpr unsigned kRowBytes = 128;
constexpr unsigned kStepBytes = 32;
constexpr unsigned kStepsPerRow = kRowBytes / kStepBytes;

__device__ inline uint64_t describe_tile(unsigned address) {
  constexpr uint64_t kSwizzle128 = 1ull << 62, kEightRows = uint64_t{8 * kRowBytes / 16} << 32;
  return kSwizzle128 | kEightRows | 1 << 16 | (address & 0x3ffff) >> 4;
}

// The offset of the 16 bytes that a lane names when its warp moves 16 rows of one step.
__device__ inline unsigned matrix_offset(unsigned step) {
  unsigned row = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 16;
  return row * kRowBytes + ((2 * step + threadIdx.x % 32 / 16) ^ row % 8) * 16;
}

__device__ inline uint4 load_matrices(unsigned address) {
  uint4 v;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "r"(address)
               : "memory");
  return v;
}

__device__ inline void store_matrices(unsigned address, uint4 v) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(address),
               "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w)
               : "memory");
}

__device__ inline void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ inline void commit_products() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int kPending>
__device__ void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}

// Keeps the compiler from moving uses of the sums across a wait.
template <int kCount>
__device__ void pin(float (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

#define SUMS_4 "%0, %1, %2, %3"
#define SUMS_16 SUMS_4 ", %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define SUMS_32                                                            \
  SUMS_16                                                                  \
  ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29" \
  ", %30, %31"
#define SUMS_64                                                            \
  SUMS_32                                                                  \
  ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45" \
  ", %46, %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59" \
  ", %60, %61, %62, %63"
#define SUMS_128                                                                         \
  SUMS_64                                                                                \
  ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77"               \
  ", %78, %79, %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91"               \
  ", %92, %93, %94, %95, %96, %97, %98, %99, %100, %101, %102, %103, %104, %105"         \
  ", %106, %107, %108, %109, %110, %111, %112, %113, %114, %115, %116, %117, %118, %119" \
  ", %120, %121, %122, %123, %124, %125, %126, %127"

#define BIND_4(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define BIND_16(i) BIND_4(i), BIND_4(i + 4), BIND_4(i + 8), BIND_4(i + 12)
#define BIND_32(i) BIND_16(i), BIND_16(i + 16)
#define BIND_64(i) BIND_32(i), BIND_32(i + 32)
#define BIND_128(i) BIND_64(i), BIND_64(i + 64)

// A is a descriptor or a fragment. The strings number the operands that follow the sums.
#define PRODUCT(Element, shape, count, b_at, a_at, rest_of_a, untransposed_a, untransposed_b) \
  __device__ inline void multiply_add(Element, float (&d)[count], uint64_t a, uint64_t b) {   \
    asm volatile("wgmma.mma_async.sync.aligned." shape " {" SUMS_##count                      \
                 "}, " a_at ", " b_at ", 1, 1, 1" untransposed_a untransposed_b ";"           \
                 : BIND_##count(0)                                                            \
                 : "l"(b), "l"(a));                                                           \
  }                                                                                           \
  __device__ inline void multiply_add(Element, float (&d)[count], uint4 a, uint64_t b) {      \
    asm volatile("wgmma.mma_async.sync.aligned." shape " {" SUMS_##count                      \
                 "}, {" a_at ", " rest_of_a "}, " b_at ", 1, 1, 1" untransposed_b ";"         \
                 : BIND_##count(0)                                                            \
                 : "l"(b), "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w));                           \
  }
#define PRODUCTS(n, count, b_at, a_at, rest_of_a)                                        \
  PRODUCT(half, "m64n" #n "k16.f32.f16.f16", count, b_at, a_at, rest_of_a, ", 0", ", 0") \
  PRODUCT(fp8, "m64n" #n "k32.f32.e4m3.e4m3", count, b_at, a_at, rest_of_a, "", "")

PRODUCTS(8, 4, "%4", "%5", "%6, %7, %8")
PRODUCTS(32, 16, "%16", "%17", "%18, %19, %20")
PRODUCTS(64, 32, "%32", "%33", "%34, %35, %36")
PRODUCTS(128, 64, "%64", "%65", "%66, %67, %68")
PRODUCTS(256, 128, "%128", "%129", "%130, %131, %132")
