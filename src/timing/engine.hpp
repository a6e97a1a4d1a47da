#pragma once

#include <array>
#include <functional>
#include <map>
#include <utility>

#include "timing/component.hpp"
#include "timing/message_sorter.hpp"
#include "timing/workers.hpp"

namespace warpsim::timing {

/// Components of one tier do not talk to each other, unless they are serial.
enum class Tier : uint8_t { sms, first_l2, second_l2, dram, fabric, clusters };
constexpr size_t kTiers = 6;

/// An action, or what one calls when something is done.
using Callback = std::function<void()>;

/// Advances the components a tier at a time, each tier as far as no message from another could
/// reach it, and skips cycles in which nothing happens. That is usually a whole round trip, which
/// keeps one component's state in the host's cache for long, and lets threads share a tier.
/// Results depend on neither the length of these windows nor the number of threads.
class Engine {
 public:
  static constexpr Cycle kLongestWindow = 256;

  Engine(size_t components, int threads, Cycle longest_window);

  /// `bytes` is its size. One that is `serial` never runs beside another.
  void add(Component& component, size_t bytes, Tier tier, bool serial = false);
  /// Declares that messages from one tier to another may take as little as `latency`.
  void link(Tier from, Tier to, Cycle latency);

  /// While set, SMs may call the executor, where the order of calls can decide a race. So all
  /// components run in order on one thread, in the usual windows whatever the options say.
  void set_lockstep(bool lockstep) { lockstep_ = lockstep; }
  /// Work for a second thread to do, a little at each call, beside the components. It returns
  /// whether there is more.
  void set_background(std::function<bool()> work) { background_ = std::move(work); }
  /// Called every few windows.
  void set_observer(std::function<void()> observer) { observer_ = std::move(observer); }

  /// Calls `action` when every component has got exactly as far as `cycle`. Other actions may ask
  /// for any cycle from now on, and serial components for one that is kLongestWindow away. Those
  /// give their name, which orders the actions of one cycle however the windows fell.
  void at(Cycle cycle, Callback action, ComponentId asker = 0) {
    actions_.emplace(std::pair(cycle, asker), std::move(action));
  }
  /// For actions.
  void after(Cycle delay, Callback action) { at(now_ + delay, std::move(action)); }
  /// The same as at() for an action that only looks on, and so does not keep a stuck run going.
  void watch(Cycle cycle, Callback action);
  /// For actions: delivers a message from outside.
  void post(const Message& message);
  /// For actions: whether the component has advanced since this was last asked.
  bool take_was_active(ComponentId id) { return std::exchange(slots_[id].was_active, false); }

  size_t workers() const { return mails_.size(); }

  /// Runs until an action calls stop(), or returns false when nothing is left that could happen.
  bool run();
  void stop() { stopped_ = true; }
  Cycle now() const { return now_; }

 private:
  struct Slot {
    Component* component = nullptr;
    uint32_t bytes = 0;
    uint32_t place = 0;  ///< In its tier.
    Tier tier = Tier::sms;
    bool serial = false;
    bool was_active = false;
  };
  struct TierState {
    std::vector<ComponentId> members;
    std::vector<Cycle> next_event;  ///< By member.
    Cycle earliest = kNever;
  };

  Cycle horizon(size_t tier) const;
  void run_window(size_t tier, Cycle end);
  void prepare(ComponentId id) const;
  /// Returns when it is next due.
  Cycle advance(ComponentId id, Cycle end, Mail& mail);
  void read_news();

  std::vector<Slot> slots_;
  std::array<TierState, kTiers> tiers_;
  /// The least time in which one tier can affect another, or itself, by any route.
  std::array<std::array<Cycle, kTiers>, kTiers> distance_{};
  Workers workers_;
  std::vector<Mail> mails_;  ///< By worker.
  std::vector<MessageSorter> sorters_;
  std::multimap<std::pair<Cycle, ComponentId>, Callback> actions_;
  std::function<bool()> background_;
  std::function<void()> observer_;
  Cycle now_ = 0;
  Cycle longest_window_;
  uint64_t windows_ = 0;
  size_t watchers_ = 0;
  bool lockstep_ = false;
  bool stopped_ = false;
};

}  // namespace warpsim::timing
