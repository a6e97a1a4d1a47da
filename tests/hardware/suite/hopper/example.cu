// The example that students start from, at 2048 x 2048 x 2048.
#include <cuda_fp16.h>

#include "../../../../traces/warpgroup_matmul/warpgroup_matmul.cu"
#include "cases.hpp"

void test_example(const char* name) {
  constexpr unsigned kSide = 2048, kSharedBytes = 1024 + kStages * 2 * kTileBytes;
  using Half = Narrow<half>;
  Buffer<Half> a(seeded_reals<Half>(kSide * kSide, 1)), b(seeded_reals<Half>(a.size, 2));
  Buffer<float> c(a.size);
  auto map = [](Half* matrix) {
    return tensor_map(matrix, {kSide, kSide}, {kDepth, kTile}, CU_TENSOR_MAP_SWIZZLE_128B);
  };
  launch(warpgroup_matmul,
         {dim3(kSide / kTile, kSide / kTile), kConsumerThreads + 32, kSharedBytes}, kSide, kSide,
         kSide, map(a), map(b), c);
  check(name, c, [&](size_t i) {
    const Half *row = &a.input[i / kSide * kSide], *column = &b.input[i % kSide * kSide];
    return sum_over(kSide, [&](size_t j) { return row[j] * column[j]; });
  });
}

int main(int argc, char** argv) {
  return run_cases(argc, argv, {{"warpgroup_matmul", test_example}});
}
