#include "sim/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

#include "sim/options.hpp"

namespace warpsim::sim {

using namespace std::chrono_literals;

void warn(std::string_view message) { fmt::print(stderr, "warpsim: {}\n", message); }

Progress::Progress(bool enabled)
    : enabled_(enabled),
      on_terminal_(isatty(STDERR_FILENO) != 0),
      next_(start_ + (on_terminal_ ? 500ms : 10s)) {}

void Progress::show(std::string_view what, uint64_t done, uint64_t total, std::string_view unit) {
  if (!enabled_ || Clock::now() < next_) return;
  next_ = Clock::now() + (on_terminal_ ? 100ms : 10s);
  constexpr uint64_t kWidth = 20;
  const std::string bar =
      fmt::format("[{:<{}}] {}/{} {}, {:.28}, {} s", std::string(done * kWidth / total, '#'),
                  kWidth, done, total, unit, what, (Clock::now() - start_) / 1s);
  if (!on_terminal_) return warn(bar);
  fmt::print(stderr, "\r{}\x1b[K", bar);
  drawn_ = true;
}

void Progress::clear() {
  if (std::exchange(drawn_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace warpsim::sim
