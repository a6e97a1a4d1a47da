#pragma once

#include "support/bench.hpp"

// Times a body of code at two lengths, so that the cost of starting and ending cancels, in a second
// launch, when the instruction caches are warm.

namespace warpsim::test {

constexpr int kSteps = 48;

struct Loop {
  std::string before, step, after;
  uint32_t threads = 32;
  uint32_t cluster_blocks = 1;  ///< The grid is one cluster.
};

inline stats::KernelResult run_steps(const config::Profile& gpu, const Loop& loop, int steps) {
  std::string body = loop.before;
  for (int i = 0; i < steps; ++i) body += loop.step + "\n";
  const std::string cluster =
      loop.cluster_blocks > 1 ? fmt::format(".reqnctapercluster {}", loop.cluster_blocks) : "";
  Bench bench(kernel_with(body + loop.after, cluster), gpu);
  const uint64_t buffer = bench.allocate(1 << 20);
  bench.at<uint64_t>(buffer) = buffer;
  bench.run("k", {loop.cluster_blocks}, {loop.threads}, {buffer});
  return bench.run("k", {loop.cluster_blocks}, {loop.threads}, {buffer});
}

inline double per_step(const config::Profile& gpu, const Loop& loop) {
  return static_cast<double>(run_steps(gpu, loop, 2 * kSteps).cycles -
                             run_steps(gpu, loop, kSteps).cycles) /
         kSteps;
}

}  // namespace warpsim::test
