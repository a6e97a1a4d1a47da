#include "timing/engine.hpp"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "base/prefetch.hpp"
#include "timing/message_sorter.hpp"

namespace warpsim::timing {
namespace {

/// Fewer components than this are not worth waking another thread for.
constexpr size_t kParallelComponents = 16;
constexpr int kShardsPerThread = 2;
constexpr int kMostShards = 32;
constexpr uint64_t kWindowsPerObservation = 128;

Cycle earliest_of(const std::vector<Cycle>& cycles) {
  Cycle earliest = kNever;
  for (const Cycle cycle : cycles) earliest = std::min(earliest, cycle);
  return earliest;
}

}  // namespace

class Engine::Workers {
 public:
  explicit Workers(int threads) : arena_(std::min(threads, tbb::info::default_concurrency())) {}

  template <typename Task>
  void run(size_t tasks, const Task& task) {
    arena_.execute([&] { tbb::parallel_for(size_t{0}, tasks, task, tbb::simple_partitioner()); });
  }

 private:
  tbb::task_arena arena_;
};

Engine::Engine(size_t components, int threads, Cycle longest_window)
    : slots_(components),
      shards_(threads == 1 ? 1 : std::min(threads * kShardsPerThread, kMostShards)),
      active_(shards_.size()),
      workers_(threads > 1 ? std::make_unique<Workers>(threads) : nullptr),
      longest_window_(std::min(longest_window, kLongestWindow)) {
  for (Mail& mail : shards_) mail.boxes.resize(components);
  for (auto& row : distance_) row.fill(kNever);
}

Engine::~Engine() = default;

void Engine::add(Component& component, size_t bytes, Tier tier, bool serial) {
  TierState& state = tiers_[static_cast<size_t>(tier)];
  const auto place = static_cast<uint32_t>(state.members.size());
  const auto shard = static_cast<uint8_t>(place % shards_.size());
  slots_[component.id()] = {&component, static_cast<uint32_t>(bytes), place, tier, shard, serial};
  state.members.push_back(component.id());
  state.next_event.push_back(kNever);
  component.connect(shards_[shard]);
}

void Engine::link(Tier from, Tier to, Cycle latency) {
  Cycle& direct = distance_[static_cast<size_t>(from)][static_cast<size_t>(to)];
  direct = std::min(direct, latency);
  for (size_t via = 0; via < kTiers; ++via) {
    for (auto& row : distance_) {
      for (size_t end = 0; end < kTiers; ++end)
        row[end] = std::min(row[end], row[via] + distance_[via][end]);
    }
  }
}

void Engine::post(const Message& message) {
  shards_[0].add(message);
  read_news();
}

void Engine::read_news() {
  for (Mail& mail : shards_) {
    for (const ComponentId id : mail.news) {
      const Cycle arrives = std::exchange(mail.boxes[id].earliest, kNever);
      TierState& tier = tiers_[static_cast<size_t>(slots_[id].tier)];
      Cycle& next = tier.next_event[slots_[id].place];
      next = std::min(next, arrives);
      tier.earliest = std::min(tier.earliest, arrives);
    }
    mail.news.clear();
  }
}

void Engine::prepare(ComponentId id) const {
  preload(slots_[id].component, slots_[id].bytes);
  for (const Mail& mail : shards_) {
    const std::vector<Message>& messages = mail.boxes[id].messages;
    preload(messages.data(), messages.size() * sizeof(Message));
  }
}

void Engine::advance(ComponentId id, Cycle end) {
  thread_local MessageSorter sorter;
  Slot& slot = slots_[id];
  const MessageSorter::Due due = sorter.take(shards_, id, now_, end);
  tiers_[static_cast<size_t>(slot.tier)].next_event[slot.place] =
      std::min(due.first_left, slot.component->advance(due.messages, end));
  if (!slot.was_active) slot.was_active = true;
}

void Engine::advance_all(std::span<const ComponentId> ids, Cycle end) {
  for (size_t i = 0; i < ids.size(); ++i) {
    prepare(ids[i]);
    advance(ids[i], end);
  }
}

void Engine::run_window(size_t tier, Cycle end) {
  TierState& state = tiers_[tier];
  size_t count = 0;
  for (size_t place = 0; place < state.members.size(); ++place) {
    if (state.next_event[place] >= end) continue;
    const Slot& slot = slots_[state.members[place]];
    (slot.serial || lockstep_ ? active_serial_ : active_[slot.shard])
        .push_back(state.members[place]);
    ++count;
  }
  advance_all(active_serial_, end);
  if (workers_ && !lockstep_ && count >= kParallelComponents) {
    workers_->run(active_.size() + 1, [&](size_t task) {
      if (task > 0) return advance_all(active_[task - 1], end);
      if (background_ && tier == static_cast<size_t>(Tier::sms)) background_();
    });
  } else {
    for (const std::vector<ComponentId>& ids : active_) advance_all(ids, end);
  }
  active_serial_.clear();
  for (std::vector<ComponentId>& ids : active_) ids.clear();
  state.earliest = earliest_of(state.next_event);
  read_news();
}

Cycle Engine::horizon(size_t tier) const {
  Cycle end = now_ + (lockstep_ ? kLongestWindow : longest_window_);
  for (size_t other = 0; other < kTiers; ++other)
    end = std::min(end, tiers_[other].earliest + distance_[other][tier]);
  return end;
}

bool Engine::run() {
  for (stopped_ = false; !stopped_;) {
    const size_t tier = std::ranges::min_element(tiers_, {}, &TierState::earliest) - tiers_.begin();
    const Cycle next_event = tiers_[tier].earliest;
    const Cycle next_action = actions_.empty() ? kNever : actions_.begin()->first;
    if (std::min(next_event, next_action) == kNever) return false;

    now_ = std::min(next_event, next_action);
    if (next_action <= next_event) {
      actions_.extract(actions_.begin()).mapped()();
    } else {
      run_window(tier, std::min(horizon(tier), next_action));
      if (++windows_ % kWindowsPerObservation == 0 && observer_) observer_();
    }
  }
  return true;
}

}  // namespace warpsim::timing
