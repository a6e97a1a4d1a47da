#pragma once

#include "sim/options.hpp"

// Options and results as one line of text each, for another process of the same warpsim.

namespace warpsim::sim {

std::string saved(const Options& options);
std::string saved(const stats::KernelResult& kernel);
std::string saved(const stats::Results& results);

/// Also loads the options' plug-ins, which their profile may name.
Options options_from(std::string_view text);
stats::KernelResult kernel_from(std::string_view text);
stats::Results results_from(std::string_view text);

}  // namespace warpsim::sim
