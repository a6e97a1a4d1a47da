#include "base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <boost/core/demangle.hpp>
#include <numeric>

#include "base/error.hpp"

namespace warpsim {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replace = diagonal + (letter != to[i - 1] ? 1 : 0);
      diagonal = row[i];
      row[i] = std::min({replace, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lower_case(std::string_view text) { return boost::to_lower_copy(std::string(text)); }

std::string trimmed(std::string_view text) { return boost::trim_copy(std::string(text)); }

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  boost::split(pieces, text, [&](char c) { return separators.contains(c); });
  for (std::string& piece : pieces) boost::trim(piece);
  std::erase(pieces, "");
  return pieces;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(text.size(), words.back().size() + 1));
  }
  return words;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  const auto distance = [&](const std::string& other) { return edit_distance(word, other); };
  const auto best = std::ranges::min_element(known, {}, distance);
  if (best == known.end() || distance(*best) > std::max<size_t>(2, word.size() / 3)) return {};
  return fmt::format("; did you mean '{}'?", *best);
}

std::string demangled_name(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  std::string name = boost::core::demangle(symbol.c_str());
  if (name.ends_with(')')) {
    int depth = 0;
    do {
      depth += name.back() == ')' ? 1 : name.back() == '(' ? -1 : 0;
      name.pop_back();
    } while (depth > 0 && !name.empty());
  }
  boost::erase_all(name, "(anonymous namespace)::");
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string readable_bytes(uint64_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB"};
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.4g} {}", value, kUnits[unit]);
}

void check_line_ends(std::string_view text, std::string_view file) {
  if (!text.contains('\n') && text.contains('\r')) {
    fail("{}:1: lines end in a bare carriage return; save the file with LF or CRLF", file);
  }
}

}  // namespace warpsim
