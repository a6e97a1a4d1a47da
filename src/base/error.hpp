#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string_view>
#include <utility>

namespace warpsim {

/// A problem that the user can fix. Its text is shown as it is, so it names the place and cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `place` in front of any Error that it throws.
template <typename Action>
decltype(auto) with_context(std::string_view place, Action&& action) {
  try {
    return action();
  } catch (const Error& error) {
    fail("{}: {}", place, error.what());
  }
}

}  // namespace warpsim
