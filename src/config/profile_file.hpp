#pragma once

#include <string>
#include <vector>

#include "config/profile.hpp"
#include "config/yaml_folder.hpp"

namespace warpsim::config {

/// The folder of built-in profiles.
class ProfileFolder : public YamlFolder {
 public:
  using YamlFolder::YamlFolder;

  /// Loads a built-in profile or a YAML file, with_overrides.
  Profile load(const std::string& name_or_file,
               const std::vector<std::string>& overrides = {}) const;
};

/// Applies `KEY=VALUE` overrides, and checks the result.
Profile with_overrides(Profile profile, const std::vector<std::string>& overrides);

/// A complete profile file, with each key's unit and meaning as a comment.
std::string to_yaml(const Profile& profile);

/// The table of keys in docs/profile-keys.md.
std::string key_reference();

}  // namespace warpsim::config
