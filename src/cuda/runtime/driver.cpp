// The driver API's contexts, memory and launches, for programs that build their kernels
// with NVRTC. Its handles and the error codes used here are the runtime's.

#include <dlfcn.h>

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/copies.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {

// The runtime's entry points that these are built on. Pointers and device addresses pass alike.
extern "C" {
Status cudaSetDevice(int);
Status cudaDeviceSynchronize();
Status cudaMemcpy(void*, const void*, size_t, Direction);
Status cudaMemcpyAsync(void*, const void*, size_t, Direction, void*);
const char* cudaGetErrorName(Status);
const char* cudaGetErrorString(Status);
}

namespace {

/// A context is its GPU's number, plus one.
uint64_t context_of(int device) { return device + 1; }

Status fill(void* to, uint32_t value, size_t count, size_t value_bytes) {
  return driver_call([&](Runtime& runtime) {
    runtime.submit(nullptr, prepare_fill(runtime, linear(to, count * value_bytes),
                                         {count * value_bytes}, value, value_bytes));
  });
}

}  // namespace

WARPSIM_API Status cuInit(unsigned /*flags*/) { return accept(); }

WARPSIM_API Status cuDeviceGet(int* out, int device) {
  return driver_call([&](Runtime& runtime) {
    runtime.check_device(device);
    give(out, device);
  });
}

WARPSIM_API Status cuDeviceGetName(char* name, int length, int /*device*/) {
  return driver_call([&](Runtime& runtime) {
    require(length > 0);
    *fmt::format_to_n(name, length - 1, "{} (warpsim)", runtime.profile().description).out = 0;
  });
}

WARPSIM_API Status cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return driver_call([&](Runtime& runtime) {
    runtime.session.observe("dram.size");
    give(bytes, runtime.profile().dram.size);
  });
}

WARPSIM_API Status cuDevicePrimaryCtxRetain(uint64_t* context, int device) {
  *context = context_of(device);
  return driver_call([&](Runtime& runtime) { runtime.check_device(device); });
}

WARPSIM_API Status cuCtxCreate_v2(uint64_t* context, unsigned /*flags*/, int device) {
  *context = context_of(device);
  return forward(cudaSetDevice, device);
}

WARPSIM_API Status cuCtxCreate_v4(uint64_t* context, const void* /*parameters*/, unsigned flags,
                                  int device) {
  return cuCtxCreate_v2(context, flags, device);
}

WARPSIM_API Status cuCtxSetCurrent(uint64_t context) {
  return context == 0 ? accept() : forward(cudaSetDevice, static_cast<int>(context - 1));
}
WARPSIM_API Status cuCtxPushCurrent_v2(uint64_t context) { return cuCtxSetCurrent(context); }

WARPSIM_API Status cuCtxGetCurrent(uint64_t* context) {
  if (context != nullptr) *context = context_of(Runtime::device());
  return accept();
}
WARPSIM_API Status cuCtxPopCurrent_v2(uint64_t* context) { return cuCtxGetCurrent(context); }

WARPSIM_API Status cuCtxSynchronize() { return forward(cudaDeviceSynchronize); }
WARPSIM_API Status cuCtxDestroy_v2() { return forward(cudaDeviceSynchronize); }
WARPSIM_API Status cuDevicePrimaryCtxRelease_v2() { return forward(cudaDeviceSynchronize); }

WARPSIM_API Status cuLaunchKernel(const void* function, unsigned grid_x, unsigned grid_y,
                                  unsigned grid_z, unsigned block_x, unsigned block_y,
                                  unsigned block_z, unsigned shared_bytes, void* stream,
                                  void** arguments, void** extra) {
  return driver_call([&](Runtime& runtime) {
    runtime.submit(
        stream,
        prepare_launch(runtime, function,
                       {{grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes},
                       arguments, false, packed_arguments(extra)));
  });
}

WARPSIM_API Status cuMemcpy(void* to, const void* from, size_t bytes) {
  return forward(cudaMemcpy, to, from, bytes, Direction::any);
}
WARPSIM_ALIAS(cuMemcpy, HtoD_v2);
WARPSIM_ALIAS(cuMemcpy, DtoH_v2);
WARPSIM_ALIAS(cuMemcpy, DtoD_v2);

WARPSIM_API Status cuMemcpyAsync(void* to, const void* from, size_t bytes, void* stream) {
  return forward(cudaMemcpyAsync, to, from, bytes, Direction::any, stream);
}

WARPSIM_API Status cuMemsetD8_v2(void* to, uint8_t value, size_t count) {
  return fill(to, value, count, 1);
}
WARPSIM_API Status cuMemsetD32_v2(void* to, uint32_t value, size_t count) {
  return fill(to, value, count, 4);
}

/// Finds a driver call in this library, in the form that the toolkit's `version` has.
WARPSIM_API Status cudaGetDriverEntryPointByVersion(const char* name, void** function,
                                                    unsigned version, uint64_t /*flags*/,
                                                    int* outcome) {
  constexpr int kFound = 0, kNotFound = 1;
  return call([&](Runtime& runtime) {
    require(name != nullptr && function != nullptr);
    *function = nullptr;
    for (const char* suffix : {version >= 13000 ? "_v4" : "_v2", "_v2", ""}) {
      if (*function == nullptr)
        *function = dlsym(RTLD_DEFAULT, (std::string(name) + suffix).c_str());
    }
    if (*function == nullptr)
      runtime.session.note(
          fmt::format("the program asked for the driver call {}, which is not supported.", name));
    offer(outcome, *function != nullptr ? kFound : kNotFound);
  });
}
WARPSIM_ALIAS(cudaGetDriverEntryPointByVersion, _ptsz);

WARPSIM_API Status cudaGetDriverEntryPoint(const char* name, void** function, uint64_t flags,
                                           int* outcome) {
  return cudaGetDriverEntryPointByVersion(name, function, 0, flags, outcome);
}
WARPSIM_ALIAS(cudaGetDriverEntryPoint, _ptsz);

WARPSIM_API Status cuGetErrorName(Status status, const char** name) {
  *name = cudaGetErrorName(status);
  return Status::success;
}

WARPSIM_API Status cuGetErrorString(Status status, const char** text) {
  *text = cudaGetErrorString(status);
  return Status::success;
}

}  // namespace warpsim::cuda
