#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

// These programs pass on a real card too.
#define CHECK(...)                                                          \
  do {                                                                      \
    if (!(__VA_ARGS__)) {                                                   \
      std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
      ++failures;                                                           \
    }                                                                       \
  } while (false)

inline int failures = 0;

inline int finish() {
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(cudaGetLastError() == cudaSuccess);
  std::puts(failures == 0 ? "PASS" : "FAIL");
  return failures == 0 ? 0 : 1;
}

template <typename T>
T* managed(size_t count = 1) {
  T* data = nullptr;
  cudaMallocManaged(&data, count * sizeof(T));
  cudaMemset(data, 0, count * sizeof(T));
  cudaDeviceSynchronize();
  return data;
}
