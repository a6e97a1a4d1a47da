#pragma once

#include "exec/decoder.hpp"
#include "ptx/matrix.hpp"

namespace warpsim::exec {

/// A fragment with the slots that hold it.
struct FragmentSlots {
  using LaneTable = std::array<uint32_t, kWarpSize>;

  FragmentSlots() = default;
  /// Binds the instruction's sources from `first` on.
  static FragmentSlots read(Decoder& d, const ptx::Fragment& fragment, size_t first);
  static FragmentSlots written(Decoder& d, const ptx::Fragment& fragment);

  ptx::Fragment shape;
  std::vector<Slot> slots;
  /// For each element of each distinct register in turn, where it lies in the matrix.
  std::vector<LaneTable> rows, columns;

 private:
  explicit FragmentSlots(const ptx::Fragment& fragment);
};

struct MatrixOp : LargeOp {
  FragmentSlots d, a, b, c;  ///< A load or store uses only `d`.
  ptx::MatrixTransfer transfer;
  AccessSite site{};
};

void decode_matrix_product(Decoder& d);

}  // namespace warpsim::exec
