// Prints how many clusters fit a Hopper card, which SMs form a GPC, and where clusters are placed.
#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <vector>

#include "probes/probe.hpp"
#include "suite/hopper/launch.hpp"

// Blocks stay long enough for a wave to be placed before any leaves.
__global__ void note_sm(unsigned* sms) {
  if (threadIdx.x == 0) asm("mov.u32 %0, %%smid;" : "=r"(sms[blockIdx.x]));
  for (const long long start = clock64(); clock64() - start < 50000;) __nanosleep(200);
}

namespace {

constexpr unsigned kThreads = 128;
// By the blocks that fit an SM.
const std::map<unsigned, unsigned> kSharedBytes = {
    {1, 160 << 10}, {2, 100 << 10}, {4, 50 << 10}, {8, 26 << 10}, {16, 0}};

int most_clusters(unsigned cluster, unsigned blocks_per_sm) {
  const LaunchConfig config(note_sm, {cluster, kThreads, kSharedBytes.at(blocks_per_sm), cluster});
  int count = 0;
  succeed(cudaOccupancyMaxActiveClusters(&count, note_sm, &config), "occupancy");
  return count;
}

std::vector<unsigned> place(unsigned blocks, unsigned cluster, unsigned blocks_per_sm) {
  std::vector<unsigned> sms(blocks);
  unsigned* noted = zeroed<unsigned>(blocks * sizeof(unsigned));
  launch(note_sm, {blocks, kThreads, kSharedBytes.at(blocks_per_sm), cluster}, noted);
  succeed(cudaMemcpy(sms.data(), noted, blocks * sizeof(unsigned), cudaMemcpyDeviceToHost), "copy");
  cudaFree(noted);
  return sms;
}

// Two SMs that ever share a cluster are in one GPC, which is named after its lowest SM.
std::vector<unsigned> find_gpcs() {
  std::vector<unsigned> gpcs(sm_count());
  std::iota(gpcs.begin(), gpcs.end(), 0);
  for (unsigned cluster : {2, 3, 4, 5, 8}) {
    for (unsigned blocks_per_sm : {1, 4}) {
      const std::vector<unsigned> sms = place(400 * cluster, cluster, blocks_per_sm);
      for (size_t i = 0; i < sms.size(); ++i) {
        const unsigned own = gpcs[sms[i]], first = gpcs[sms[i - i % cluster]];
        std::replace(gpcs.begin(), gpcs.end(), std::max(own, first), std::min(own, first));
      }
    }
  }
  return gpcs;
}

void print_gpcs(const std::vector<unsigned>& gpcs) {
  for (unsigned gpc : std::set(gpcs.begin(), gpcs.end())) {
    std::printf("GPC of SM %u, %td SMs:", gpc, std::count(gpcs.begin(), gpcs.end(), gpc));
    for (size_t sm = 0; sm < gpcs.size(); ++sm) {
      if (gpcs[sm] == gpc) std::printf(" %zu", sm);
    }
    std::puts("");
  }
}

void print_wave(unsigned cluster, unsigned blocks_per_sm, const std::vector<unsigned>& gpcs) {
  constexpr unsigned kShown = 72;
  const unsigned clusters = most_clusters(cluster, blocks_per_sm);
  const std::vector<unsigned> sms = place(clusters * cluster, cluster, blocks_per_sm);
  unsigned sharing = 0;
  for (auto first = sms.begin(); first != sms.end(); first += cluster) {
    sharing += std::set(first, first + cluster).size() < cluster;
  }
  std::printf("\n%u clusters of %u, %u blocks an SM: %zu SMs used, %u with two blocks on an SM",
              clusters, cluster, blocks_per_sm, std::set(sms.begin(), sms.end()).size(), sharing);
  std::printf("\n  GPCs:");
  for (unsigned i = 0; i < std::min(clusters, kShown); ++i)
    std::printf(" %u", gpcs[sms[i * cluster]]);
  std::printf("\n  SMs:");
  for (unsigned i = 0; i < std::min<size_t>(sms.size(), 2 * kShown); ++i) {
    std::printf("%c%u", i % cluster ? ',' : ' ', sms[i]);
  }
  std::puts("");
}

}  // namespace

int main() {
  std::puts("cudaOccupancyMaxActiveClusters for clusters of 1, 2, 4, 8 and 16");
  for (auto [blocks_per_sm, bytes] : kSharedBytes) {
    std::printf("%2u blocks an SM:", blocks_per_sm);
    for (unsigned cluster : {1, 2, 4, 8, 16})
      std::printf("%6d", most_clusters(cluster, blocks_per_sm));
    std::puts("");
  }
  std::puts("");
  const std::vector<unsigned> gpcs = find_gpcs();
  print_gpcs(gpcs);
  for (unsigned blocks_per_sm : {1, 4}) {
    for (unsigned cluster : {1, 2, 4, 8, 16}) print_wave(cluster, blocks_per_sm, gpcs);
  }
  return finish();
}
