#include "sweep/job.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <mutex>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "sim/progress.hpp"
#include "sim/saved.hpp"

namespace warpsim::sweep {

using Json = nlohmann::json;

stats::Results succeeded(input::Outcome outcome) {
  if (outcome.status != 0) fail("the program ended with status {}", outcome.status);
  return std::move(outcome.results);
}

void Job::run() const {
  try {
    stats::Results results =
        succeeded(input::Input(input, options.profile.architecture).run(options, true));
    for (stats::KernelDetails& details : results.details) details.lines.clear();
    write_file(result, sim::saved(results));
  } catch (const std::exception& error) {
    write_file(failure_file(), error.what());
  }
}

void run_jobs(const std::vector<Job>& jobs, int threads, bool shows_progress) {
  sim::Progress progress(shows_progress);
  std::mutex progress_mutex;
  size_t finished = 0;
  const auto run_one = [&](size_t index) {
    jobs[index].run();
    const std::lock_guard lock(progress_mutex);
    progress.show("sweep", ++finished, jobs.size(), "points");
  };
  tbb::task_arena(std::min(threads, tbb::info::default_concurrency())).execute([&] {
    tbb::parallel_for(size_t{0}, jobs.size(), run_one, tbb::simple_partitioner());
  });
}

// As CBOR, which takes file names and arguments in any encoding.
void write_jobs(const Path& file, const std::vector<Job>& jobs) {
  Json all;
  for (const Job& job : jobs) {
    all.push_back({{"file", job.input.files[0]},
                   {"arguments", job.input.arguments},
                   {"runtime", job.input.runtime_folder},
                   {"options", sim::saved(job.options)},
                   {"result", job.result}});
  }
  std::string bytes;
  Json::to_cbor(all, bytes);
  write_file(file, bytes);
}

std::vector<Job> read_jobs(const Path& file) {
  const Json all = Json::from_cbor(read_file(file), true, false);
  if (!all.is_array()) fail("{} is not a list of a sweep's points", file.string());
  std::vector<Job> jobs;
  for (const Json& job : all) {
    jobs.push_back({{.files = {job.at("file")},
                     .arguments = job.at("arguments"),
                     .runtime_folder = job.at("runtime")},
                    sim::options_from(job.at("options").get<std::string>()),
                    job.at("result")});
  }
  return jobs;
}

}  // namespace warpsim::sweep
