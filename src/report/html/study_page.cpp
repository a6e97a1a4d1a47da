// The page of a sweep. Each input has figures for each of its kernels.

#include <span>

#include "base/files.hpp"
#include "base/text.hpp"
#include "config/schema.hpp"
#include "report/html/figures.hpp"
#include "report/html/plot.hpp"
#include "report/sections.hpp"
#include "report/study.hpp"
#include "report/wording.hpp"

namespace warpsim::report {
namespace {

using namespace html;
using enum stats::Counter;

constexpr size_t kMostKernels = 8, kMostRows = 400, kMostBars = 40;

/// Some launches at one point.
struct Sample {
  const Study::Point* point;
  stats::KernelResult kernel;
};

struct Measure {
  std::string_view title, axis;
  double (*of)(const Sample&);
  std::string (*label)(double);
};

const std::array kMeasures{
    Measure{"Time", "Microseconds",
            [](const Sample& s) { return stats::microseconds(s.kernel.cycles, s.point->profile); },
            compact},
    Measure{"DRAM traffic", "MiB read and written",
            [](const Sample& s) {
              return stats::ratio(
                  s.kernel.counters[dram_read_bytes] + s.kernel.counters[dram_write_bytes],
                  1 << 20);
            },
            compact},
    Measure{"L2 hits", "Share of sectors",
            [](const Sample& s) { return stats::Metrics(s.kernel, s.point->profile).l2_hit_rate; },
            percent},
    Measure{"L1 hits", "Share of load sectors",
            [](const Sample& s) { return stats::Metrics(s.kernel, s.point->profile).l1_hit_rate; },
            percent}};

/// Null for a column of names.
const config::Key* numeric_key(const std::string& column) {
  if (column == "input" || column == "gpu") return nullptr;
  const config::Key& key = config::find_key(column);
  return std::holds_alternative<config::Key::Field<int64_t>>(key.field) ? &key : nullptr;
}

/// The point's settings, apart from its input and the column `skipped`.
std::string others(const Study& study, const Study::Point& point, std::string_view skipped = "") {
  std::vector<std::string> settings;
  for (size_t i = 0; i < study.columns.size(); ++i) {
    const std::string& column = study.columns[i];
    if (column != skipped && column != "input")
      settings.push_back(numeric_key(column) != nullptr ? column + "=" + point.values[i]
                                                        : point.values[i]);
  }
  return join(settings);
}

/// Ticks go on the values that were simulated, as far as their labels have room.
Axis axis_of(const config::Key& key, const std::set<double>& values) {
  const double low = *values.begin();
  const double high = *values.rbegin();
  const bool is_log = low > 0 && values.size() > 2 &&
                      *std::next(values.begin(), std::ssize(values) / 2) < low + (high - low) / 3.5;
  Axis axis{
      std::string(key.name), is_log ? Axis::Scale::octaves : Axis::Scale::linear,
      [&key](double value) { return config::format_quantity(std::llround(value), key.unit); }};
  const auto along = [&](double value) {
    return is_log ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  };
  const std::vector<double> all(values.begin(), values.end());
  const auto is_too_close = [&](double left, double right) {
    return along(right) - along(left) <
           0.012 * static_cast<double>(axis.label(left).size() + axis.label(right).size() + 3);
  };
  for (size_t stride = 1; axis.ticks.empty() ||
                          std::ranges::adjacent_find(axis.ticks, is_too_close) != axis.ticks.end();
       ++stride) {
    axis.ticks.clear();
    for (size_t i = 0; i < all.size(); i += stride) axis.ticks.push_back(all[i]);
  }
  return axis;
}

std::string curves_along(const config::Key& key, const Measure& measure, const Study& study,
                         const std::vector<Sample>& samples) {
  const size_t column = std::ranges::find(study.columns, key.name) - study.columns.begin();
  std::vector<Series> series;
  std::set<double> values;
  bool has_more = false;
  for (const Sample& sample : samples) {
    const std::string name = others(study, *sample.point, key.name);
    const size_t index = std::ranges::find(series, name, &Series::name) - series.begin();
    has_more |= index == kColours.size();
    if (index == kColours.size()) continue;
    if (index == series.size())
      series.push_back({name, kColours[index], Series::Style::dotted_line});
    const auto x =
        static_cast<double>(config::parse_quantity(sample.point->values[column], key.unit));
    values.insert(x);
    series[index].points.push_back(
        {x, measure.of(sample),
         fmt::format("{}: {}", others(study, *sample.point), measure.label(measure.of(sample)))});
  }
  for (Series& one : series) std::ranges::sort(one.points, {}, &Series::Point::x);
  const double least_top = measure.label == percent ? 1 : 0;
  return figure(
      fmt::format("{} against {}", measure.title, key.name),
      plot(axis_of(key, values),
           {.title = std::string(measure.axis), .label = measure.label, .covers = {least_top}},
           series),
      has_more ? "The first combinations of the other settings; results.csv has all." : "");
}

std::string bars_of(const Measure& measure, const Study& study,
                    const std::vector<Sample>& samples) {
  const double most =
      measure.label == percent ? 1 : measure.of(std::ranges::max(samples, {}, measure.of));
  std::vector<Bar> list;
  for (const Sample& sample : std::span(samples).first(std::min(samples.size(), kMostBars)))
    list.push_back({others(study, *sample.point), most > 0 ? measure.of(sample) / most : 0,
                    measure.label(measure.of(sample))});
  return figure(
      measure.title, bars(list),
      fmt::format("{}.{}", measure.axis,
                  samples.size() > kMostBars ? " results.csv has the other points." : ""));
}

/// The curves of each point that made some, with the points that differ from it only in size.
std::string one_pass_curves(const Study& study, const std::vector<Sample>& samples,
                            const std::string& group) {
  std::string html;
  for (const auto& [level, key] :
       {std::pair(Level::l2, "l2.size"), std::pair(Level::l1, "l1.size")}) {
    for (const Sample& maker : samples) {
      if (!maker.point->has_curves) continue;
      const stats::Results& results = maker.point->results;
      const Sections sections(results, SIZE_MAX);
      const std::string setting = others(study, *maker.point, key);
      std::vector<stats::KernelResult> simulated;
      for (const Sample& sample : samples) {
        if (others(study, *sample.point, key) == setting) simulated.push_back(sample.kernel);
      }
      html += miss_curves(
          level, std::ranges::find(sections.shown, group, &Section::group)->details(results).curves,
          simulated, maker.point->profile, setting);
    }
  }
  return html;
}

std::string verdict(const Study& study, const std::vector<Sample>& samples) {
  const auto time = kMeasures[0].of;
  const Sample& best = *std::ranges::min_element(samples, {}, time);
  const Sample& worst = *std::ranges::max_element(samples, {}, time);
  const std::string text =
      time(worst) < 1.01 * time(best)
          ? fmt::format("Every point takes {:.2f} µs, to within 1%.", time(best))
          : fmt::format("Fastest with {}: {:.2f} µs. That is {:.2f} times as fast as with {}.",
                        others(study, *best.point), time(best), time(worst) / time(best),
                        others(study, *worst.point));
  return wrapped("div class=verdict", element("p", text));
}

/// `group` is empty for all launches together.
std::string part(const Study& study, const std::string& title, const std::string& subtitle,
                 const std::vector<Sample>& samples, const std::string& group) {
  std::vector<Measure> measures{kMeasures[0]};
  for (const Measure& measure : std::span(kMeasures).subspan(1)) {
    if (measure.of(std::ranges::max(samples, {}, measure.of)) > 0) measures.push_back(measure);
  }
  std::string html;
  for (const std::string& column : study.columns) {
    const config::Key* key = numeric_key(column);
    if (key == nullptr) continue;
    for (const Measure& measure : std::span(measures).first(html.empty() ? measures.size() : 1))
      html += curves_along(*key, measure, study, samples);
  }
  if (html.empty() && samples.size() > 1) {
    for (const Measure& measure : measures) html += bars_of(measure, study, samples);
  }
  if (!group.empty()) html += one_pass_curves(study, samples, group);
  return wrapped("section", element("h2", title) + element("p class=subtitle", subtitle) +
                                verdict(study, samples) + figures(html));
}

std::string input_parts(const Study& study, const std::vector<const Study::Point*>& points,
                        const std::string& prefix) {
  std::vector<Sample> totals;
  std::map<std::string, std::vector<Sample>> by_group;
  for (const Study::Point* point : points) {
    totals.push_back({point, total_of(point->results)});
    const Sections sections(point->results, SIZE_MAX);
    for (const Section& section : sections.shown)
      by_group[section.group].push_back({point, section.total});
  }
  const Sections sections(points[0]->results, kMostKernels);
  std::string html =
      by_group.size() < 2
          ? ""
          : part(study, prefix + "All launches together",
                 counted(std::ssize(points[0]->results.kernels), "launch", "es"), totals, "");
  for (const Section& section : sections.shown)
    html += part(study, prefix + section.name(), section.subtitle(), by_group.at(section.group),
                 section.group);
  return html;
}

std::string points_table(const Study& study) {
  std::vector<std::vector<std::string>> rows{study.columns};
  rows[0].insert(rows[0].end(), {"Cycles", "µs", "DRAM MiB", "L2 hits", "L1 hits"});
  for (const Study::Point& point : study.points) {
    if (!point.failure.empty() || rows.size() > kMostRows) continue;
    const Sample sample{&point, total_of(point.results)};
    rows.push_back(point.values);
    rows.back().push_back(grouped(sample.kernel.cycles));
    for (const Measure& measure : kMeasures)
      rows.back().push_back(measure.label(measure.of(sample)));
  }
  return wrapped(
      "section",
      element("h2", "Points") +
          element("p class=subtitle",
                  "All launches together. results.csv has every point, launch and counter.") +
          html::table(rows, study.columns.size()));
}

}  // namespace

std::string page(const Study& study) {
  std::vector<std::string> inputs, gpus;
  std::map<std::string, std::vector<const Study::Point*>> finished;
  std::set<std::string> notes;
  for (const Study::Point& point : study.points) {
    if (!std::ranges::contains(inputs, point.input)) inputs.push_back(point.input);
    if (point.has_curves && !std::ranges::contains(gpus, point.profile.name))
      gpus.push_back(point.profile.name);
    for (const std::string& note : point.results.notes) notes.insert("Note: " + note);
    point.failure.empty()
        ? finished[point.input].push_back(&point)
        : void(notes.insert(fmt::format("{} failed: {}", study.describe(point), point.failure)));
  }
  std::string body;
  for (const std::string& note : notes) body += element("p class=note", note);
  for (const std::string& input : inputs) {
    if (finished.contains(input))
      body += input_parts(study, finished[input],
                          inputs.size() > 1 ? Path(input).filename().string() + ": " : "");
  }
  for (std::string& input : inputs) input = Path(input).filename();
  return document(join(inputs),
                  fmt::format("A sweep of {}, simulated by warpsim on {}",
                              counted(std::ssize(study.points), "point"), join(gpus)),
                  body + points_table(study));
}

}  // namespace warpsim::report
