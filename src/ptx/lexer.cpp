#include "ptx/lexer.hpp"

#include <bit>
#include <charconv>

namespace warpsim::ptx {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_part(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$';
}

template <typename Number, typename... Base>
bool parse_whole(std::string_view text, Number& value, Base... base) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base...);
  return error == std::errc() && end == text.end();
}

std::optional<Operand> parse_number(std::string_view text) {
  using Kind = Operand::Kind;
  const char prefix = text.size() > 2 && text[0] == '0' ? static_cast<char>(text[1] | 0x20) : ' ';
  uint64_t bits = 0;
  if (prefix == 'f' || prefix == 'd') {
    const size_t digits = prefix == 'f' ? 8 : 16;
    if (text.size() != digits + 2 || !parse_whole(text.substr(2), bits, 16)) return std::nullopt;
    return Operand{prefix == 'f' ? Kind::float32 : Kind::float64, false, 0,
                   static_cast<int64_t>(bits)};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    if (!parse_whole(text, value)) return std::nullopt;
    return Operand{Kind::float64, false, 0, std::bit_cast<int64_t>(value)};
  }
  if (text.ends_with('U')) text.remove_suffix(1);
  const int base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : text[0] == '0' ? 8 : 10;
  if (!parse_whole(text.substr(base == 16 || base == 2 ? 2 : 0), bits, base)) return std::nullopt;
  return Operand::integer(static_cast<int64_t>(bits));
}

}  // namespace

Lexer::Lexer(std::string_view file, std::string_view text, uint32_t first_line)
    : file_(file), text_(text), line_(first_line) {
  if (text_.starts_with("\xEF\xBB\xBF")) position_ = 3;
  scan();
}

void Lexer::skip_blanks() {
  while (position_ < text_.size()) {
    size_t end = position_ + 1;
    if (look() == '/' && look(1) == '/') {
      end = std::min(text_.find('\n', position_), text_.size());
    } else if (look() == '/' && look(1) == '*') {
      end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) fail_at(line_, "this comment is never closed");
      end += 2;
      line_ += std::count(text_.begin() + position_, text_.begin() + end, '\n');
    } else if (look() == '\n') {
      ++line_;
    } else if (static_cast<unsigned char>(look()) > ' ') {
      return;
    }
    position_ = end;
  }
}

void Lexer::scan() {
  using Kind = Token::Kind;
  skip_blanks();
  const size_t start = position_;
  const char first = look();
  Kind kind = start < text_.size() ? Kind::symbol : Kind::end;
  if (kind == Kind::symbol) ++position_;

  if (is_digit(first)) {
    kind = Kind::number;
    const bool decimal = first != '0' || look() == '.';
    const auto at_exponent_sign = [&] {
      return decimal && (look() == '-' || look() == '+') && (text_[position_ - 1] | 0x20) == 'e';
    };
    while (is_word_part(look()) || look() == '.' || at_exponent_sign()) ++position_;
  } else if (is_word_part(first) || first == '%' || (first == '.' && is_word_part(look()))) {
    kind = first == '.' ? Kind::dotted : Kind::word;
    while (is_word_part(look()) || (look() == ':' && look(1) == ':')) {
      position_ += look() == ':' ? 2 : 1;
    }
  } else if (first == '"') {
    kind = Kind::string;
    position_ = text_.find_first_of("\"\n", position_);
    if (position_ == std::string_view::npos || text_[position_] != '"') {
      fail_at(line_, "this string is never closed");
    }
    ++position_;
  }
  token_ = {kind, text_.substr(start, position_ - start), line_};
}

Token Lexer::next() {
  const Token current = token_;
  previous_line_ = current.line;
  scan();
  return current;
}

bool Lexer::accept(std::string_view text) {
  if (!at(text)) return false;
  next();
  return true;
}

void Lexer::expect(std::string_view text) {
  if (accept(text)) return;
  // A missing terminator belongs to the line before the token that shows it.
  if (text == ";" && previous_line_ != token_.line) fail_at(previous_line_, "a ';' is missing");
  expected(fmt::format("'{}'", text));
}

void Lexer::expected(std::string_view what) const {
  if (at(Token::Kind::end)) fail_at(token_.line, "expected {}, but the text ends", what);
  fail_at(token_.line, "expected {}, found '{:.60}'", what, token_.text);
}

std::string_view Lexer::word(std::string_view what) {
  if (!at(Token::Kind::word)) expected(what);
  return next().text;
}

Operand Lexer::literal() {
  const bool negative = accept("-");
  if (accept("WARP_SZ")) return Operand::integer(negative ? -32 : 32);
  const std::optional<Operand> number =
      at(Token::Kind::number) ? parse_number(token_.text) : std::nullopt;
  if (!number) expected("a number");
  next();
  Operand result = *number;
  if (!negative) return result;
  auto bits = static_cast<uint64_t>(result.value);
  if (result.kind == Operand::Kind::integer) {
    bits = -bits;
  } else {
    bits ^= uint64_t{1} << (result.kind == Operand::Kind::float32 ? 31 : 63);
  }
  result.value = static_cast<int64_t>(bits);
  return result;
}

uint64_t Lexer::count(std::string_view what, uint64_t max) {
  const uint32_t line = token_.line;
  const Operand number = literal();
  if (number.kind != Operand::Kind::integer || static_cast<uint64_t>(number.value) > max) {
    fail_at(line, "{} must be a whole number from 0 to {}", what, max);
  }
  return number.value;
}

void Lexer::skip_line() {
  while (!at_line_end()) next();
}

std::string_view Lexer::skip_braces() {
  const Token open = token_;
  expect("{");
  for (int depth = 1;;) {
    if (at(Token::Kind::end)) fail_at(open.line, "this '{{' is never closed");
    const Token token = next();
    if (token.kind != Token::Kind::symbol) continue;
    depth += token.text[0] == '{' ? 1 : token.text[0] == '}' ? -1 : 0;
    if (depth == 0) return {open.text.begin(), token.text.end()};
  }
}

}  // namespace warpsim::ptx
