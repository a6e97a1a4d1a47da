#pragma once

#include <cstdio>
#include <string>

// A probe is one launch that leans on one mechanism. Its name and units of work are printed, in
// the order of the launches.

inline void probe(const std::string& name, double units) {
  std::printf("%s,%.0f\n", name.c_str(), units);
}

inline std::string operator+(const std::string& text, size_t number) {
  return text + std::to_string(number);
}

template <typename T>
T* zeroed(size_t bytes) {
  T* data = nullptr;
  cudaMalloc(&data, bytes);
  cudaMemset(data, 0, bytes);
  return data;
}

__device__ inline unsigned mix(unsigned key) {
  key = (key ^ key >> 15) * 0x2C1B3C6D;
  key = (key ^ key >> 12) * 0x297A2D39;
  return key ^ key >> 15;
}

__device__ inline unsigned thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

inline int sm_count() {
  int count = 0;
  cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0);
  return count;
}

inline int finish() { return cudaDeviceSynchronize() == cudaSuccess ? 0 : 1; }
