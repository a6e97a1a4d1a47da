#pragma once

#include <map>

#include "config/quantity.hpp"
#include "config/yaml.hpp"

namespace warpsim::config {

/// A YAML map with a fixed set of keys, which may be in any letter case.
class Fields {
 public:
  /// Fails at any key that is not among the space-separated `known`.
  Fields(const Yaml& map, std::string_view known);

  const Yaml* find(const std::string& key) const;
  const Yaml& require(const std::string& key) const;
  /// The one of the space-separated `keys` that is given, or an empty string. Two are an error.
  std::string one_of(std::string_view keys) const;

  /// A number from `min` to `max`, or `fallback` if the key is absent.
  int64_t quantity(const std::string& key, int64_t fallback, int64_t min, int64_t max,
                   Unit unit = Unit::count) const;
  double number(const std::string& key, double fallback) const;
  const std::string& place() const { return place_; }

 private:
  std::string place_;
  std::map<std::string, Yaml> values_;
};

int64_t read_quantity(const Yaml& value, int64_t min, int64_t max, Unit unit = Unit::count);

}  // namespace warpsim::config
