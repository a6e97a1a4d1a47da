// What happens inside one SM. Units are one warp's operations.
#include "probe.hpp"

using namespace std::string_literals;

constexpr int kLaps = 256;
constexpr int kUnroll = 16;

__constant__ unsigned table[16384];

// Lanes fall into `ways` groups with an address each. Memory holds zeros.
__global__ void constant_loads(unsigned* out, unsigned ways, unsigned spacing, unsigned words) {
  unsigned value = 0;
  const unsigned own = threadIdx.x % ways * spacing;
#pragma unroll 16
  for (unsigned step = 0; step < kLaps * kUnroll; ++step)
    value = table[(own + step * 16 + value) & (words - 1)];
  out[threadIdx.x] = value;
}

template <typename T, bool kShared, bool kChained>
__global__ void on_chip_loads(const T* data, unsigned* out, unsigned spacing, unsigned divisor) {
  __shared__ T tile[2048];
  if (kShared) {
    for (unsigned i = threadIdx.x; i < 2048; i += blockDim.x) tile[i] = {};
    __syncthreads();
  }
  const T* own = (kShared ? tile : data) + threadIdx.x % 32 / divisor * spacing;
  unsigned sum = 0;
#pragma unroll 1
  for (int lap = 0; lap < kLaps; ++lap, own += sum) {
#pragma unroll
    for (int i = 0; i < kUnroll; ++i) {
      const T value = own[i * 32 + (kChained ? sum : 0)];
      for (size_t word = 0; word < sizeof(T) / 4; ++word)
        sum |= reinterpret_cast<const unsigned*>(&value)[word];
    }
  }
  out[threadIdx.x] = sum;
}

template <typename T>
void measure_on_chip(unsigned* data, const std::string& bits) {
  const auto run = [&](auto kernel, const std::string& name, int warps, int spacing, int divisor) {
    probe(name, warps * kLaps * kUnroll);
    kernel<<<1, 32 * warps>>>(reinterpret_cast<T*>(data), data, spacing, divisor);
  };
  run(on_chip_loads<T, true, true>, "shared.latency." + bits, 1, 1, 1);
  run(on_chip_loads<T, false, true>, "l1.latency." + bits, 1, 1, 1);
  run(on_chip_loads<T, true, false>, "shared.one_warp." + bits, 1, 1, 1);
  run(on_chip_loads<T, false, false>, "l1.one_warp." + bits, 1, 1, 1);
  run(on_chip_loads<T, true, true>, "shared.latency.broadcast." + bits, 1, 1, 32);
  for (const size_t divisor : {1, 4, 32}) {
    run(on_chip_loads<T, true, false>, "shared.rate." + bits + ".lanes" + divisor, 16, 1, divisor);
    run(on_chip_loads<T, false, false>, "l1.rate." + bits + ".lanes" + divisor, 16, 1, divisor);
  }
  for (const size_t spacing : {2, 8, 9, 32, 33, 40}) {
    run(on_chip_loads<T, false, false>, "l1.rate." + bits + ".spacing" + spacing, 8, spacing, 1);
    if (sizeof(T) == 4)
      run(on_chip_loads<T, false, true>, "l1.latency.spacing"s + spacing, 1, spacing, 1);
  }
}

template <bool kChained>
__global__ void fetch_texels(cudaTextureObject_t texture, float* out) {
  float sum = 0;
#pragma unroll 8
  for (int step = 0; step < 1024; ++step)
    sum += tex2D<float>(texture, threadIdx.x % 32 + 0.25f + (kChained ? sum : 0), step % 16);
  out[threadIdx.x] = sum;
}

// The arms are too long to be predicated. Lanes in `takers` take the first.
template <bool kHasElse>
__global__ void branches(float* out, unsigned takers, float y) {
  float x = y;
  unsigned choice = takers >> threadIdx.x % 32 & 1;
#pragma unroll 1
  for (int lap = 0; lap < kLaps * kUnroll; ++lap) {
    asm volatile("shf.l.wrap.b32 %0, %0, %0, 0;" : "+r"(choice));
    if (choice + lap > lap) {
      for (int i = 0; i < 24; ++i) asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x) : "f"(y));
    } else if (kHasElse) {
      for (int i = 0; i < 24; ++i) asm volatile("mul.rn.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
    }
  }
  out[threadIdx.x] = x;
}

template <int kInstructions>
__global__ void long_code(float* out, float y, int laps) {
  float x[4] = {y, y + 1, y + 2, y + 3};
#pragma unroll 1
  for (int lap = 0; lap < laps; ++lap) {
#pragma unroll
    for (int i = 0; i < kInstructions; ++i)
      asm volatile("fma.rn.f32 %0, %0, %1, %1;" : "+f"(x[i % 4]) : "f"(y));
  }
  out[threadIdx.x] = x[0] + x[1] + x[2] + x[3];
}

template <int kInstructions>
void measure_code(float* out) {
  const size_t kib = kInstructions / 64;
  probe("code.cold.KiB"s + kib, kInstructions);
  long_code<kInstructions><<<1, 32>>>(out, 1, 1);
  probe("code.cold.all_sms.KiB"s + kib, kInstructions);
  long_code<kInstructions><<<sm_count(), 128>>>(out, 1, 1);
  probe("code.warm.KiB"s + kib, 262144);
  long_code<kInstructions><<<1, 128>>>(out, 1, 262144 / kInstructions);
}

// Warp 0 chases through L1 hits, and one other warp through lines that are not cached. The launch
// is as long as the first's chase unless hits wait behind misses.
__global__ void hits_beside_misses(unsigned* data, unsigned missing_warp, int misses) {
  unsigned value = 0;
  if (threadIdx.x == 0) {
    for (int step = 0; step < 4096; ++step) value = __ldca(data + value);
  } else if (threadIdx.x == missing_warp * 32) {
    for (int step = 1; step <= misses; ++step) value = __ldca(data + step * 1056 + value);
  }
  if (value != 0) *data = value;
}

// Every thread reads the table in order, through operands that the whole warp shares.
__global__ void uniform_constants(unsigned* out, unsigned words) {
  unsigned sum = threadIdx.x;
  for (unsigned i = 0; i < words; ++i) sum = sum * 3 + table[i];
  out[threadIdx.x] = sum;
}

// Runs of `together` lanes add to one word. Floats take a compare-and-swap loop.
template <typename T>
__global__ void add_in_shared(T* out, unsigned together, unsigned words) {
  __shared__ T sums[1024];
  sums[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll 1
  for (int lap = 0; lap < 64; ++lap) atomicAdd(&sums[threadIdx.x / together % words], T(lap));
  __syncthreads();
  out[threadIdx.x] = sums[threadIdx.x];
}

template <typename T>
void measure_shared_adds(void* out, const std::string& type) {
  for (const size_t warps : {1, 16}) {
    const auto run = [&](const std::string& name, unsigned together, unsigned words) {
      probe("shared_add." + type + ".warps" + warps + name, warps * 64);
      add_in_shared<T><<<1, 32 * warps>>>(static_cast<T*>(out), together, words);
    };
    for (const size_t together : {1, 4, 32}) run(".runs"s + together, together, 1024);
    run(".one_word", 1, 1);
  }
}

// A dividend of zero takes the slow path.
template <typename T>
__global__ void divide(T* out, T dividend, T divisor) {
#pragma unroll 1
  for (int lap = 0; lap < kLaps; ++lap) dividend /= divisor;
  *out = dividend;
}

template <int kLoads, bool kStores>
__global__ void brief(unsigned* data) {
  unsigned value = 0;
  for (int i = 0; i < kLoads; ++i) value = data[value + i * 1056];
  if (kStores || value != 0) data[thread_number()] = value;
}

// Blocks that each hold an SM for a while show how long it takes to replace one.
__global__ void occupy(float* out, float y) {
  for (int i = 0; i < 250; ++i) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(y));
  if (y == 0.5f) *out = y;
}

// Keeps the schedulers busy from a block's first cycle.
__global__ void busy(float* out, float y) {
#pragma unroll
  for (int i = 0; i < 128; ++i) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(y));
  if (y == 0.5f) *out = y;
}

int main() {
  auto* data = zeroed<unsigned>(16 << 20);
  auto* reals = zeroed<float>(4096);

  for (const size_t ways : {1, 2, 8, 32}) {
    for (const size_t warps : {1, 16}) {
      probe("constant.ways"s + ways + ".warps" + warps, warps * kLaps * kUnroll);
      constant_loads<<<1, 32 * warps>>>(data, ways, 1, 256);
    }
  }
  probe("constant.ways8.lines", kLaps * kUnroll);
  constant_loads<<<1, 32>>>(data, 8, 17, 256);
  for (const size_t kib : {2, 4, 16, 64}) {
    probe("constant.KiB"s + kib, kLaps * kUnroll);
    constant_loads<<<1, 32>>>(data, 1, 1, kib * 256);
  }
  measure_on_chip<unsigned>(data, "b32");
  measure_on_chip<uint2>(data, "b64");
  measure_on_chip<uint4>(data, "b128");

  cudaResourceDesc resource{cudaResourceTypeArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaMallocArray(&resource.res.array.array, &format, 64, 64);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, data, 256, 256, 64, cudaMemcpyDeviceToDevice);
  cudaTextureDesc sampling{{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  probe("texture.latency", 1024);
  fetch_texels<true><<<1, 32>>>(texture, reals);
  probe("texture.rate", 16 * 1024);
  fetch_texels<false><<<1, 512>>>(texture, reals);

  for (const auto& [name, takers] : {std::pair{"none", 0u}, {"all", ~0u}, {"half", 0xFFFFu}}) {
    probe("if."s + name, kLaps * kUnroll);
    branches<false><<<1, 32>>>(reals, takers, 1);
    probe("if_else."s + name, kLaps * kUnroll);
    branches<true><<<1, 32>>>(reals, takers, 1);
  }
  measure_code<512>(reals);
  measure_code<2048>(reals);
  measure_code<4096>(reals);
  measure_code<16384>(reals);

  const int sms = sm_count();
  measure_shared_adds<float>(zeroed<float>(8192), "f32");
  measure_shared_adds<double>(zeroed<double>(8192), "f64");
  for (const size_t dividend : {1, 0}) {
    probe("divide.f32.dividend"s + dividend, kLaps);
    divide<float><<<1, 32>>>(zeroed<float>(4), dividend, 1);
    probe("divide.f64.dividend"s + dividend, kLaps);
    divide<double><<<1, 32>>>(zeroed<double>(8), dividend, 1);
  }
  probe("hits.alone", 4096);
  hits_beside_misses<<<1, 256>>>(data, 1, 0);
  for (const size_t warp : {1, 2, 4}) {
    probe("hits.misses_in_warp"s + warp, 4096);
    hits_beside_misses<<<1, 256>>>(data, warp, 128);
  }
  for (const size_t kib : {1, 4, 32}) {
    probe("constant.uniform.KiB"s + kib, kib * 256);
    uniform_constants<<<1, 32>>>(data, kib * 256);
    probe("constant.uniform.all_sms.KiB"s + kib, kib * 256);
    uniform_constants<<<sms, 256>>>(data, kib * 256);
  }
  for (const size_t blocks : {1, sms, 8 * sms}) {
    const std::string grid = blocks == 1 ? "one_block" : blocks == sms ? "all_sms" : "full";
    probe("brief.nothing." + grid, 1);
    brief<0, false><<<blocks, 256>>>(data);
    probe("brief.store." + grid, 1);
    brief<0, true><<<blocks, 256>>>(data);
    probe("brief.load." + grid, 1);
    brief<1, false><<<blocks, 256>>>(data);
    probe("brief.two_loads." + grid, 1);
    brief<2, false><<<blocks, 256>>>(data);
  }
  for (const size_t threads : {64, 256, 1024}) {
    for (const size_t waves : {1, 4}) {
      probe("busy.threads"s + threads + ".waves" + waves, 1);
      busy<<<sms * waves * 2048 / threads, threads>>>(reals, 1);
    }
  }
  cudaFuncSetAttribute(occupy, cudaFuncAttributeMaxDynamicSharedMemorySize, 128 << 10);
  for (const size_t threads : {32, 128, 512}) {
    probe("replace_block.threads"s + threads, 64);
    occupy<<<64 * sms, threads, 128 << 10>>>(reals, 1);
  }
  for (const size_t threads : {32, 256, 1024}) {
    probe("dispatch.threads"s + threads, 32768);
    brief<0, false><<<32768, threads>>>(data);
  }
  return finish();
}
