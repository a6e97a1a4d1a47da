#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace warpsim::ptx {

// clang-format off
enum class Type : uint8_t {
  none, pred,
  b1, b8, b16, b32, b64, b128,
  u2, u4, u8, u16, u32, u64, u16x2,
  s2, s4, s8, s16, s32, s64, s16x2,
  e4m3, e5m2, e4m3x2, e5m2x2, f16, f16x2, bf16, bf16x2, tf32, f32, f64,
};
// clang-format on

std::optional<Type> find_type(std::string_view name);
std::string_view name_of(Type type);
int bits_of(Type type);
inline int bytes_of(Type type) { return (bits_of(type) + 7) / 8; }
inline bool is_signed(Type type) { return type >= Type::s2 && type <= Type::s16x2; }
inline bool is_float(Type type) { return type >= Type::e4m3; }
inline bool is_half(Type type) { return type >= Type::f16 && type <= Type::bf16x2; }

/// The type of each half of a packed pair. Any other type is its own element.
Type element_of(Type type);

/// State spaces. Traces store these values.
enum class Space : uint8_t {
  generic,
  global,
  shared,
  local,
  constant,
  param,  ///< A kernel's parameters.
  frame,  ///< A call's arguments and results. They live in local memory here, but in registers on
          ///< a card, so they are not traced.
};

std::optional<Space> find_space(std::string_view name);
std::string_view name_of(Space space);

// clang-format off
enum class Special : uint8_t {
  tid, ntid, ctaid, nctaid,  // These, and the next line's, have x, y and z.
  clusterid, nclusterid, cluster_ctaid, cluster_nctaid,
  cluster_ctarank, cluster_nctarank, is_explicit_cluster, aggr_smem_size,
  laneid, warpid, nwarpid, smid, nsmid, gridid,
  lanemask_eq, lanemask_le, lanemask_lt, lanemask_ge, lanemask_gt,
  dynamic_smem_size, total_smem_size, envreg1, envreg2,
  clock, clock_hi, clock64, globaltimer, globaltimer_lo, globaltimer_hi,
};
// clang-format on

std::optional<Special> find_special(std::string_view name);
inline bool has_axes(Special special) { return special <= Special::cluster_nctaid; }
inline bool concerns_cluster(Special special) {
  return special >= Special::clusterid && special <= Special::aggr_smem_size;
}
inline bool is_clock(Special special) { return special >= Special::clock; }

}  // namespace warpsim::ptx
