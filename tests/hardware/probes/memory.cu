// The L2, the crossbar and DRAM. Units are one warp's accesses, or steps of a chase.
#include "probe.hpp"

using namespace std::string_literals;

constexpr size_t kMiB = 1 << 20;

enum class Access { load, load_through_l1, store, reduce, reduce_float, fetch_add };

// Groups of `together` lanes pick one of `places` at random, which lie `spacing` words apart.
template <Access kAccess>
__global__ void scatter(unsigned* data, unsigned places, unsigned spacing, unsigned together,
                        int rounds) {
  const unsigned group = thread_number() / together;
  unsigned* own = data + threadIdx.x % together;
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) {
    unsigned* word[4];
    for (int i = 0; i < 4; ++i)
      word[i] = own + size_t{mix(group * 4099 + round * 4 + i) & (places - 1)} * spacing;
    for (int i = 0; i < 4; ++i) {
      if (kAccess == Access::load) sum += __ldcg(word[i]);
      if (kAccess == Access::load_through_l1) sum += __ldg(word[i]);
      if (kAccess == Access::store) *word[i] = round;
      if (kAccess == Access::reduce) atomicAdd(word[i], group);
      if (kAccess == Access::reduce_float) atomicAdd(reinterpret_cast<float*>(word[i]), 1.0f);
      if (kAccess == Access::fetch_add) sum += atomicAdd(word[i], group);
    }
  }
  if (sum == 0x12345) *data = sum;
}

// Memory holds zeros, so each address depends on the load before it.
template <Access kAccess>
__global__ void chase(unsigned* data, size_t spacing, unsigned places, int steps) {
  unsigned value = 0;
#pragma unroll 4
  for (int step = 0; step < steps; ++step) {
    unsigned* word = data + (step & (places - 1)) * spacing + value;
    value = kAccess == Access::load ? __ldcg(word) : atomicOr(word, value);
  }
  if (value != 0) *data = value;
}

__global__ void fence_after_store(unsigned* data, int steps) {
  for (int step = 0; step < steps; ++step) {
    data[step % 64 * 32] = 0;
    __threadfence();
  }
}

__global__ void stream(const uint4* in, uint4* out, int vectors) {
  uint4 sum{};
  for (int i = 0; i < vectors; ++i) {
    const uint4 vector = in[size_t{gridDim.x} * blockDim.x * i + thread_number()];
    sum.x |= vector.x | vector.y | vector.z | vector.w;
  }
  if (out != nullptr || sum.x != 0) out[thread_number()] = sum;
}

// Goes to DRAM only if the L2 limits how much of it may be dirty.
__global__ void rewrite(uint4* out, unsigned vectors) {
  for (int pass = 0; pass < 4; ++pass) {
    for (unsigned i = thread_number(); i < vectors; i += gridDim.x * blockDim.x) out[i] = {};
    __syncthreads();
  }
}

// Runs of `together` lanes update one word, and the next run the next word.
template <typename T, bool kFetches>
__global__ void add_in_runs(T* data, unsigned together, unsigned words, int rounds) {
  T sum = 0;
  for (unsigned round = 0; round < rounds; ++round) {
    const unsigned word = (round * gridDim.x * blockDim.x + thread_number()) / together % words;
    const T before = atomicAdd(&data[word], T(1));
    if (kFetches) sum += before;
  }
  if (sum == 12345) *data = sum;
}

template <typename T, bool kFetches = false>
void measure_runs(void* data, const std::string& type) {
  for (const size_t together : {1, 4, 16}) {
    probe("add." + type + ".runs" + together, 4096 * 8);
    add_in_runs<T, kFetches><<<512, 256>>>(static_cast<T*>(data), together, 1 << 18, 8);
    probe("add." + type + ".one_line.runs" + together, 512 * 8);
    add_in_runs<T, kFetches><<<64, 256>>>(static_cast<T*>(data), together, 128 / sizeof(T), 8);
  }
}

// One lane of each warp takes a ticket.
__global__ void take_tickets(unsigned* data, int rounds) {
  unsigned sum = 0;
  for (int round = 0; round < rounds; ++round) sum += atomicAdd(data, 1);
  if (sum == 12345) data[1] = sum;
}

// Each thread fills its own words, one store at a time.
template <int kWords>
__global__ void store_in_pieces(unsigned* data, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    auto* own = data + (size_t{gridDim.x} * blockDim.x * round + thread_number()) * kWords;
    for (int i = 0; i < kWords; ++i)
      asm volatile("st.global.u32 [%0], %1;" ::"l"(own + i), "r"(i) : "memory");
  }
}

// The grid goes round `vectors` of them, with eight loads in flight in each thread.
template <bool kThroughL1>
__global__ void reread(const uint4* in, unsigned vectors, int rounds, unsigned* out) {
  unsigned sum = 0;
#pragma unroll 8
  for (unsigned round = 0; round < rounds; ++round) {
    const uint4* at =
        in +
        ((round * gridDim.x + (blockIdx.x + round * 37) % gridDim.x) * blockDim.x + threadIdx.x) %
            vectors;
    const uint4 vector = kThroughL1 ? __ldca(at) : __ldcg(at);
    sum |= vector.x | vector.y | vector.z | vector.w;
  }
  if (sum != 0) *out = sum;
}

int main() {
  auto* data = zeroed<unsigned>(512 * kMiB);
  const int sms = sm_count();
  const auto run = [&](auto kernel, const std::string& name, size_t places, unsigned spacing,
                       unsigned together, int blocks, int rounds) {
    probe(name, blocks * 32 * rounds * 4);
    kernel<<<blocks, 1024>>>(data, places, spacing, together, rounds);
  };

  for (const size_t bytes : {32, 128, 4096, 65536, 262144}) {
    probe("cold_chase.stride"s + bytes, 1024);
    chase<Access::load><<<1, 1>>>(data, bytes / 4, 1024, 1024);
  }
  probe("cold_chase.stride2MiB", 256);
  chase<Access::load><<<1, 1>>>(data, 2 * kMiB / 4, 256, 256);
  probe("warm_chase.stride2MiB", 4096);
  chase<Access::load><<<1, 1>>>(data, 2 * kMiB / 4, 128, 4096);
  probe("warm_chase", 4096);
  chase<Access::load><<<1, 1>>>(data, 1056, 128, 4096);
  probe("atomic_chase", 4096);
  chase<Access::fetch_add><<<1, 1>>>(data, 1056, 128, 4096);
  probe("fence", 512);
  fence_after_store<<<1, 1>>>(data, 512);

  for (const size_t together : {1, 8, 16, 32}) {
    const unsigned spacing = together < 8 ? 8 : together;
    const size_t small = kMiB / 4 / spacing;
    const int rounds = together == 1 ? 4 : 16;
    run(scatter<Access::load>, "load.one_sm.lanes"s + together, small / 16, spacing, together, 1,
        64);
    run(scatter<Access::store>, "store.one_sm.lanes"s + together, small, spacing, together, 1, 64);
    run(scatter<Access::load>, "load.l2.lanes"s + together, small, spacing, together, sms, rounds);
    run(scatter<Access::store>, "store.l2.lanes"s + together, small, spacing, together, sms,
        rounds);
    run(scatter<Access::reduce>, "reduce.l2.lanes"s + together, small, spacing, together, sms,
        rounds);
    run(scatter<Access::load>, "load.dram.lanes"s + together, 512 * small, spacing, together, sms,
        rounds);
  }
  for (const size_t blocks : {8, 16, 32, 64})
    run(scatter<Access::load>, "load.l2.sms"s + blocks, 2048, 32, 32, blocks, 64);
  run(scatter<Access::load_through_l1>, "load.dram.cached", 16 * kMiB, 8, 1, sms, 4);
  run(scatter<Access::store>, "store.dram.lanes1", 16 * kMiB, 8, 1, sms, 4);
  run(scatter<Access::store>, "store.dram.lanes8", 16 * kMiB, 8, 8, sms, 32);
  run(scatter<Access::reduce>, "reduce.one_sm.lanes1", 2048, 8, 1, 1, 64);
  run(scatter<Access::reduce>, "reduce.one_sm.lanes32", 512, 32, 32, 1, 64);
  run(scatter<Access::fetch_add>, "fetch_add.l2.lanes1", 32768, 8, 1, sms, 4);
  run(scatter<Access::reduce_float>, "reduce_float.l2.lanes1", 32768, 8, 1, sms, 4);

  for (const size_t lines : {1, 2, 4, 8, 16, 32, 128, 512}) {
    run(scatter<Access::load>, "load.hot_lines"s + lines, lines, 32, 32, sms, 4);
    run(scatter<Access::reduce>, "reduce.hot_lines"s + lines, lines, 32, 32, sms, 2);
  }
  for (const size_t bytes : {256, 512, 1024, 2048, 4096, 8192, 65536})
    run(scatter<Access::reduce>, "reduce.8_lines_apart"s + bytes, 8, bytes / 4, 32, sms, 2);
  run(scatter<Access::store>, "store.hot_lines1", 1, 32, 32, sms, 2);
  for (const size_t words : {1, 8, 32, 256, 4096}) {
    run(scatter<Access::reduce>, "reduce.hot_words"s + words, words, 1, 1, 32, 1);
    run(scatter<Access::reduce_float>, "reduce_float.hot_words"s + words, words, 1, 1, 32, 1);
    run(scatter<Access::fetch_add>, "fetch_add.hot_words"s + words, words, 1, 1, 32, 1);
  }

  auto* vectors = zeroed<uint4>(128 * kMiB);
  for (const size_t mib : {1, 4, 16, 64}) {
    probe("read.MiB"s + mib, mib);
    stream<<<mib * 64, 256>>>(vectors, nullptr, 4);
    probe("copy.MiB"s + mib, mib);
    stream<<<mib * 256, 256>>>(vectors, vectors + 4 * kMiB, 1);
    probe("write.MiB"s + mib, mib);
    stream<<<mib * 256, 256>>>(vectors, vectors, 0);
  }
  for (const size_t mib : {8, 16, 24, 32}) {
    probe("rewrite.MiB"s + mib, 4 * mib);
    rewrite<<<sms, 1024>>>(vectors, mib << 16);
  }
  for (const size_t blocks : {1, sms}) {
    const std::string where = blocks == 1 ? ".one_sm" : ".all_sms";
    probe("store.pieces4" + where, blocks * 32 * 4 * 8);
    store_in_pieces<4><<<blocks, 1024>>>(data, 8);
    probe("store.pieces16" + where, blocks * 32 * 16 * 2);
    store_in_pieces<16><<<blocks, 1024>>>(data, 2);
  }
  measure_runs<unsigned>(data, "u32");
  measure_runs<unsigned, true>(data, "u32.fetch");
  measure_runs<float>(data, "f32");
  measure_runs<double>(data, "f64");
  measure_runs<unsigned long long>(data, "u64");
  probe("tickets", 4096 * 8);
  take_tickets<<<512, 256>>>(data, 8);
  for (const size_t threads : {32, 128, 1024}) {
    probe("reread.one_sm.dram.threads"s + threads, threads / 32 * 128);
    reread<true><<<1, threads>>>(vectors, 8 * kMiB, 128, data);
    probe("reread.one_sm.l2.threads"s + threads, threads / 32 * 1024);
    reread<false><<<1, threads>>>(vectors, 8192, 1024, data);
  }
  for (const size_t mib : {1, 4, 16, 24, 32, 48, 64}) {
    probe("reread.MiB"s + mib, sms * 32 * 96);
    reread<false><<<sms, 1024>>>(vectors, mib << 16, 96, data);
  }
  return finish();
}
