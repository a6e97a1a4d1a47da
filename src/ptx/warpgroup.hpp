#pragma once

#include "ptx/matrix.hpp"

namespace warpsim::ptx {

/// One warp's share of a wgmma.mma_async: 16 of the 64 rows.
struct WarpgroupProduct {
  Fragment a;
  Fragment tile;  ///< Eight columns of the sums.
  Type b_type = Type::none;
  int columns = 0, depth = 0;
  bool a_in_registers = false, is_sparse = false;
  bool negates_a = false, negates_b = false;
  bool a_transposed = false, b_transposed = false;
  /// Places among the sources. A comes first, and metadata and its selector follow B.
  size_t b_descriptor = 0, keeps_sums = 0;
};

/// Returns nothing for a form that sm_90a lacks.
std::optional<WarpgroupProduct> warpgroup_product(const Instruction& instruction);

}  // namespace warpsim::ptx
