#pragma once

#include <boost/container/small_vector.hpp>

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
  bool is_jump = false;
  /// The mnemonics that a slow_path action guards, separated by spaces.
  std::string_view slow_code;

  /// Nothing may be scheduled after it.
  bool ends_region() const {
    return is_jump || op.action == Action::barrier || op.action == Action::read_clock;
  }
  bool has_effect() const { return family == Family::control || op.action > Action::result; }
};

using Instructions = std::vector<Instruction>;

struct IrRegion {
  Region rule;
  Instructions code;
};

struct Ir {
  Ir(const ptx::Kernel& ptx, const config::Profile& gpu);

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

  const ptx::Kernel& kernel;
  const config::Profile& profile;
  std::vector<ptx::RegisterUse> uses;
  std::vector<bool> varies;    ///< By PTX register: whether the lanes of a warp may differ.
  std::vector<bool> is_fused;  ///< By PTX instruction: whether it has absorbed another.
  std::vector<uint8_t> register_words;
  std::vector<uint8_t> bank_of;
  /// One per PTX block at first.
  std::vector<IrRegion> regions;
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

// The passes, in order, one a file.
void find_varying_registers(Ir& ir);
void select_instructions(Ir& ir);
void remove_dead_code(Ir& ir);
void widen_shared_loads(Ir& ir);
void form_regions(Ir& ir);
void unroll_loops(Ir& ir);
void schedule(Ir& ir);
void allocate_registers(Ir& ir);
void assign_scoreboards(Ir& ir);
void encode(Ir& ir);

}  // namespace warpsim::lower
