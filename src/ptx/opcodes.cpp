#include "ptx/opcodes.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::ptx {
namespace {

#define WARPSIM_ROW(id, ...) OpcodeInfo{__VA_ARGS__},
constexpr std::array kOpcodes{WARPSIM_PTX_OPCODES(WARPSIM_ROW)};
#undef WARPSIM_ROW

}  // namespace

bool OpcodeInfo::takes(std::string_view modifier) const {
  static const auto lists = [] {
    std::array<std::vector<std::string_view>, kOpcodes.size()> split;
    std::ranges::transform(kOpcodes, split.begin(), words_of, &OpcodeInfo::modifiers);
    return split;
  }();
  const std::vector<std::string_view>& list = lists[this - kOpcodes.data()];
  return std::ranges::contains(list, modifier);
}

std::span<const OpcodeInfo> all_opcodes() { return kOpcodes; }

const OpcodeInfo& info_of(Opcode opcode) { return kOpcodes[std::to_underlying(opcode)]; }

std::optional<Opcode> find_opcode(std::string_view name) {
  static const auto by_name = [] {
    // `barrier` differs from `bar` only in not promising that the warp is converged. There is
    // no cache for uniform data, and no debugger to stop in.
    std::unordered_map<std::string_view, Opcode> table{
        {"barrier", Opcode::bar}, {"prefetchu", Opcode::prefetch}, {"brkpt", Opcode::trap}};
    for (size_t i = 0; i < kOpcodes.size(); ++i) table[kOpcodes[i].name] = static_cast<Opcode>(i);
    return table;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) return std::nullopt;
  return found->second;
}

std::string opcode_reference() {
  std::string text = "| Instruction | From | Modifiers |\n|---|---|---|\n";
  for (const OpcodeInfo& info : kOpcodes) {
    text += fmt::format("| `{}` | sm_{} | {} |\n", info.name, info.architecture,
                        trimmed(info.modifiers));
  }
  return text;
}

}  // namespace warpsim::ptx
