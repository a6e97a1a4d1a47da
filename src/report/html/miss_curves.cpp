// A cache's miss rate against its size: the curves of one pass, and the simulated points.

#include <bit>
#include "base/text.hpp"
#include "report/html/figures.hpp"
#include "report/html/plot.hpp"
#include "report/wording.hpp"

namespace warpsim::report::html {
namespace {

using enum stats::Counter;

constexpr double kAgreement = 0.05;
constexpr size_t kMostBuffers = 6;
/// A buffer with a smaller share of the accesses is left out: the followed part may miss it.
constexpr double kLeastShare = 0.005;

struct Simulated {
  int64_t bytes;
  double miss_rate;
};

Simulated point_of(Level level, const stats::KernelResult& kernel) {
  const stats::Counters& count = kernel.counters;
  if (level == Level::l2)
    return {kernel.l2_bytes, stats::ratio(count[l2_misses], count[l2_sectors])};
  return {kernel.l1_bytes,
          stats::ratio(count[l1_load_sectors] - count[l1_load_hits], count[l1_load_sectors])};
}

std::vector<Series::Point> steps_of(const stats::MissCurve& curve, int64_t low, int64_t high) {
  std::vector<Series::Point> points{{static_cast<double>(low), curve.miss_rate(low)}};
  for (auto at = curve.misses_below.upper_bound(low); at != curve.misses_below.upper_bound(high);
       ++at) {
    points.push_back({static_cast<double>(at->first), points.back().y});
    points.push_back({static_cast<double>(at->first), curve.miss_rate(at->first)});
  }
  points.push_back({static_cast<double>(high), points.back().y});
  return points;
}

/// The size past which the curve falls by less than a point.
int64_t end_of_fall(const stats::MissCurve& curve) {
  const double floor = curve.miss_rate(stats::MissCurve::kAlways - 1);
  for (const auto& entry : curve.misses_below) {
    if (entry.first != stats::MissCurve::kAlways && curve.miss_rate(entry.first) < floor + 0.01)
      return entry.first;
  }
  return 0;
}

std::string cause_of_gap(Level level, const stats::MissCurve& curve, const Simulated& point,
                         const config::Profile& profile) {
  const std::string& policy = level == Level::l1 ? profile.l1.replacement : profile.l2.replacement;
  if (policy != "lru")
    return fmt::format("the cache replaces by '{}', and the curve is for LRU", policy);
  if (curve.miss_rate(point.bytes * 2 / 3) + kAgreement >= point.miss_rate &&
      curve.miss_rate(point.bytes * 3 / 2) - kAgreement <= point.miss_rate) {
    if (level == Level::l2 && profile.l2.partitions > 1 &&
        point.miss_rate < curve.miss_rate(point.bytes)) {
      return "the curve falls steeply there. It keeps far data in both partitions, but once a copy "
             "hits, the original ages out, so the real fall comes sooner";
    }
    return fmt::format(
        "the curve falls steeply there, and a cache with sets of {} ways fills unevenly, which "
        "moves and widens the fall",
        level == Level::l1 ? profile.l1.ways : profile.l2.ways);
  }
  if (curve.sectors < 4096)
    return "there are too few accesses for the part of the cache that the pass follows to stand "
           "for the rest";
  if (point.miss_rate < curve.miss_rate(point.bytes))
    return "a line that waits for its data cannot be evicted, so many misses in flight keep lines "
           "that LRU would lose, and warps run in another order at each size";
  return "warps run in another order at each size, and the sets and the parts of the cache that "
         "the pass does not follow can be loaded unevenly";
}

std::string verdict(Level level, const stats::MissCurve& curve,
                    const std::vector<Simulated>& points, const config::Profile& profile) {
  const auto gap = [&](const Simulated& point) {
    return std::abs(curve.miss_rate(point.bytes) - point.miss_rate);
  };
  std::map<std::string, std::vector<std::string>> sizes_by_cause;
  for (const Simulated& point : points) {
    if (gap(point) > kAgreement)
      sizes_by_cause[cause_of_gap(level, curve, point, profile)].push_back(
          fmt::format("{:.0f} points at {}", 100 * gap(point), readable_bytes(point.bytes)));
  }
  if (sizes_by_cause.empty())
    return fmt::format(" It is within {:.1f} points of the simulation.",
                       100 * gap(std::ranges::max(points, {}, gap)));
  std::string text;
  for (const auto& [cause, sizes] : sizes_by_cause)
    text += fmt::format(" It is off by {}: {}.", join(sizes), cause);
  return text;
}

}  // namespace

std::string miss_curves(Level level, const stats::MissCurves& curves,
                        const std::vector<stats::KernelResult>& simulated,
                        const config::Profile& profile, const std::string& setting) {
  const stats::MissCurves::ByBuffer& by_buffer = level == Level::l1 ? curves.l1 : curves.l2;
  const stats::MissCurve whole = stats::all_buffers(by_buffer);
  if (whole.sectors == 0) return "";
  const std::string name = level == Level::l1 ? "L1" : "L2";
  std::vector<Simulated> points;
  Series dots{"simulated", kColours[5], Series::Style::dots};
  for (const stats::KernelResult& kernel : simulated) {
    const Simulated& point = points.emplace_back(point_of(level, kernel));
    dots.points.push_back(
        {static_cast<double>(point.bytes), point.miss_rate,
         fmt::format("{}: {:.1f}% simulated, {:.1f}% in one pass", readable_bytes(point.bytes),
                     100 * point.miss_rate, 100 * whole.miss_rate(point.bytes))});
  }
  const auto [smallest, largest] = std::ranges::minmax(points, {}, &Simulated::bytes);
  const int64_t least = points.size() > 2    ? smallest.bytes / 2
                        : level == Level::l1 ? 4096
                                             : 1 << 18;
  const auto low = static_cast<int64_t>(std::bit_floor<uint64_t>(std::min(smallest.bytes, least)));
  const auto high = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(std::max(largest.bytes * 5 / 4, end_of_fall(whole) * 5 / 4)));

  std::vector<std::pair<std::string, stats::MissCurve>> buffers(by_buffer.begin(), by_buffer.end());
  std::erase_if(buffers, [&](const auto& buffer) {
    return buffer.second.sectors < kLeastShare * whole.sectors;
  });
  std::ranges::stable_sort(buffers, std::greater(),
                           [](const auto& buffer) { return buffer.second.sectors; });
  std::vector<Series> series{
      {"all accesses", kInk, Series::Style::line, steps_of(whole, low, high)}};
  for (size_t i = 0; i < std::min(buffers.size(), kMostBuffers); ++i) {
    const auto& [buffer, curve] = buffers[i];
    series.push_back(
        {fmt::format("{} ({})", shortened(buffer, 40), percent(curve.sectors / whole.sectors)),
         kColours[i < 5 ? i : 6], Series::Style::dashes, steps_of(curve, low, high)});
  }
  series.push_back(dots);
  return figure(
      fmt::format("{} miss rate at any size{}", name, setting.empty() ? "" : ": " + setting),
      plot({level == Level::l1 ? "L1 size, without shared memory" : "L2 size", Axis::Scale::octaves,
            size_label},
           {.title = level == Level::l1 ? "Load sectors that miss" : "Sectors read from DRAM",
            .label = percent,
            .covers = {1}},
           series),
      "The curve comes from reuse distances in one pass." + verdict(level, whole, points, profile));
}

}  // namespace warpsim::report::html
