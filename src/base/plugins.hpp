#pragma once

#include <string>

namespace warpsim {

/// Loads a shared library of policies, for the rest of the process's life.
void load_plugin(const std::string& file);

/// Whether a policy of any kind has this name, so that a misspelt one is caught where it is read.
bool is_policy_name(const std::string& name);

/// Refuses what a policy returned from `function`.
[[noreturn]] void fail_bad_choice(std::string_view key, std::string_view function, long choice);

}  // namespace warpsim
