// The timeline, in the JSON trace event format that Perfetto and chrome://tracing open.

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "report/report.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kLinksProcess = 100;

int process_of(int device) { return device + 2; }

class Timeline {
 public:
  explicit Timeline(const config::Profile& profile) : profile_(profile) {}

  void name_process(int process, const std::string& name) {
    add({{"ph", "M"}, {"name", "process_name"}, {"pid", process}, {"args", {{"name", name}}}});
  }

  /// They come in order of their start. A track has as many rows as it needs.
  void add_bar(stats::Span span) {
    const int process = process_of(span.device);
    std::vector<Row>& rows = rows_[{process, span.track}];
    // A launch's head start lies under the kernel before it.
    const int64_t slack = span.figures.contains("launch") ? profile_.launch.overlap : 0;
    auto row = std::ranges::find_if(rows, [&](const Row& other) {
      return other.free <= span.start_cycle + slack && other.free < span.end_cycle;
    });
    if (row == rows.end()) {
      row = rows.insert(row, {++threads_});
      add({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", process},
           {"tid", row->thread},
           {"args", {{"name", span.track}}}});
    }
    span.start_cycle = std::max(span.start_cycle, std::exchange(row->free, span.end_cycle));
    add({{"ph", "X"},
         {"name", span.name},
         {"pid", process},
         {"tid", row->thread},
         {"ts", microseconds(nanoseconds(span.start_cycle))},
         {"dur", microseconds(nanoseconds(span.end_cycle) - nanoseconds(span.start_cycle))},
         {"args", span.figures}});
  }

  /// `values` are by cycle.
  void add_counter(int process, const std::string& name, const std::string& unit,
                   const std::map<int64_t, double>& values) {
    for (const auto& [cycle, value] : values) {
      add({{"ph", "C"},
           {"name", name},
           {"pid", process},
           {"ts", microseconds(nanoseconds(cycle))},
           {"args", {{unit, std::round(value * 100) / 100}}}});
    }
  }

  std::string text() const {
    return "{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n" + events_ + "\n]}\n";
  }

 private:
  struct Row {
    int thread;
    int64_t free = 0;
  };

  /// Rounded first, so that bars that touch do not overlap.
  int64_t nanoseconds(int64_t cycle) const {
    return std::llround(stats::microseconds(cycle, profile_) * 1e3);
  }
  static double microseconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

  void add(const Json& event) {
    events_ +=
        (events_.empty() ? "" : ",\n") + event.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  const config::Profile& profile_;
  std::map<std::pair<int, std::string>, std::vector<Row>> rows_;
  int threads_ = kLinksProcess;
  std::string events_;
};

void add_queues(Timeline& timeline, const std::vector<stats::Span>& spans) {
  std::map<std::pair<int, std::string>, std::map<int64_t, double>> changes;
  for (const stats::Span& span : spans) {
    if (span.queued_cycles == 0) continue;
    ++changes[{span.device, span.track}][span.start_cycle - span.queued_cycles];
    --changes[{span.device, span.track}][span.start_cycle];
  }
  for (auto& [track, depths] : changes) {
    double depth = 0;
    for (auto& entry : depths) entry.second = depth += entry.second;
    timeline.add_counter(process_of(track.first), track.second + " queue", "commands", depths);
  }
}

}  // namespace

std::string timeline(const stats::Results& results, const config::Profile& profile) {
  Timeline timeline(profile);
  timeline.name_process(process_of(-1), "Host");
  for (int device = 0; device < std::ssize(results.devices); ++device)
    timeline.name_process(process_of(device), fmt::format("GPU {} ({})", device, profile.name));
  timeline.name_process(kLinksProcess, "Links");

  std::vector<stats::Span> spans = results.spans;
  std::ranges::stable_sort(spans, {}, &stats::Span::start_cycle);
  for (const stats::Span& span : spans) timeline.add_bar(span);
  add_queues(timeline, spans);
  for (const stats::LinkResult& link : results.links) {
    std::map<int64_t, double> rates;
    for (const auto& [start, end, bytes] : link.bursts) {
      rates[start] =
          stats::ratio(bytes, end - start) * static_cast<double>(profile.clock.core) / 1e9;
      rates[end] = 0;
    }
    timeline.add_counter(kLinksProcess, fmt::format("{} {} to {}", link.kind, link.from, link.to),
                         "GB/s", rates);
  }
  return timeline.text();
}

}  // namespace warpsim::report
