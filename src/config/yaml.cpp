#include "config/yaml.hpp"

#include <set>

#include "base/text.hpp"

namespace warpsim::config {
namespace {

/// What an editor does not show, but YAML minds.
std::string_view invisible_cause(std::string_view text) {
  if (text.contains("\n\t")) return "; indent with spaces, not tabs";
  if (text.contains("\u00A0")) return "; the file has no-break spaces";
  return "";
}

}  // namespace

Yaml Yaml::parse(const std::string& text, const std::string& file) {
  check_line_ends(text, file);
  try {
    return {YAML::Load(text), file, 0};
  } catch (const YAML::Exception& error) {
    fail("{}:{}: not valid YAML: {}{}", file, error.mark.line + 1, error.msg,
         invisible_cause(text));
  }
}

std::string Yaml::place() const { return fmt::format("{}:{}", file_, line_ + 1); }

std::string Yaml::text() const {
  if (node_.IsNull()) fail("{}: a value is missing", place());
  if (!node_.IsScalar()) fail("{}: expected a single value", place());
  return node_.Scalar();
}

std::vector<Yaml> Yaml::items() const {
  if (!is_list()) return {*this};
  std::vector<Yaml> result;
  for (const YAML::Node& item : node_) result.push_back({item, file_, item.Mark().line});
  return result;
}

std::vector<Yaml::Entry> Yaml::entries() const {
  if (!is_map()) fail("{}: expected lines of the form 'key: value'", place());
  std::vector<Entry> result;
  std::set<std::string> seen;
  for (const auto& entry : node_) {
    const Yaml key(entry.first, file_, entry.first.Mark().line);
    if (!seen.insert(lower_case(key.text())).second) {
      fail("{}: '{}' is given twice", key.place(), key.text());
    }
    result.emplace_back(key.text(), Yaml(entry.second, file_, key.line_));
  }
  return result;
}

}  // namespace warpsim::config
