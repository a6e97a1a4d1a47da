// Builds a kernel with NVRTC, and runs it through the driver API.
#include <cuda.h>
#include <nvrtc.h>

#include <string>

#include "check.hpp"

int main() {
  nvrtcProgram program;
  nvrtcCreateProgram(&program,
                     "extern \"C\" __global__ void count(int* out, int step) { out[threadIdx.x] += "
                     "threadIdx.x * step; }",
                     "count.cu", 0, nullptr, nullptr);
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
  return finish();
}
