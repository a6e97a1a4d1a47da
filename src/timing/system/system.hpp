#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "stats/counters.hpp"
#include "timing/running_kernel.hpp"

namespace warpsim::timing {

struct SystemOptions {
  int gpus = 1;
  int threads = 1;
  Cycle window = kNever;  ///< A shorter one than the links allow changes nothing but the speed.
  bool flush_caches = false;
  bool records_curves = false;
  /// Called now and then with a running launch's command, and how many of its blocks are done.
  std::function<void(size_t command, uint64_t finished_blocks)> on_progress;
};

struct CommandTiming {
  size_t command = 0;
  Cycle start = 0, end = 0;
  LaunchRecord record;  ///< Of a timed launch.
};

/// The whole timing model: GPUs, the links between them, and the commands that drive them.
class System {
 public:
  System(const config::Profile& profile, const SystemOptions& options);
  ~System();

  /// Runs a batch to its end, and passes each command to `on_finished` as it ends. `plans` has an
  /// entry per command.
  void run(const trace::Batch& batch, const std::vector<LaunchPlan>& plans,
           trace::BlockSource& source,
           const std::function<void(const CommandTiming&)>& on_finished);

  Cycle now() const;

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
