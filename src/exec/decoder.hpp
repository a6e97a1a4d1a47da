#pragma once

#include <map>

#include "exec/lanes.hpp"
#include "exec/register_slots.hpp"

namespace warpsim::exec {

using ptx::Opcode;
using ptx::Space;
using ptx::Type;
using Sources = std::array<Slot, 4>;

/// Turns one PTX instruction at a time into ops. The decode functions below do the choosing.
class Decoder {
 public:
  Decoder(Program& program, RegisterSlots& slots);

  void decode(const ptx::Instruction& instruction);

  const ptx::Instruction& instruction() const { return *instruction_; }
  Program& program() { return program_; }
  Type type(size_t index = 0) const { return instruction_->types[index]; }
  bool has(std::string_view modifier) const { return instruction_->has(modifier); }
  /// The position in `choices` of the modifier that the instruction has. Refuses it if it has none.
  uint32_t choice(std::initializer_list<std::string_view> choices) const;
  [[noreturn]] void refuse(std::string_view problem = "is not a form that warpsim supports") const;
  void expect_operands(size_t results, size_t sources) const;

  Slot source(size_t index, Type type);
  Slot source(const ptx::Operand& operand, Type type);
  /// All sources, read as one type.
  Sources sources(Type type);
  /// Where to put a result of `type`. A wider register is filled in afterwards.
  Slot result(size_t index, Type type);
  Type register_type(const ptx::Operand& operand) const;
  Slot constant(uint64_t bits, Width width = Width::word);
  Slot constant(const Constant& value);
  /// Valid until the end of this instruction.
  Slot temporary(Width width);
  Slot carry_flag() const { return carry_flag_; }

  void emit(Handler handler, Slot result = 0, const Sources& sources = {}, uint32_t argument = 0) {
    program_.ops.push_back({handler, result, sources, argument});
  }
  /// Stores a LargeOp, and returns the argument by which large_op() finds it.
  template <typename Large>
  uint32_t keep(Large op) {
    program_.large_ops.push_back(std::make_shared<Large>(std::move(op)));
    return program_.large_ops.size() - 1;
  }
  void copy(Slot to, Slot from, Width width);
  /// Marks that the ops from here on run when a barrier or a clock read completes.
  void pause_here() { program_.blocks.back().resume_op = program_.ops.size(); }
  /// The instruction's position in the kernel, for handlers that report faults.
  uint32_t position() const { return instruction_ - program_.kernel->instructions.data(); }

  /// Applies `lambda` to `sources`, into a temporary.
  template <typename Lambda>
  Slot compute(Lambda lambda, const Sources& sources) {
    const Slot slot = temporary(kWidthOf<typename Signature<Lambda>::Result>);
    emit(lanewise(lambda), slot, sources);
    return slot;
  }

  /// Makes `lambda` the whole instruction; its signature gives the operands' types.
  template <typename Lambda>
  void apply(Lambda lambda) {
    using Types = Signature<Lambda>;
    const auto types = [this]<typename... Args>(std::tuple<Args...> /*parameters*/) {
      return std::vector<Type>{type_for<Args>()...};
    };
    apply(lanewise(lambda), type_for<typename Types::Result>(),
          types(typename Types::Parameters()));
  }

  /// Calls `action` with a value of the C++ type for an integer type of 16 to 64 bits.
  template <typename Action>
  void with_integer(Type type, Action action) const {
    const bool is_signed = ptx::is_signed(type);
    if (!ptx::is_float(type) && type == ptx::element_of(type)) {
      if (ptx::bits_of(type) == 16) return is_signed ? action(int16_t{}) : action(uint16_t{});
      if (ptx::bits_of(type) == 32) return is_signed ? action(int32_t{}) : action(uint32_t{});
      if (ptx::bits_of(type) == 64) return is_signed ? action(int64_t{}) : action(uint64_t{});
    }
    refuse();
  }

  /// The same where only the width matters.
  template <typename Action>
  void with_bits(Type type, Action action) const {
    if (ptx::bits_of(type) < 8 || ptx::bits_of(type) > 64) refuse();
    ptx::bits_of(type) == 64 ? action(uint64_t{}) : action(uint32_t{});
  }

 private:
  template <typename T>
  Type type_for() const {
    if constexpr (std::is_same_v<T, bool>) return Type::pred;
    if (width_of(type()) == kWidthOf<T>) return type();
    return sizeof(T) == 8 ? Type::b64 : Type::b32;
  }
  void apply(Handler handler, Type result_type, const std::vector<Type>& source_types);
  Slot register_source(const ptx::Operand& operand, Type type);
  Slot special_source(const ptx::Operand& operand, Type type);
  void dispatch();

  Program& program_;
  RegisterSlots& slots_;
  const ptx::Instruction* instruction_ = nullptr;
  std::map<Constant, Slot> constants_;
  std::array<std::vector<Slot>, 3> temporaries_;
  std::array<size_t, 3> temporaries_used_{};
  std::vector<Op> widenings_;
  Slot carry_flag_;
  bool may_pass_shared_addresses_;
};

template <typename Large>
const Large& large_op(const Op& op, const Warp& warp) {
  return static_cast<const Large&>(*warp.launch->program->large_ops[op.argument]);
}

// One family of instructions a file.
void decode_integer(Decoder& d);
void decode_bits(Decoder& d);
void decode_video(Decoder& d);
void decode_float(Decoder& d);
void decode_compare(Decoder& d);
void decode_convert(Decoder& d);
void decode_move(Decoder& d);
void decode_load_store(Decoder& d);
void decode_texture(Decoder& d);
void decode_atomic(Decoder& d);
void decode_memory_barrier(Decoder& d);
void decode_bulk_copy(Decoder& d);
void decode_tensor_map(Decoder& d);
void decode_collective(Decoder& d);
void decode_matrix(Decoder& d);
void decode_builtin(Decoder& d);

/// The handler for `and` (0), `or` (1) or `xor` (2) of two predicates.
Handler predicate_logic(uint32_t and_or_xor);

/// The handler that reads a special register into a slot of `width`, or null if it is a Constant.
/// The op's argument is the axis.
Handler special_register_handler(ptx::Special special, Width width);

}  // namespace warpsim::exec
