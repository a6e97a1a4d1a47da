#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpsim {

/// Splits at spaces, except inside quotes.
std::vector<std::string> split_flags(const std::string& flags);

struct Process {
  std::vector<std::string> command;                ///< No shell is involved.
  std::map<std::string, std::string> environment;  ///< Changes to this process's own.
  std::optional<Path> output;                      ///< Replaces standard output.

  struct End {
    int status = 0;  ///< As a shell reports it.
    int signal = 0;
  };
  /// Runs it to its end.
  End run() const;
};

}  // namespace warpsim
