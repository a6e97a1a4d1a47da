// Probes of distributed shared memory. Each block uses that of the block `distance` ranks on.
#include "timing.hpp"

__device__ unsigned neighbour(unsigned distance) {
  return (cluster_rank() + distance) % __clusterSizeInBlocks();
}

// A word holds its own address, so that each access depends on the last.
template <bool kAtomic>
__global__ void remote_latency(float* out, unsigned distance) {
  const unsigned word = aligned_dynamic_shared();
  *shared_pointer<unsigned>(word) = in_block(word, cluster_rank());
  unsigned address = in_block(word, neighbour(distance));
  time_laps(out, 32, threadIdx.x == 0, [&](int) {
    if (kAtomic) {
      asm volatile("atom.shared::cluster.add.u32 %0, [%0], 0;" : "+r"(address)::"memory");
    } else {
      asm volatile("ld.volatile.shared::cluster.u32 %0, [%0];" : "+r"(address)::"memory");
    }
  });
  keep(out, __uint_as_float(address));
}

enum Access { kLoad4, kLoad16, kStore4, kStore16, kAdd4 };

__host__ __device__ constexpr unsigned bytes_of(Access access) {
  return access == kLoad16 || access == kStore16 ? 16 : 4;
}

constexpr unsigned kThreads = 1024, kWindowBytes = 128 << 10;

// Lanes are `spread` accesses apart. An odd spread scatters them without bank conflicts.
template <Access kAccess>
__global__ void remote_rate(float* out, unsigned distance, unsigned spread) {
  constexpr unsigned kUnroll = 4, kLapBytes = kThreads * bytes_of(kAccess);
  const unsigned first = in_block(aligned_dynamic_shared(), neighbour(distance)) +
                         threadIdx.x * spread * bytes_of(kAccess) % (kWindowBytes / 2);
  unsigned sum = 0;
  time_run(out, 16, [&](int count) {
#pragma unroll 1
    for (int lap = 0; lap < count; lap += kUnroll) {
      uint4 values[kUnroll] = {};
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) {
        const unsigned at = first + i * kLapBytes;
        uint4& v = values[i];
        if (kAccess == kLoad4) {
          asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(v.x) : "r"(at) : "memory");
        } else if (kAccess == kLoad16) {
          asm volatile("ld.shared::cluster.v4.u32 {%0, %1, %2, %3}, [%4];"
                       : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                       : "r"(at)
                       : "memory");
        } else if (kAccess == kStore4) {
          asm volatile("st.shared::cluster.u32 [%0], %1;" ::"r"(at), "r"(lap) : "memory");
        } else if (kAccess == kStore16) {
          asm volatile("st.shared::cluster.v4.u32 [%0], {%1, %1, %1, %1};" ::"r"(at), "r"(lap)
                       : "memory");
        } else {
          asm volatile("red.shared::cluster.add.u32 [%0], %1;" ::"r"(at), "r"(lap) : "memory");
        }
      }
      for (const uint4& v : values) sum += v.x + v.y + v.z + v.w;
      // Without a barrier of some kind, the assembler may keep one lap of the loop.
      __syncwarp();
    }
    sync_cluster();
  });
  keep(out, __uint_as_float(sum));
}

constexpr unsigned kCopyBytes = 16384;

__global__ void bulk_rate(float* out) {
  const unsigned buffer = aligned_dynamic_shared();
  const Barrier barrier = make_barrier();
  unsigned phase = 0;
  time_run(out, 8, [&](int count) {
    if (elect_one()) {
      barrier.arrive_expecting(count * kCopyBytes);
      for (int i = 0; i < count; ++i) {
        bulk_send(neighbour(1), buffer + (1 + i % 4) * kCopyBytes, buffer, kCopyBytes, barrier);
      }
    }
    barrier.wait(phase++);
  });
}

template <Access kAccess>
void probe_access(const std::string& access) {
  auto probe_case = [&](const std::string& name, unsigned blocks, unsigned cluster,
                        unsigned distance, unsigned spread) {
    report_rate("remote." + access + ".rate." + name, kThreads * bytes_of(kAccess),
                remote_rate<kAccess>, {blocks, kThreads, kWholeSm, cluster}, distance, spread);
  };
  probe_case("own", 2, 2, 0, 1);
  for (unsigned blocks : {2, 4, 8})
    probe_case(std::string("blocks") + blocks, blocks, blocks, 1, 1);
  for (unsigned blocks : {2, 4}) {
    probe_case(std::string("blocks") + blocks + ".sms120", 120, blocks, 1, 1);
  }
  if (bytes_of(kAccess) == 4) probe_case("scattered", 2, 2, 1, 33);
}

int main(int argc, char** argv) {
  choose_probes(argc, argv);
  for (auto [blocks, distance] : {std::pair{2u, 0u}, {2, 1}, {4, 2}, {8, 1}, {8, 4}}) {
    const std::string place = std::string(".blocks") + blocks + ".distance" + distance;
    const Shape shape{blocks, 32, kWholeSm, blocks};
    report_cycles("remote.load.latency" + place, remote_latency<false>, shape, distance);
    report_cycles("remote.add.latency" + place, remote_latency<true>, shape, distance);
  }
  probe_access<kLoad4>("load4");
  probe_access<kLoad16>("load16");
  probe_access<kStore4>("store4");
  probe_access<kStore16>("store16");
  probe_access<kAdd4>("add4");
  for (unsigned blocks : {2, 4}) {
    const std::string name = std::string("remote.bulk.rate.blocks") + blocks;
    report_rate(name, kCopyBytes, bulk_rate, {blocks, 32, kWholeSm, blocks});
    report_rate(name + ".sms120", kCopyBytes, bulk_rate, {120, 32, kWholeSm, blocks});
  }
  return finish();
}
