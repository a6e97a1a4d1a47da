#include "timing/engine.hpp"

#include "base/prefetch.hpp"

namespace warpsim::timing {
namespace {

constexpr uint64_t kWindowsPerObservation = 128;

Cycle earliest_of(const std::vector<Cycle>& cycles) {
  Cycle earliest = kNever;
  for (const Cycle cycle : cycles) earliest = std::min(earliest, cycle);
  return earliest;
}

}  // namespace

Engine::Engine(size_t components, int threads, Cycle longest_window)
    : slots_(components),
      workers_(threads),
      mails_(workers_.count()),
      sorters_(workers_.count()),
      longest_window_(std::min(longest_window, kLongestWindow)) {
  for (Mail& mail : mails_) {
    mail.worker = &mail - mails_.data();
    mail.boxes.resize(components);
  }
  for (auto& row : distance_) row.fill(kNever);
}

void Engine::add(Component& component, size_t bytes, Tier tier, bool serial) {
  TierState& state = tiers_[static_cast<size_t>(tier)];
  const auto place = static_cast<uint32_t>(state.members.size());
  slots_[component.id()] = {&component, static_cast<uint32_t>(bytes), place, tier, serial};
  state.members.push_back(component.id());
  state.next_event.push_back(kNever);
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
  mails_[0].add(message);
  read_news();
}

void Engine::read_news() {
  for (Mail& mail : mails_) {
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
  for (const Mail& mail : mails_) {
    const std::vector<Message>& messages = mail.boxes[id].messages;
    preload(messages.data(), messages.size() * sizeof(Message));
  }
}

Cycle Engine::advance(ComponentId id, Cycle end, Mail& mail) {
  prepare(id);
  Component& component = *slots_[id].component;
  component.connect(mail);
  const MessageSorter::Due due = sorters_[mail.worker].take(mails_, id, now_, end);
  return std::min(due.first_left, component.advance(due.messages, end));
}

void Engine::run_window(size_t tier, Cycle end) {
  TierState& state = tiers_[tier];
  for (size_t place = 0; place < state.members.size(); ++place) {
    if (state.next_event[place] >= end) continue;
    const ComponentId id = state.members[place];
    Slot& slot = slots_[id];
    if (!slot.was_active) slot.was_active = true;
    if (slot.serial || lockstep_) {
      state.next_event[place] = advance(id, end, mails_[0]);
    } else {
      workers_.add(place);
    }
  }
  workers_.run(
      [&](uint32_t place, size_t worker) {
        state.next_event[place] = advance(state.members[place], end, mails_[worker]);
      },
      background_);
  state.earliest = earliest_of(state.next_event);
  read_news();
}

Cycle Engine::horizon(size_t tier) const {
  Cycle end = now_ + (lockstep_ ? kLongestWindow : longest_window_);
  for (size_t other = 0; other < kTiers; ++other)
    end = std::min(end, tiers_[other].earliest + distance_[other][tier]);
  return end;
}

void Engine::watch(Cycle cycle, Callback action) {
  ++watchers_;
  at(cycle, [this, look = std::move(action)] {
    --watchers_;
    look();
  });
}

bool Engine::run() {
  for (stopped_ = false; !stopped_;) {
    const size_t tier = std::ranges::min_element(tiers_, {}, &TierState::earliest) - tiers_.begin();
    const Cycle next_event = tiers_[tier].earliest;
    const Cycle next_action = actions_.empty() ? kNever : actions_.begin()->first.first;
    if (next_event == kNever && actions_.size() == watchers_) return false;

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
