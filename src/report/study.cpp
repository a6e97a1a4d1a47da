#include "report/study.hpp"

#include "base/text.hpp"
#include "report/sections.hpp"
#include "report/wording.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {

std::string Study::describe(const Point& point) const {
  std::vector<std::string> settings;
  for (size_t i = 0; i < columns.size(); ++i)
    settings.push_back(fmt::format("{}={}", columns[i], point.values[i]));
  return join(settings, " ");
}

std::string table(const Study& study) {
  constexpr std::string_view kHeading = "All launches together";
  size_t width = kHeading.size();
  for (const Study::Point& point : study.points)
    width = std::max(width, study.describe(point).size());
  std::string text = fmt::format("{:<{}}  {:>12}  {:>7}  {:>7}  {:>10}\n", kHeading, width,
                                 "cycles", "L1 hits", "L2 hits", "DRAM read");
  std::vector<std::string> notes;
  for (const Study::Point& point : study.points) {
    if (!point.failure.empty()) continue;
    const stats::KernelResult total = total_of(point.results);
    const stats::Metrics metrics(total, point.profile);
    text += fmt::format("{:<{}}  {:>12}  {:>6.1f}%  {:>6.1f}%  {:>10}\n", study.describe(point),
                        width, total.cycles, 100 * metrics.l1_hit_rate, 100 * metrics.l2_hit_rate,
                        readable_bytes(total.counters[stats::Counter::dram_read_bytes]));
    for (const std::string& note : point.results.notes) {
      if (!std::ranges::contains(notes, note)) notes.push_back(note);
    }
  }
  for (const std::string& note : notes) text += fmt::format("Note: {}\n", note);
  return text;
}

}  // namespace warpsim::report
