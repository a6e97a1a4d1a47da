#pragma once

#include "base/files.hpp"
#include "ptx/module.hpp"
#include "sim/options.hpp"

namespace warpsim::launch {

struct Outcome {
  stats::Results results;
  std::string printed;  ///< What the file's `outputs` have to say.
};

/// Runs a launch file; docs/launch-files.md describes them. Outputs are saved only if `saves`.
Outcome run_launch_file(const Path& path, sim::Options options, bool saves = true);

/// A launch file for the module's kernels, for the user to fill in.
std::string launch_file_template(const ptx::Module& module);

}  // namespace warpsim::launch
