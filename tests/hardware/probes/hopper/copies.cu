// Probes of bulk and tensor copies between shared memory and lines that the L2 holds.
#include "timing.hpp"

// Each block has a region of a matrix of bytes, which is also the size of its buffer.
constexpr unsigned kPitch = 512, kRegionRows = 256, kRegionBytes = kPitch * kRegionRows;
constexpr unsigned kMostBlocks = 132;

enum Kind { kBulkLoad, kTensorLoad, kMulticast, kBulkStore, kTensorStore, kBulkAdd };

__host__ __device__ constexpr bool is_load(Kind kind) { return kind <= kMulticast; }

// Copies walk over the region. Every size is a power of two, so that little delays their issue.
struct Copies {
  CUtensorMap map;
  char* matrix;
  Extent box;
  unsigned bytes, slot_bytes, across_shift;
  unsigned regions;  // With one, all blocks read the same lines.

  template <Kind kKind>
  __device__ void issue(unsigned number, unsigned region, unsigned buffer, Barrier barrier) const {
    const unsigned offset = number * slot_bytes % kRegionBytes, local = buffer + offset;
    char* global = matrix + region * kRegionBytes + offset;
    const unsigned x = number * box.columns % kPitch;
    const unsigned y = region * kRegionRows + (number >> across_shift) * box.rows % kRegionRows;
    if (kKind == kBulkLoad) bulk_load(local, global, bytes, barrier);
    if (kKind == kTensorLoad) tensor_load(local, map, x, y, barrier);
    if (kKind == kMulticast) {
      tensor_multicast(local, map, x, y, barrier, (1 << __clusterSizeInBlocks()) - 1);
    }
    if (kKind == kBulkStore) bulk_store(global, local, bytes);
    if (kKind == kTensorStore) tensor_store(map, x, y, local);
    if (kKind == kBulkAdd) bulk_add(reinterpret_cast<float*>(global), local, bytes);
  }
};

#define COPIES const __grid_constant__ Copies copies

template <Kind kKind, bool kOnlyRead = false>
__global__ void copy_latency(float* out, COPIES) {
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  time_run(out, 16, [&](int count) {
    if (!elect_one()) return;
#pragma unroll 1
    for (int lap = 0; lap < count; ++lap) {
      if (is_load(kKind)) barrier.arrive_expecting(copies.bytes);
      copies.issue<kKind>(lap, 0, buffer, barrier);
      if (is_load(kKind)) {
        barrier.wait(lap);
      } else {
        commit_stores();
        kOnlyRead ? wait_until_stores_read<0>() : wait_for_stores();
      }
    }
    wait_for_stores();
  });
}

// The first block sends to all, and a cluster barrier ends each lap.
__global__ void multicast_latency(float* out, COPIES) {
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  time_laps<1>(out, 16, true, [&](int lap) {
    if (elect_one()) {
      barrier.arrive_expecting(copies.bytes);
      if (cluster_rank() == 0) copies.issue<kMulticast>(lap, 0, buffer, barrier);
    }
    barrier.wait(lap);
    sync_cluster_relaxed();
  });
}

// Each warp issues its share of the copies without waiting. In a cluster, so does each block.
template <Kind kKind>
__global__ void copy_interval(float* out, COPIES, int laps) {
  const unsigned buffer = aligned_dynamic_shared(), warps = blockDim.x / 32;
  const unsigned senders = __clusterSizeInBlocks() * warps;
  const unsigned first = cluster_rank() * warps + __shfl_sync(~0u, threadIdx.x / 32, 0);
  const unsigned region = __clusterIdx().x % copies.regions;
  const Barrier barrier = make_barrier();
  unsigned phase = 0;
  time_run(out, laps, [&](int count) {
    if (is_load(kKind) && threadIdx.x == 0) barrier.arrive_expecting(count * copies.bytes);
    __syncwarp();
    if (elect_one()) {
#pragma unroll 4
      for (int i = first; i < count; i += senders) copies.issue<kKind>(i, region, buffer, barrier);
      if (!is_load(kKind)) commit_stores(), wait_for_stores();
    }
    __syncwarp();
    if (is_load(kKind)) barrier.wait(phase++);
  });
}

// When a thread gets past 1, 2, 4... loads, which shows how many can queue.
constexpr int kDoublings = 9;

template <Kind kKind>
__global__ void copy_burst(float* out, COPIES) {
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  if (!elect_one()) return;
#pragma unroll 1
  for (int burst = 0; burst < 2 * kDoublings; ++burst) {
    const int count = 1 << burst % kDoublings;
    barrier.arrive_expecting(count * copies.bytes);
    const unsigned start = now();
#pragma unroll 1
    for (int i = 0; i < count; ++i) copies.issue<kKind>(i, 0, buffer, barrier);
    out[burst % kDoublings] = now() - start;
    barrier.wait(burst);
  }
}

// Equal maps at different addresses. The first warms the code and the data.
constexpr int kMaps = 9;

struct Maps {
  CUtensorMap each[kMaps];
};

__global__ void map_uses(float* out, const __grid_constant__ Maps parameters, const Maps* global,
                         unsigned bytes, bool prefetch) {
  const Maps& maps = global ? *global : parameters;
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  if (!elect_one()) return;
  for (int i = 0; prefetch && i < kMaps; ++i) prefetch_map(maps.each[i]);
  for (const unsigned start = now(); now() - start < 10000;) __nanosleep(100);
  unsigned first = 0, second = 0;
#pragma unroll 1
  for (int use = 0; use < 2 * kMaps; ++use) {
    barrier.arrive_expecting(bytes);
    const unsigned start = now();
    tensor_load(buffer, maps.each[use / 2], 0, 0, barrier);
    barrier.wait(use);
    const unsigned taken = use < 2 ? 0 : now() - start;
    first += use % 2 ? 0 : taken;
    second += use % 2 ? taken : 0;
  }
  out[0] = float(first) / (kMaps - 1);
  out[1] = float(second) / (kMaps - 1);
}

namespace {

constexpr Shape kOneWarp{1, 32, kWholeSm};

Copies boxes(Extent box, unsigned regions = kMostBlocks,
             CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE) {
  static char* matrix = zeroed<char>(kMostBlocks * kRegionBytes);
  const unsigned bytes = box.columns * box.rows;
  return {tensor_map(matrix, {kPitch, kMostBlocks * kRegionRows}, box, swizzle),
          matrix,
          box,
          bytes,
          std::max(bytes, 128u),
          unsigned(__builtin_ctz(kPitch / box.columns)),
          regions};
}

Copies of_size(unsigned bytes) { return boxes({std::min(bytes, 128u), std::max(bytes / 128, 1u)}); }

void probe_latencies() {
  for (unsigned bytes : {16, 128, 1024, 4096, 16384, 32768}) {
    auto probe_kind = [&](const std::string& name, auto kernel) {
      report_cycles(name + ".bytes" + bytes, kernel, kOneWarp, of_size(bytes));
    };
    probe_kind("bulk_load.latency", copy_latency<kBulkLoad>);
    probe_kind("tensor_load.latency", copy_latency<kTensorLoad>);
    probe_kind("bulk_store.latency", copy_latency<kBulkStore>);
    probe_kind("bulk_store.until_read", copy_latency<kBulkStore, true>);
    probe_kind("tensor_store.latency", copy_latency<kTensorStore>);
    probe_kind("tensor_store.until_read", copy_latency<kTensorStore, true>);
    probe_kind("bulk_add.latency", copy_latency<kBulkAdd>);
  }
}

void probe_maps() {
  for (unsigned bytes : {128, 16384}) {
    Maps maps;
    for (CUtensorMap& map : maps.each) map = of_size(bytes).map;
    Maps* global = zeroed<Maps>(sizeof maps);
    cudaMemcpy(global, &maps, sizeof maps, cudaMemcpyHostToDevice);
    auto probe_place = [&](const std::string& place, const Maps* pointer, bool prefetch) {
      const std::string name = "map." + place + ".bytes" + bytes;
      report_each({name + ".first_use", name + ".second_use"}, map_uses, kOneWarp, maps, pointer,
                  bytes, prefetch);
    };
    probe_place("parameter", nullptr, false);
    probe_place("prefetched", nullptr, true);
    probe_place("global", global, false);
  }
}

template <Kind kKind>
void probe_rate(const std::string& name, Shape shape, const Copies& copies) {
  const int laps = (is_load(kKind) ? 2 : 1) * kRegionBytes / copies.bytes;
  report_rate(name, copies.bytes, copy_interval<kKind>, shape, copies, laps);
}

void probe_rates() {
  for (unsigned blocks : {1u, kMostBlocks}) {
    const Shape shape{blocks, 32, kWholeSm};
    const std::string rate = blocks == 1 ? ".rate.one_sm" : ".rate.all_sms";
    for (unsigned row : {16, 32, 64, 128, 256}) {
      probe_rate<kTensorLoad>("tensor_load" + rate + ".row" + row, shape, boxes({row, 128}));
    }
    probe_rate<kTensorLoad>("tensor_load" + rate + ".row128.swizzled", shape,
                            boxes({128, 128}, kMostBlocks, CU_TENSOR_MAP_SWIZZLE_128B));
    probe_rate<kBulkLoad>("bulk_load" + rate, shape, of_size(16384));
    probe_rate<kBulkStore>("bulk_store" + rate, shape, of_size(16384));
    probe_rate<kBulkAdd>("bulk_add" + rate, shape, of_size(16384));
    for (unsigned row : {32, 128}) {
      probe_rate<kTensorStore>("tensor_store" + rate + ".row" + row, shape, boxes({row, 128}));
    }
  }
  for (unsigned regions : {1, 8}) {
    probe_rate<kTensorLoad>(std::string("tensor_load.rate.all_sms.regions") + regions,
                            {kMostBlocks, 32, kWholeSm}, boxes({128, 128}, regions));
  }
}

template <Kind kKind>
void probe_issue(const std::string& kind) {
  for (unsigned bytes : {16, 512}) {
    for (unsigned warps : {1, 4}) {
      report_cycles(kind + ".interval.bytes" + bytes + ".warps" + warps, copy_interval<kKind>,
                    {1, 32 * warps, kWholeSm}, of_size(bytes), 128);
    }
  }
  if constexpr (is_load(kKind)) {
    std::vector<std::string> names;
    for (int i = 0; i < kDoublings; ++i) names.push_back(kind + ".burst.issued" + (1 << i));
    report_each(names, copy_burst<kKind>, kOneWarp, boxes({16, 128}));
  }
}

void probe_multicast() {
  for (unsigned blocks : {1, 2, 4}) {
    const Shape one{blocks, 32, kWholeSm, blocks}, many{120, 32, kWholeSm, blocks};
    const std::string name = std::string("multicast.blocks") + blocks;
    for (unsigned bytes : {128, 16384}) {
      report_cycles(name + ".latency.bytes" + bytes, multicast_latency, one, of_size(bytes));
    }
    probe_rate<kMulticast>(name + ".rate.one_cluster", one, of_size(16384));
    probe_rate<kMulticast>(name + ".rate.sms120", many, of_size(16384));
  }
}

}  // namespace

int main(int argc, char** argv) {
  choose_probes(argc, argv);
  probe_latencies();
  probe_maps();
  probe_rates();
  probe_issue<kBulkLoad>("bulk_load");
  probe_issue<kTensorLoad>("tensor_load");
  probe_issue<kBulkStore>("bulk_store");
  probe_multicast();
  return finish();
}
