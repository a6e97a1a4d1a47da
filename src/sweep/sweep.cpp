#include "sweep/sweep.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>

#include "base/error.hpp"
#include "base/text.hpp"
#include "config/profile_file.hpp"
#include "config/schema.hpp"
#include "report/report.hpp"
#include "sim/progress.hpp"
#include "sim/replay.hpp"
#include "stats/metrics.hpp"
#include "timing/system/system.hpp"

namespace warpsim::sweep {
namespace {

constexpr size_t kMostPoints = 100'000;

stats::Results succeeded(input::Outcome outcome) {
  if (outcome.status != 0) fail("the program ended with status {}", outcome.status);
  return std::move(outcome.results);
}

}  // namespace

Sweep::Sweep(const std::vector<std::string>& variations, sim::Options options)
    : options_(std::move(options)), points_{{{}, options_.profile}} {
  for (const std::string& variation : variations) {
    const size_t equals = variation.find('=');
    const std::vector<std::string> values = split(variation.substr(equals + 1), ",");
    if (equals == std::string::npos || values.empty())
      fail("--vary '{}' is not of the form KEY=A,B,C", variation);
    const config::Key& key = config::find_key(variation.substr(0, equals));
    if (std::ranges::find(keys_, key.name) != keys_.end())
      fail("--vary names '{}' twice", key.name);
    if (points_.size() * values.size() > kMostPoints)
      fail("a sweep can have at most {} points", kMostPoints);
    keys_.emplace_back(key.name);

    std::vector<Point> grid;
    for (const Point& point : points_) {
      for (const std::string& value : values) {
        Point& added = grid.emplace_back(point);
        key.set(added.profile, value);
        added.values.push_back(key.get(added.profile));
      }
    }
    points_ = std::move(grid);
  }
  for (const Point& point : points_) {
    with_context(describe(point), [&] {
      config::check_consistency(point.profile);
      timing::check_policies(point.profile);
    });
  }
}

std::string Sweep::describe(const Point& point) const {
  std::vector<std::string> settings;
  for (size_t i = 0; i < keys_.size(); ++i)
    settings.push_back(fmt::format("{}={}", keys_[i], point.values[i]));
  return join(settings, " ");
}

Sweep::Outcome Sweep::run(const input::Input& input) const {
  const TemporaryFolder scratch;
  const bool can_execute = input.kind() != input::Input::Kind::trace;
  sim::Options recording = options_;
  recording.profile = points_[0].profile;
  recording.trace_file = scratch / "sweep.wtrace";
  if (can_execute) {
    const input::Outcome outcome = input.run(recording);
    fmt::print("{}", outcome.printed);
    succeeded(outcome);
  }
  const trace::TraceReader reader(can_execute ? Path(recording.trace_file) : input.file());
  const trace::Observations& observed = reader.manifest().observed;

  std::vector<PointResult> results(points_.size());
  sim::Progress progress(options_.shows_progress);
  std::mutex progress_mutex;
  size_t finished = 0;
  const auto run_point = [&](size_t index) {
    sim::Options options = options_;
    options.profile = points_[index].profile;
    options.threads = 1;
    options.shows_progress = false;
    const bool executes =
        can_execute &&
        (observed.clocks || !sim::changed_observations(observed, options.profile).empty());
    try {
      results[index].results =
          executes ? succeeded(input.run(options, true)) : sim::replay(reader, options);
    } catch (const Error& error) {
      results[index].failure = error.what();
    }
    const std::lock_guard lock(progress_mutex);
    progress.show(input.file().filename().string(), ++finished, points_.size(), "points");
  };
  tbb::task_arena(std::min(options_.threads, tbb::info::default_concurrency())).execute([&] {
    tbb::parallel_for(size_t{0}, points_.size(), run_point, tbb::simple_partitioner());
  });
  return tabulate(results);
}

Sweep::Outcome Sweep::tabulate(const std::vector<PointResult>& results) const {
  size_t width = 0;
  for (const Point& point : points_) width = std::max(width, describe(point).size());
  Outcome outcome{report::csv_header(keys_),
                  fmt::format("{:<{}}  {:>12}  {:>7}  {:>7}  {:>10}\n", "All launches together",
                              width = std::max<size_t>(width, 21), "cycles", "L1 hits", "L2 hits",
                              "DRAM read")};
  std::vector<std::string> notes;
  for (size_t i = 0; i < points_.size(); ++i) {
    const Point& point = points_[i];
    if (!results[i].failure.empty()) {
      outcome.failures.push_back(fmt::format("{}: {}", describe(point), results[i].failure));
      continue;
    }
    outcome.csv += report::csv_rows(results[i].results, point.profile, point.values);
    stats::KernelResult total;
    for (const stats::KernelResult& kernel : results[i].results.kernels) {
      total.cycles += kernel.cycles;
      total.counters += kernel.counters;
    }
    const stats::Metrics metrics(total, point.profile);
    outcome.table +=
        fmt::format("{:<{}}  {:>12}  {:>6.1f}%  {:>6.1f}%  {:>10}\n", describe(point), width,
                    total.cycles, 100 * metrics.l1_hit_rate, 100 * metrics.l2_hit_rate,
                    readable_bytes(total.counters[stats::Counter::dram_read_bytes]));
    for (const std::string& note : results[i].results.notes) {
      if (std::ranges::find(notes, note) == notes.end()) notes.push_back(note);
    }
  }
  for (const std::string& note : notes) outcome.table += fmt::format("Note: {}\n", note);
  return outcome;
}

}  // namespace warpsim::sweep
