#pragma once

#include "ptx/lexer.hpp"
#include "ptx/module.hpp"

namespace warpsim::ptx {

/// Whether the lexer is at the state space that begins a declaration.
bool at_declaration(const Lexer& lexer);

/// Reads the part of a declaration before the name, such as ".shared .align 4 .v2 .f32".
Variable parse_variable_type(Lexer& lexer);

/// Reads a name, its dimensions and its initial value, which may name `module`'s symbols.
Variable parse_declarator(Lexer& lexer, Variable type, const Module& module);

/// Reads "+4", "-4" or "+-4" if it is there.
int64_t parse_offset(Lexer& lexer);

}  // namespace warpsim::ptx
