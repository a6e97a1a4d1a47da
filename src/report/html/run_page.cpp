// The page of `warpsim run --html`.

#include "base/bits.hpp"
#include "base/text.hpp"
#include "config/occupancy.hpp"
#include "report/html/figures.hpp"
#include "report/report.hpp"
#include "report/sections.hpp"
#include "report/wording.hpp"

namespace warpsim::report {
namespace {

using namespace html;
using enum stats::Counter;

std::string tiles(const stats::KernelResult& kernel, const stats::Metrics& metrics) {
  const auto tile = [](const std::string& value, std::string_view label) {
    return wrapped("div", element("b", value) + escaped(label));
  };
  return wrapped("div class=tiles",
                 tile(fmt::format("{:.2f} µs", metrics.time_us),
                      percent(metrics.launch_share) + " is launch cost") +
                     tile(grouped(kernel.cycles), "cycles") +
                     tile(grouped(kernel.counters[warp_instructions]), "warp instructions") +
                     tile(fmt::format("{:.2f}", metrics.ipc), "IPC per SM") +
                     tile(fmt::format("{:.1f}", metrics.active_lanes), "lanes active") +
                     tile(percent(metrics.achieved_occupancy), "occupancy"));
}

std::string stall_reasons(const stats::Counters& count) {
  const auto bar = [&](const std::string& label, stats::Counter counter) {
    const double share = stats::ratio(count[counter], count[warp_cycles]);
    return Bar{label, share, fmt::format("{:.1f}%", 100 * share),
               kStates[state_of(counter)].colour};
  };
  std::vector<Bar> list{bar("issuing", issue_cycles)};
  for (const stats::CounterInfo& stall : stats::stalls_by_size(count))
    list.push_back(bar(stall_label(stall.counter), stall.counter));
  return figure("Stall reasons", bars(list),
                "What warps do in the cycles for which they are resident.");
}

std::string unit_use(const stats::Metrics& metrics) {
  std::vector<Bar> list;
  for (const stats::Utilisation& unit : metrics.utilisation)
    list.push_back({std::string(unit.label), unit.share, percent(unit.share)});
  return figure("Unit use", bars(list),
                "Of each unit's peak, over the whole GPU and without the launch cost.");
}

std::string occupancy_limits(const stats::KernelResult& kernel, const stats::Metrics& metrics,
                             const config::Profile& profile) {
  const auto threads = static_cast<int64_t>(kernel.block.volume());
  std::vector<Bar> list;
  for (const auto& [resource, blocks] : config::occupancy_limits(
           profile, {threads, kernel.registers, static_cast<int64_t>(kernel.shared_bytes)})) {
    const bool is_unlimited = blocks == config::kUnlimited;
    list.push_back({"by " + std::string(resource),
                    is_unlimited
                        ? 1
                        : stats::ratio(blocks * ceil_div(threads, kWarpSize), profile.sm.max_warps),
                    is_unlimited ? "no limit" : counted(blocks, "block"),
                    resource == kernel.occupancy_limit ? kColours[5] : kStates.back().colour});
  }
  list.push_back(
      {"possible", metrics.theoretical_occupancy, percent(metrics.theoretical_occupancy)});
  list.push_back({"achieved", metrics.achieved_occupancy, percent(metrics.achieved_occupancy)});
  return figure("Occupancy limits", bars(list),
                fmt::format("The share of an SM's {} warps that each resource allows. A block has "
                            "{} with {} registers each{}, and {} of "
                            "shared memory. The grid is {:.3g} times what the GPU holds at once.",
                            profile.sm.max_warps, counted(threads, "thread"), kernel.registers,
                            kernel.registers_estimated ? " (estimated)" : "",
                            readable_bytes(kernel.shared_bytes),
                            stats::ratio(static_cast<int64_t>(kernel.grid.volume()),
                                         kernel.blocks_per_sm * profile.sm.count)));
}

std::string all_counters(const stats::Counters& count) {
  std::vector<std::vector<std::string>> rows{{"Counter", "Meaning", "Value"}};
  for (const stats::CounterInfo& info : stats::kCounters)
    rows.push_back(
        {std::string(info.name), std::string(info.meaning), grouped(count[info.counter])});
  for (const auto& [name, value] : count.of_policies)
    rows.push_back({name, "Counted by a policy", grouped(value)});
  return wrapped("details", element("summary", "All counters") + table(rows, 2));
}

std::string id_of(const Section& section) { return fmt::format("launch{}", section.total.launch); }

std::string kernel_section(const Section& section, const stats::Results& results,
                           const config::Profile& profile) {
  const stats::KernelResult& kernel = section.total;
  const stats::Metrics metrics(kernel, profile, section.launches);
  const stats::KernelDetails details = section.details(results);
  const std::vector<SourceLine> lines = source_lines(details);
  const std::vector<SourceLine> worst = worst_lines(lines);
  return wrapped(
      "section id=" + id_of(section),
      element("h2", section.name()) + element("p class=subtitle", section.subtitle()) +
          wrapped("div class=verdict",
                  element("small", "Bottleneck") +
                      element("p", stats::bottleneck(kernel, metrics, profile)) +
                      worst_list(lines, worst, id_of(section))) +
          tiles(kernel, metrics) +
          figures(roofline(kernel, profile) + memory_diagram(kernel, metrics, profile) +
                  stall_reasons(kernel.counters) + source_view(lines, worst, id_of(section)) +
                  warp_chart(details.charts, profile) + activity(details.charts, profile) +
                  unit_use(metrics) + occupancy_limits(kernel, metrics, profile) +
                  miss_curves(Level::l1, details.curves, {kernel}, profile) +
                  miss_curves(Level::l2, details.curves, {kernel}, profile)) +
          all_counters(kernel.counters));
}

std::string contents(const Sections& sections, const stats::Results& results,
                     const config::Profile& profile) {
  const int64_t all_cycles = total_of(results).cycles;
  std::string html;
  for (const Section& section : sections.shown) {
    html += wrapped("li", element("a href=#" + id_of(section), section.name()) +
                              fmt::format(": {:.2f} µs, {} of the kernels' time",
                                          stats::microseconds(section.total.cycles, profile),
                                          percent(stats::ratio(section.total.cycles, all_cycles))));
  }
  if (sections.left_out > 0)
    html += element("li", fmt::format("--kernel shows the {} shorter kernels.", sections.left_out));
  return wrapped("ul", html);
}

}  // namespace

std::string page(const stats::Results& results, const config::Profile& profile,
                 const std::string& title) {
  const Sections sections(results);
  std::string body = sections.shown.size() > 1 ? contents(sections, results, profile) : "";
  for (const std::string& note : results.notes) body += element("p class=note", "Note: " + note);
  for (const Section& section : sections.shown) body += kernel_section(section, results, profile);
  return document(title,
                  fmt::format("Simulated by warpsim on {}: {}, {:.2f} µs in all, copies included",
                              profile.name, counted(std::ssize(results.kernels), "launch", "es"),
                              stats::microseconds(results.cycles, profile)),
                  body);
}

}  // namespace warpsim::report
