#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "ptx/opcodes.hpp"
#include "ptx/types.hpp"

namespace warpsim::ptx {

struct Operand {
  enum class Kind : uint8_t {
    none,      ///< No guard, or the sink `_`.
    reg,       ///< Register `id`, plus `value` if it is an address.
    integer,   ///< `value`.
    float32,   ///< The bits in `value`.
    float64,   ///< The bits in `value`.
    special,   ///< Special register `id`, on axis `value`.
    variable,  ///< The address of the module's variable `id`, plus `value`.
    own,       ///< The same for a function's own variable. Linking replaces these.
    function,  ///< The module's function `id`. Linking replaces these.
  };

  Kind kind = Kind::none;
  bool negated = false;
  uint32_t id = 0;
  int64_t value = 0;

  /// As the `id` of an integer: it is the place of a shared variable.
  static constexpr uint32_t kSharedPlace = 1;

  static Operand reg(uint32_t id, int64_t offset = 0) { return {Kind::reg, false, id, offset}; }
  static Operand integer(int64_t value) { return {Kind::integer, false, 0, value}; }

  bool is_reg() const { return kind == Kind::reg; }
  bool is_literal() const { return kind >= Kind::integer && kind <= Kind::float64; }
  bool is_special() const { return kind == Kind::special; }
  Special special() const { return static_cast<Special>(id); }
  /// A literal's bits when an instruction reads it as `type`.
  uint64_t bits_as(Type type) const;
};

/// Where a jump goes. An indirect one takes the target whose key equals its operand.
struct Target {
  uint32_t instruction = 0;
  uint64_t key = 0;
};

/// Functions that the driver supplies.
enum class Builtin : uint8_t { none, vprintf, assert_fail, malloc, free };

/// How an instruction lets warps depend on each other.
enum class SyncRole : uint8_t {
  none,
  polls,        ///< Reads what another warp may have to write first.
  shares_work,  ///< Draws from a counter that warps share, such as a work queue's.
};

struct MatrixShape {
  int m = 0, n = 0, k = 0;
  bool operator==(const MatrixShape&) const = default;
};

/// Its text views point into the module's source.
struct Instruction {
  Opcode opcode = Opcode::mov;
  std::array<Type, 4> types{};
  Space space = Space::generic;
  Space source_space = Space::generic;  ///< The second that it names, as a copy does.
  bool names_cluster_memory = false;    ///< A space is .shared::cluster.
  bool reads_results = false;           ///< It adds to them, as wgmma does.
  Builtin builtin = Builtin::none;
  SyncRole sync = SyncRole::none;
  bool synthetic = false;  ///< Added by linking, so not counted as a PTX instruction.
  MatrixShape shape;
  std::vector<std::string_view> modifiers;

  Operand guard;
  /// Vectors are flattened. An address comes first among the sources.
  std::vector<Operand> dst, src;
  std::vector<Target> targets;
  /// For a video instruction, what follows each written operand, such as "b3210".
  std::vector<std::string_view> selectors;

  std::string_view mnemonic;
  uint32_t line = 0;
  uint32_t source_file = 0, source_line = 0;

  Type type() const { return types[0]; }
  bool has(std::string_view modifier) const { return std::ranges::contains(modifiers, modifier); }
  bool has_any(std::initializer_list<std::string_view> list) const {
    return std::ranges::any_of(list, [&](std::string_view modifier) { return has(modifier); });
  }
  int vector_size() const { return has("v8") ? 8 : has("v4") ? 4 : has("v2") ? 2 : 1; }

  bool is_sparse() const { return has_any({"sp", "sp::ordered_metadata"}); }
  bool is_jump() const { return opcode >= Opcode::bra && builtin == Builtin::none; }
  /// Of the block or of its cluster.
  bool is_barrier() const {
    return (opcode == Opcode::bar && !has("warp")) || opcode == Opcode::cluster_barrier;
  }
  bool tests_mbarrier() const { return has_any({"test_wait", "try_wait"}); }
  /// Whether it gives the copy engine work, as opposed to grouping such work or waiting for it.
  bool starts_bulk_copy() const {
    return is_bulk(opcode) && !has_any({"commit_group", "wait_group"});
  }
  bool reads(Special special) const {
    return !src.empty() && src[0].is_special() && src[0].special() == special;
  }
  bool reads_clock() const;
  /// Whether src[0] is an address that is read or written.
  bool accesses_memory() const;
  bool writes_memory() const;
  /// Whether lanes exchange values or wait for each other.
  bool needs_converged_warp() const;
  /// Whether ptxas expands it into code that branches on its operands' values.
  bool has_slow_path() const;

  template <typename Visit>
  void for_each_read(Visit&& visit) const {
    if (guard.is_reg()) visit(guard.id);
    for (const Operand& operand : src) {
      if (operand.is_reg()) visit(operand.id);
    }
    if (reads_results) for_each_write(visit);
  }

  template <typename Visit>
  void for_each_write(Visit&& visit) const {
    for (const Operand& operand : dst) {
      if (operand.is_reg()) visit(operand.id);
    }
  }
};

/// The compute capability, times ten, of the first chips that have this instruction.
int first_architecture(const Instruction& instruction);

}  // namespace warpsim::ptx
