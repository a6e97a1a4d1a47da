// Builds a kernel with NVRTC, and runs it through the driver API and as a library.
#include <cuda.h>
#include <nvrtc.h>

#include <fstream>
#include <string>

#include "check.hpp"

constexpr const char* kSource = R"(
  __device__ int base;
  extern "C" __global__ void count(int* out, int step) { out[threadIdx.x] += base + threadIdx.x * step; }
)";

void driver_library(const std::string& ptx) {
  CUlibrary library;
  CUmodule module;
  CUkernel kernel;
  CUfunction function, same;
  CUdeviceptr base;
  size_t bytes = 0;
  unsigned kernels = 0;
  const char* name = "";
  CHECK(cuLibraryLoadData(&library, ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0) ==
        CUDA_SUCCESS);
  CHECK(cuLibraryGetKernel(&kernel, library, "absent") == CUDA_ERROR_NOT_FOUND);
  cuLibraryGetKernel(&kernel, library, "count");
  cuKernelGetFunction(&function, kernel);
  cuKernelGetName(&name, kernel);
  cuLibraryGetModule(&module, library);
  cuModuleGetFunction(&same, module, "count");
  cuLibraryGetKernelCount(&kernels, library);
  cuLibraryGetGlobal(&base, &bytes, library, "base");
  CHECK(same == function && name == std::string("count") && kernels == 1 && bytes == sizeof(int));

  int* values = managed<int>(2);
  int step = 3;
  void* arguments[] = {&values, &step};
  cuMemsetD32(base, 20, 1);
  cuLaunchKernel(function, 1, 1, 1, 2, 1, 1, 0, nullptr, arguments, nullptr);
  cuCtxSynchronize();
  CHECK(values[1] == 23 && cuLibraryUnload(library) == CUDA_SUCCESS);
}

void runtime_library([[maybe_unused]] const std::string& ptx) {
#if CUDART_VERSION >= 12080
  std::ofstream("count.ptx") << ptx;
  cudaLibrary_t libraries[2];
  cudaLibraryLoadData(&libraries[0], ptx.c_str(), nullptr, nullptr, 0, nullptr, nullptr, 0);
  cudaLibraryLoadFromFile(&libraries[1], "count.ptx", nullptr, nullptr, 0, nullptr, nullptr, 0);
  int* values = managed<int>(2);
  int step = 3;
  void* arguments[] = {&values, &step};
  for (cudaLibrary_t library : libraries) {
    cudaKernel_t kernel;
    void* base = nullptr;
    cudaLibraryGetKernel(&kernel, library, "count");
    cudaLibraryGetGlobal(&base, nullptr, library, "base");
    cudaMemset(base, 1, 1);
    cudaLaunchKernel(static_cast<const void*>(kernel), 1, 2, arguments, 0, nullptr);
    cudaDeviceSynchronize();
    CHECK(cudaLibraryUnload(library) == cudaSuccess);
  }
  CHECK(values[1] == 8);
  std::remove("count.ptx");
#endif
}

int main() {
  nvrtcProgram program;
  nvrtcCreateProgram(&program, kSource, "count.cu", 0, nullptr, nullptr);
  CHECK(nvrtcCompileProgram(program, 0, nullptr) == NVRTC_SUCCESS);
  size_t size = 0;
  nvrtcGetPTXSize(program, &size);
  std::string ptx(size, '\0');
  nvrtcGetPTX(program, ptx.data());

  CUdevice device;
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr data;
  CHECK(cuInit(0) == CUDA_SUCCESS && cuDeviceGet(&device, 0) == CUDA_SUCCESS);
  cuDevicePrimaryCtxRetain(&context, device);
  cuCtxSetCurrent(context);
  CHECK(cuModuleLoadData(&module, ptx.c_str()) == CUDA_SUCCESS);
  CHECK(cuModuleGetFunction(&kernel, module, "absent") == CUDA_ERROR_NOT_FOUND);
  cuModuleGetFunction(&kernel, module, "count");
  int values[32];
  int step = 3;
  cuMemAlloc(&data, sizeof values);
  cuMemsetD32(data, 1000, 32);
  void* arguments[] = {&data, &step};
  CHECK(cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr) == CUDA_SUCCESS);
  cuMemcpyDtoH(values, data, sizeof values);
  CHECK(values[31] == 1093 && cuMemFree(data) == CUDA_SUCCESS);
  driver_library(ptx);
  runtime_library(ptx);
  return finish();
}
