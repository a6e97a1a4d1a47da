#include "sweep/sweep.hpp"

#include <boost/container_hash/hash.hpp>
#include <boost/interprocess/sync/file_lock.hpp>

#include "base/error.hpp"
#include "sim/replay.hpp"
#include "sim/saved.hpp"
#include "sweep/grid.hpp"
#include "sweep/slurm.hpp"
#include "timing/system/system.hpp"

namespace warpsim::sweep {
namespace {

namespace fs = std::filesystem;
using input::Input;
using Point = report::Study::Point;

void hash_contents(size_t& hash, const Path& path) {
  constexpr uint64_t kPiece = 1 << 20;
  const File file = File::open(path);
  for (uint64_t size = file.size(), at = 0; at < size; at += kPiece)
    boost::hash_combine(hash, std::hash<std::string>()(file.read(at, std::min(kPiece, size - at))));
}

class Sweep {
 public:
  explicit Sweep(const Plan& plan)
      : plan_(plan), grid_(plan.variations), state_(fs::absolute(plan.folder) / ".warpsim") {
    if (plan.inputs.size() * plan.gpus.size() * grid_.size() > kMostPoints)
      fail("a sweep can have at most {} points", kMostPoints);
    study_.columns = leading("input", "gpu");
    for (const std::string& key : grid_.keys()) study_.columns.push_back(key);
    for (const Input::Description& input : plan.inputs) {
      Input::check(input);
      for (const config::Profile& gpu : plan.gpus) add_points(input.files[0], gpu);
    }
    if (std::ranges::none_of(study_.points, &std::string::empty, &Point::failure))
      fail("{}: {}", study_.describe(study_.points[0]), study_.points[0].failure);
    jobs_.resize(study_.points.size());
    hash_contents(simulator_hash_, "/proc/self/exe");
    for (const std::string& plugin : plan.options.plugins) hash_contents(simulator_hash_, plugin);
  }

  report::Study run() {
    fs::create_directories(state_ / "points");
    if (!fs::exists(state_ / "lock")) File::create(state_ / "lock");
    boost::interprocess::file_lock lock((state_ / "lock").c_str());
    if (!lock.try_lock()) fail("another sweep is writing to {}", plan_.folder.string());
    for (size_t first = 0; first < jobs_.size(); first += grid_.size()) prepare(first);

    std::vector<Job> pending;
    size_t done = 0;
    for (const std::optional<Job>& job : jobs_) {
      if (!job) continue;
      fs::remove(job->failure_file());
      if (fs::exists(job->result))
        ++done;
      else
        pending.push_back(*job);
    }
    if (done > 0)
      sim::warn(fmt::format("{} of the {} points are already done", done, jobs_.size()));
    if (plan_.slurm_flags && !pending.empty()) {
      run_on_slurm(pending, state_ / "work/slurm", *plan_.slurm_flags);
    } else {
      run_jobs(pending, plan_.options.threads, plan_.options.shows_progress);
    }
    gather();
    return std::move(study_);
  }

 private:
  /// The columns before the varied keys.
  std::vector<std::string> leading(const std::string& input, const std::string& gpu) const {
    std::vector<std::string> cells;
    if (plan_.inputs.size() > 1) cells.push_back(input);
    if (plan_.gpus.size() > 1) cells.push_back(gpu);
    return cells;
  }

  void add_points(const std::string& input, const config::Profile& gpu) {
    for (size_t index = 0; index < grid_.size(); ++index) {
      Point& point = study_.points.emplace_back(Point{leading(input, gpu.name), input, gpu});
      for (const std::string& value : grid_.apply(index, point.profile))
        point.values.push_back(value);
      with_context(study_.describe(point), [&] { timing::check_policies(point.profile); });
      try {
        config::check_consistency(point.profile);
      } catch (const Error& error) {
        point.failure = error.what();
      }
    }
  }

  /// Makes the jobs of one input on one GPU, whose points begin at `first`.
  void prepare(size_t first) {
    const std::span<Point> points(&study_.points[first], grid_.size());
    const auto valid = std::ranges::find_if(points, &std::string::empty, &Point::failure);
    if (valid == points.end()) return;
    const size_t pair = first / grid_.size();
    Input::Description description = plan_.inputs[pair / plan_.gpus.size()];
    description.build_folder = state_ / "work" / std::to_string(pair);
    fs::create_directories(description.build_folder);
    const config::Profile& base = plan_.gpus[pair % plan_.gpus.size()];
    try {
      const Input input(description, base.architecture);
      const Path trace =
          input.kind() == Input::Kind::trace
              ? input.file()
              : record(input, description.build_folder / "sweep.wtrace", valid->profile, base);
      add_jobs(first, input, trace);
    } catch (const Error& error) {
      if (study_.points.size() == grid_.size()) throw;
      for (Point& point : points) point.failure = error.what();
    }
  }

  /// A point on which the input cannot run must not stop the others, so the base profile is next.
  Path record(const Input& input, const Path& trace, const config::Profile& first,
              const config::Profile& base) const {
    const auto attempt = [&](const config::Profile& profile) {
      sim::Options options = plan_.options;
      options.profile = profile;
      options.trace_file = trace;
      const input::Outcome outcome = input.run(options);
      fmt::print("{}", outcome.printed);
      std::fflush(stdout);
      succeeded(outcome);
    };
    try {
      attempt(first);
    } catch (const Error&) {
      attempt(base);
    }
    return trace;
  }

  void add_jobs(size_t first, const Input& input, const Path& trace) {
    const trace::Observations observed = trace::TraceReader(trace).manifest().observed;
    size_t common = simulator_hash_;
    hash_contents(common, trace);
    bool has_curves = false;
    for (size_t index = first; index < first + grid_.size(); ++index) {
      Point& point = study_.points[index];
      if (!point.failure.empty()) continue;
      sim::Options options = plan_.options;
      options.profile = point.profile;
      options.threads = 1;
      options.shows_progress = false;
      options.records_curves = point.has_curves = !std::exchange(has_curves, true);
      const bool executes =
          input.kind() != Input::Kind::trace &&
          (observed.clocks || !sim::changed_observations(observed, point.profile).empty());
      size_t hash = common;
      boost::hash_combine(hash, std::hash<std::string>()(sim::saved(options)));
      boost::hash_combine(hash, executes);
      jobs_[index] = {executes ? input.built() : Input::Description{{trace}}, options,
                      state_ / "points" / fmt::format("{:016x}", hash)};
    }
  }

  void gather() {
    for (size_t index = 0; index < jobs_.size(); ++index) {
      const std::optional<Job>& job = jobs_[index];
      if (!job) continue;
      Point& point = study_.points[index];
      if (!fs::exists(job->result)) {
        point.failure = read_file(job->failure_file());
        continue;
      }
      try {
        point.results = sim::results_from(read_file(job->result));
      } catch (const std::exception&) {
        fs::remove(job->result);
        point.failure = "its saved results were damaged; run the sweep again";
      }
    }
    // Slurm's logs may explain a failure.
    if (!plan_.slurm_flags ||
        std::ranges::all_of(study_.points, &std::string::empty, &Point::failure))
      fs::remove_all(state_ / "work");
  }

  const Plan& plan_;
  Grid grid_;
  Path state_;
  size_t simulator_hash_ = 0;  ///< Of warpsim and the plug-ins.
  report::Study study_;
  std::vector<std::optional<Job>> jobs_;  ///< By point; none for one that has already failed.
};

}  // namespace

report::Study run(const Plan& plan) { return Sweep(plan).run(); }

}  // namespace warpsim::sweep
