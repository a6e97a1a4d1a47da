#pragma once

#include <optional>

#include "base/files.hpp"
#include "sim/options.hpp"

// How `warpsim` and the stand-in runtime inside a CUDA program talk. The first writes the options
// to a file and names it in a variable. The second appends an entry to a log for each thing that
// happens, so that whatever finished is known even if the program crashes.

namespace warpsim::cuda {

constexpr const char* kOptionsVariable = "WARPSIM_OPTIONS";

void write_options(const Path& file, const sim::Options& options);
sim::Options read_options(const Path& file);

class LogWriter {
 public:
  /// Fails if another process of the same run has already begun the log.
  explicit LogWriter(const Path& options_file);

  void kernel(const stats::KernelResult& kernel);
  void finished(stats::Results results);
  void failed(const std::string& error);

 private:
  File file_;
};

struct Log {
  bool began = false, finished = false;
  stats::Results results;
  std::optional<std::string> error;
};

Log read_log(const Path& options_file);

}  // namespace warpsim::cuda
