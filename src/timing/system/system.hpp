#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "config/topology.hpp"
#include "stats/results.hpp"
#include "timing/system/command_queue.hpp"

namespace warpsim::timing {

struct CommandTiming {
  trace::CommandNumber number = 0;
  const trace::Command* command = nullptr;
  Cycle issued = 0, start = 0, end = 0;
  LaunchRecord record;  ///< Of a timed launch.
  std::string route;    ///< Of a copy.
};

struct SystemOptions {
  config::Topology topology;
  int gpus = 1;
  int threads = 1;
  Cycle window = kNever;  ///< A shorter one than the links allow changes nothing but the speed.
  /// Then each GPU also runs one kernel at a time.
  bool flush_caches = false;
  bool records_curves = false, records_timeline = false;
  /// Called now and then with a running launch, and how many of its blocks are done.
  std::function<void(trace::CommandNumber, uint64_t finished_blocks)> on_progress;
  std::function<void(const CommandTiming&)> on_finished;
};

/// The whole timing model: GPUs, the links between them, and the commands that drive them.
class System {
 public:
  System(const config::Profile& profile, const SystemOptions& options);
  ~System();

  /// Runs until the host has got through the batch. What it has not waited for goes on with the
  /// next. An empty batch waits for everything.
  void run(Work work);
  bool is_idle() const;
  Cycle now() const;
  /// Adds what the GPUs, the links and the driver have done.
  void report(stats::Results& results);

  /// The sizes that the caches really have, after rounding to whole sets.
  static int64_t effective_l2_bytes(const config::Profile& profile);
  static int64_t effective_l1_bytes(const config::Profile& profile, int64_t available);

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
};

/// Fails if the profile names a policy that does not exist.
void check_policies(const config::Profile& profile);

}  // namespace warpsim::timing
