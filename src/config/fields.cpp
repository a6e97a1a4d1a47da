#include "config/fields.hpp"

#include <cmath>

#include "base/text.hpp"

namespace warpsim::config {

Fields::Fields(const Yaml& map, std::string_view known) : place_(map.place()) {
  const std::vector<std::string> names = split(known, " ");
  for (const auto& [key, value] : map.entries()) {
    const std::string name = lower_case(key);
    if (!std::ranges::contains(names, name)) {
      const std::string hint = suggestion(name, names);
      fail("{}: unknown key '{}'{}", value.place(), key,
           hint.empty() ? "; the keys here are " + join(names) : hint);
    }
    values_.emplace(name, value);
  }
}

const Yaml* Fields::find(const std::string& key) const {
  const auto found = values_.find(key);
  return found == values_.end() ? nullptr : &found->second;
}

const Yaml& Fields::require(const std::string& key) const {
  if (!values_.contains(key)) fail("{}: '{}' is missing", place_, key);
  return values_.at(key);
}

std::string Fields::one_of(std::string_view keys) const {
  std::string given;
  for (const std::string& key : split(keys, " ")) {
    if (!values_.contains(key)) continue;
    if (!given.empty())
      fail("{}: give either '{}' or '{}', not both", values_.at(key).place(), given, key);
    given = key;
  }
  return given;
}

int64_t Fields::quantity(const std::string& key, int64_t fallback, int64_t min, int64_t max,
                         Unit unit) const {
  const Yaml* value = find(key);
  return value == nullptr ? fallback : read_quantity(*value, min, max, unit);
}

double Fields::number(const std::string& key, double fallback) const {
  const Yaml* value = find(key);
  const double number = value == nullptr ? fallback : value->read(parse_number);
  if (value != nullptr && !std::isfinite(number))
    fail("{}: '{}' must be finite", value->place(), key);
  return number;
}

int64_t read_quantity(const Yaml& value, int64_t min, int64_t max, Unit unit) {
  return value.read([&](const std::string& text) {
    const int64_t number = parse_quantity(text, unit);
    if (number < min || number > max) fail("'{}' is out of range ({} to {})", text, min, max);
    return number;
  });
}

}  // namespace warpsim::config
