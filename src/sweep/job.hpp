#pragma once

#include "input/input.hpp"

namespace warpsim::sweep {

/// One point of a sweep. It needs nothing but files, so it can run in any process.
struct Job {
  /// Writes `result`, or else why it could not, to failure_file().
  void run() const;
  Path failure_file() const { return result.string() + ".failed"; }

  input::Input::Description input;  ///< Needs no building.
  sim::Options options;
  Path result;
};

/// Fails unless the program ended well.
stats::Results succeeded(input::Outcome outcome);

void run_jobs(const std::vector<Job>& jobs, int threads, bool shows_progress);

void write_jobs(const Path& file, const std::vector<Job>& jobs);
std::vector<Job> read_jobs(const Path& file);

}  // namespace warpsim::sweep
