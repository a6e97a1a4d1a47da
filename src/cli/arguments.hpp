#pragma once

#include <optional>
#include <variant>

#include "input/input.hpp"

namespace warpsim::cli {

constexpr std::string_view kDefaultGpu = "a100";

/// The command line, parsed but not yet checked against files or profiles.
struct Arguments {
  std::string command;
  input::Input::Description input;
  std::vector<std::string> gpus;  ///< Only a sweep has several. Empty unless they are given.
  std::string system;
  std::optional<int> gpu_count;
  std::vector<std::string> overrides;
  sim::Options options;
  std::string launches;
  std::string json, csv, html, timeline, output;
  bool uses_slurm = false;
  std::string slurm_flags;
  std::vector<std::string> variations;
  std::string topic;  ///< Of `reference`.
};

/// Returns an exit status instead if it has printed help or a usage error.
std::variant<Arguments, int> parse_arguments(int argc, const char* const* argv);

}  // namespace warpsim::cli
