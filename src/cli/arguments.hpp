#pragma once

#include <optional>
#include <variant>

#include "input/input.hpp"

namespace warpsim::cli {

/// The command line, parsed but not yet checked against files or profiles.
struct Arguments {
  std::string command;
  input::Input::Description input;
  std::string gpu = "a100";
  std::vector<std::string> overrides;
  sim::Options options;
  std::string launches;
  std::string json, csv, output;
  std::vector<std::string> variations;
  std::string topic;  ///< Of `reference`.
};

/// Returns an exit status instead if it has printed help or a usage error.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace warpsim::cli
