#pragma once

#include "exec/ops/unpacked.hpp"
#include "exec/tensor_core.hpp"

namespace warpsim::exec {

/// The row of B that an element of a sparse A meets. A row of A is chunks of four units, of which
/// it stores two, and `metadata` has two bits for each to say which.
inline int sparse_partner(const ptx::Fragment& a, const Lanes<uint32_t>& metadata, int selector,
                          int row, int element) {
  const int bits = ptx::bits_of(a.type);
  const int unit_bits = bits >= 16 ? 16 : 8;
  const int unit = element * bits / unit_bits;
  const int lanes = a.columns * bits / unit_bits / 8;  // Of each four, those that hold metadata.
  const int lane = bits >= 16 ? unit / 8 : unit / 16 * 2 + row / 8;
  const int field = bits >= 16 ? unit % 8 + row / 8 * 8 : unit % 16;
  const auto kept =
      static_cast<int>(metadata[row % 8 * 4 + (selector * lanes + lane) % 4] >> 2 * field & 3);
  return ((unit / 2 * 4 + kept) * unit_bits + element * bits % unit_bits) / bits;
}

/// A factor of a product, with the weights that a Tensor Core aligns its elements by.
struct Factor {
  void weigh(int count, Type type) {
    if (!ptx::is_float(type) || type == Type::f64) return;
    const SmallFloat format = format_of(type);
    for (int i = 0; i < count; ++i) weights[i] = WeightedMatrix::weight(values[i], format);
  }
  WeightedMatrix from(size_t first) const { return {&values[first], &weights[first]}; }

  alignas(64) Matrix values;
  alignas(64) std::array<int32_t, std::tuple_size_v<Matrix>> weights;
};

/// The arithmetic that mma, wmma and wgmma share: sums += A * B.
struct TileProduct {
  /// Its metadata, if A is sparse.
  struct Sparsity {
    Lanes<uint32_t> metadata;
    int selector;
  };

  void add_to(Matrix& sums, const Factor& a, const Factor& b, const Sparsity* sparsity) const {
    const bool is_quartered = shape.quarters != ptx::Fragment::Quarters::no;
    const int rows = sparsity != nullptr ? 1 : is_quartered ? shape.rows / 4 : shape.rows;
    const size_t depth = shape.columns;
    const size_t columns = core.columns;
    Factor partners;
    for (int row = 0; row < shape.rows; row += rows) {
      WeightedMatrix met = b.from(is_quartered ? row / rows * depth * columns : 0);
      for (int k = 0; (sparsity != nullptr || pairs_first) && k < shape.columns; ++k) {
        int partner =
            pairs_first ? (k * 2 & ~3) % shape.columns + k * 2 / shape.columns * 2 + k % 2 : k;
        if (sparsity != nullptr)
          partner = sparse_partner(shape, sparsity->metadata, sparsity->selector & 3, row, partner);
        std::copy_n(&b.values[partner * columns], columns, &partners.values[k * columns]);
        std::copy_n(&b.weights[partner * columns], columns, &partners.weights[k * columns]);
        met = partners.from(0);
      }
      add_rows(rows, &sums[row * columns], a.from(row * depth), met);
    }
  }

  ptx::Fragment shape;  ///< Of A.
  TensorCore core;
  bool counts_differences = false, saturates = false;
  /// A's columns have been reordered: the first two of every four, and then the others.
  bool pairs_first = false;

 private:
  void add_rows(int rows, double* sums, const WeightedMatrix& a, const WeightedMatrix& b) const {
    if (ptx::is_float(shape.type) && shape.type != Type::f64) {
      TensorCore part = core;
      part.rows = rows;
      return part.accumulate(sums, a, b);
    }
    // FP64 is a chain of fused multiply-adds, and so, exactly, are the integer types.
    const int depth = core.depth;
    const int columns = core.columns;
    for (int row = 0; row < rows; ++row) {
      for (int k = 0; k < depth; ++k) {
        const double x = a.values[row * depth + k];
        for (int n = 0; n < columns; ++n) {
          const double y = b.values[k * columns + n];
          double& sum = sums[row * columns + n];
          sum = counts_differences ? sum + std::abs(x - y) : std::fma(x, y, sum);
        }
      }
    }
    for (int i = 0; saturates && i < rows * columns; ++i)
      sums[i] = std::clamp(sums[i], -0x1p31, 0x1p31 - 1);
  }
};

/// How the machine adds products whose A has the given shape into so many columns of `sums`.
inline TileProduct tile_product(const Machine& machine, const ptx::Instruction& instruction,
                                const ptx::Fragment& a, const ptx::Fragment& sums) {
  // TF32 elements are twice as wide, and wmma feeds them in four at a time.
  const int most = instruction.opcode == Opcode::wmma ? 4 : a.columns;
  const int group =
      a.type == Type::tf32 ? std::clamp(machine.tensor_group / 2, 1, most) : machine.tensor_group;
  const bool is_integer = sums.type == Type::s32;
  return {a,
          {a.rows, sums.columns, a.columns, group, machine.tensor_fraction_bits,
           sums.type == Type::f16},
          is_integer && instruction.has("xor"),
          is_integer && instruction.has("satfinite")};
}

inline bool is_byte_float(Type type) { return type == Type::e4m3 || type == Type::e5m2; }

}  // namespace warpsim::exec
