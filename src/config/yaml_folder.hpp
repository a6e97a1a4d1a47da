#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"

namespace warpsim::config {

/// Built-in YAML files, which users name without their folder and extension.
class YamlFolder {
 public:
  explicit YamlFolder(Path folder) : folder_(std::move(folder)) {}

  std::vector<std::string> names() const;
  /// A built-in file, or else the user's own. `what` says what such a file describes.
  Path locate(const std::string& name_or_file, std::string_view what,
              const Path& relative_to = {}) const;

 private:
  Path folder_;
};

}  // namespace warpsim::config
