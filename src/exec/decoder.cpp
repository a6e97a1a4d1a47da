#include "exec/decoder.hpp"

#include "base/error.hpp"

namespace warpsim::exec {
namespace {

using Kind = ptx::Operand::Kind;

void begin_guard(const Op& op, Warp& warp) {
  warp.active &= warp.predicate(op.sources[0]) ^ op.argument;
}

void end_guard(const Op& /*op*/, Warp& warp) { warp.active = warp.current.lanes; }

/// Copies a predicate, with the lanes in the argument inverted.
void copy_predicate(const Op& op, Warp& warp) {
  warp.set_predicate(op.result, warp.predicate(op.sources[0]) ^ op.argument);
}

template <typename T>
void add_tag(const Op& op, Warp& warp) {
  const T address = Lanes<T>(warp, op.sources[0])[0] + warp.block->tag;
  write_lanes(warp, op.result, [&](int) { return address; });
}

/// Loads, stores and conversions may name a register that is wider than their type.
bool allows_wider_register(Opcode opcode) {
  return opcode == Opcode::ld || opcode == Opcode::ldu || opcode == Opcode::st ||
         opcode == Opcode::cvt;
}

}  // namespace

Decoder::Decoder(Program& program, RegisterSlots& slots)
    : program_(program),
      slots_(slots),
      carry_flag_(slots.add(Width::predicate)),
      may_pass_shared_addresses_(
          std::ranges::any_of(program.kernel->instructions, [](const ptx::Instruction& i) {
            return i.opcode == Opcode::mapa || i.opcode == Opcode::cluster_barrier;
          })) {}

void Decoder::decode(const ptx::Instruction& instruction) {
  instruction_ = &instruction;
  temporaries_used_ = {};
  const ptx::Operand& guard = instruction.guard;
  const size_t first = program_.ops.size();
  if (guard.is_reg()) emit(begin_guard, 0, {slots_.of(guard.id)}, guard.negated ? kAllLanes : 0);
  dispatch();
  program_.ops.append_range(widenings_);
  widenings_.clear();
  if (!guard.is_reg()) return;
  program_.ops.size() == first + 1 ? program_.ops.pop_back() : emit(end_guard);
}

void Decoder::dispatch() {
  const Opcode opcode = instruction_->opcode;
  // The families follow each other in the table of opcodes.
  if (opcode <= Opcode::testp) {
    return ptx::is_float(type()) ? decode_float(*this) : decode_integer(*this);
  }
  if (opcode <= Opcode::prmt) return decode_bits(*this);
  if (ptx::is_video(opcode)) return decode_video(*this);
  if (opcode <= Opcode::slct) return decode_compare(*this);
  if (opcode == Opcode::cvt) return decode_convert(*this);
  if (opcode <= Opcode::createpolicy) return decode_move(*this);
  if (opcode >= Opcode::tex && opcode <= Opcode::sust) return decode_texture(*this);
  if (opcode == Opcode::mbarrier || has("mbarrier")) return decode_memory_barrier(*this);
  if (opcode == Opcode::atom || opcode == Opcode::red || opcode == Opcode::red_async)
    return decode_atomic(*this);
  if (opcode <= Opcode::st_async) return decode_load_store(*this);
  if (ptx::is_bulk(opcode)) return decode_bulk_copy(*this);
  if (opcode == Opcode::tensormap) return decode_tensor_map(*this);
  // Every access takes effect at once, so a fence has nothing to order.
  if (opcode <= Opcode::fence) return;
  if (opcode >= Opcode::wmma && opcode <= Opcode::movmatrix) return decode_matrix(*this);
  if (opcode <= Opcode::nanosleep) return decode_collective(*this);
  if (opcode == Opcode::trap || instruction_->builtin != ptx::Builtin::none) {
    return decode_builtin(*this);
  }
  if (opcode == Opcode::call) copy(result(0, Type::u32), constant(position() + 1), Width::word);
}

uint32_t Decoder::choice(std::initializer_list<std::string_view> choices) const {
  const auto* found = std::ranges::find_if(choices, [&](auto modifier) { return has(modifier); });
  if (found == choices.end()) refuse(fmt::format("lacks a modifier such as .{}", *choices.begin()));
  return found - choices.begin();
}

void Decoder::refuse(std::string_view problem) const {
  fail("{}: '{}' {}", program_.kernel->place_of(*instruction_), instruction_->mnemonic, problem);
}

void Decoder::expect_operands(size_t results, size_t sources) const {
  if (instruction_->dst.size() != results || instruction_->src.size() != sources) {
    refuse("has the wrong number of operands");
  }
}

Type Decoder::register_type(const ptx::Operand& operand) const {
  return operand.is_reg() ? program_.kernel->registers[operand.id] : Type::none;
}

Slot Decoder::source(size_t index, Type type) {
  if (index >= instruction_->src.size()) refuse("has too few operands");
  return source(instruction_->src[index], type);
}

Slot Decoder::source(const ptx::Operand& operand, Type type) {
  const Width width = width_of(type);
  Slot slot = 0;
  if (operand.is_reg()) {
    slot = register_source(operand, type);
  } else if (operand.is_special()) {
    slot = special_source(operand, type);
  } else if (operand.kind == Kind::variable) {
    if (width != Width::wide) refuse("needs 64 bits to hold an address");
    slot = constant({Constant::Kind::variable, width, operand.id, operand.value});
  } else {
    slot = constant(operand.bits_as(type), width);
    if (may_pass_shared_addresses_ && operand.id == ptx::Operand::kSharedPlace) {
      const Slot offset = std::exchange(slot, temporary(width));
      with_bits(type, [&]<typename T>(T) { emit(vectorised<add_tag<T>>(), slot, {offset}); });
    }
  }
  if (!operand.negated) return slot;

  const Slot flipped = temporary(width);
  if (width == Width::predicate) {
    emit(copy_predicate, flipped, {slot}, kAllLanes);
  } else {
    // Only contraction negates a number, and only a float.
    if (!ptx::is_float(type)) refuse("can negate only a predicate");
    const uint64_t signs =
        ptx::is_half(type) ? 0x80008000 : uint64_t{1} << (ptx::bits_of(type) - 1);
    with_bits(type, [&]<typename T>(T) {
      emit(lanewise([](T a, T b) { return a ^ b; }), flipped, {slot, constant(signs, width)});
    });
  }
  return flipped;
}

Slot Decoder::register_source(const ptx::Operand& operand, Type type) {
  const Width held = width_of(register_type(operand));
  Slot slot = slots_.of(operand.id);
  if (operand.value != 0) {
    if (ptx::is_float(type)) refuse("can add an offset only to an integer");
    with_bits(register_type(operand), [&]<typename T>(T) {
      slot = compute([](T a, T b) { return a + b; }, {slot, constant(operand.value, held)});
    });
  }
  if (held == width_of(type)) return slot;
  if (held != Width::wide || type == Type::pred || !allows_wider_register(instruction_->opcode)) {
    refuse(fmt::format("cannot read a .{} register here", ptx::name_of(register_type(operand))));
  }
  return compute([](uint64_t a) { return static_cast<uint32_t>(a); }, {slot});
}

Slot Decoder::special_source(const ptx::Operand& operand, Type type) {
  const Width width = width_of(type);
  if ((width == Width::predicate) != (operand.special() == ptx::Special::is_explicit_cluster))
    refuse();
  const Handler handler = special_register_handler(operand.special(), width);
  if (handler == nullptr)
    return constant({Constant::Kind::special, width, operand.id, operand.value});
  if (ptx::is_clock(operand.special())) {
    if (instruction_->guard.is_reg()) refuse("cannot read a clock under a guard");
    pause_here();
  }
  const Slot slot = temporary(width);
  emit(handler, slot, {}, operand.value);
  return slot;
}

Sources Decoder::sources(Type type) {
  Sources slots{};
  if (instruction_->src.size() > slots.size()) refuse("has too many operands");
  for (size_t i = 0; i < instruction_->src.size(); ++i) slots[i] = source(i, type);
  return slots;
}

Slot Decoder::result(size_t index, Type type) {
  if (index >= instruction_->dst.size()) refuse("has too few results");
  const ptx::Operand& operand = instruction_->dst[index];
  const Width width = width_of(type);
  if (!operand.is_reg()) return temporary(width);
  const Width held = width_of(register_type(operand));
  if (held == width) return slots_.of(operand.id);
  if (held != Width::wide || width != Width::word || !allows_wider_register(instruction_->opcode)) {
    refuse(fmt::format("cannot write a .{} register", ptx::name_of(register_type(operand))));
  }
  const Slot narrow = temporary(width);
  widenings_.push_back({ptx::is_signed(type) ? lanewise([](int32_t a) { return int64_t{a}; })
                                             : lanewise([](uint32_t a) { return uint64_t{a}; }),
                        slots_.of(operand.id),
                        {narrow}});
  return narrow;
}

Slot Decoder::constant(uint64_t bits, Width width) {
  if (width == Width::predicate) return constant(bits != 0 ? kAllLanes : 0);
  return constant({Constant::Kind::literal, width, 0, static_cast<int64_t>(bits)});
}

Slot Decoder::constant(const Constant& value) {
  const Slot next = kConstantSlot | program_.constants.size() * slot_bytes(Width::wide);
  const auto [entry, is_new] = constants_.emplace(value, next);
  if (is_new) program_.constants.push_back(value);
  return entry->second;
}

Slot Decoder::temporary(Width width) {
  const auto kind = static_cast<size_t>(width);
  if (temporaries_used_[kind] == temporaries_[kind].size()) {
    temporaries_[kind].push_back(slots_.add(width));
  }
  return temporaries_[kind][temporaries_used_[kind]++];
}

void Decoder::copy(Slot to, Slot from, Width width) {
  emit(width == Width::predicate ? copy_predicate
       : width == Width::word    ? lanewise([](uint32_t a) { return a; })
                                 : lanewise([](uint64_t a) { return a; }),
       to, {from});
}

void Decoder::apply(Handler handler, Type result_type, const std::vector<Type>& source_types) {
  expect_operands(1, source_types.size());
  Sources slots{};
  for (size_t i = 0; i < source_types.size(); ++i) slots[i] = source(i, source_types[i]);
  emit(handler, result(0, result_type), slots);
}

}  // namespace warpsim::exec
