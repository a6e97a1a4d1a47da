#pragma once

#include <memory>

#include "base/files.hpp"
#include "sim/options.hpp"

namespace warpsim::input {

struct Outcome {
  stats::Results results;
  std::string printed;  ///< For standard output, before the summary.
  int status = 0;       ///< The program's own.
};

/// Whatever the user named on the command line, ready to be run any number of times.
class Input {
 public:
  enum class Kind : uint8_t { trace, accel_sim, launch_file, ptx, sources, executable };

  struct Description {
    std::vector<Path> files;
    std::vector<std::string> arguments;
    std::string nvcc_flags;
    Path runtime_folder;
    Path build_folder;  ///< A temporary one if it is empty.
  };

  /// Refuses files that are missing, or that do not go with each other or with the rest.
  static Kind check(const Description& description);
  /// Takes each file for an input of its own, except sources without a `main`, which are part of
  /// each program.
  static std::vector<Description> separate(const Description& all);

  /// Sources are built here, for `architecture`.
  Input(Description description, int64_t architecture);

  Kind kind() const { return kind_; }
  const Path& file() const { return description_.files[0]; }

  /// The same input, without anything left to build.
  Description built() const;

  /// A quiet run prints and saves nothing of its own. Several may run at once.
  Outcome run(const sim::Options& options, bool is_quiet = false) const;

 private:
  Path executable() const;

  Description description_;
  Kind kind_;
  std::unique_ptr<TemporaryFolder> build_;
};

}  // namespace warpsim::input
