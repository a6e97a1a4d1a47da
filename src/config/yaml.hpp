#pragma once

#include <yaml-cpp/yaml.h>

#include <string>
#include <utility>
#include <vector>

#include "base/error.hpp"

namespace warpsim::config {

/// A YAML node that knows its file, so that every complaint about it names the file and line.
class Yaml {
 public:
  using Entry = std::pair<std::string, Yaml>;

  static Yaml parse(const std::string& text, const std::string& file);

  bool is_map() const { return node_.IsMap(); }
  bool is_list() const { return node_.IsSequence(); }

  /// "file:line".
  std::string place() const;
  std::string text() const;
  /// A list's items. A single value counts as a list of one.
  std::vector<Yaml> items() const;
  /// A map's entries, in order. A key given twice, in any letter case, is an error.
  std::vector<Entry> entries() const;

  /// Converts the text, adding the place to any error.
  template <typename Convert>
  auto read(Convert&& convert) const {
    const std::string value = text();
    return with_context(place(), [&] { return convert(value); });
  }

 private:
  Yaml(const YAML::Node& node, std::string file, int line)
      : node_(node), file_(std::move(file)), line_(line) {}

  YAML::Node node_;
  std::string file_;
  int line_;
};

}  // namespace warpsim::config
