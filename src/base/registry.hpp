#pragma once

#include <memory>
#include <string_view>
#include <typeinfo>

#include "base/policy.hpp"

namespace warpsim {

/// Raise it when a header that plug-ins include changes its layout.
constexpr int kPolicyInterfaceVersion = 2;

/// A pointer to a function of any type.
using AnyFactory = void (*)();

/// The only function of warpsim's that a plug-in calls.
extern "C" [[gnu::visibility("default")]] void warpsim_add_policy(int version, const char* kind,
                                                                  const char* name,
                                                                  AnyFactory factory);

/// `key` is the profile key that `name` came from.
AnyFactory find_policy(const char* kind, std::string_view key, const std::string& name);

/// The policies that implement `Interface`, by the names that profiles use. Each is constructed
/// from `Args`.
template <typename Interface, typename... Args>
class Registry {
 public:
  /// Call it from the initialiser of a static variable in the policy's own file.
  template <typename Implementation>
  static bool add(const char* name) {
    const Factory factory = [](Args... args) -> std::unique_ptr<Interface> {
      return std::make_unique<Implementation>(args...);
    };
    warpsim_add_policy(kPolicyInterfaceVersion, typeid(Interface).name(), name,
                       reinterpret_cast<AnyFactory>(factory));
    return true;
  }

  static std::unique_ptr<Interface> make(std::string_view key, const std::string& name,
                                         Args... args) {
    return reinterpret_cast<Factory>(find_policy(typeid(Interface).name(), key, name))(args...);
  }

 private:
  using Factory = std::unique_ptr<Interface> (*)(Args...);
};

}  // namespace warpsim
