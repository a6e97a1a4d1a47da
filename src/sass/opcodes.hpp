#pragma once

#include <string_view>

#include "ptx/types.hpp"

namespace warpsim::sass {

/// What an opcode does, as far as timing cares.
enum class Role : uint8_t {
  computes,
  compares,  ///< It writes a predicate, which traces leave out.
  selects,   ///< It reads one.
  uniform,
  tensor,
  // These have addresses.
  loads,
  stores,
  updates,
  copies,
  samples,
  shuffles,
  loads_constant,
  fences,
  commits_copies,
  awaits_copies,
  // These end a run.
  jumps,
  synchronises,
};

constexpr bool has_addresses(Role role) { return role >= Role::loads && role <= Role::samples; }
constexpr bool ends_run(Role role) { return role >= Role::jumps; }

struct Opcode {
  std::string_view timed_as;  ///< A mnemonic that lowering knows.
  Role role = Role::computes;
  ptx::Space space = ptx::Space::generic;
};

/// By the part before the first dot. Fails, naming it, if chips of `version` have no such opcode or
/// warpsim does not model it.
Opcode find_opcode(std::string_view mnemonic, int version);

}  // namespace warpsim::sass
