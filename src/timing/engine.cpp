#include "timing/engine.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>

namespace warpsim::timing {
namespace {

/// Fewer components than this are not worth waking another thread for.
constexpr size_t kParallelComponents = 24;
constexpr uint64_t kWindowsPerObservation = 64;

/// Takes the messages that arrive in [begin, end) out of `inbox`, and returns them ordered by
/// arrival and then by sender. They lie in `due`.
std::span<const Message> take_due(std::vector<Message>& inbox, Cycle begin, Cycle end,
                                  std::vector<Message>& due) {
  if (inbox.empty()) return {};
  // A counting sort puts many messages nearly in order; insertion does the rest.
  std::array<uint32_t, Engine::kLongestWindow + 1> place;
  const bool counts = inbox.size() > 8;
  const auto bucket = [&](const Message& message) {
    return counts ? std::min(message.arrives, end) - begin : message.arrives >= end ? 1 : 0;
  };
  const Cycle late = counts ? end - begin : 1;
  std::fill_n(place.begin(), late + 1, 0);
  for (const Message& message : inbox) ++place[bucket(message)];
  uint32_t total = 0;
  for (Cycle i = 0; i <= late; ++i) total += std::exchange(place[i], total);
  const size_t count = place[late];
  if (due.size() < inbox.size()) due.resize(inbox.size());
  for (const Message& message : inbox) due[place[bucket(message)]++] = message;

  inbox.assign(due.begin() + static_cast<ptrdiff_t>(count), due.begin() + total);
  const auto before = [](const Message& a, const Message& b) {
    return (a.arrives << 16 | a.from) < (b.arrives << 16 | b.from);
  };
  for (size_t i = 1; i < count; ++i) {
    for (size_t j = i; j > 0 && before(due[j], due[j - 1]); --j) std::swap(due[j], due[j - 1]);
  }
  return {due.data(), count};
}

}  // namespace

class Engine::Workers {
 public:
  explicit Workers(int threads) : arena_(threads) {}

  template <typename Task>
  void run(size_t tasks, const Task& task) {
    arena_.execute([&] { tbb::parallel_for(size_t{0}, tasks, task, affinity_); });
  }

 private:
  tbb::task_arena arena_;
  tbb::affinity_partitioner affinity_;
};

Engine::Engine(int threads) : workers_(threads > 1 ? std::make_unique<Workers>(threads) : nullptr) {}

Engine::~Engine() = default;

void Engine::add(Component& component, bool serial) {
  slots_.push_back({&component, {}, serial});
  next_event_.push_back(kNever);
}

void Engine::post(const Message& message) {
  slots_[message.to].inbox.push_back(message);
  next_event_[message.to] = std::min(next_event_[message.to], message.arrives);
}

void Engine::advance(ComponentId id, Cycle end) {
  thread_local std::vector<Message> scratch;
  Slot& slot = slots_[id];
  const std::span<const Message> due = take_due(slot.inbox, now_, end, scratch);
  slot.next = slot.component->advance(due, end);
  for (const Message& message : slot.inbox) slot.next = std::min(slot.next, message.arrives);
  slot.was_active = true;
}

void Engine::run_window(Cycle end) {
  active_.clear();
  parallel_.clear();
  for (size_t id = 0; id < next_event_.size(); ++id) {
    if (next_event_[id] < end) active_.push_back(id);
  }
  const bool shares_work = workers_ && !lockstep_ && active_.size() >= kParallelComponents;
  for (const ComponentId id : active_) {
    shares_work && !slots_[id].serial ? parallel_.push_back(id) : advance(id, end);
  }
  if (shares_work) {
    workers_->run(parallel_.size() + 1, [&](size_t task) {
      if (task > 0) return advance(parallel_[task - 1], end);
      if (background_) background_();
    });
  }

  for (const ComponentId id : active_) next_event_[id] = slots_[id].next;
  for (const ComponentId id : active_) {
    std::vector<Message>& outbox = slots_[id].component->outbox;
    for (const Message& message : outbox) post(message);
    outbox.clear();
  }
}

bool Engine::run() {
  for (stopped_ = false; !stopped_;) {
    Cycle next_event = kNever;
    for (const Cycle next : next_event_) next_event = std::min(next_event, next);
    const Cycle next_action = actions_.empty() ? kNever : actions_.begin()->first;
    if (std::min(next_event, next_action) == kNever) return false;

    now_ = std::min(next_event, next_action);
    if (next_action <= next_event) {
      actions_.extract(actions_.begin()).mapped()();
    } else {
      run_window(std::min(now_ + (lockstep_ ? 1 : window_), next_action));
      if (++windows_ % kWindowsPerObservation == 0 && observer_) observer_();
    }
  }
  return true;
}

}  // namespace warpsim::timing
