// These probes time themselves with %clock, and print "name,value,unit" lines. A program runs those
// that its argument, a regular expression, matches.
#pragma once

#include <algorithm>
#include <regex>
#include <vector>

#include "../../suite/hopper/async.hpp"
#include "../../suite/hopper/launch.hpp"
#include "../probe.hpp"

constexpr unsigned kMostFigures = 512;

inline std::regex chosen_probes("");

inline void choose_probes(int argc, char** argv) {
  if (argc > 1) chosen_probes = argv[1];
}

inline bool is_chosen(const std::string& name) { return std::regex_search(name, chosen_probes); }

inline void report(const std::string& name, double value, const char* unit = "cycles") {
  if (is_chosen(name)) std::printf("%s,%.2f,%s\n", name.c_str(), value, unit);
  std::fflush(stdout);
}

// A kernel's first parameter is where it leaves its figures.
template <class Kernel, class... Arguments>
std::vector<float> figures_of(Kernel kernel, Shape shape, const Arguments&... arguments) {
  static float* out = zeroed<float>(kMostFigures * sizeof(float));
  launch(kernel, shape, out, arguments...);
  std::vector<float> figures(kMostFigures);
  succeed(cudaMemcpy(figures.data(), out, kMostFigures * sizeof(float), cudaMemcpyDeviceToHost),
          "a probe");
  return figures;
}

template <class Kernel, class... Arguments>
double mean_of_blocks(Kernel kernel, Shape shape, const Arguments&... arguments) {
  const std::vector<float> figures = figures_of(kernel, shape, arguments...);
  double sum = 0;
  for (unsigned block = 0; block < shape.grid.x; ++block) sum += figures[block];
  return sum / shape.grid.x;
}

template <class Kernel, class... Arguments>
void report_cycles(const std::string& name, Kernel kernel, Shape shape,
                   const Arguments&... arguments) {
  if (is_chosen(name)) report(name, mean_of_blocks(kernel, shape, arguments...));
}

// For a kernel each of whose blocks moves `bytes` in a lap.
template <class Kernel, class... Arguments>
void report_rate(const std::string& name, double bytes, Kernel kernel, Shape shape,
                 const Arguments&... arguments) {
  if (!is_chosen(name)) return;
  report(name, bytes / mean_of_blocks(kernel, shape, arguments...), "bytes/cycle/SM");
}

// For a kernel that leaves one figure for each of several names.
template <class Kernel, class... Arguments>
void report_each(const std::vector<std::string>& names, Kernel kernel, Shape shape,
                 const Arguments&... arguments) {
  if (std::none_of(names.begin(), names.end(), is_chosen)) return;
  const std::vector<float> figures = figures_of(kernel, shape, arguments...);
  for (size_t i = 0; i < names.size(); ++i) report(names[i], figures[i]);
}

__device__ inline unsigned now() {
  unsigned cycles;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(cycles)::"memory");
  return cycles;
}

// A card lets a clock read pass a plain barrier, but not a branch on a barrier's result.
__device__ inline void wait_for_block() {
  if (__syncthreads_count(1) == 0) __trap();
}

__device__ inline void wait_for_cluster() {
  if (__clusterSizeInBlocks() > 1) sync_cluster();
  wait_for_block();
}

// Every thread calls run(count), which makes that many laps and waits for their end. A first pass
// warms the caches. The difference between the next two leaves out starting and draining.
template <class Run>
__device__ void time_run(float* out, int laps, Run run) {
  int difference = 0;
#pragma unroll 1
  for (int pass = 0; pass < 3; ++pass) {
    wait_for_cluster();
    const unsigned start = now();
    run(pass == 1 ? laps : 2 * laps);
    wait_for_block();
    const int taken = now() - start;
    difference = pass == 1 ? -taken : difference + taken;
  }
  wait_for_cluster();
  if (threadIdx.x == 0) out[blockIdx.x] = float(difference) / laps;
}

// The same, for threads that repeat lap(number). Unrolling hides most of the loop's own cost.
template <int kUnroll = 8, class Lap>
__device__ void time_laps(float* out, int laps, bool takes_part, Lap lap) {
  time_run(out, laps, [&](int count) {
    if (!takes_part) return;
#pragma unroll 1
    for (int first = 0; first < count; first += kUnroll) {
#pragma unroll
      for (int i = 0; i < kUnroll; ++i) lap(first + i);
    }
  });
}

// Keeps the compiler from dropping the work behind a value.
__device__ inline void keep(float* out, float value) {
  if (value == 0.123f) out[kMostFigures - 1] = value;
}

__device__ inline Barrier make_barrier(unsigned arrivals = 1) {
  __shared__ uint64_t storage;
  const Barrier barrier{shared_address(&storage)};
  if (threadIdx.x == 0) {
    barrier.init(arrivals);
    publish_barriers();
  }
  wait_for_cluster();
  return barrier;
}

// Enough to keep a second block off the SM.
constexpr unsigned kWholeSm = 160 << 10;
