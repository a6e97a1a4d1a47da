#pragma once

#include <charconv>
#include <string_view>

#include "base/error.hpp"

namespace warpsim::sass {

/// Takes the words of a line from its front.
class Words {
 public:
  explicit Words(std::string_view line) : rest_(line) { skip_spaces(); }

  bool at_end() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  /// Takes `words` if the line goes on with them.
  bool take(std::string_view words) {
    if (!rest_.starts_with(words) ||
        (rest_.size() > words.size() && !is_space(rest_[words.size()])))
      return false;
    skip(words.size());
    return true;
  }

  std::string_view word() {
    const std::string_view found = rest_.substr(0, rest_.find_first_of(" \t"));
    skip(found.size());
    return found;
  }

  template <typename T>
  T number(std::string_view what, int base = 10) {
    const size_t prefix = base == 16 && rest_.starts_with("0x") ? 2 : 0;
    T value{};
    const auto [end, error] =
        std::from_chars(rest_.data() + prefix, rest_.data() + rest_.size(), value, base);
    const size_t length = end - rest_.data();
    if (error != std::errc() || (length < rest_.size() && !is_space(*end))) fail_at(what);
    skip(length);
    return value;
  }

 private:
  static bool is_space(char c) { return c == ' ' || c == '\t'; }

  void skip(size_t count) {
    rest_.remove_prefix(count);
    skip_spaces();
  }
  void skip_spaces() {
    while (!rest_.empty() && is_space(rest_.front())) rest_.remove_prefix(1);
  }
  [[noreturn, gnu::noinline]] void fail_at(std::string_view what) {
    if (at_end()) fail("expected {}, but the line ends", what);
    fail("expected {}, but found '{}'", what, word().substr(0, 64));
  }

  std::string_view rest_;
};

}  // namespace warpsim::sass
