#include "ptx/body.hpp"

#include <charconv>

#include "base/text.hpp"
#include "ptx/declaration.hpp"
#include "ptx/mnemonic.hpp"

namespace warpsim::ptx {
namespace {

constexpr uint64_t kMaxRegisters = 1 << 22;
constexpr size_t kMaxScopeDepth = 256;

/// The CUDA toolkit's and the system's, wherever they are installed.
bool is_library_header(std::string_view path) {
  return std::ranges::any_of(words_of("/usr/include/ /bin/../ /targets/ cuda/include/ /lib/clang/"),
                             [&](std::string_view part) { return path.contains(part); });
}

class BodyParser {
 public:
  BodyParser(const Module& module, const Function& function)
      : module_(module), lexer_(module.file, function.body, function.body_line), scopes_(1) {
    for (const auto* list : {&function.results, &function.parameters}) {
      for (const Variable& variable : *list) {
        body_.parameter_registers.push_back(body_.registers.size());
        declare_variable(variable);
        if (variable.in_register) declare_register(variable);
      }
    }
  }

  Body parse() {
    do {
      parse_statement();
    } while (scopes_.size() > 1);
    for (const Jump& jump : scopes_[0].jumps) {
      lexer_.fail_at(jump.label.line, "there is no label '{}'", jump.label.text);
    }
    // Falling off the end returns.
    Instruction& last = body_.instructions.emplace_back();
    last.opcode = Opcode::ret;
    last.mnemonic = "ret";
    last.synthetic = true;
    return std::move(body_);
  }

 private:
  /// `count` consecutive registers: a vector's elements.
  struct Name {
    Operand first;
    uint32_t count = 1;
  };
  /// "%r<count>", where each name may stand for a vector.
  struct Range {
    Name first;
    uint32_t names = 0;
  };
  /// A target whose label may come later, in this scope or an outer one.
  struct Jump {
    Token label;
    size_t instruction, target;
  };
  struct Scope {
    std::unordered_map<std::string_view, Name> names;
    std::unordered_map<std::string_view, Range> numbered;
    std::unordered_map<std::string_view, uint32_t> labels;
    std::vector<Jump> jumps;
  };

  void parse_statement() {
    if (lexer_.accept("{")) {
      if (scopes_.size() == kMaxScopeDepth) lexer_.expected("fewer nested braces");
      scopes_.emplace_back();
    } else if (lexer_.accept("}")) {
      close_scope();
    } else if (lexer_.accept(".loc")) {
      parse_location();
    } else if (lexer_.accept(".pragma")) {
      if (lexer_.at("\"nounroll\"")) body_.not_unrolled.push_back(body_.instructions.size());
      skip_statement();
    } else if (at_declaration(lexer_)) {
      parse_declaration();
    } else {
      parse_label_or_instruction();
    }
  }

  using Location = std::array<uint32_t, 3>;  // File, line and column.

  Location parse_place() {
    Location place{};
    place[0] = lexer_.count("a file index", kNone);
    place[1] = lexer_.count("a line", kNone);
    if (lexer_.at(Token::Kind::number)) place[2] = lexer_.count("a column", kNone);
    return place;
  }

  /// Code that was inlined from a library's header is put down to the line that called it.
  void parse_location() {
    const Location own = parse_place();
    Location shown = own;
    while (!lexer_.at_line_end()) {
      if (lexer_.next().text != "inlined_at") continue;
      const Location caller = parse_place();
      const auto file = module_.source_files.find(own[0]);
      if (file != module_.source_files.end() && is_library_header(file->second))
        shown = shown_as_.try_emplace(caller, caller).first->second;
    }
    if (shown != own) shown_as_[own] = shown;
    source_file_ = shown[0];
    source_line_ = shown[1];
  }

  void skip_statement() {
    while (!lexer_.at(";") && !lexer_.at(Token::Kind::end)) lexer_.next();
    lexer_.expect(";");
  }

  void close_scope() {
    Scope scope = std::move(scopes_.back());
    scopes_.pop_back();
    for (const Jump& jump : scope.jumps) {
      if (const auto label = scope.labels.find(jump.label.text); label != scope.labels.end()) {
        body_.instructions[jump.instruction].targets[jump.target].instruction = label->second;
      } else {
        scopes_.back().jumps.push_back(jump);
      }
    }
  }

  void parse_declaration() {
    const Variable type = parse_variable_type(lexer_);
    do {
      const Variable variable = parse_declarator(lexer_, type, module_);
      if (!variable.in_register) {
        declare_variable(variable);
      } else if (lexer_.accept("<")) {
        const auto names = static_cast<uint32_t>(lexer_.count("a register count", kMaxRegisters));
        const Name all = add_registers(variable.type, uint64_t{names} * variable.elements());
        scopes_.back().numbered[variable.name] = {{all.first, variable.elements()}, names};
        lexer_.expect(">");
      } else {
        declare_register(variable);
      }
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void declare_variable(const Variable& variable) {
    const auto id = static_cast<uint32_t>(body_.variables.size());
    scopes_.back().names[variable.name] = {{Operand::Kind::own, false, id}};
    body_.variables.push_back(variable);
  }

  void declare_register(const Variable& variable) {
    scopes_.back().names[variable.name] = add_registers(variable.type, variable.elements());
  }

  Name add_registers(Type type, uint64_t count) {
    const auto first = static_cast<uint32_t>(body_.registers.size());
    if (first + count > kMaxRegisters) {
      lexer_.fail_at(lexer_.peek().line, "a function can have at most {} registers", kMaxRegisters);
    }
    body_.registers.resize(first + count, type);
    return {Operand::reg(first), static_cast<uint32_t>(count)};
  }

  void parse_label_or_instruction() {
    Instruction instruction;
    if (lexer_.accept("@")) {
      std::vector<Operand> guard;
      parse_value(guard);
      instruction.guard = guard[0];
      if (!guard[0].is_reg() || body_.registers[guard[0].id] != Type::pred) {
        lexer_.fail_at(lexer_.peek().line, "a guard must be a predicate register");
      }
    }
    const Token name = lexer_.peek();
    lexer_.word("an instruction");
    if (lexer_.accept(":")) return parse_label(name);

    parse_mnemonic(lexer_, name, instruction);
    instruction.source_file = source_file_;
    instruction.source_line = source_line_;
    switch (instruction.opcode) {
      case Opcode::bra: add_target(instruction, parse_label_use()); break;
      case Opcode::brx: parse_jump_table_use(instruction); break;
      case Opcode::call: parse_call(instruction); break;
      default: parse_operands(instruction);
    }
    lexer_.expect(";");
    body_.instructions.push_back(std::move(instruction));
  }

  void parse_label(const Token& name) {
    if (lexer_.accept(".branchtargets")) {
      do {
        jump_tables_[name.text].push_back(parse_label_use());
      } while (lexer_.accept(","));
      lexer_.expect(";");
    } else if (lexer_.at(".callprototype") || lexer_.at(".calltargets")) {
      skip_statement();  // Linking finds an indirect call's candidates itself.
    } else if (!scopes_.back().labels.emplace(name.text, body_.instructions.size()).second) {
      lexer_.fail_at(name.line, "the label '{}' is defined twice", name.text);
    }
  }

  Token parse_label_use() {
    const Token label = lexer_.peek();
    lexer_.word("a label");
    return label;
  }

  void add_target(Instruction& instruction, const Token& label) {
    scopes_.back().jumps.push_back({label, body_.instructions.size(), instruction.targets.size()});
    instruction.targets.push_back({0, instruction.targets.size()});
  }

  void parse_jump_table_use(Instruction& instruction) {
    parse_value(instruction.src);
    lexer_.expect(",");
    const auto table = jump_tables_.find(lexer_.peek().text);
    if (table == jump_tables_.end()) lexer_.expected("the name of a .branchtargets list");
    lexer_.next();
    for (const Token& label : table->second) add_target(instruction, label);
  }

  void parse_call(Instruction& call) {
    if (lexer_.accept("(")) {
      parse_list(call.dst, ")");
      lexer_.expect(",");
    }
    parse_value(call.src);
    while (lexer_.accept(",")) {
      if (lexer_.accept("(")) {
        parse_list(call.src, ")");
      } else {
        lexer_.word("a prototype");
      }
    }
  }

  void parse_operands(Instruction& instruction) {
    int count = 0;
    for (bool more = !lexer_.at(";"); more; more = lexer_.accept(",")) {
      const bool is_result = count++ == 0 && has_destination(instruction);
      std::vector<Operand>& operands = is_result ? instruction.dst : instruction.src;
      if (lexer_.accept("[")) {
        parse_list(operands, "]");
      } else if (is_video(instruction.opcode)) {
        parse_video_operand(instruction, operands);
      } else {
        parse_value_or_vector(operands);
        if (is_result && lexer_.accept("|")) parse_value(operands);
      }
    }
    if (!lexer_.at(";")) lexer_.expect(";");
    if (is_video(instruction.opcode) && std::ssize(instruction.selectors) != count) {
      lexer_.fail_at(instruction.line, "'{}' takes no address", instruction.mnemonic);
    }
    check_operands(lexer_, instruction, count);
  }

  void parse_video_operand(Instruction& instruction, std::vector<Operand>& operands) {
    const bool negated = instruction.opcode == Opcode::vmad && lexer_.accept("-");
    parse_value(operands);
    operands.back().negated |= negated;
    instruction.selectors.push_back(lexer_.at(Token::Kind::dotted) ? lexer_.next().text.substr(1)
                                                                   : "");
  }

  void parse_list(std::vector<Operand>& operands, std::string_view closer) {
    if (closer != ")" || !lexer_.at(closer)) {
      do {
        closer == "}" ? parse_value(operands) : parse_value_or_vector(operands);
      } while (lexer_.accept(","));
    }
    lexer_.expect(closer);
  }

  void parse_value_or_vector(std::vector<Operand>& operands) {
    lexer_.accept("{") ? parse_list(operands, "}") : parse_value(operands);
  }

  void parse_value(std::vector<Operand>& operands) {
    const bool negated = lexer_.accept("!");
    if (!lexer_.at(Token::Kind::word) || lexer_.at("WARP_SZ")) {
      if (!lexer_.at(Token::Kind::number) && !lexer_.at("-") && !lexer_.at("WARP_SZ")) {
        lexer_.expected("an operand");
      }
      operands.push_back(lexer_.literal());
      return;
    }
    Name name = look_up(lexer_.next());
    if (name.first.is_special()) {
      if (has_axes(name.first.special())) name.first.value = parse_component(3);
    } else if (name.count > 1 && lexer_.at(Token::Kind::dotted)) {
      name = {Operand::reg(name.first.id + parse_component(name.count))};
    } else {
      name.first.value = parse_offset(lexer_);
    }
    if (name.first.kind == Operand::Kind::own && lexer_.accept("[")) {
      const Type element = body_.variables[name.first.id].type;
      name.first.value = static_cast<int64_t>(lexer_.count("an index", kNone)) * bytes_of(element);
      lexer_.expect("]");
    }
    name.first.negated = negated;
    for (uint32_t i = 0; i < name.count; ++i, ++name.first.id) operands.push_back(name.first);
  }

  uint32_t parse_component(uint32_t count) {
    const std::string_view text = lexer_.peek().text;
    const size_t index = text.size() == 2 ? std::string_view("xyzwrgba").find(text[1]) : kNone;
    if (index >= 8 || index % 4 >= count) lexer_.expected("'.x', '.y' or '.z'");
    lexer_.next();
    return index % 4;
  }

  Name look_up(const Token& token) const {
    const std::string_view text = token.text;
    const size_t digits = text.find_last_not_of("0123456789") + 1;
    uint32_t number = kNone;
    std::from_chars(text.begin() + digits, text.end(), number);
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto name = scope->names.find(text); name != scope->names.end()) {
        return name->second;
      }
      const auto range = scope->numbered.find(text.substr(0, digits));
      if (range != scope->numbered.end() && number < range->second.names) {
        const Name& first = range->second.first;
        return {Operand::reg(first.first.id + number * first.count), first.count};
      }
    }
    if (const auto symbol = module_.symbols.find(text); symbol != module_.symbols.end()) {
      return {symbol->second};
    }
    if (const std::optional<Special> special = find_special(text)) {
      return {{Operand::Kind::special, false, static_cast<uint32_t>(*special)}};
    }
    if (text != "_") lexer_.fail_at(token.line, "'{}' is not declared, or not supported", text);
    return {};
  }

  const Module& module_;
  Lexer lexer_;
  Body body_;
  std::vector<Scope> scopes_;
  std::unordered_map<std::string_view, std::vector<Token>> jump_tables_;
  std::map<Location, Location> shown_as_;
  uint32_t source_file_ = 0, source_line_ = 0;
};

}  // namespace

Body parse_body(const Module& module, const Function& function) {
  return BodyParser(module, function).parse();
}

}  // namespace warpsim::ptx
