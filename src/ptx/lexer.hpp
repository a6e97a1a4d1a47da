#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"
#include "ptx/instruction.hpp"

namespace warpsim::ptx {

struct Token {
  enum class Kind : uint8_t { end, word, dotted, number, string, symbol };
  Kind kind = Kind::end;
  std::string_view text;  ///< A dotted word, such as ".global", includes its dot.
  uint32_t line = 0;
};

/// Splits PTX into tokens, with one token of look-ahead.
class Lexer {
 public:
  Lexer(std::string_view file, std::string_view text, uint32_t first_line = 1);

  const Token& peek() const { return token_; }
  bool at(Token::Kind kind) const { return token_.kind == kind; }
  bool at(std::string_view text) const { return token_.text == text; }
  Token next();
  bool accept(std::string_view text);
  void expect(std::string_view text);

  std::string_view word(std::string_view what);
  /// A number, with any sign in front.
  Operand literal();
  /// An integer from 0 to `max`.
  uint64_t count(std::string_view what, uint64_t max);

  bool at_line_end() const { return token_.line != previous_line_ || at(Token::Kind::end); }
  void skip_line();
  /// Skips from a "{" past the "}" that closes it, and returns all of that text.
  std::string_view skip_braces();

  /// Reports an error at `line`.
  template <typename... Args>
  [[noreturn]] void fail_at(uint32_t line, fmt::format_string<Args...> format,
                            Args&&... args) const {
    fail("{}:{}: {}", file_, line, fmt::format(format, std::forward<Args>(args)...));
  }
  [[noreturn]] void expected(std::string_view what) const;

 private:
  void skip_blanks();
  void scan();
  char look(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }

  std::string_view file_;
  std::string_view text_;
  size_t position_ = 0;
  uint32_t line_;
  uint32_t previous_line_ = 0;
  Token token_;
};

}  // namespace warpsim::ptx
