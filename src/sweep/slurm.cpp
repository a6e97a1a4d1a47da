#include "sweep/slurm.hpp"

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"

namespace warpsim::sweep {
namespace {

namespace fs = std::filesystem;

/// Within Slurm's default MaxArraySize. With more points, each task runs several.
constexpr size_t kMostTasks = 1000;

/// Names reach it as arguments, so that no shell reads them.
constexpr std::string_view kScript =
    "#!/bin/sh\nexec \"$1\" sweep-task \"$2/task$SLURM_ARRAY_TASK_ID\" "
    ">\"$2/task$SLURM_ARRAY_TASK_ID.log\" 2>&1\n";

}  // namespace

void run_on_slurm(const std::vector<Job>& jobs, const Path& folder, const std::string& flags) {
  fs::create_directories(folder);
  std::vector<std::vector<Job>> tasks(std::min(jobs.size(), kMostTasks));
  for (size_t i = 0; i < jobs.size(); ++i) tasks[i % tasks.size()].push_back(jobs[i]);
  for (size_t i = 0; i < tasks.size(); ++i) write_jobs(folder / fmt::format("task{}", i), tasks[i]);
  write_file(folder / "array.sh", kScript);

  Process sbatch{{"sbatch", "--job-name=warpsim", "--output=/dev/null"}, {}, folder / "sbatch.log"};
  for (const std::string& flag : split_flags(flags)) sbatch.command.push_back(flag);
  sbatch.command.insert(sbatch.command.end(),
                        {"--wait", fmt::format("--array=0-{}", tasks.size() - 1),
                         folder / "array.sh", fs::canonical("/proc/self/exe"), folder});
  sim::warn(fmt::format("waiting for a Slurm job array of {}",
                        report::counted(std::ssize(tasks), "task")));
  const int status = with_context("--slurm", [&] { return sbatch.run().status; });
  if (status != 0 && trimmed(read_file(*sbatch.output)).empty())
    fail("sbatch did not take the job array");

  for (size_t i = 0; i < jobs.size(); ++i) {
    if (fs::exists(jobs[i].result) || fs::exists(jobs[i].failure_file())) continue;
    const Path log = folder / fmt::format("task{}.log", i % tasks.size());
    write_file(jobs[i].failure_file(),
               fs::exists(log)
                   ? fmt::format("its Slurm task ended early; see {}", log.string())
                   : "its Slurm task did not start, or its node does not see the --out folder");
  }
}

}  // namespace warpsim::sweep
