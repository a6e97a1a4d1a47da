#pragma once

#include "base/files.hpp"
#include "sim/options.hpp"

namespace warpsim::cuda {

/// Builds CUDA sources into `executable` with the nvcc on PATH, for `architecture` or the nearest
/// that nvcc has.
void build_program(const std::vector<Path>& sources, const std::string& flags, int64_t architecture,
                   const Path& executable);

struct Program {
  Path executable;
  std::string shown_as;  ///< Its name in messages.
  std::vector<std::string> arguments;
  Path runtime_folder;    ///< Holds the stand-in CUDA libraries.
  bool is_quiet = false;  ///< Its standard output is dropped.
};

struct ProgramEnd {
  stats::Results results;
  int status = 0;
};

/// Runs the program with the stand-in runtime in place of CUDA's.
ProgramEnd run_program(const Program& program, const sim::Options& options);

}  // namespace warpsim::cuda
