#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

namespace warpsim::timing {

/// Shares a window's jobs among threads. A job number goes to the same worker each time, whose
/// cache still holds its state, unless another runs out of work and takes it over.
class Workers {
 public:
  using Job = std::function<void(uint32_t job, size_t worker)>;

  explicit Workers(int threads);
  ~Workers();

  size_t count() const { return queues_.size(); }
  void add(uint32_t job) {
    queues_[count() == 1 ? 0 : job % count()].jobs.push_back(job);
    ++added_;
  }
  /// Runs the jobs that were added. Until they are all taken, the last worker puts `background`
  /// first, for as long as that returns true.
  void run(const Job& job, const std::function<bool()>& background);

 private:
  struct alignas(64) Queue {
    std::vector<uint32_t> jobs;
    std::atomic<uint32_t> taken = 0;
  };
  struct Arena;

  void work(size_t worker, const Job& job);

  std::vector<Queue> queues_;
  size_t added_ = 0;
  std::unique_ptr<Arena> arena_;
};

}  // namespace warpsim::timing
