#include "ptx/call_graph.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "ptx/lexer.hpp"

namespace warpsim::ptx {

CallGraph::CallGraph(const Module& module, uint32_t kernel) : module_(module) {
  visit(kernel);
  std::ranges::reverse(order_);
}

void CallGraph::visit(uint32_t function) {
  if (bodies_.contains(function)) return;
  Body& body = bodies_[function] = parse_body(module_, module_.functions[function]);
  std::set<uint32_t>& callees = callees_[function];
  for (Instruction& call : body.instructions) {
    if (call.opcode != Opcode::call) continue;
    call.src[0].kind == Operand::Kind::function ? find_builtin(call) : find_address_taken();
    for (const uint32_t callee : candidates(call)) callees.insert(callee);
  }
  for (const uint32_t callee : callees) visit(callee);
  order_.push_back(function);
}

void CallGraph::find_builtin(Instruction& call) const {
  static const std::map<std::string_view, Builtin> builtins = {
      {"vprintf", Builtin::vprintf},
      {"__assertfail", Builtin::assert_fail},
      {"malloc", Builtin::malloc},
      {"free", Builtin::free}};
  const Function& callee = module_.functions[call.src[0].id];
  const auto refuse = [&](std::string_view problem) {
    fail("{}:{}: the call to '{}' {}", module_.file, call.line,
         demangled_name(std::string(callee.name)), problem);
  };
  if (callee.is_kernel) refuse("is not possible, because it is a kernel");
  if (operands_for(callee.results) != call.dst.size() ||
      operands_for(callee.parameters) != call.src.size() - 1) {
    refuse("has the wrong number of arguments or results");
  }
  if (!callee.body.empty()) return;
  const auto builtin = builtins.find(callee.name);
  if (builtin == builtins.end()) {
    refuse(
        "has no PTX to go to; dynamic parallelism and closed device libraries are not supported");
  }
  call.builtin = builtin->second;
}

// A pointer can come from any kernel of the module, so this scans all of its text for functions
// that are an instruction's last operand.
void CallGraph::find_address_taken() {
  if (address_taken_) return;
  std::set<uint32_t>& taken = address_taken_.emplace();
  for (const Variable& variable : module_.variables) {
    for (const Relocation& relocation : variable.relocations) {
      if (relocation.address.kind == Operand::Kind::function) taken.insert(relocation.address.id);
    }
  }
  for (const Function& function : module_.functions) {
    if (function.body.empty()) continue;
    std::string_view previous;
    for (Lexer lexer(module_.file, function.body); !lexer.at(Token::Kind::end);) {
      const std::string_view text = lexer.next().text;
      const auto symbol =
          previous == "," && lexer.at(";") ? module_.symbols.find(text) : module_.symbols.end();
      if (symbol != module_.symbols.end() && symbol->second.kind == Operand::Kind::function) {
        taken.insert(symbol->second.id);
      }
      previous = text;
    }
  }
}

std::vector<uint32_t> CallGraph::candidates(const Instruction& call) const {
  if (call.builtin != Builtin::none) return {};
  if (call.src[0].kind == Operand::Kind::function) return {call.src[0].id};
  std::vector<uint32_t> result;
  for (const uint32_t index : address_taken_.value_or(std::set<uint32_t>())) {
    const Function& function = module_.functions[index];
    if (!function.is_kernel && !function.body.empty() &&
        operands_for(function.parameters) == call.src.size() - 1) {
      result.push_back(index);
    }
  }
  return result;
}

bool CallGraph::is_recursive(uint32_t function) const {
  std::set<uint32_t> reached;
  for (std::vector<uint32_t> pending{function}; !pending.empty();) {
    const std::set<uint32_t>& callees = callees_.at(pending.back());
    pending.pop_back();
    for (const uint32_t callee : callees) {
      if (reached.insert(callee).second) pending.push_back(callee);
    }
  }
  return reached.contains(function);
}

}  // namespace warpsim::ptx
