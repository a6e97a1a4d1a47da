#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "base/text.hpp"
#include "stats/counters.hpp"

namespace warpsim::report {

inline std::string percent(double share) { return fmt::format("{:.0f}%", 100 * share); }

inline std::string grouped(int64_t number) {
  std::string digits = std::to_string(number);
  for (auto at = std::ssize(digits) - 3; at > (number < 0 ? 1 : 0); at -= 3) digits.insert(at, ",");
  return digits;
}

inline std::string counted(int64_t number, std::string_view noun, std::string_view plural = "s") {
  return fmt::format("{} {}{}", grouped(number), noun, number == 1 ? "" : plural);
}

inline std::string shortened(const std::string& text, size_t longest) {
  return fmt::format("{:.{}}{}", text, longest, text.size() > longest ? "..." : "");
}

inline std::string paging_text(const stats::Counters& count) {
  using enum stats::Counter;
  return fmt::format(
      "{} in {}; {} in, {} out, {} evicted", counted(count[page_faults], "fault"),
      counted(count[fault_batches], "batch", "es"), readable_bytes(count[migrated_in_bytes]),
      readable_bytes(count[migrated_out_bytes]), readable_bytes(count[evicted_bytes]));
}

/// "short latency" for stall_short_latency.
inline std::string stall_label(stats::Counter stall) {
  std::string name(
      stats::kCounters[static_cast<size_t>(stall)].name.substr(std::string_view("stall_").size()));
  std::ranges::replace(name, '_', ' ');
  return name;
}

}  // namespace warpsim::report
