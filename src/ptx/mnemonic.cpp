#include "ptx/mnemonic.hpp"

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/text.hpp"

namespace warpsim::ptx {
namespace {

bool parse_shape(std::string_view text, MatrixShape& shape) {
  // NOLINTNEXTLINE(cert-err34-c): three digits cannot overflow.
  return std::sscanf(std::string(text).c_str(), "m%3dn%3dk%3d", &shape.m, &shape.n, &shape.k) >= 2;
}

[[noreturn]] void refuse_opcode(const Lexer& lexer, const Token& name, std::string_view mnemonic) {
  constexpr std::array kFromHopper{"wgmma",     "stmatrix",   "mapa",           "getctarank",
                                   "elect",     "setmaxnreg", "griddepcontrol", "multimem",
                                   "tensormap", "tcgen05"};
  if (std::ranges::find(kFromHopper, name.text) != kFromHopper.end()) {
    lexer.fail_at(name.line,
                  "the instruction '{}' came with sm_90 or later and is not supported; compile for "
                  "sm_89 or earlier",
                  mnemonic);
  }
  std::vector<std::string> known;
  for (const OpcodeInfo& info : all_opcodes()) known.emplace_back(info.name);
  lexer.fail_at(name.line, "the instruction '{}' is unknown or not supported{}", mnemonic,
                name.text.size() > 3 ? suggestion(name.text, known) : "");
}

bool takes_vectors(Opcode opcode) {
  using enum Opcode;
  return opcode == mov || opcode == ld || opcode == ldu || opcode == st || opcode == wmma ||
         opcode == mma || opcode == ldmatrix || (opcode >= tex && opcode <= sust);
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
  const std::optional<Opcode> opcode = find_opcode(name.text);
  if (!opcode) refuse_opcode(lexer, name, instruction.mnemonic);
  instruction.opcode = *opcode;

  size_t types = 0;
  for (const std::string_view part : parts) {
    if (const auto type = find_type(part); type && types < instruction.types.size()) {
      instruction.types[types++] = *type;
    } else if (const auto space = find_space(part)) {
      // cp.async names two spaces; the first is that of its first address.
      if (instruction.space == Space::generic) instruction.space = *space;
    } else if (info_of(*opcode).takes(part)) {
      instruction.modifiers.push_back(part);
    } else if (*opcode < Opcode::wmma || !parse_shape(part, instruction.shape)) {
      lexer.fail_at(name.line, "'.{}' in '{}' is unknown or not supported", part,
                    instruction.mnemonic);
    }
  }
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
    case cp:
    case membar:
    case fence: return false;
    case wmma: return !instruction.has("store");
    case mbarrier: return !instruction.has_any({"init", "inval"});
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
  require(!has_result || instruction.type() != Type::none || instruction.opcode == Opcode::isspacep,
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
