#pragma once

#include "ptx/instruction.hpp"
#include "ptx/lexer.hpp"

namespace warpsim::ptx {

/// Reads the dotted parts that follow the opcode `name`.
void parse_mnemonic(Lexer& lexer, const Token& name, Instruction& instruction);

/// Whether the first operand is written rather than read.
bool has_destination(const Instruction& instruction);

/// Checks that the operands, once flattened, are those that later stages count on.
void check_operands(const Lexer& lexer, const Instruction& instruction, int written_operands);

}  // namespace warpsim::ptx
