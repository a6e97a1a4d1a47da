#include "ptx/opcodes.hpp"

#include <array>
#include <unordered_map>

namespace warpsim::ptx {
namespace {

#define WARPSIM_ROW(id, ...) OpcodeInfo{__VA_ARGS__},
constexpr std::array kOpcodes{WARPSIM_PTX_OPCODES(WARPSIM_ROW)};
#undef WARPSIM_ROW

}  // namespace

bool OpcodeInfo::takes(std::string_view modifier) const {
  for (std::string_view rest = modifiers; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    if (word == modifier) return true;
    rest.remove_prefix(std::min(rest.size(), word.size() + 1));
  }
  return false;
}

std::span<const OpcodeInfo> all_opcodes() { return kOpcodes; }

const OpcodeInfo& info_of(Opcode opcode) { return kOpcodes[static_cast<size_t>(opcode)]; }

std::optional<Opcode> find_opcode(std::string_view name) {
  static const auto by_name = [] {
    // `barrier` differs from `bar` only in not promising that the warp is converged.
    std::unordered_map<std::string_view, Opcode> table{{"barrier", Opcode::bar}};
    for (size_t i = 0; i < kOpcodes.size(); ++i) table[kOpcodes[i].name] = static_cast<Opcode>(i);
    return table;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) return std::nullopt;
  return found->second;
}

}  // namespace warpsim::ptx
