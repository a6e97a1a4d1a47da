#include "timing/workers.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace warpsim::timing {
namespace {

/// Fewer jobs than this are not worth waking another thread for.
constexpr size_t kFewestShared = 12;

}  // namespace

struct Workers::Arena : tbb::task_arena {
  using task_arena::task_arena;
};

Workers::Workers(int threads)
    : queues_(threads == 1 ? 1 : std::min(threads, tbb::info::default_concurrency())),
      arena_(count() > 1 ? std::make_unique<Arena>(static_cast<int>(count())) : nullptr) {}

Workers::~Workers() = default;

void Workers::work(size_t worker, const Job& job) {
  for (size_t other = 0; other < count(); ++other) {
    Queue& queue = queues_[(worker + other) % count()];
    for (uint32_t next = 0; (next = queue.taken++) < queue.jobs.size();)
      job(queue.jobs[next], worker);
  }
}

void Workers::run(const Job& job, const std::function<bool()>& background) {
  if (!arena_ || added_ < kFewestShared) {
    for (const Queue& queue : queues_) {
      for (const uint32_t number : queue.jobs) job(number, 0);
    }
  } else {
    const auto has_jobs = [](const Queue& queue) { return queue.taken < queue.jobs.size(); };
    const auto run_worker = [&](size_t worker) {
      while (worker + 1 == count() && std::ranges::any_of(queues_, has_jobs) && background()) {
      }
      work(worker, job);
    };
    arena_->execute(
        [&] { tbb::parallel_for(size_t{0}, count(), run_worker, tbb::static_partitioner()); });
  }
  for (Queue& queue : queues_) {
    queue.jobs.clear();
    queue.taken.store(0, std::memory_order_relaxed);
  }
  added_ = 0;
}

}  // namespace warpsim::timing
