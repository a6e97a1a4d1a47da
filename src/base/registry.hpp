#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim {

/// The names of the policies of every kind, so that a misspelt one is caught where it is read.
inline std::set<std::string>& policy_names() {
  static std::set<std::string> names;
  return names;
}

/// The policies that implement `Interface`, by the names that profiles use. Each is constructed
/// from `Args`.
template <typename Interface, typename... Args>
class Registry {
 public:
  /// Call it from the initialiser of a static variable in the policy's own file.
  template <typename Policy>
  static bool add(const std::string& name) {
    factories()[name] = [](Args... args) { return std::make_unique<Policy>(args...); };
    policy_names().insert(name);
    return true;
  }

  /// `key` is the profile key that `name` came from.
  static std::unique_ptr<Interface> make(std::string_view key, const std::string& name,
                                         Args... args) {
    const auto found = factories().find(name);
    if (found != factories().end()) return found->second(args...);
    fail("{}: unknown policy '{}'; choose from {}", key, name, join(names()));
  }

  static std::vector<std::string> names() {
    std::vector<std::string> result;
    for (const auto& entry : factories()) result.push_back(entry.first);
    return result;
  }

 private:
  using Factory = std::function<std::unique_ptr<Interface>(Args...)>;

  static std::map<std::string, Factory>& factories() {
    static std::map<std::string, Factory> table;
    return table;
  }
};

}  // namespace warpsim
