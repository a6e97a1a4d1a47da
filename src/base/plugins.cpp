// The table of policies, built in or loaded.

#include "base/plugins.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/registry.hpp"
#include "base/text.hpp"

namespace warpsim {
namespace {

struct Table {
  std::map<std::string, std::map<std::string, AnyFactory>> by_kind;
  size_t added = 0;
  std::string problem;  ///< Nothing can be thrown while a library is being loaded.
  std::set<void*> libraries;
};

Table& table() {
  static Table policies;
  return policies;
}

}  // namespace

void warpsim_add_policy(int version, const char* kind, const char* name, AnyFactory factory) {
  ++table().added;
  if (version != kPolicyInterfaceVersion) {
    table().problem = "was built against another version of warpsim's headers; build it again";
  } else if (!table().by_kind[kind].emplace(lower_case(name), factory).second) {
    table().problem = fmt::format("adds a second policy called '{}'; give it another name", name);
  }
}

AnyFactory find_policy(const char* kind, std::string_view key, const std::string& name) {
  const auto& factories = table().by_kind.at(kind);
  if (const auto found = factories.find(name); found != factories.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(factories.size());
  for (const auto& entry : factories) names.push_back(entry.first);
  fail("{}: unknown policy '{}'; choose from {}", key, name, join(names));
}

bool is_policy_name(const std::string& name) {
  return std::ranges::any_of(table().by_kind,
                             [&](const auto& kind) { return kind.second.contains(name); });
}

void load_plugin(const std::string& file) {
  if (!read_file(file).starts_with("\177ELF")) {
    fail(
        "{} is not a shared library; build a policy's source with\n  c++ -std=c++23 -O2 -shared "
        "-fPIC -I PREFIX/include/warpsim policy.cpp -o policy.so",
        file);
  }
  const size_t before = table().added;
  void* library = dlopen(std::filesystem::absolute(file).c_str(), RTLD_NOW);
  if (library == nullptr) fail("cannot load a plug-in: {}", dlerror());
  if (!table().problem.empty()) fail("{} {}", file, std::exchange(table().problem, {}));
  if (table().libraries.insert(library).second && table().added == before)
    fail(
        "{} adds no policy; it needs a line like `const bool kAdded = "
        "WarpSchedulers::add<Mine>(\"mine\");`",
        file);
}

void fail_bad_choice(std::string_view key, std::string_view function, long choice) {
  fail("the policy of {} returned {} from {}(), which is not one of its choices", key, choice,
       function);
}

}  // namespace warpsim
