#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace warpsim::ptx {

#define WARPSIM_ROUNDING "rn rz rm rp "
#define WARPSIM_COMPARISON \
  "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz"
#define WARPSIM_ORDERING "weak volatile relaxed acquire release acq_rel cta cluster gpu sys "
#define WARPSIM_HINTS                                                                    \
  "L1::evict_normal L1::evict_first L1::evict_last L1::evict_unchanged L1::no_allocate " \
  "L2::cache_hint L2::64B L2::128B L2::256B "
#define WARPSIM_UPDATE "and or xor add inc dec min max noftz L2::cache_hint "
#define WARPSIM_COMPLETION "mbarrier::complete_tx::bytes "
#define WARPSIM_BULK WARPSIM_COMPLETION "bulk_group tensor 1d 2d 3d 4d 5d tile im2col_no_offs "

// Every instruction that warpsim accepts: enumerator, spelling, fewest and most operands, first
// architecture, and the modifiers that it takes besides types, spaces and shapes.
// clang-format off
#define WARPSIM_PTX_OPCODES(X) \
  X(add, "add", 3, 3, 50, WARPSIM_ROUNDING "ftz sat cc") \
  X(sub, "sub", 3, 3, 50, WARPSIM_ROUNDING "ftz sat cc") \
  X(addc, "addc", 3, 3, 50, "cc") \
  X(subc, "subc", 3, 3, 50, "cc") \
  X(mul, "mul", 3, 3, 50, WARPSIM_ROUNDING "ftz sat lo hi wide") \
  X(mad, "mad", 4, 4, 50, WARPSIM_ROUNDING "ftz sat lo hi wide cc") \
  X(madc, "madc", 4, 4, 50, "lo hi cc") \
  X(fma, "fma", 4, 4, 50, WARPSIM_ROUNDING "ftz sat relu oob") \
  X(mul24, "mul24", 3, 3, 50, "lo hi") \
  X(mad24, "mad24", 4, 4, 50, "lo hi sat") \
  X(sad, "sad", 4, 4, 50, "") \
  X(div, "div", 3, 3, 50, WARPSIM_ROUNDING "approx full ftz") \
  X(rem, "rem", 3, 3, 50, "") \
  X(abs, "abs", 2, 2, 50, "ftz") \
  X(neg, "neg", 2, 2, 50, "ftz") \
  X(min, "min", 3, 3, 50, "ftz NaN xorsign abs relu") \
  X(max, "max", 3, 3, 50, "ftz NaN xorsign abs relu") \
  X(dp4a, "dp4a", 4, 4, 61, "") \
  X(dp2a, "dp2a", 4, 4, 61, "lo hi") \
  X(rcp, "rcp", 2, 2, 50, WARPSIM_ROUNDING "approx ftz") \
  X(sqrt, "sqrt", 2, 2, 50, WARPSIM_ROUNDING "approx ftz") \
  X(rsqrt, "rsqrt", 2, 2, 50, "approx ftz") \
  X(sin, "sin", 2, 2, 50, "approx ftz") \
  X(cos, "cos", 2, 2, 50, "approx ftz") \
  X(lg2, "lg2", 2, 2, 50, "approx ftz") \
  X(ex2, "ex2", 2, 2, 50, "approx ftz") \
  X(tanh, "tanh", 2, 2, 75, "approx") \
  X(copysign, "copysign", 3, 3, 50, "") \
  X(testp, "testp", 2, 2, 50, "finite infinite number notanumber normal subnormal") \
  X(and_, "and", 3, 3, 50, "") \
  X(or_, "or", 3, 3, 50, "") \
  X(xor_, "xor", 3, 3, 50, "") \
  X(not_, "not", 2, 2, 50, "") \
  X(cnot, "cnot", 2, 2, 50, "") \
  X(lop3, "lop3", 5, 5, 50, "") \
  X(shl, "shl", 3, 3, 50, "") \
  X(shr, "shr", 3, 3, 50, "") \
  X(shf, "shf", 4, 4, 50, "l r clamp wrap") \
  X(popc, "popc", 2, 2, 50, "") \
  X(clz, "clz", 2, 2, 50, "") \
  X(bfind, "bfind", 2, 2, 50, "shiftamt") \
  X(fns, "fns", 4, 4, 50, "") \
  X(brev, "brev", 2, 2, 50, "") \
  X(bfe, "bfe", 4, 4, 50, "") \
  X(bfi, "bfi", 5, 5, 50, "") \
  X(bmsk, "bmsk", 3, 3, 70, "clamp wrap") \
  X(szext, "szext", 3, 3, 70, "clamp wrap") \
  X(prmt, "prmt", 4, 4, 50, "f4e b4e rc8 ecl ecr rc16") \
  X(vadd, "vadd", 3, 4, 50, "sat add min max") \
  X(vsub, "vsub", 3, 4, 50, "sat add min max") \
  X(vabsdiff, "vabsdiff", 3, 4, 50, "sat add min max") \
  X(vmin, "vmin", 3, 4, 50, "sat add min max") \
  X(vmax, "vmax", 3, 4, 50, "sat add min max") \
  X(vshl, "vshl", 3, 4, 50, "sat clamp wrap add min max") \
  X(vshr, "vshr", 3, 4, 50, "sat clamp wrap add min max") \
  X(vmad, "vmad", 4, 4, 50, "sat po shr7 shr15") \
  X(vset, "vset", 3, 4, 50, "eq ne lt le gt ge add min max") \
  X(vadd2, "vadd2", 4, 4, 50, "sat add") \
  X(vsub2, "vsub2", 4, 4, 50, "sat add") \
  X(vavrg2, "vavrg2", 4, 4, 50, "sat add") \
  X(vabsdiff2, "vabsdiff2", 4, 4, 50, "sat add") \
  X(vmin2, "vmin2", 4, 4, 50, "sat add") \
  X(vmax2, "vmax2", 4, 4, 50, "sat add") \
  X(vset2, "vset2", 4, 4, 50, "eq ne lt le gt ge add") \
  X(vadd4, "vadd4", 4, 4, 50, "sat add") \
  X(vsub4, "vsub4", 4, 4, 50, "sat add") \
  X(vavrg4, "vavrg4", 4, 4, 50, "sat add") \
  X(vabsdiff4, "vabsdiff4", 4, 4, 50, "sat add") \
  X(vmin4, "vmin4", 4, 4, 50, "sat add") \
  X(vmax4, "vmax4", 4, 4, 50, "sat add") \
  X(vset4, "vset4", 4, 4, 50, "eq ne lt le gt ge add") \
  X(set, "set", 3, 4, 50, WARPSIM_COMPARISON) \
  X(setp, "setp", 3, 4, 50, WARPSIM_COMPARISON) \
  X(selp, "selp", 4, 4, 50, "") \
  X(slct, "slct", 4, 4, 50, "ftz") \
  X(mov, "mov", 2, 2, 50, "v2 v4") \
  X(cvt, "cvt", 2, 4, 50, WARPSIM_ROUNDING "rna rni rzi rmi rpi ftz sat satfinite relu pack") \
  X(cvta, "cvta", 2, 2, 50, "to") \
  X(isspacep, "isspacep", 2, 2, 50, "") \
  X(mapa, "mapa", 3, 3, 90, "") \
  X(getctarank, "getctarank", 2, 2, 90, "") \
  X(alloca, "alloca", 2, 3, 52, "") \
  X(stacksave, "stacksave", 1, 1, 52, "") \
  X(stackrestore, "stackrestore", 1, 1, 52, "") \
  X(applypriority, "applypriority", 2, 2, 80, "L2::evict_normal") \
  X(discard, "discard", 2, 2, 80, "L2") \
  X(pmevent, "pmevent", 1, 1, 50, "mask") \
  X(setmaxnreg, "setmaxnreg", 1, 1, 90, "inc dec sync aligned") \
  X(griddepcontrol, "griddepcontrol", 0, 0, 90, "launch_dependents wait") \
  X(createpolicy, "createpolicy", 1, 4, 80, "fractional range cvt L2 L2::evict_normal L2::evict_first L2::evict_last L2::evict_unchanged") \
  X(ld, "ld", 2, 3, 50, WARPSIM_ORDERING WARPSIM_HINTS "v2 v4 nc ca cg cs lu cv") \
  X(ldu, "ldu", 2, 2, 50, "v2 v4") \
  X(st, "st", 2, 3, 50, WARPSIM_ORDERING WARPSIM_HINTS "v2 v4 wb cg cs wt") \
  X(prefetch, "prefetch", 1, 1, 50, "L1 L2 L2::evict_last L2::evict_normal tensormap") \
  X(tex, "tex", 2, 6, 50, "1d 2d 3d a1d a2d cube acube v4 base level grad") \
  X(tld4, "tld4", 2, 4, 50, "r g b a 2d a2d v4") \
  X(suld, "suld", 2, 2, 50, "b 1d 2d 3d a1d a2d v2 v4 ca cg cs cv trap clamp zero") \
  X(sust, "sust", 2, 2, 50, "b 1d 2d 3d a1d a2d v2 v4 wb cg cs wt trap clamp zero") \
  X(atom, "atom", 3, 4, 50, WARPSIM_ORDERING WARPSIM_UPDATE "exch cas v2 v4 v8") \
  X(red, "red", 2, 3, 50, WARPSIM_ORDERING WARPSIM_UPDATE "v2 v4 v8") \
  X(cp, "cp", 0, 5, 80, WARPSIM_HINTS "async ca cg commit_group wait_group wait_all mbarrier arrive noinc") \
  X(st_async, "st.async", 3, 3, 90, WARPSIM_COMPLETION "weak cluster v2 v4") \
  X(red_async, "red.async", 3, 3, 90, WARPSIM_COMPLETION "relaxed cluster and or xor add inc dec min max") \
  X(bulk_copy, "cp.async.bulk", 0, 6, 90, WARPSIM_BULK "im2col multicast::cluster prefetch L2 L2::cache_hint commit_group wait_group read") \
  X(bulk_reduce, "cp.reduce.async.bulk", 2, 4, 90, WARPSIM_BULK WARPSIM_UPDATE) \
  X(tensormap, "tensormap", 2, 3, 90, "replace tile b1024 global_address rank box_dim global_dim global_stride element_stride elemtype interleave_layout swizzle_mode fill_mode cp_fenceproxy tensormap::generic release cta cluster gpu sys sync aligned") \
  X(membar, "membar", 0, 0, 50, "cta gl sys proxy alias") \
  X(fence, "fence", 0, 2, 70, "sc acq_rel acquire release cta cluster gpu sys mbarrier_init proxy alias async async::generic tensormap::generic sync_restrict::shared::cta sync_restrict::shared::cluster") \
  X(mbarrier, "mbarrier", 1, 4, 80, "init inval arrive arrive_drop noComplete expect_tx complete_tx test_wait try_wait parity pending_count release acquire relaxed cta cluster") \
  X(shfl, "shfl", 4, 5, 50, "sync up down bfly idx") \
  X(vote, "vote", 2, 3, 50, "sync all any uni ballot") \
  X(match, "match", 3, 3, 70, "sync any all") \
  X(redux, "redux", 3, 3, 80, "sync add min max and or xor") \
  X(elect, "elect", 2, 2, 90, "sync") \
  X(activemask, "activemask", 1, 1, 50, "") \
  X(wmma, "wmma", 2, 4, 70, "load store mma a b c d sync aligned row col satfinite xor and popc " WARPSIM_ROUNDING) \
  X(mma, "mma", 4, 6, 70, "sp sp::ordered_metadata sync aligned row col satfinite xor and popc " WARPSIM_ROUNDING) \
  X(ldmatrix, "ldmatrix", 2, 2, 75, "sync aligned x1 x2 x4 trans") \
  X(stmatrix, "stmatrix", 2, 2, 90, "sync aligned x1 x2 x4 trans") \
  X(wgmma, "wgmma", 0, 10, 90, "mma_async sp fence commit_group wait_group sync aligned satfinite and popc") \
  X(movmatrix, "movmatrix", 2, 2, 75, "sync aligned trans") \
  X(bar, "bar", 1, 4, 50, "cta sync arrive red popc and or aligned warp") \
  X(cluster_barrier, "barrier.cluster", 0, 0, 90, "arrive wait release relaxed acquire aligned") \
  X(nanosleep, "nanosleep", 1, 1, 70, "") \
  X(bra, "bra", 1, 1, 50, "uni") \
  X(brx, "brx", 2, 2, 50, "idx uni") \
  X(call, "call", 1, 4, 50, "uni") \
  X(ret, "ret", 0, 0, 50, "uni") \
  X(exit, "exit", 0, 0, 50, "") \
  X(trap, "trap", 0, 0, 50, "")
// clang-format on

enum class Opcode : uint8_t {
#define WARPSIM_ENUMERATOR(id, ...) id,
  WARPSIM_PTX_OPCODES(WARPSIM_ENUMERATOR)
#undef WARPSIM_ENUMERATOR
};

constexpr bool is_video(Opcode opcode) { return opcode >= Opcode::vadd && opcode <= Opcode::vset4; }

constexpr bool is_bulk(Opcode opcode) {
  return opcode == Opcode::bulk_copy || opcode == Opcode::bulk_reduce;
}

struct OpcodeInfo {
  std::string_view name;
  int min_operands;
  int max_operands;
  int architecture;
  std::string_view modifiers;  ///< Separated by spaces.

  bool takes(std::string_view modifier) const;
};

std::span<const OpcodeInfo> all_opcodes();
const OpcodeInfo& info_of(Opcode opcode);
std::optional<Opcode> find_opcode(std::string_view name);

/// The table of instructions in docs/support.md.
std::string opcode_reference();

}  // namespace warpsim::ptx
