#include "sweep/grid.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::sweep {
namespace {

[[noreturn]] void fail_too_many() { fail("a sweep can have at most {} points", kMostPoints); }

/// Splits at the commas outside brackets, since some keys take a list.
std::vector<std::string> items_of(std::string_view text) {
  std::vector<std::string> items(1);
  bool in_list = false;
  for (const char c : text) {
    in_list = c == '[' || (in_list && c != ']');
    c == ',' && !in_list ? void(items.emplace_back()) : items.back().push_back(c);
  }
  std::erase_if(items, [](const std::string& item) { return trimmed(item).empty(); });
  return items;
}

double factor_in(const std::string& step) {
  const std::string number = trimmed(step.substr(1));
  double factor = 0;
  const char* end = number.data() + number.size();
  if (std::from_chars(number.data(), end, factor).ptr != end || !std::isfinite(factor) ||
      factor < 1.001)
    fail("the factor '{}' must be a number of at least 1.001", step);
  return factor;
}

std::vector<std::string> expand_range(const std::string& range, config::Unit unit) {
  std::vector<std::string> parts = split(lower_case(range), ":");
  if (parts.size() == 2 && (unit == config::Unit::count || unit == config::Unit::cycles))
    parts.emplace_back("1");
  if (parts.size() != 3) fail("'{}' is not a range, such as 1MiB:8MiB:1MiB or 1MiB:8MiB:x2", range);
  const int64_t first = config::parse_quantity(parts[0], unit);
  const int64_t last = config::parse_quantity(parts[1], unit);
  const double factor = parts[2].starts_with('x') ? factor_in(parts[2]) : 0;
  const int64_t step = factor == 0 ? config::parse_quantity(parts[2], unit) : 0;
  if (last < first || (factor == 0 ? step : first) <= 0)
    fail("the range '{}' does not rise to its end", range);
  const auto count =
      factor == 0
          ? (last - first) / step
          : static_cast<int64_t>(std::log(static_cast<double>(last) / static_cast<double>(first)) /
                                     std::log(factor) +
                                 1e-9);
  if (std::cmp_greater_equal(count, kMostPoints)) fail_too_many();
  std::vector<std::string> values;
  for (int64_t i = 0; i <= count; ++i)
    values.push_back(config::format_quantity(
        factor == 0 ? first + i * step
                    : std::llround(static_cast<double>(first) * std::pow(factor, i)),
        unit));
  return values;
}

/// Checked, spelt as results spell them, and each once.
std::vector<std::string> values_of(const config::Key& key, std::string_view text) {
  std::vector<std::string> values;
  std::set<std::string> seen;
  config::Profile scratch;
  for (const std::string& item : items_of(text)) {
    const bool is_range =
        std::holds_alternative<config::Key::Field<int64_t>>(key.field) && item.contains(':');
    for (const std::string& value :
         is_range ? with_context(key.name, [&] { return expand_range(item, key.unit); })
                  : std::vector{trimmed(item)}) {
      key.set(scratch, value);
      if (seen.insert(key.get(scratch)).second) values.push_back(key.get(scratch));
    }
  }
  return values;
}

}  // namespace

Grid::Grid(const std::vector<std::string>& variations) {
  for (const std::string& variation : variations) {
    const size_t equals = variation.find('=');
    if (equals == std::string::npos || items_of(variation.substr(equals + 1)).empty())
      fail("--vary '{}' is not of the form KEY=A,B,C", variation);
    const config::Key& key = config::find_key(variation.substr(0, equals));
    if (std::ranges::contains(dimensions_, &key, &Dimension::key))
      fail("--vary names '{}' twice", key.name);
    dimensions_.push_back({&key, values_of(key, variation.substr(equals + 1))});
    size_ *= dimensions_.back().values.size();
    if (size_ > kMostPoints) fail_too_many();
  }
}

std::vector<std::string> Grid::keys() const {
  std::vector<std::string> names;
  names.reserve(dimensions_.size());
  for (const Dimension& dimension : dimensions_) names.emplace_back(dimension.key->name);
  return names;
}

std::vector<std::string> Grid::apply(size_t point, config::Profile& profile) const {
  std::vector<std::string> values(dimensions_.size());
  for (size_t i = dimensions_.size(); i-- > 0;) {
    const auto& [key, choices] = dimensions_[i];
    key->set(profile, values[i] = choices[point % choices.size()]);
    point /= choices.size();
  }
  return values;
}

}  // namespace warpsim::sweep
