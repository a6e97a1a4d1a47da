#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::report {

std::string summary(const stats::Results& results, const config::Profile& profile);
std::string json(const stats::Results& results, const config::Profile& profile);
/// A row per launch.
std::string csv(const stats::Results& results, const config::Profile& profile);
/// One self-contained HTML page.
std::string page(const stats::Results& results, const config::Profile& profile,
                 const std::string& title);

/// For Perfetto.
std::string timeline(const stats::Results& results, const config::Profile& profile);

/// What changed between two files that json() wrote.
std::string comparison(const Path& first, const Path& second);

/// The table in docs/counters.md.
std::string counter_reference();

}  // namespace warpsim::report
