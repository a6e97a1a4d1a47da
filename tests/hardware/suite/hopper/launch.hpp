// The host's side of Hopper: tensor maps, and launches in clusters.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

inline void succeed(int status, const char* what) {
  if (status == 0) return;
  std::printf("FAIL: %s returned %d\n", what, status);
  std::exit(1);
}

struct Extent {
  unsigned columns, rows;
};

// Of a dense matrix in row order. Plain copies need only the size of its elements.
template <class T>
CUtensorMap tensor_map(T* matrix, Extent size, Extent box,
                       CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE) {
  void* encode = nullptr;
  succeed(
      cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault),
      "cudaGetDriverEntryPointByVersion");
  const auto type = sizeof(T) == 1   ? CU_TENSOR_MAP_DATA_TYPE_UINT8
                    : sizeof(T) == 2 ? CU_TENSOR_MAP_DATA_TYPE_FLOAT16
                                     : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
  const cuuint64_t sizes[] = {size.columns, size.rows}, pitch = size.columns * sizeof(T);
  const cuuint32_t box_sizes[] = {box.columns, box.rows}, steps[] = {1, 1};
  CUtensorMap map;
  succeed(reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
              &map, type, 2, matrix, sizes, &pitch, box_sizes, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
              swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
          "cuTensorMapEncodeTiled");
  return map;
}

struct Shape {
  dim3 grid, block;
  unsigned shared_bytes = 0;
  unsigned cluster = 0;  // None makes a plain launch.
};

class LaunchConfig : public cudaLaunchConfig_t {
 public:
  template <class Kernel>
  LaunchConfig(Kernel kernel, Shape shape)
      : cudaLaunchConfig_t{shape.grid, shape.block, shape.shared_bytes,
                           nullptr,    &cluster,    shape.cluster != 0} {
    constexpr unsigned kPortableCluster = 8;
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {shape.cluster, 1, 1};
    succeed(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 shape.shared_bytes),
            "cudaFuncSetAttribute");
    if (shape.cluster > kPortableCluster) {
      succeed(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1),
              "cudaFuncSetAttribute");
    }
  }
  LaunchConfig(const LaunchConfig&) = delete;

 private:
  cudaLaunchAttribute cluster{};
};

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), Shape shape, const Arguments&... arguments) {
  const LaunchConfig config(kernel, shape);
  succeed(cudaLaunchKernelEx(&config, kernel, arguments...), "cudaLaunchKernelEx");
}
