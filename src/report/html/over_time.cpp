// One launch over time: the whole GPU, and the warps of one SM.

#include <fmt/compile.h>

#include "report/html/figures.hpp"
#include "report/html/plot.hpp"
#include "report/wording.hpp"

namespace warpsim::report::html {

std::string activity(const stats::Charts& charts, const config::Profile& profile) {
  const std::vector<stats::ActivitySample>& samples = charts.activity;
  if (samples.size() < 2) return "";
  const auto core = static_cast<double>(profile.clock.core);
  const double l2_peak = peak_l2_bandwidth(profile) / 32 / core;
  std::vector<Series> series{{"resident warps", kColours[7], Series::Style::area},
                             {"issue", kColours[2], Series::Style::line},
                             {"L2", kColours[1], Series::Style::line},
                             {"DRAM", kColours[0], Series::Style::line}};
  Axis time{.title = "Cycle", .covers = {0, static_cast<double>(samples.back().cycle)}};
  time.ticks = round_ticks(time.covers[1], 8);
  if (time.ticks.back() > time.covers[1]) time.ticks.pop_back();
  for (size_t i = 1; i < samples.size(); ++i) {
    const stats::ActivitySample& before = samples[i - 1];
    const stats::ActivitySample& after = samples[i];
    const int64_t cycles = after.cycle - before.cycle;
    const std::array shares{stats::ratio(before.resident_warps + after.resident_warps,
                                         2 * profile.sm.count * profile.sm.max_warps),
                            stats::ratio(after.issue_cycles - before.issue_cycles,
                                         cycles * profile.sm.count * profile.sm.sub_cores),
                            stats::ratio(after.l2_sectors - before.l2_sectors, cycles) / l2_peak,
                            stats::ratio(after.dram_bytes - before.dram_bytes, cycles) * core /
                                profile.peak_dram_bandwidth()};
    for (size_t line = 0; line < series.size(); ++line)
      series[line].points.push_back(
          {static_cast<double>(before.cycle + after.cycle) / 2, std::min(shares[line], 1.0)});
  }
  return figure("Activity over time",
                plot(time, {.title = "Share of the peak", .label = percent, .covers = {1}}, series),
                fmt::format("The whole GPU during launch {}. The quiet start is the launch cost.",
                            charts.launch));
}

std::string warp_chart(const stats::Charts& charts, const config::Profile& profile) {
  if (charts.spans.empty()) return "";
  constexpr int kWidth = 1280, kLeft = 84, kGap = 10;
  const int64_t first = std::ranges::min(charts.spans, {}, &stats::WarpSpan::from).from;
  const int64_t cycles = std::ranges::max(charts.spans, {}, &stats::WarpSpan::to).to - first;
  const int64_t slots = std::ranges::max(charts.spans, {}, &stats::WarpSpan::slot).slot + 1;
  const int64_t cores = std::min(profile.sm.sub_cores, slots);
  const int64_t per_core = (slots + cores - 1) / cores;
  const int64_t pitch = std::clamp<int64_t>(400 / (cores * per_core), 4, 14);
  const int64_t core_height = (per_core + 1) * pitch + kGap;
  const double scale = stats::ratio(kWidth - kLeft - 24, cycles);

  std::vector<std::string> paths(kStates.size());
  for (const stats::WarpSpan& span : charts.spans) {
    const auto draw = [&](int64_t row) {
      fmt::format_to(std::back_inserter(paths[state_of(span.state)]), FMT_COMPILE("M{} {}h{}"),
                     span.from - first, span.slot % cores * core_height + row * pitch + pitch / 2,
                     span.to - span.from);
    };
    draw(1 + span.slot / cores);
    if (span.state == stats::Counter::issue_cycles) draw(0);
  }
  std::string drawing;
  // Issues are the thinnest, so they go on top.
  for (size_t state = paths.size(); state-- > 0;)
    drawing += fmt::format(R"(<path d="{}" stroke="{}"/>)", paths[state], kStates[state].colour);
  std::string html =
      wrapped(fmt::format(R"svg(g transform="translate({} 2)scale({:.5f} 1)" stroke-width="{}")svg",
                          kLeft, scale, pitch - 1),
              drawing);
  for (int64_t core = 0; core < cores; ++core)
    html += fmt::format(R"(<text y="{}">Scheduler {}</text>)",
                        core * core_height + per_core * pitch / 2 + 6, core);
  const int64_t base = cores * core_height;
  const double step = round_ticks(static_cast<double>(cycles), 13)[1];
  for (auto tick = static_cast<int64_t>(std::ceil(static_cast<double>(first) / step));
       step * static_cast<double>(tick) <= static_cast<double>(first + cycles); ++tick) {
    const double cycle = step * static_cast<double>(tick);
    html += fmt::format(
        R"(<path d="M{0:.1f} {1}v-4" stroke="#566070"/><text x="{0:.1f}" y="{1}" dy="13" text-anchor="middle">{2:g}</text>)",
        kLeft + (cycle - static_cast<double>(first)) * scale, base, cycle);
  }
  html += fmt::format(R"(<text y="{}">Cycle</text>)", base + 13);
  return figure(
      "Warps of one SM, cycle by cycle",
      wrapped("div class=scrolls", svg(kWidth, static_cast<int>(base) + 20, html)) +
          legend(kStates),
      fmt::format(
          "The first {} after the first issue of launch {}. Each scheduler has a row with all of "
          "its issues, and then a row for each warp. Waits are hidden where that top row is full.",
          counted(cycles, "cycle"), charts.launch),
      true);
}

}  // namespace warpsim::report::html
