#pragma once

#include "config/profile.hpp"
#include "stats/results.hpp"

namespace warpsim::report {

/// The part of the summary that is about the whole run: copies, links, paging and each GPU.
std::string system_summary(const stats::Results& results, const config::Profile& profile);

}  // namespace warpsim::report
