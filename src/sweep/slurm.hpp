#pragma once

#include "sweep/job.hpp"

namespace warpsim::sweep {

/// Runs the jobs as one job array, and waits for its end. `folder` takes the script and the logs,
/// and every node must see it. `flags` go to sbatch.
void run_on_slurm(const std::vector<Job>& jobs, const Path& folder, const std::string& flags);

}  // namespace warpsim::sweep
