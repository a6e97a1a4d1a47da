#include "ptx/mnemonic.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/text.hpp"

namespace warpsim::ptx {
namespace {

bool parse_shape(std::string_view text, MatrixShape& shape) {
  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): three digits cannot overflow.
  return std::sscanf(std::string(text).c_str(), "m%3dn%3dk%3d", &shape.m, &shape.n, &shape.k) >= 2;
}

[[noreturn]] void refuse_opcode(const Lexer& lexer, const Token& name, std::string_view mnemonic) {
  if (name.text == "tcgen05" || name.text == "clusterlaunchcontrol") {
    lexer.fail_at(name.line,
                  "the instruction '{}' came after Hopper; compile for sm_90a or earlier",
                  mnemonic);
  }
  std::vector<std::string> known;
  for (const OpcodeInfo& info : all_opcodes()) known.emplace_back(info.name);
  lexer.fail_at(name.line, "the instruction '{}' is unknown or not supported{}", mnemonic,
                name.text.size() > 3 ? suggestion(name.text, known) : "");
}

bool takes_vectors(Opcode opcode) {
  using enum Opcode;
  return opcode == mov || opcode == ld || opcode == ldu || opcode == st || opcode == st_async ||
         is_bulk(opcode) || (opcode >= wmma && opcode <= wgmma) || (opcode >= tex && opcode <= red);
}

/// Some names have dots in them. Takes the longest that fits, and drops its `parts`.
std::optional<Opcode> take_opcode(std::string_view mnemonic, std::string_view first,
                                  std::vector<std::string_view>& parts) {
  constexpr size_t kMostDots = 3;
  const bool may_have_dots = first == "cp" || first == "st" || first == "red" || first == "barrier";
  for (size_t count = may_have_dots ? std::min(parts.size(), kMostDots) : 0; count > 0; --count) {
    if (const auto opcode = find_opcode({mnemonic.begin(), parts[count - 1].end()})) {
      parts.erase(parts.begin(), parts.begin() + static_cast<ptrdiff_t>(count));
      return opcode;
    }
  }
  return find_opcode(first);
}

}  // namespace

void parse_mnemonic(Lexer& lexer, const Token& name, Instruction& instruction) {
  std::vector<std::string_view> parts;
  instruction.line = name.line;
  instruction.mnemonic = name.text;
  while (lexer.at(Token::Kind::dotted)) {
    parts.push_back(lexer.next().text.substr(1));
    instruction.mnemonic = {name.text.begin(), parts.back().end()};
  }
  const std::optional<Opcode> opcode = take_opcode(instruction.mnemonic, name.text, parts);
  if (!opcode) refuse_opcode(lexer, name, instruction.mnemonic);
  instruction.opcode = *opcode;

  size_t types = 0;
  for (const std::string_view part : parts) {
    if (const auto type = find_type(part); type && types < instruction.types.size()) {
      instruction.types[types++] = *type;
    } else if (const auto space = find_space(part)) {
      (instruction.space == Space::generic ? instruction.space : instruction.source_space) = *space;
      instruction.names_cluster_memory |= part == "shared::cluster";
    } else if (info_of(*opcode).takes(part)) {
      instruction.modifiers.push_back(part);
    } else if (*opcode < Opcode::wmma || !parse_shape(part, instruction.shape)) {
      lexer.fail_at(name.line, "'.{}' in '{}' is unknown or not supported", part,
                    instruction.mnemonic);
    }
  }
  // A 128-bit register is a pair of 64-bit ones.
  if (instruction.type() == Type::b128) {
    instruction.types[0] = Type::b64;
    instruction.modifiers.emplace_back("v2");
  }
  if (*opcode == Opcode::prefetch && instruction.has("tensormap"))
    instruction.opcode = Opcode::bulk_copy;
  instruction.reads_results = instruction.has("mma_async");
}

bool has_destination(const Instruction& instruction) {
  using enum Opcode;
  switch (instruction.opcode) {
    case st:
    case sust:
    case red:
    case prefetch:
    case stackrestore:
    case applypriority:
    case discard:
    case pmevent:
    case setmaxnreg:
    case griddepcontrol:
    case cp:
    case st_async:
    case red_async:
    case bulk_copy:
    case bulk_reduce:
    case tensormap:
    case stmatrix:
    case cluster_barrier:
    case membar:
    case fence: return false;
    case wmma: return !instruction.has("store");
    case mbarrier:
      return !instruction.has_any({"init", "inval"}) &&
             (instruction.has_any({"arrive", "arrive_drop"}) ||
              !instruction.has_any({"expect_tx", "complete_tx"}));
    case wgmma: return instruction.has("mma_async");
    case bar: return instruction.has("red");
    default: return instruction.opcode < nanosleep;
  }
}

void check_operands(const Lexer& lexer, const Instruction& instruction, int written_operands) {
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds) lexer.fail_at(instruction.line, "'{}' {}", instruction.mnemonic, problem);
  };
  const OpcodeInfo& info = info_of(instruction.opcode);
  if (written_operands < info.min_operands || written_operands > info.max_operands) {
    require(false, fmt::format("takes {}{} operands, not {}", info.min_operands,
                               info.max_operands > info.min_operands
                                   ? fmt::format(" to {}", info.max_operands)
                                   : "",
                               written_operands));
  }
  const bool has_result = has_destination(instruction);
  require(!has_result || instruction.type() != Type::none ||
              instruction.opcode == Opcode::isspacep || instruction.opcode == Opcode::elect,
          "lacks a type");
  require(takes_vectors(instruction.opcode) ||
              (instruction.dst.size() <= 2 &&
               std::ssize(instruction.src) == written_operands - (has_result ? 1 : 0)),
          "takes no vector operands");
  require(!instruction.accesses_memory() || !instruction.src.empty(), "lacks an address");
  for (const Operand& operand : instruction.dst) {
    require(operand.is_reg() || operand.kind == Operand::Kind::none, "must write to a register");
  }
  for (const Operand& operand : instruction.src) {
    require(operand.kind != Operand::Kind::none, "cannot read '_'");
    require(!operand.is_special() || instruction.src.size() == 1,
            "cannot read a special register; use mov");
  }
}

}  // namespace warpsim::ptx
