#pragma once

#include <chrono>
#include <string_view>

namespace warpsim::sim {

/// A progress bar on standard error, once a run has proved long. A terminal gets one line that is
/// redrawn; a log gets a new line now and then.
class Progress {
 public:
  explicit Progress(bool enabled);
  Progress(Progress&&) = delete;
  ~Progress() { clear(); }

  void show(std::string_view what, uint64_t done, uint64_t total, std::string_view unit);
  /// Takes the bar off the terminal before anything else is printed.
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool enabled_;
  bool on_terminal_;
  bool drawn_ = false;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_;
};

}  // namespace warpsim::sim
