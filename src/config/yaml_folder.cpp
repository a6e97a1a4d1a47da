#include "config/yaml_folder.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::config {

namespace fs = std::filesystem;

std::vector<std::string> YamlFolder::names() const {
  if (!fs::is_directory(folder_)) fail("the built-in files are missing from {}", folder_.string());
  std::vector<std::string> names;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

Path YamlFolder::locate(const std::string& name_or_file, std::string_view what,
                        const Path& relative_to) const {
  Path file = relative_to / name_or_file;
  if (file.has_extension() || name_or_file.contains('/')) return file;
  file = folder_ / (lower_case(trimmed(name_or_file)) + ".yaml");
  if (fs::exists(file)) return file;
  fail("unknown {} '{}'; give a .yaml file or one of {}", what, name_or_file, join(names()));
}

}  // namespace warpsim::config
