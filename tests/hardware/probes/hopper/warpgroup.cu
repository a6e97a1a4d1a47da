// Probes of wgmma, and of the instructions around it.
#include "../../suite/hopper/wgmma.hpp"
#include "timing.hpp"

constexpr unsigned kABytes = 64 * kRowBytes, kTileBytes = kABytes + 256 * kRowBytes;
constexpr unsigned kSharedBytes = kTileAlignment + kTileBytes;

enum Source { kShared, kRegisters };

// Zeros, and `kChains` independent sums of their products.
template <class Element, int kN, Source kSource, int kChains = 1>
struct Products {
  const unsigned tiles = aligned_dynamic_shared();
  const uint64_t a = describe_tile(tiles), b = describe_tile(tiles + kABytes);
  uint4 fragment;
  float sums[kChains][kN / 2];

  __device__ Products() {
    for (int i = threadIdx.x; i < kTileBytes / 16; i += blockDim.x) {
      shared_pointer<uint4>(tiles)[i] = {};
    }
    fence_async_proxy();
    __syncthreads();
    fragment = load_matrices(tiles + matrix_offset(0));
#pragma unroll
    for (int i = 0; i < kChains * kN / 2; ++i) {
      sums[i % kChains][i / kChains] = shared_pointer<volatile float>(tiles)[i];
    }
  }

  __device__ void issue(int number) {
    if constexpr (kSource == kRegisters) {
      multiply_add(Element{}, sums[number % kChains], fragment, b);
    } else {
      multiply_add(Element{}, sums[number % kChains], a, b);
    }
  }

  __device__ void finish(float* out) {
#pragma unroll
    for (auto& chain : sums) {
      pin(chain);
      keep(out, chain[0]);
    }
  }
};

template <class Element, int kN, Source kSource>
__global__ void product_latency(float* out) {
  Products<Element, kN, kSource> products;
  time_laps(out, 16, true, [&](int) {
    begin_products();
    products.issue(0);
    commit_products();
    wait_for_products<0>();
  });
  products.finish(out);
}

constexpr int kGroup = 16;

// Keeps one group of products queued behind another.
template <typename Work>
__device__ __forceinline__ void multiply_steadily(Work& products, int count) {
#pragma unroll 1
  for (int first = 0; first < count; first += kGroup) {
    begin_products();
#pragma unroll
    for (int i = 0; i < kGroup; ++i) products.issue(i);
    commit_products();
    wait_for_products<1>();
  }
  wait_for_products<0>();
}

// The cycles between the products of one warpgroup.
template <class Element, int kN, Source kSource, int kChains = 1>
__global__ void product_interval(float* out) {
  Products<Element, kN, kSource, kChains> products;
  time_run(out, 4 * kGroup, [&](int count) { multiply_steadily(products, count); });
  products.finish(out);
}

// When a warp gets past each of a burst of products, and past the wait for them all.
constexpr int kBurst = 12;

template <int kN, Source kSource>
__global__ void product_burst(float* out) {
  Products<half, kN, kSource> products;
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    unsigned stamps[kBurst + 1];
    wait_for_block();
    begin_products();
    const unsigned start = now();
#pragma unroll
    for (int i = 0; i < kBurst; ++i) {
      products.issue(i);
      stamps[i] = now();
    }
    commit_products();
    wait_for_products<0>();
    stamps[kBurst] = now();
#pragma unroll
    for (int i = 0; i <= kBurst; ++i) {
      if (threadIdx.x == 0) out[i] = stamps[i] - start;
    }
  }
  products.finish(out);
}

// One warpgroup multiplies until another has timed its own work.
enum Rival { kSharedLoads, kMultiplyAdds };

template <int kN, Source kSource, Rival kRival>
__global__ void beside_products(float* out) {
  constexpr int kProducts = 16384 / kN, kLaps = 16, kLapLength = 32;
  Products<half, kN, kSource> products;
  float values[8] = {};
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    wait_for_block();
    const unsigned start = now();
    if (__shfl_sync(~0u, threadIdx.x / 128, 0) == 0) {
      multiply_steadily(products, kProducts);
      if (threadIdx.x == 0) out[0] = float(now() - start) / kProducts;
    } else {
#pragma unroll 1
      for (int lap = 0; lap < kLaps; ++lap) {
#pragma unroll
        for (int i = 0; i < kLapLength; ++i) {
          float& value = values[i % 8];
          value = kRival == kSharedLoads
                      ? value + shared_pointer<volatile float>(products.tiles)[threadIdx.x + 32 * i]
                      : fmaf(value, value, start);
        }
      }
      if (threadIdx.x == 128) out[1] = float(now() - start) / (kLaps * kLapLength);
    }
  }
  for (float value : values) keep(out, value);
  products.finish(out);
}

// The same beside bulk loads, which write to the banks as fast as the L2 can supply them.
template <int kN>
__global__ void beside_copies(float* out, const char* data) {
  constexpr int kProducts = 32768 / kN, kCopies = 32, kCopyBytes = 32768;
  Products<half, kN, kShared> products;
  const Barrier barrier = make_barrier();
#pragma unroll 1
  for (int pass = 0; pass < 2; ++pass) {
    wait_for_block();
    const unsigned start = now();
    if (__shfl_sync(~0u, threadIdx.x / 128, 0) == 0) {
      multiply_steadily(products, kProducts);
      if (threadIdx.x == 0) out[0] = float(now() - start) / kProducts;
    } else if (elect_one()) {
      barrier.arrive_expecting((kCopies - 1) * kCopyBytes);
      for (int i = 1; i < kCopies; ++i) {
        bulk_load(products.tiles + kTileBytes, data, kCopyBytes, barrier);
      }
      barrier.wait(pass);
      out[1] = float(now() - start) / (kCopies - 1);
    }
  }
  products.finish(out);
}

template <int kN>
void probe_beside_copies() {
  const std::string name = std::string("wgmma.beside.n") + kN + ".shared.copies";
  report_each({name + ".product", name + ".copy"}, beside_copies<kN>, {1, 160, kWholeSm},
              zeroed<char>(32768));
}

__global__ void matrix_stores(float* out) {
  const unsigned address = aligned_dynamic_shared() + matrix_offset(0);
  time_laps<16>(out, 64, true,
                [&](int lap) { store_matrices(address + lap % 4 * kABytes, {address, 1, 2, 3}); });
}

__global__ void matrix_round_trip(float* out) {
  const unsigned address = aligned_dynamic_shared() + matrix_offset(0);
  uint4 value = {};
  time_laps(out, 32, true, [&](int) {
    store_matrices(address, value);
    value = load_matrices(address);
  });
  keep(out, value.x);
}

// A warpgroup must meet between two changes, so the barriers are also timed alone.
template <bool kChanges>
__global__ void __launch_bounds__(384, 1) register_exchange(float* out) {
  time_laps(out, 32, true, [](int) {
    if (kChanges) release_registers<40>();
    __syncthreads();
    if (kChanges) claim_registers<168>();
    __syncthreads();
  });
}

template <class Element, int kN, Source kSource>
void probe_shape(const std::string& type) {
  const std::string form = type + ".n" + kN + (kSource == kShared ? ".shared" : ".registers");
  report_cycles("wgmma.latency." + form, product_latency<Element, kN, kSource>,
                {1, 128, kSharedBytes});
  for (unsigned groups : {1, 2}) {
    report_cycles("wgmma.interval." + form + ".groups" + groups,
                  product_interval<Element, kN, kSource>, {1, 128 * groups, kSharedBytes});
  }
  if constexpr (kN <= 64 && sizeof(Element) == 2) {
    report_cycles("wgmma.interval." + form + ".chains4", product_interval<Element, kN, kSource, 4>,
                  {1, 128, kSharedBytes});
  }
}

template <class Element, int... kNs>
void probe_shapes(const std::string& type) {
  (probe_shape<Element, kNs, kShared>(type), ...);
  (probe_shape<Element, kNs, kRegisters>(type), ...);
}

template <int kN, Source kSource>
void probe_overlap() {
  const std::string form = std::string("n") + kN + (kSource == kShared ? ".shared" : ".registers");
  std::vector<std::string> names;
  for (size_t i = 1; i <= kBurst; ++i) names.push_back("wgmma.burst." + form + ".issued" + i);
  names.push_back("wgmma.burst." + form + ".done");
  report_each(names, product_burst<kN, kSource>, {1, 128, kSharedBytes});
  const std::string beside = "wgmma.beside." + form;
  report_each({beside + ".loads.product", beside + ".loads.load"},
              beside_products<kN, kSource, kSharedLoads>, {1, 256, kSharedBytes});
  report_each({beside + ".fmas.product", beside + ".fmas.fma"},
              beside_products<kN, kSource, kMultiplyAdds>, {1, 256, kSharedBytes});
}

int main(int argc, char** argv) {
  choose_probes(argc, argv);
  probe_shapes<half, 8, 32, 64, 128, 256>("f16");
  probe_shapes<fp8, 8, 32, 64, 128, 256>("fp8");
  probe_overlap<64, kShared>();
  probe_overlap<256, kShared>();
  probe_overlap<256, kRegisters>();
  probe_beside_copies<64>();
  probe_beside_copies<128>();
  probe_beside_copies<256>();
  for (unsigned warps : {1, 4, 8}) {
    report_cycles(std::string("stmatrix.interval.warps") + warps, matrix_stores,
                  {1, 32 * warps, kSharedBytes});
  }
  report_cycles("stmatrix.then_ldmatrix", matrix_round_trip, {1, 32, kSharedBytes});
  for (unsigned groups : {1, 3}) {
    report_cycles(std::string("setmaxnreg.down_and_up.groups") + groups, register_exchange<true>,
                  {1, 128 * groups});
    report_cycles(std::string("setmaxnreg.barriers_alone.groups") + groups,
                  register_exchange<false>, {1, 128 * groups});
  }
  return finish();
}
