#pragma once

#include <optional>

#include "input/input.hpp"
#include "report/study.hpp"

namespace warpsim::sweep {

/// A what-if study: each input on each GPU, with each combination of the varied keys' values.
struct Plan {
  std::vector<input::Input::Description> inputs;
  std::vector<config::Profile> gpus;
  std::vector<std::string> variations;  ///< As Grid takes them.
  sim::Options options;
  Path folder;
  std::optional<std::string> slurm_flags;  ///< If set, the points run as a job array.
};

/// Executes each input once for each GPU, and replays its trace for each point. A point that
/// changes something that the execution saw is executed again. Finished points are kept in the
/// plan's folder, under a hash of their trace and options, and are not run a second time.
report::Study run(const Plan& plan);

}  // namespace warpsim::sweep
