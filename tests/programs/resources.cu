// Memory pools, copies of arrays, and the attributes of streams, devices and kernels.
#include <cstdint>
#include <cstring>
#include <numeric>

#include "check.hpp"

extern "C" __global__ void store(int* data, int value) { *data = value; }

uint64_t attribute_of(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
  uint64_t value = 0;
  CHECK(cudaMemPoolGetAttribute(pool, attribute, &value) == cudaSuccess);
  return value;
}

void pools() {
  constexpr uint64_t kBytes = 1 << 20;
  cudaMemPool_t initial, own, current;
  cudaDeviceGetDefaultMemPool(&initial, 0);
  uint64_t threshold = UINT64_MAX;
  cudaMemPoolSetAttribute(initial, cudaMemPoolAttrReleaseThreshold, &threshold);
  CHECK(attribute_of(initial, cudaMemPoolAttrReleaseThreshold) == UINT64_MAX);
  CHECK(attribute_of(initial, cudaMemPoolReuseAllowOpportunistic) == 1);

  cudaMemPoolProps properties{cudaMemAllocationTypePinned};
  properties.location = {cudaMemLocationTypeDevice, 0};
  CHECK(cudaMemPoolCreate(&own, &properties) == cudaSuccess);
  int *first = nullptr, *second = nullptr, *third = nullptr, value = 0;
  cudaMallocAsync(&first, kBytes, nullptr);
  cudaMallocFromPoolAsync(&second, kBytes, own, nullptr);
  cudaDeviceSetMemPool(0, own);
  cudaMallocAsync(&third, kBytes, nullptr);
  store<<<1, 1>>>(second, 5);
  cudaMemcpy(&value, second, sizeof value, cudaMemcpyDeviceToHost);
  CHECK(value == 5 && attribute_of(initial, cudaMemPoolAttrUsedMemCurrent) == kBytes);
  CHECK(attribute_of(own, cudaMemPoolAttrReservedMemCurrent) >= 2 * kBytes);

  cudaFreeAsync(second, nullptr);
  cudaFreeAsync(third, nullptr);
  cudaDeviceSynchronize();
  cudaMemPoolTrimTo(own, 0);
  CHECK(attribute_of(own, cudaMemPoolAttrUsedMemCurrent) == 0 &&
        attribute_of(own, cudaMemPoolAttrReservedMemCurrent) == 0);
  CHECK(attribute_of(own, cudaMemPoolAttrUsedMemHigh) == 2 * kBytes);
  uint64_t zero = 0;
  cudaMemPoolSetAttribute(own, cudaMemPoolAttrUsedMemHigh, &zero);
  CHECK(attribute_of(own, cudaMemPoolAttrUsedMemHigh) == 0);
  cudaMemPoolDestroy(own);
  CHECK(cudaDeviceGetMemPool(&current, 0) == cudaSuccess && current == initial);
  cudaMemPoolDestroy(initial);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
}

void array_copies() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
  cudaArray_t wide, narrow;
  cudaMallocArray(&wide, &format, 6, 4);
  cudaMallocArray(&narrow, &format, 4, 6);
  int* host = nullptr;
  cudaMallocHost(&host, 24 * sizeof(int));
  std::iota(host, host + 24, 0);
  cudaMemcpyToArrayAsync(wide, 0, 0, host, 96, cudaMemcpyHostToDevice);
  cudaMemcpyArrayToArray(narrow, 0, 0, wide, 0, 0, 96);
  cudaMemcpy2DArrayToArray(narrow, 8, 4, wide, 4, 1, 8, 2);
  cudaMemcpy2DFromArrayAsync(host, 12, narrow, 4, 4, 12, 2, cudaMemcpyDeviceToHost);
  cudaMemcpyFromArrayAsync(host + 6, narrow, 8, 0, 44, cudaMemcpyDeviceToHost);
  cudaDeviceSynchronize();
  CHECK(host[0] == 17 && host[1] == 7 && host[5] == 14 && host[6] == 2 && host[16] == 12 &&
        host[17] == 17);
  cudaMemcpy2DArrayToArray(narrow, 0, 0, wide, 0, 0, 24, 1);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);

  cudaMemcpy3DPeerParms box{};
  box.srcArray = wide;
  box.srcPos = {2, 1, 0};
  box.extent = {2, 2, 1};
  cudaMalloc3D(&box.dstPtr, {8, 2, 1});
  CHECK(cudaMemcpy3DPeer(&box) == cudaSuccess);
  cudaMemcpy2D(host, 8, box.dstPtr.ptr, box.dstPtr.pitch, 8, 2, cudaMemcpyDeviceToHost);
  CHECK(host[0] == 8 && host[3] == 15);
}

void stream_attributes() {
  cudaStream_t first, second;
  cudaStreamCreateWithPriority(&first, 0, -1);
  cudaStreamCreate(&second);
  unsigned long long ids[3];
  cudaStreamGetId(first, &ids[0]);
  cudaStreamGetId(second, &ids[1]);
  cudaStreamGetId(first, &ids[2]);
  CHECK(ids[0] != ids[1] && ids[0] == ids[2]);

  cudaStreamAttrValue value{};
  cudaStreamGetAttribute(first, cudaStreamAttributePriority, &value);
  CHECK(value.priority == -1);
  void* data = nullptr;
  cudaMalloc(&data, 4096);
  value.accessPolicyWindow = {data, 4096, 0.5f, cudaAccessPropertyPersisting,
                              cudaAccessPropertyStreaming};
  cudaStreamSetAttribute(first, cudaStreamAttributeAccessPolicyWindow, &value);
  cudaStreamCopyAttributes(second, first);
  value = {};
  cudaStreamGetAttribute(second, cudaStreamAttributeAccessPolicyWindow, &value);
  CHECK(value.accessPolicyWindow.base_ptr == data && value.accessPolicyWindow.num_bytes == 4096);

  cudaLaunchAttribute window{cudaLaunchAttributeAccessPolicyWindow};
  window.val.accessPolicyWindow = value.accessPolicyWindow;
  const cudaLaunchConfig_t launch{1, 1, 0, first, &window, 1};
  int stored = 0;
  cudaLaunchKernelEx(&launch, store, static_cast<int*>(data), 6);
  cudaMemcpy(&stored, data, sizeof stored, cudaMemcpyDeviceToHost);
  CHECK(stored == 6);
  CHECK(cudaCtxResetPersistingL2Cache() == cudaSuccess);
}

void device_attributes() {
  cudaFuncCache preference;
  cudaDeviceSetCacheConfig(cudaFuncCachePreferShared);
  CHECK(cudaDeviceGetCacheConfig(&preference) == cudaSuccess &&
        preference == cudaFuncCachePreferShared);
  cudaDeviceSetCacheConfig(cudaFuncCachePreferNone);
  cudaSharedMemConfig banks;
  CHECK(cudaDeviceGetSharedMemConfig(&banks) == cudaSuccess &&
        banks == cudaSharedMemBankSizeFourByte);

  int count = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0; device < count; ++device) {
    char address[16];
    int found = -1, bus = -1, reaches = -1, supported = -2;
    cudaDeviceProp card;
    cudaGetDeviceProperties(&card, device);
    cudaDeviceGetPCIBusId(address, sizeof address, device);
    cudaDeviceGetByPCIBusId(&found, address);
    CHECK(std::sscanf(address, "%*x:%x", &bus) == 1 && bus == card.pciBusID && found == device);
    cudaDeviceGetP2PAttribute(&supported, cudaDevP2PAttrAccessSupported, 0, device);
    CHECK(cudaGetLastError() == (device == 0 ? cudaErrorInvalidDevice : cudaSuccess));
    cudaDeviceCanAccessPeer(&reaches, 0, device);
    CHECK(device == 0 || supported == reaches);
  }

  char* pinned = nullptr;
  unsigned flags = 0;
  cudaHostAlloc(&pinned, 64, cudaHostAllocWriteCombined);
  cudaHostGetFlags(&flags, pinned);
  CHECK(flags == (cudaHostAllocWriteCombined | cudaHostAllocMapped));
}

void kernel_attributes() {
  const char* name = "";
  cudaFuncGetName(&name, reinterpret_cast<const void*>(store));
  CHECK(std::strcmp(name, "store") == 0);

  size_t bytes = 0;
  int per_sm = 0;
  cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, store, 1, 128);
  CHECK(bytes == 48 << 10);
  cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, store, 8, 128);
  cudaDeviceGetAttribute(&per_sm, cudaDevAttrMaxSharedMemoryPerMultiprocessor, 0);
  CHECK(bytes == per_sm / 8);
}

void old_names() {
#if CUDART_VERSION < 13000
  size_t bytes = 0;
  cudaFuncCache preference;
  cudaThreadSetLimit(cudaLimitStackSize, 2048);
  CHECK(cudaThreadGetLimit(&bytes, cudaLimitStackSize) == cudaSuccess && bytes == 2048);
  cudaThreadSetCacheConfig(cudaFuncCachePreferL1);
  CHECK(cudaThreadGetCacheConfig(&preference) == cudaSuccess &&
        preference == cudaFuncCachePreferL1);
  CHECK(cudaThreadSynchronize() == cudaSuccess && cudaThreadExit() == cudaSuccess);
#endif
}

int main() {
  pools();
  array_copies();
  stream_attributes();
  device_attributes();
  kernel_attributes();
  old_names();
  return finish();
}
