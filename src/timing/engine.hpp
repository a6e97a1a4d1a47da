#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "timing/component.hpp"

namespace warpsim::timing {

/// Advances all components together, a window of cycles at a time, and skips cycles in which
/// nothing happens. Results depend on neither the window nor the number of threads.
class Engine {
 public:
  static constexpr Cycle kLongestWindow = 128;

  explicit Engine(int threads);
  ~Engine();

  /// Components are added in order of their ids. One that is `serial` never runs beside another.
  void add(Component& component, bool serial = false);

  /// No message may take less than this to arrive.
  void set_window(Cycle cycles) { window_ = std::min(cycles, kLongestWindow); }
  /// While set, all components run on one thread, a cycle at a time.
  void set_lockstep(bool lockstep) { lockstep_ = lockstep; }
  /// Work to do beside each window, when there are threads to spare.
  void set_background(std::function<void()> work) { background_ = std::move(work); }
  /// Called every few windows.
  void set_observer(std::function<void()> observer) { observer_ = std::move(observer); }

  /// Calls `action` when every component has got exactly as far as `cycle`, which must not lie in
  /// the current window. Only serial components and other actions may ask for this.
  void at(Cycle cycle, std::function<void()> action) { actions_.emplace(cycle, std::move(action)); }
  /// For actions: delivers a message from outside.
  void post(const Message& message);
  /// For actions: whether the component has advanced since this was last asked.
  bool take_was_active(ComponentId id) { return std::exchange(slots_[id].was_active, false); }

  /// Runs until an action calls stop(), or returns false when nothing is left that could happen.
  bool run();
  void stop() { stopped_ = true; }
  Cycle now() const { return now_; }

 private:
  struct alignas(64) Slot {
    Component* component;
    std::vector<Message> inbox;
    bool serial;
    bool was_active = false;
    Cycle next = kNever;
  };
  class Workers;

  void run_window(Cycle end);
  void advance(ComponentId id, Cycle end);

  std::vector<Slot> slots_;
  std::vector<Cycle> next_event_;  ///< By component, packed for scanning.
  std::vector<ComponentId> active_, parallel_;
  std::multimap<Cycle, std::function<void()>> actions_;
  std::function<void()> background_, observer_;
  std::unique_ptr<Workers> workers_;
  Cycle now_ = 0;
  Cycle window_ = 1;
  uint64_t windows_ = 0;
  bool lockstep_ = false;
  bool stopped_ = false;
};

}  // namespace warpsim::timing
