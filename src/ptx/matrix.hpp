#pragma once

#include <optional>

#include "ptx/instruction.hpp"

namespace warpsim::ptx {

/// One matrix of D = A * B + C, spread over a warp's registers.
struct Fragment {
  enum class Role : uint8_t { a, b, accumulator };
  struct Position {
    int row, column;
  };

  Role role = Role::accumulator;
  Type type = Type::none;
  int rows = 0, columns = 0;
  /// As written in PTX. wmma repeats FP16 inputs to fill eight registers.
  int registers = 0;
  /// mma.m8n8k4 on FP16 is four products, each among eight lanes. Their matrices are stacked.
  enum class Quarters : uint8_t { no, by_rows, by_columns } quarters = Quarters::no;

  int register_bits() const { return std::max(32, bits_of(type)); }
  int elements_per_register() const { return register_bits() / bits_of(type); }
  int distinct_registers() const { return rows * columns / 32 / elements_per_register(); }
  /// The layout that the manual gives for mma, which cards from Turing on use for wmma too.
  Position position(int lane, int reg, int element) const;
};

struct MatrixProduct {
  Fragment d, a, b, c;
  /// A holds half of each row, and one more operand says which half.
  bool is_sparse = false;
};

/// A wmma.load or wmma.store: `lines` rows or columns in memory, a stride apart.
struct MatrixTransfer {
  Fragment fragment;
  bool by_rows = true;
  int lines = 0, line_bytes = 0;
  /// Whether the elements of one register are neighbours in memory.
  bool packed = true;
};

/// Each returns nothing for a shape, type or layout that is not supported.
std::optional<MatrixProduct> matrix_product(const Instruction& instruction);
std::optional<MatrixTransfer> matrix_transfer(const Instruction& instruction);

}  // namespace warpsim::ptx
