#pragma once

#include "ptx/kernel.hpp"
#include "sass/opcodes.hpp"
#include "sass/words.hpp"

namespace warpsim::sass {

constexpr int kZeroRegister = 255;
/// Stands for all predicates.
constexpr int kPredicate = 256;

/// What is the same each time that an instruction runs. Its views point into its text.
struct Instruction {
  /// Reads from the count of destinations to the width of its access.
  static Instruction read(Words& words, int version);

  bool has(std::string_view modifier) const;
  bool has_item() const {
    return (has_addresses(opcode.role) && width > 0) || opcode.role == Role::synchronises;
  }

  std::string_view mnemonic;
  Opcode opcode;
  std::vector<uint32_t> writes, reads;
  uint32_t width = 0;
  uint32_t pc = 0;
  int64_t immediate = 0;  ///< As it was first seen.
};

/// The machine code that a kernel has run, which takes the place of its PTX in a trace. A *run* is
/// a stretch that a warp went through without a jump, and takes the place of a basic block:
///
///     sass VERSION REGISTERS LOCAL_BYTES SYMBOL
///     run SUCCESSOR...
///     PC DESTINATIONS OPCODE SOURCES WIDTH IMMEDIATE
struct Listing {
  static bool recognises(std::string_view text) { return text.starts_with("sass "); }
  static std::shared_ptr<const Listing> parse(std::string file, std::string text);

  int registers = 0;
  std::vector<Instruction> instructions;
  /// Its runs as blocks, and an instruction for each of the above with its line and space. That is
  /// all that the later passes and the reports need of a kernel.
  std::shared_ptr<const ptx::Kernel> outline;
};

}  // namespace warpsim::sass
