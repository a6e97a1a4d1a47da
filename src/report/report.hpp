#pragma once

#include <string>
#include <vector>

#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::report {

std::string summary(const stats::Results& results, const config::Profile& profile);
std::string json(const stats::Results& results, const config::Profile& profile);

/// A row per launch. Each begins with `leading`, whose names are given to csv_header.
std::string csv_header(const std::vector<std::string>& leading = {});
std::string csv_rows(const stats::Results& results, const config::Profile& profile,
                     const std::vector<std::string>& leading = {});

/// The table of counters in docs/results.md.
std::string counter_reference();

}  // namespace warpsim::report
