// Tensor maps that the host encodes. It prints what an H100 printed: see tensor_maps.txt.
#include <cuda.h>
#include <cudaTypedefs.h>

#include <cstdint>
#include <cstring>
#include <functional>
#include <numeric>

#include "check.hpp"

constexpr int kTensorWords = 4096, kTileWords = 1024;

template <typename Function>
Function driver_call(const char* name) {
  void* function = nullptr;
  cudaDriverEntryPointQueryResult found{};
  CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, &found) ==
        cudaSuccess);
  CHECK(found == cudaDriverEntryPointSuccess);
  return reinterpret_cast<Function>(function);
}

struct Shape {
  CUtensorMapDataType type = CU_TENSOR_MAP_DATA_TYPE_UINT32;
  cuuint32_t rank = 2;
  char* address = nullptr;
  cuuint64_t sizes[5] = {32, 20};
  cuuint64_t strides[4] = {128};
  cuuint32_t box[5] = {8, 4};
  cuuint32_t steps[5] = {1, 1, 1, 1, 1};
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  int lower[3] = {}, upper[3] = {};

  CUresult tiled(CUtensorMap* map) const {
    return driver_call<PFN_cuTensorMapEncodeTiled_v12000>("cuTensorMapEncodeTiled")(
        map, type, rank, address, sizes, strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, fill);
  }
  /// The box is channels by pixels.
  CUresult gathered(CUtensorMap* map) const {
    return driver_call<PFN_cuTensorMapEncodeIm2col_v12000>("cuTensorMapEncodeIm2col")(
        map, type, rank, address, sizes, strides, lower, upper, box[0], box[1], steps,
        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, fill);
  }
};

enum class Copy { tile, pixels3, pixels4, pixels5, store_pixels4 };
struct Place {
  int at[5];
  uint16_t offsets[3];
};

#define LOAD(rank) \
  "cp.async.bulk.tensor." rank ".shared::cluster.global.mbarrier::complete_tx::bytes"
#define OPERANDS                                                                            \
  ::"r"(to), "l"(map), "r"(signal), "r"(p.at[0]), "r"(p.at[1]), "r"(p.at[2]), "r"(p.at[3]), \
      "r"(p.at[4]), "h"(p.offsets[0]), "h"(p.offsets[1]), "h"(p.offsets[2]) : "memory"

__device__ void run(const CUtensorMap* map, Copy copy, Place p, int bytes, uint32_t* out) {
  __shared__ alignas(1024) uint32_t tile[kTileWords];
  __shared__ uint64_t barrier;
  const auto to = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const auto signal = static_cast<uint32_t>(__cvta_generic_to_shared(&barrier));
  for (int i = 0; i < kTileWords; ++i) tile[i] = 90000 + i;
  asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(signal) : "memory");
  asm volatile("prefetch.tensormap [%0];" ::"l"(map));
  if (copy == Copy::store_pixels4) {
    asm volatile(
        "cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group"
        " [%1, {%3, %4, %5, %6}], [%0]; cp.async.bulk.commit_group; cp.async.bulk.wait_group "
        "0;" OPERANDS);
    return;
  }
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(signal), "r"(bytes));
  if (copy == Copy::tile) asm volatile(LOAD("2d") " [%0], [%1, {%3, %4}], [%2];" OPERANDS);
  if (copy == Copy::pixels3)
    asm volatile(LOAD("3d.im2col") " [%0], [%1, {%3, %4, %5}], [%2], {%8};" OPERANDS);
  if (copy == Copy::pixels4)
    asm volatile(LOAD("4d.im2col") " [%0], [%1, {%3, %4, %5, %6}], [%2], {%8, %9};" OPERANDS);
  if (copy == Copy::pixels5) {
    asm volatile(
        LOAD("5d.im2col") " [%0], [%1, {%3, %4, %5, %6, %7}], [%2], {%8, %9, %10};" OPERANDS);
  }
  for (int done = 0, tries = 0; done == 0; ++tries) {
    if (tries == 1000) __trap();
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.b32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(signal)
        : "memory");
  }
  for (int i = 0; i < kTileWords; ++i) out[i] = tile[i];
}

__constant__ CUtensorMap constant_map;

__global__ void by_value(const __grid_constant__ CUtensorMap map, Copy copy, Place place, int bytes,
                         uint32_t* out) {
  run(&map, copy, place, bytes, out);
}

__global__ void by_pointer(const CUtensorMap* map, Place place, int bytes, uint32_t* out) {
  run(map != nullptr ? map : &constant_map, Copy::tile, place, bytes, out);
}

uint32_t *tensor, *out;

/// Prints the first word of every 16 bytes.
void show(const char* name, int bytes) {
  CHECK(cudaDeviceSynchronize() == cudaSuccess);
  std::printf("%s:", name);
  for (int i = 0; i < bytes / 4; i += 4) std::printf(" %u", out[i]);
  std::puts("");
}

Shape plane() { return {.address = reinterpret_cast<char*>(tensor)}; }

void places() {
  CUtensorMap map;
  CHECK(plane().tiled(&map) == CUDA_SUCCESS);
  by_value<<<1, 1>>>(map, Copy::tile, {{4, 2}}, 128, out);
  show("as a parameter", 128);
  cudaMemcpyToSymbol(constant_map, &map, sizeof map);
  by_pointer<<<1, 1>>>(nullptr, {{28, 18}}, 128, out);
  show("in constant memory", 128);
  CHECK(driver_call<PFN_cuTensorMapReplaceAddress_v12000>("cuTensorMapReplaceAddress")(
            &map, tensor + 1000) == CUDA_SUCCESS);
  auto* copy = managed<CUtensorMap>();
  cudaMemcpy(copy, &map, sizeof map, cudaMemcpyDefault);
  by_pointer<<<1, 1>>>(copy, {{0, 0}}, 128, out);
  show("in global memory, with a new address", 128);

  // The driver numbers these types in another order than PTX does.
  for (const auto type : {CU_TENSOR_MAP_DATA_TYPE_FLOAT64, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16,
                          CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32}) {
    Shape shape = plane();
    const int size = type == CU_TENSOR_MAP_DATA_TYPE_FLOAT64    ? 8
                     : type == CU_TENSOR_MAP_DATA_TYPE_BFLOAT16 ? 2
                                                                : 4;
    shape.type = type;
    shape.sizes[0] = 16;
    shape.swizzle = CU_TENSOR_MAP_SWIZZLE_64B;
    shape.box[0] = 64 / size;
    shape.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA;
    CHECK(shape.tiled(&map) == CUDA_SUCCESS);
    by_value<<<1, 1>>>(map, Copy::tile, {{0, 17}}, 256, out);
    show("swizzled and filled", 256);
  }
}

/// Images of 5 x 4 (x 3) pixels with 8 channels, of which a copy takes 4.
Shape images(cuuint32_t rank, int lower, int upper, cuuint32_t step, cuuint32_t pixels) {
  Shape shape = plane();
  shape.rank = rank;
  const cuuint64_t sizes[] = {8, 5, 4, 3, 2};
  std::memcpy(shape.sizes, sizes, sizeof sizes);
  for (int i = 0; i < 4; ++i) shape.strides[i] = (i == 0 ? 4 : shape.strides[i - 1]) * sizes[i];
  for (cuuint32_t i = 0; i + 2 < rank; ++i) {
    shape.lower[i] = lower;
    shape.upper[i] = upper;
    shape.steps[i + 1] = step;
  }
  shape.box[0] = 4;
  shape.box[1] = pixels;
  return shape;
}

void pixels() {
  const auto gather = [](const char* name, const Shape& shape, Place place) {
    CUtensorMap map;
    CHECK(shape.gathered(&map) == CUDA_SUCCESS);
    const int bytes = 4 * shape.box[0] * shape.box[1];
    by_value<<<1, 1>>>(map, static_cast<Copy>(shape.rank - 2), place, bytes, out);
    show(name, bytes);
  };
  gather("rows", images(3, 0, 0, 1, 12), {{4, 2, 1}});
  gather("padded rows", images(3, -1, -1, 1, 24), {{0, -1, 0}, {2}});
  gather("images", images(4, 0, 0, 1, 30), {{0, 3, 2, 0}});
  gather("padded images", images(4, -1, -1, 1, 32), {{0, -1, -1, 1}, {0, 0}});
  gather("shifted images", images(4, -1, -1, 1, 32), {{4, 1, 0, 2}, {2, 1}});
  gather("inner pixels", images(4, 0, -2, 1, 16), {{0, 1, 0, 0}, {1, 2}});
  gather("every other pixel", images(4, -1, -1, 2, 16), {{0, 1, -1, 0}, {1, 1}});
  gather("volumes", images(5, -1, -1, 1, 48), {{0, 2, 1, 0, 0}, {1, 0, 2}});
  Shape uneven = images(4, 0, 0, 1, 16);
  uneven.lower[0] = -1;
  uneven.upper[1] = -2;
  uneven.box[0] = 8;
  uneven.swizzle = CU_TENSOR_MAP_SWIZZLE_32B;
  gather("uneven corners", uneven, {{4, 0, 0, 0}});

  CUtensorMap map;
  CHECK(images(4, 0, 0, 1, 10).gathered(&map) == CUDA_SUCCESS);
  by_value<<<1, 1>>>(map, Copy::store_pixels4, {{4, 3, 3, 0}}, 0, out);
  cudaMemcpy(out, tensor + 128, 4 * 128, cudaMemcpyDefault);
  show("stored pixels", 4 * 128);
}

void refusals() {
  const auto attempt = [](const char* name, const std::function<void(Shape&)>& change) {
    Shape shape = plane();
    change(shape);
    CUtensorMap map;
    std::printf("%s: %d\n", name, shape.tiled(&map));
  };
  attempt("no dimensions", [](Shape& s) { s.rank = 0; });
  attempt("misaligned address", [](Shape& s) { s.address += 8; });
  attempt("empty tensor", [](Shape& s) { s.sizes[1] = 0; });
  attempt("misaligned stride", [](Shape& s) { s.strides[0] = 136; });
  attempt("overlapping rows", [](Shape& s) { s.strides[0] = 16; });
  attempt("tall box", [](Shape& s) { s.box[1] = 257; });
  attempt("box beyond the tensor", [](Shape& s) { s.box[1] = 256; });
  attempt("ragged box", [](Shape& s) { s.box[0] = 6; });
  attempt("long step", [](Shape& s) { s.steps[1] = 9; });
  attempt("NaN among integers",
          [](Shape& s) { s.fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA; });
  attempt("box wider than its swizzle", [](Shape& s) {
    s.box[0] = 16;
    s.swizzle = CU_TENSOR_MAP_SWIZZLE_32B;
  });
  void* function = &function;
  cudaDriverEntryPointQueryResult found{};
  const cudaError_t status =
      cudaGetDriverEntryPointByVersion("cuNoSuchCall", &function, 12000, cudaEnableDefault, &found);
  std::printf("unknown call: %d %d %d\n", status, found, function == nullptr);
  cudaGetLastError();
}

int main() {
  cudaMalloc(&tensor, 4 * kTensorWords);
  std::vector<uint32_t> numbers(kTensorWords);
  std::iota(numbers.begin(), numbers.end(), 1);
  cudaMemcpy(tensor, numbers.data(), 4 * kTensorWords, cudaMemcpyDefault);
  out = managed<uint32_t>(kTileWords);
  refusals();
  places();
  pixels();
  return finish();
}
