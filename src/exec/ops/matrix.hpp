#pragma once

#include <cstring>

#include "exec/decoder.hpp"
#include "ptx/matrix.hpp"

namespace warpsim::exec {

/// A fragment with the slots that hold it.
struct FragmentSlots {
  using LaneTable = std::array<uint32_t, kWarpSize>;

  FragmentSlots() = default;
  /// Binds the instruction's sources from `first` on.
  static FragmentSlots read(Decoder& d, const ptx::Fragment& fragment, size_t first);
  static FragmentSlots written(Decoder& d, const ptx::Fragment& fragment, size_t first = 0);
  static FragmentSlots temporary(Decoder& d, const ptx::Fragment& fragment);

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

/// Transposes the 8 x 8 matrix of 16-bit elements that fills a slot, perhaps in place.
inline void transpose_halves(std::byte* to, const std::byte* from) {
  std::array<uint16_t, 64> rows, columns;
  std::memcpy(rows.data(), from, sizeof rows);
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = rows[i % 8 * 8 + i / 8];
  std::memcpy(to, columns.data(), sizeof columns);
}

void decode_matrix_product(Decoder& d);
void decode_warpgroup(Decoder& d);

}  // namespace warpsim::exec
