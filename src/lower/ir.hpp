#pragma once

#include <boost/container/small_vector.hpp>
#include <map>
#include <set>

#include "lower/opcodes.hpp"
#include "ptx/kernel.hpp"

// The form that the passes work on. It keeps what decides timing, which is who reads and writes
// which register, and forgets values.

namespace warpsim::lower {

/// A virtual register. The first ones are the PTX kernel's own.
using Reg = uint32_t;
using Regs = boost::container::small_vector<Reg, 4>;

struct Instruction {
  std::string_view mnemonic;
  Family family = Family::control;
  Cost cost;
  /// Its action, item, bytes, detail and flags. The last pass fills in the rest.
  Op op;
  Regs writes, reads;
  const ptx::Instruction* origin = nullptr;
  uint32_t tensor_flops = 0;  ///< Per lane.
  bool is_jump = false;
  bool loads_parameter = false;
  bool follows_test = false;         ///< A step of a recipe, which the step before it guards.
  uint16_t iteration = 0;            ///< Which copy of an unrolled loop it belongs to.
  bool has_stepped_address = false;  ///< Each of those copies has another address.
  /// The mnemonics that a slow_path action guards, separated by spaces.
  std::string_view slow_code;

  /// Nothing may be scheduled after it.
  bool ends_region() const {
    return is_jump || op.action == Action::barrier || op.action == Action::read_clock ||
           op.action == Action::cluster_barrier;
  }
  bool has_effect() const { return family == Family::control || op.action > Action::result; }
  bool loads_from_outside_sm() const {
    return op.action == Action::load && origin->space != ptx::Space::shared;
  }
};

using Instructions = std::vector<Instruction>;

/// Adds to the end of a region's code, but before a jump or barrier that ends it.
void append(Instructions& code, const Instructions& more);

/// The stack pointer, and two registers that the hardware reserves from Volta on.
constexpr int kReservedRegisters = 3;

struct IrRegion {
  Region rule;
  Instructions code;
};

struct Ir {
  Ir(const ptx::Kernel& ptx, const config::Profile& gpu, int known_registers);

  /// `words` is 0 for a predicate.
  Reg add_register(int words) {
    register_words.push_back(words);
    return register_words.size() - 1;
  }
  Instruction make(std::string_view mnemonic, const ptx::Instruction* origin, Regs writes = {},
                   Regs reads = {}) const;
  /// The regions that a warp may enter after `region`.
  std::vector<uint32_t> successors(const IrRegion& region) const;
  void index_regions();
  uint32_t block_of(const ptx::Instruction& instruction) const {
    return kernel.block_of[&instruction - kernel.instructions.data()];
  }
  /// The region that holds a PTX block, leaving aside unrolled versions.
  uint32_t region_of(uint32_t block) const;
  /// Whether all that a PTX block does is to end the thread.
  bool only_exits(uint32_t block) const;
  /// Whether a PTX block ends in a branch that lanes may take differently.
  bool may_split_warp(uint32_t block) const;
  /// The first block that may run with some lanes missing because of the branch that ends `block`:
  /// the next, or the header of a loop that the branch leaves.
  uint32_t first_split_block(uint32_t block) const;
  /// Whether every path to the PTX block `later` goes through `block`.
  bool dominates(uint32_t block, uint32_t later) const;
  /// Whether a 64-bit operand is known to fit 32 bits, without a sign.
  bool is_small(const ptx::Operand& operand) const;
  /// Whether it has a 64-bit result of which both halves have to be computed.
  bool is_wide(const ptx::Instruction& instruction) const;
  /// The most registers that the kernel's launch bounds allow a thread.
  int register_limit() const;
  /// The most that setmaxnreg gives any warp; 0 if the kernel has none.
  int reassigned_registers() const;

  const ptx::Kernel& kernel;
  const config::Profile& profile;
  int machine_registers;  ///< As the program's own machine code has them; 0 if unknown.
  std::vector<ptx::RegisterUse> uses;
  /// By PTX block: the first block that every path from it comes to.
  std::vector<uint32_t> meeting_point;
  /// By PTX block: the last block that every path to it goes through.
  std::vector<uint32_t> dominator;
  std::vector<bool> upper_half_is_zero, upper_half_is_read;  ///< By PTX register.
  std::vector<bool> is_split;  ///< By PTX block: whether some lanes may be elsewhere.
  std::vector<bool> varies;    ///< By PTX register: whether the lanes of a warp may differ.
  std::vector<bool> is_fused;  ///< By PTX instruction: whether it has absorbed another.
  /// The PTX instructions that give what an earlier one gave, each with that one.
  std::map<const ptx::Instruction*, const ptx::Instruction*> repeats;
  std::vector<uint8_t> register_words;
  std::vector<Reg> local_words;  ///< All of local memory, if it is kept in registers.
  std::vector<uint8_t> bank_of;
  /// Those in which complete unrolling has left something that no longer changes.
  std::set<uint32_t, std::greater<>> loops_to_hoist_again;
  int needed_registers = 0;  ///< Before scheduling.
  int register_budget = 0;   ///< What scheduling may use.
  /// One per PTX block at first.
  std::vector<IrRegion> regions;
  std::set<uint32_t> swaps;  ///< The operations that may have to be retried.
  Program program;
};

/// The registers that are live at the start and at the end of each region.
struct LiveSets {
  explicit LiveSets(const Ir& ir);
  std::vector<std::vector<Reg>> in, out;
};

/// The cycles from the issue of `producer` until `consumer` can read `reg`, which it writes.
int latency_between(const Ir& ir, const Instruction& producer, const Instruction& consumer,
                    Reg reg);
/// The least cycles from the issue of `instruction` to that of its warp's next.
int issue_gap(const Ir& ir, const Instruction& instruction);

/// The most register words that `code` needs at once.
int peak_pressure(const Ir& ir, const Instructions& code, const std::vector<Reg>& live_out);
/// The same for the whole kernel.
int peak_pressure(const Ir& ir, const LiveSets& live);

// The passes, in order, one a file.
void find_varying_registers(Ir& ir);
void find_unused_halves(Ir& ir);
void find_repeats(Ir& ir);
void promote_local_arrays(Ir& ir);
void select_instructions(Ir& ir);
void remove_dead_code(Ir& ir);
void hoist_invariants(Ir& ir);
void widen_accesses(Ir& ir);
void simplify_jumps(Ir& ir);
void form_regions(Ir& ir);
void unroll_loops(Ir& ir);
void hoist_from_unrolled_loops(Ir& ir);
void use_uniform_datapath(Ir& ir);
void spill_predicates(Ir& ir);
void sink_computations(Ir& ir);
void lift_loop_tests(Ir& ir);
void choose_register_budget(Ir& ir);
void schedule(Ir& ir);
void spill_registers(Ir& ir);
void allocate_registers(Ir& ir);
void assign_scoreboards(Ir& ir);
void encode(Ir& ir);
void add_retry_regions(Ir& ir);

}  // namespace warpsim::lower
