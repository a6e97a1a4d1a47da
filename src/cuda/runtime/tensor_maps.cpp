// The driver calls that describe tensors to the copy engine.

#include <cstring>

#include "cuda/runtime/api.hpp"
#include "exec/tensor_map.hpp"

namespace warpsim::cuda {
namespace {

using exec::TensorMap;

/// What both kinds of map have.
struct Tensor {
  unsigned type, rank;
  const void* address;
  const uint64_t *sizes, *strides;
  const uint32_t* steps;
  unsigned interleave, swizzle, fill;
};

TensorMap map_of(const Tensor& tensor) {
  using enum TensorMap::Element;
  constexpr std::array kDriverOrder{u8,  u16, u32,  s32,     u64,  s64,     f16,
                                    f32, f64, bf16, f32_ftz, tf32, tf32_ftz};
  if (tensor.interleave != 0) fail("cuTensorMapEncode: interleaved layouts are not supported");
  require(tensor.type < kDriverOrder.size() && tensor.rank > 0 &&
          tensor.rank <= TensorMap::kMostAxes && tensor.sizes != nullptr &&
          tensor.steps != nullptr && (tensor.rank == 1 || tensor.strides != nullptr) &&
          tensor.swizzle <= UINT8_MAX && tensor.fill <= 1);
  TensorMap map{.address = address_of(tensor.address)};
  map.last_axis = tensor.rank - 1;
  map.element = kDriverOrder[tensor.type];
  map.swizzle = tensor.swizzle;
  map.fills_with_nan = tensor.fill;
  for (size_t axis = 0; axis < tensor.rank; ++axis) {
    require(tensor.sizes[axis] - 1 <= UINT32_MAX && tensor.steps[axis] <= UINT8_MAX);
    map.last[axis] = tensor.sizes[axis] - 1;
    map.steps[axis] = tensor.steps[axis];
    if (axis > 0) map.strides[axis - 1] = tensor.strides[axis - 1];
  }
  return map;
}

void store_map(void* out, const TensorMap& map) {
  require(out != nullptr && map.problem().empty());
  std::memset(out, 0, TensorMap::kBytes);
  std::memcpy(out, &map, sizeof map);
}

}  // namespace

WARPSIM_API Status cuTensorMapEncodeTiled(void* out, unsigned type, unsigned rank,
                                          const void* address, const uint64_t* sizes,
                                          const uint64_t* strides, const uint32_t* box,
                                          const uint32_t* steps, unsigned interleave,
                                          unsigned swizzle, unsigned /*l2_promotion*/,
                                          unsigned fill) {
  return driver_call([&](Runtime&) {
    TensorMap map = map_of({type, rank, address, sizes, strides, steps, interleave, swizzle, fill});
    std::copy_n(&given(box), rank, map.box.begin());
    store_map(out, map);
  });
}

WARPSIM_API Status cuTensorMapEncodeIm2col(void* out, unsigned type, unsigned rank,
                                           const void* address, const uint64_t* sizes,
                                           const uint64_t* strides, const int* lower,
                                           const int* upper, uint32_t channels, uint32_t pixels,
                                           const uint32_t* steps, unsigned interleave,
                                           unsigned swizzle, unsigned /*l2_promotion*/,
                                           unsigned fill) {
  return driver_call([&](Runtime&) {
    TensorMap map = map_of({type, rank, address, sizes, strides, steps, interleave, swizzle, fill});
    require(rank >= 3 && lower != nullptr && upper != nullptr);
    map.gathers_pixels = 1;
    map.box = {channels, pixels};
    // The corners share 16 bits.
    const int limit = 1 << (16 / (rank - 2) - 1);
    for (size_t axis = 0; axis + 2 < rank; ++axis) {
      require(std::min(lower[axis], upper[axis]) >= -limit &&
              std::max(lower[axis], upper[axis]) < limit);
      map.lower[axis] = static_cast<int16_t>(lower[axis]);
      map.upper[axis] = static_cast<int16_t>(upper[axis]);
    }
    store_map(out, map);
  });
}

WARPSIM_API Status cuTensorMapReplaceAddress(TensorMap* map, const void* address) {
  return driver_call([&](Runtime&) {
    TensorMap moved = given(map);
    moved.address = address_of(address);
    store_map(map, moved);
  });
}

}  // namespace warpsim::cuda
