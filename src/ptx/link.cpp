// Joins a kernel and its functions into one body of code with a call stack in local memory.
// A frame holds the function's results and parameters, then its locals, then the registers that a
// recursive function saves across calls. A caller builds arguments in place, in the next frame.
// What `alloca` hands out lies after all frames, so that each frame has a fixed size.

#include "base/bits.hpp"
#include "base/error.hpp"
#include "ptx/call_graph.hpp"
#include "ptx/kernel.hpp"

namespace warpsim::ptx {
namespace {

using Kind = Operand::Kind;

constexpr int64_t kFrameAlignment = 16;
constexpr uint64_t kRecursionStackBytes = 16 << 10;
constexpr uint64_t kAllocaBytes = 16 << 10;
constexpr uint64_t kMaxLocalBytes = 512 << 10;

bool allocates(const Body& body) {
  return std::ranges::any_of(body.instructions, [](const Instruction& instruction) {
    return instruction.opcode >= Opcode::alloca && instruction.opcode <= Opcode::stackrestore;
  });
}

class Linker {
 public:
  explicit Linker(Kernel& kernel)
      : kernel_(kernel),
        module_(*kernel.module),
        graph_(module_, kernel.function - module_.functions.data()) {}

  void link() {
    stack_pointer_ = kernel_.add_register(Type::u64);
    return_address_ = kernel_.add_register(Type::u32);
    kernel_.call_registers = {stack_pointer_, return_address_};
    if (std::ranges::any_of(graph_.order(),
                            [&](uint32_t f) { return allocates(graph_.body(f)); })) {
      kernel_.call_registers.push_back(heap_pointer_ = kernel_.add_register(Type::u64));
    }
    lay_out_shared_memory();
    kernel_.function_starts.clear();
    for (const uint32_t function : graph_.order()) append(function);
    connect_calls();
    if (std::ranges::any_of(graph_.order(), [&](uint32_t f) { return graph_.is_recursive(f); })) {
      kernel_.local_bytes += kRecursionStackBytes;
    }
    if (heap_pointer_ != kNone) {
      kernel_.instructions[0].src[0].value = static_cast<int64_t>(kernel_.local_bytes);
      kernel_.local_bytes += kAllocaBytes;
    }
    if (kernel_.local_bytes > kMaxLocalBytes) {
      fail("{}: kernel {} needs {} bytes of local memory per thread; the limit is {}", module_.file,
           kernel_.name, kernel_.local_bytes, kMaxLocalBytes);
    }
  }

 private:
  struct Linked {
    uint32_t start = 0;
    std::vector<uint32_t> returns;
  };
  struct CallSite {
    uint32_t instruction;
    std::vector<uint32_t> callees;
  };

  const Variable* variable_of(const Operand& operand, const Body& body) const {
    if (operand.kind == Kind::own) return &body.variables[operand.id];
    return operand.kind == Kind::variable ? &module_.variables[operand.id] : nullptr;
  }

  void lay_out_shared_memory() {
    uint64_t& end = kernel_.static_shared_bytes;
    uint64_t dynamic_alignment = 16;
    for (const uint32_t function : graph_.order()) {
      const Body& body = graph_.body(function);
      for (const Instruction& instruction : body.instructions) {
        for (const Operand& operand : instruction.src) {
          const Variable* variable = variable_of(operand, body);
          if (variable == nullptr || variable->space != Space::shared) continue;
          if (variable->is_extern) {
            dynamic_alignment = std::max(dynamic_alignment, variable->alignment);
          } else if (offsets_.emplace(variable, round_up(end, variable->alignment)).second) {
            end = offsets_[variable] + variable->size;
          }
        }
      }
    }
    kernel_.dynamic_shared_offset = round_up(end, dynamic_alignment);
  }

  int64_t reserve(uint64_t size, uint64_t alignment) {
    const int64_t offset = round_up(frame_bytes_, static_cast<int64_t>(alignment));
    frame_bytes_ = offset + static_cast<int64_t>(size);
    return offset;
  }

  void lay_out_frame(bool recursive) {
    const size_t incoming = body_->parameter_registers.size();
    frame_bytes_ = 0;
    for (size_t i = 0; i < body_->variables.size(); ++i) {
      const Variable& variable = body_->variables[i];
      if (i == incoming && in_kernel()) frame_bytes_ = 0;  // Parameters have a space of their own.
      if (i < incoming || variable.space == Space::local) {
        offsets_[&variable] = reserve(variable.size, variable.alignment);
      }
    }
    if (incoming == body_->variables.size() && in_kernel()) frame_bytes_ = 0;

    saved_.clear();
    if (recursive) {
      for (const uint32_t reg : live_across_calls()) saved_[reg] = reserve(8, 8);
      saved_[own_return_address_] = reserve(8, 8);
      if (own_heap_start_ != kNone) saved_[own_heap_start_] = reserve(8, 8);
    }
    frame_bytes_ = round_up(frame_bytes_, kFrameAlignment);
    kernel_.local_bytes += frame_bytes_;
  }

  std::set<uint32_t> live_across_calls() {
    build_control_flow(*body_);
    const Liveness liveness = analyse_liveness(*body_);
    std::set<uint32_t> live;
    for (const Block& block : body_->blocks) {
      if (body_->instructions[block.last()].opcode != Opcode::call) continue;
      for (const uint32_t next : block.successors) {
        for (const uint32_t reg : liveness.live_in(next)) live.insert(first_register_ + reg);
      }
    }
    return live;
  }

  /// Where each result and argument of `call` lies in this frame's successor.
  std::vector<int64_t> lay_out_call(const Instruction& call) {
    std::vector<Operand> operands = call.dst;
    operands.insert(operands.end(), call.src.begin() + 1, call.src.end());
    std::vector<Variable> slots;
    for (const Operand& operand : operands) {
      Variable& slot = slots.emplace_back();
      slot.size = slot.alignment = bytes_of(passed_type(call, operand, slots.size() - 1));
      if (const auto [formal, element] = formal_at(call, slots.size() - 1); formal && element == 0)
        slot.alignment = formal->alignment;
      if (operand.kind == Kind::own) slot = body_->variables[operand.id];
    }
    const std::vector<uint64_t> layout = lay_out(slots);
    outgoing_bytes_ = std::max(outgoing_bytes_, layout.back());
    std::vector<int64_t> offsets;
    for (size_t i = 0; i < operands.size(); ++i) {
      offsets.push_back(frame_bytes_ + static_cast<int64_t>(layout[i]));
      if (operands[i].kind == Kind::own) offsets_[&body_->variables[operands[i].id]] = offsets[i];
    }
    return offsets;
  }

  /// The result or parameter that a call's operand stands for, and which element of it.
  std::pair<const Variable*, size_t> formal_at(const Instruction& call, size_t position) const {
    if (call.src[0].kind != Kind::function) return {};
    const Function& callee = module_.functions[call.src[0].id];
    for (const auto* list : {&callee.results, &callee.parameters}) {
      for (const Variable& formal : *list) {
        const size_t operands = formal.in_register ? formal.elements() : 1;
        if (position < operands) return {&formal, position};
        position -= operands;
      }
    }
    return {};
  }

  Type passed_type(const Instruction& call, const Operand& operand, size_t position) const {
    if (operand.is_reg()) return body_->registers[operand.id];
    const Variable* formal = formal_at(call, position).first;
    return formal != nullptr ? formal->type : Type::b32;
  }

  void append(uint32_t function) {
    function_ = function;
    body_ = &graph_.body(function);
    linked_[function].start = position();
    kernel_.function_starts.push_back(position());
    first_register_ = kernel_.registers.size();
    kernel_.registers.append_range(body_->registers);
    own_return_address_ = kernel_.add_register(Type::u32);
    own_heap_start_ = !in_kernel() && allocates(*body_) ? kernel_.add_register(Type::u64) : kNone;
    outgoing_bytes_ = 0;
    lay_out_frame(graph_.is_recursive(function));
    for (const Instruction& instruction : body_->instructions) {
      if (instruction.opcode == Opcode::call) lay_out_call(instruction);
    }
    kernel_.local_bytes += round_up(outgoing_bytes_, kFrameAlignment);

    origin_ = body_->instructions.data();
    if (!in_kernel()) {
      emit(Opcode::mov, Type::u32, {Operand::reg(own_return_address_)},
           {Operand::reg(return_address_)});
      move_register_parameters(Opcode::ld);
      if (own_heap_start_ != kNone) copy_pointer(own_heap_start_, Operand::reg(heap_pointer_));
    } else if (heap_pointer_ != kNone) {
      copy_pointer(heap_pointer_, Operand::integer(0));  // Set once the frames' size is known.
    }
    std::vector<uint32_t> moved_to;
    for (const Instruction& instruction : body_->instructions) {
      moved_to.push_back(position());
      origin_ = &instruction;
      append_instruction(instruction);
    }
    for (uint32_t i = linked_[function].start; i < position(); ++i) {
      for (Target& target : kernel_.instructions[i].targets) {
        target.instruction = moved_to[target.instruction];
      }
    }
    for (const uint32_t index : body_->not_unrolled)
      kernel_.not_unrolled.push_back(moved_to[index]);
  }

  void append_instruction(const Instruction& original) {
    Instruction instruction = original;
    instruction.guard = resolve(original.guard);
    if (original.opcode == Opcode::call) return append_call(instruction);
    for (Operand& operand : instruction.dst) operand = resolve(operand);
    for (Operand& operand : instruction.src) operand = resolve(operand);

    if (original.opcode >= Opcode::alloca && original.opcode <= Opcode::stackrestore)
      return append_allocation(instruction);

    const Variable* named = original.src.empty() ? nullptr : variable_of(original.src[0], *body_);
    if (named != nullptr && original.accesses_memory() && instruction.space == Space::generic) {
      instruction.space = named->space;
    }
    const bool names_call_argument = named != nullptr && original.src[0].kind == Kind::own &&
                                     original.src[0].id >= body_->parameter_registers.size();
    if (instruction.space == Space::param && (!in_kernel() || names_call_argument)) {
      instruction.space = Space::frame;
    }
    if (original.opcode == Opcode::mov && named != nullptr && instruction.src[0].is_reg()) {
      instruction.opcode = Opcode::add;  // The address of a local is not a constant.
      instruction.types[0] = Type::u64;
      instruction.src = {Operand::reg(stack_pointer_), Operand::integer(instruction.src[0].value)};
    }
    if (original.opcode == Opcode::ret && in_kernel()) instruction.opcode = Opcode::exit;
    if (instruction.opcode == Opcode::ret) {
      move_register_parameters(Opcode::st);
      if (own_heap_start_ != kNone)
        copy_pointer(heap_pointer_, Operand::reg(own_heap_start_)).guard = instruction.guard;
      instruction.src = {Operand::reg(own_return_address_)};
      linked_[function_].returns.push_back(position());
    }
    kernel_.instructions.push_back(std::move(instruction));
  }

  void append_allocation(const Instruction& instruction) {
    const size_t first_added = position();
    const Operand top = Operand::reg(heap_pointer_);
    if (instruction.opcode == Opcode::stackrestore) {
      emit(Opcode::mov, instruction.type(), {top}, instruction.src);
    } else if (instruction.opcode == Opcode::stacksave) {
      emit(Opcode::mov, instruction.type(), instruction.dst, {top});
    } else {
      const int64_t asked = instruction.src.size() > 1 ? instruction.src[1].value : 0;
      const int64_t alignment = std::max(asked, kFrameAlignment);
      const Operand start = Operand::reg(kernel_.add_register(Type::u64));
      emit(Opcode::add, Type::u64, {start}, {top, Operand::integer(alignment - 1)});
      emit(Opcode::and_, Type::b64, {start}, {start, Operand::integer(-alignment)});
      emit(Opcode::add, instruction.type(), {top}, {start, instruction.src[0]});
      emit(Opcode::mov, instruction.type(), instruction.dst, {start});
    }
    kernel_.instructions.back().synthetic = false;
    for (size_t i = first_added; i < position(); ++i)
      kernel_.instructions[i].guard = instruction.guard;
  }

  Instruction& copy_pointer(uint32_t to, const Operand& from) {
    return emit(Opcode::mov, Type::u64, {Operand::reg(to)}, {from});
  }

  void append_call(Instruction call) {
    const Instruction& original = *origin_;
    const std::vector<int64_t> offsets = lay_out_call(original);
    const size_t results = original.dst.size();
    if (call.guard.is_reg() && !saved_.empty()) {
      // Recursion can change the guard before the steps after the call read it.
      Instruction& skip = emit(Opcode::bra, Type::none, {}, {});
      skip.guard = std::exchange(call.guard, {});
      skip.guard.negated = !skip.guard.negated;
      skip.targets = {{static_cast<uint32_t>(origin_ - body_->instructions.data() + 1)}};
    }
    const size_t first_added = position();
    for (size_t i = results; i < offsets.size(); ++i) {
      const Operand& argument = original.src[i - results + 1];
      if (argument.kind == Kind::own) continue;
      transfer(Opcode::st, Space::frame, passed_type(original, argument, i), offsets[i],
               resolve(argument));
    }

    call.dst.clear();
    call.src.clear();
    if (call.builtin != Builtin::none) {
      call.src = {frame_address(frame_bytes_)};
      kernel_.instructions.push_back(call);
    } else {
      if (original.src[0].kind != Kind::function) call.src = {resolve(original.src[0])};
      call.dst = {Operand::reg(return_address_)};
      save_or_restore(Opcode::st);
      move_stack_pointer(frame_bytes_);
      sites_.push_back({position(), graph_.candidates(original)});
      kernel_.instructions.push_back(call);
      move_stack_pointer(-frame_bytes_);
      save_or_restore(Opcode::ld);
    }

    for (size_t i = 0; i < results; ++i) {
      if (!original.dst[i].is_reg()) continue;
      transfer(Opcode::ld, Space::frame, passed_type(original, original.dst[i], i), offsets[i],
               resolve(original.dst[i]));
    }
    for (size_t i = first_added; i < position(); ++i) kernel_.instructions[i].guard = call.guard;
  }

  void connect_calls() {
    for (const CallSite& site : sites_) {
      for (const uint32_t callee : site.callees) {
        kernel_.instructions[site.instruction].targets.push_back(
            {linked_[callee].start, function_address(callee)});
        for (const uint32_t ret : linked_[callee].returns) {
          kernel_.instructions[ret].targets.push_back({site.instruction + 1, site.instruction + 1});
        }
      }
    }
  }

  Operand resolve(Operand operand) const {
    if (operand.is_reg()) operand.id += first_register_;
    if (operand.kind == Kind::function) {
      return Operand::integer(static_cast<int64_t>(function_address(operand.id)));
    }
    const Variable* variable = variable_of(operand, *body_);
    if (variable == nullptr) return operand;
    if (variable->space == Space::shared) {
      const uint64_t offset =
          variable->is_extern ? kernel_.dynamic_shared_offset : offsets_.at(variable);
      return {Kind::integer, false, Operand::kSharedPlace,
              static_cast<int64_t>(offset) + operand.value};
    }
    const auto offset = offsets_.find(variable);
    if (offset != offsets_.end()) {
      return frame_address(static_cast<int64_t>(offset->second) + operand.value);
    }
    if (operand.kind == Kind::own) {
      fail("{}:{}: '{}' must be declared outside the function, or be passed to a call",
           module_.file, origin_->line, variable->name);
    }
    return operand;
  }

  Operand frame_address(int64_t offset) const {
    return in_kernel() ? Operand::integer(offset) : Operand::reg(stack_pointer_, offset);
  }

  /// Loads .reg parameters on entry, or stores .reg results before a return.
  void move_register_parameters(Opcode opcode) {
    const size_t results = module_.functions[function_].results.size();
    for (size_t i = 0; i < body_->parameter_registers.size(); ++i) {
      const Variable& variable = body_->variables[i];
      if (!variable.in_register || (i < results) != (opcode == Opcode::st)) continue;
      const int element_bytes = bytes_of(variable.type);
      for (uint32_t element = 0; element < variable.elements(); ++element) {
        transfer(opcode, Space::frame, variable.type,
                 static_cast<int64_t>(offsets_[&variable]) + int64_t{element} * element_bytes,
                 Operand::reg(first_register_ + body_->parameter_registers[i] + element));
      }
    }
  }

  void save_or_restore(Opcode opcode) {
    for (const auto& [reg, offset] : saved_) {
      transfer(opcode, Space::local, kernel_.registers[reg], offset, Operand::reg(reg));
    }
  }

  void move_stack_pointer(int64_t bytes) {
    const Operand pointer = Operand::reg(stack_pointer_);
    emit(Opcode::add, Type::u64, {pointer}, {frame_address(0), Operand::integer(bytes)});
  }

  /// A load into `value`, or a store of it. Predicates travel as words.
  void transfer(Opcode opcode, Space space, Type type, int64_t offset, const Operand& value) {
    const bool is_predicate = type == Type::pred;
    const Operand data = is_predicate ? Operand::reg(kernel_.add_register(Type::u32)) : value;
    if (is_predicate) type = Type::u32;
    if (opcode == Opcode::st) {
      if (is_predicate) {
        emit(Opcode::selp, type, {data}, {Operand::integer(1), Operand::integer(0), value});
      }
      emit(opcode, type, {}, {frame_address(offset), data}).space = space;
      return;
    }
    emit(opcode, type, {data}, {frame_address(offset)}).space = space;
    if (is_predicate) {
      emit(Opcode::setp, type, {value}, {data, Operand::integer(0)}).modifiers = {"ne"};
    }
  }

  Instruction& emit(Opcode opcode, Type type, std::vector<Operand> dst, std::vector<Operand> src) {
    Instruction& added = kernel_.instructions.emplace_back();
    added.opcode = opcode;
    added.types[0] = type;
    added.dst = std::move(dst);
    added.src = std::move(src);
    added.synthetic = true;
    added.mnemonic = origin_->mnemonic;
    added.line = origin_->line;
    added.source_file = origin_->source_file;
    added.source_line = origin_->source_line;
    return added;
  }

  bool in_kernel() const { return module_.functions[function_].is_kernel; }
  uint32_t position() const { return static_cast<uint32_t>(kernel_.instructions.size()); }

  Kernel& kernel_;
  const Module& module_;
  CallGraph graph_;
  uint32_t stack_pointer_ = 0, return_address_ = 0, heap_pointer_ = kNone;
  std::map<const Variable*, uint64_t> offsets_;
  std::map<uint32_t, Linked> linked_;
  std::vector<CallSite> sites_;

  // The function being appended.
  uint32_t function_ = 0;
  Body* body_ = nullptr;
  const Instruction* origin_ = nullptr;
  uint32_t first_register_ = 0, own_return_address_ = 0, own_heap_start_ = kNone;
  int64_t frame_bytes_ = 0;
  uint64_t outgoing_bytes_ = 0;
  std::map<uint32_t, int64_t> saved_;
};

}  // namespace

void link(Kernel& kernel) { Linker(kernel).link(); }

}  // namespace warpsim::ptx
