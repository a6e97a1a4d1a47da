#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "config/profile.hpp"
#include "config/quantity.hpp"

namespace warpsim::config {

/// One setting of a profile. Loading, checks, --set and the reference page all derive from these.
struct Key {
  template <typename T>
  using Field = T& (*)(Profile&);

  std::string_view name;
  std::variant<Field<int64_t>, Field<bool>, Field<std::string>, Field<std::vector<int64_t>>> field;
  std::string_view meaning;
  Unit unit = Unit::count;
  int64_t min = 0;
  int64_t max = 0;

  void set(Profile& profile, std::string_view text) const;
  std::string get(const Profile& profile) const;
  /// The unit and range, in words.
  std::string accepts() const;
};

const std::vector<Key>& schema();

/// Finds a key in any letter case. Fails with the nearest known key.
const Key& find_key(std::string_view name);

/// Checks the rules that tie several keys together.
void check_consistency(const Profile& profile);

}  // namespace warpsim::config
