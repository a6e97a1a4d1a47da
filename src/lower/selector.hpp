#pragma once

#include <map>

#include "lower/copies.hpp"
#include "lower/parameters.hpp"

namespace warpsim::lower {

/// Machine code for one PTX instruction, as mnemonics separated by spaces. Each takes the result of
/// the one before, except that one marked '~' runs beside that chain. That result guards one marked
/// '@'.
struct Recipe {
  std::string_view code;
  std::string_view slow_code;  ///< Runs as well for lanes whose operands need it.
  /// Runs first, on the last operand alone, so that it can be shared or leave a loop.
  std::string_view preparation;
};

/// The recipe for an instruction that computes, without touching memory.
Recipe recipe_for(const ptx::Instruction& instruction, const Ir& ir);

/// The mnemonics of `code`, with those that the chip lacks replaced.
std::vector<std::string_view> steps_of(std::string_view code, const config::Profile& profile);

/// By PTX register and code: the block that last ran that preparation, and its result.
using Preparations = std::map<std::pair<uint32_t, std::string_view>, std::pair<uint32_t, Reg>>;

/// Appends the machine code of PTX instructions to one block's region.
class Selector {
 public:
  Selector(Ir& ir, const Copies& copies, IrRegion& region, Parameters& parameters,
           Preparations& prepared)
      : ir_(ir), copies_(copies), region_(region), parameters_(parameters), prepared_(prepared) {}

  void select(const ptx::Instruction& instruction);

 private:
  Regs holders(std::span<const ptx::Operand> operands) const;
  Regs results() const { return holders(source_->dst); }
  Regs sources() const { return holders(source_->src); }
  Instruction& emit(std::string_view mnemonic, Regs writes = {}, Regs reads = {});
  Instruction& emit_action(std::string_view mnemonic, Action action, Regs writes = {},
                           Regs reads = {});
  void emit_recipe(const Recipe& recipe, std::span<const ptx::Operand> operands);
  uint32_t item() const { return region_.rule.members[0].items; }

  // select.cpp
  Reg emit_block_fence();
  void select_control();
  void select_arithmetic();
  Reg prepare(std::string_view code, const ptx::Operand& operand);
  // constants.cpp
  bool pair_zero();
  Regs materialise_array(const ptx::Operand& size, const ptx::Operand& array);
  Regs materialise(std::span<const ptx::Operand> operands);
  Reg literal_register(const ptx::Operand& operand, int words);
  // fuse.cpp
  bool fuse();
  bool fuse_addition();
  bool fuse_logic();
  bool fuse_comparison();
  bool fuse_selection();
  bool fuse_extremum();
  bool emit_fused(std::string_view code, const ptx::Instruction& first,
                  std::span<const ptx::Operand> others);
  const ptx::Instruction* producer(const ptx::Operand& operand, bool may_be_shared) const;
  // select_memory.cpp
  void select_memory();
  void select_constant_load(int bytes);
  void select_async_copy();
  void select_load(int bytes);
  void select_call_argument();
  void emit_fence(bool spans_gpu);
  void select_fence();
  Instruction& emit_access(std::string_view mnemonic, Action action, int bytes, Regs writes,
                           Regs reads);
  // local_arrays.cpp
  void select_promoted_access();
  // select_atomic.cpp
  void select_atomic();
  void select_compare_and_swap_loop(int bytes);
  Regs elect_lane();
  Reg combine_operands(Reg active);
  void share_result(Reg total);
  // select_matrix.cpp
  Regs gather(std::span<const ptx::Operand> vector);
  void select_matrix_product();
  void select_tile_transfer();
  Regs widen_bytes(const Regs& packed);
  // select_async.cpp
  Regs in_uniform_registers(std::span<const ptx::Operand> operands);
  void select_group_operation(Awaited awaited);
  void select_warpgroup();
  void select_bulk_copy();
  void select_cluster_barrier();

  Ir& ir_;
  const Copies& copies_;
  IrRegion& region_;
  Parameters& parameters_;
  Preparations& prepared_;
  std::map<int64_t, Reg> literals_;            ///< Those that this block has put in registers.
  std::map<Reg, std::array<Reg, 2>> widened_;  ///< The FP16 halves of registers of FP8.
  std::optional<int64_t> uniform_literal_;     ///< The one that it last put in uniform registers.
  std::optional<size_t> single_zero_;  ///< Where it cleared a register that has no partner yet.
  std::optional<std::pair<Reg, Reg>> election_;  ///< The active lanes, and whether one leads them.
  /// The warp's operands combined, by operation and operand.
  std::map<std::tuple<std::string_view, uint32_t, int64_t>, Reg> combined_;
  const ptx::Instruction* source_ = nullptr;
};

}  // namespace warpsim::lower
