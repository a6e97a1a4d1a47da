#include "ptx/module.hpp"

#include <charconv>

#include "base/bits.hpp"
#include "base/text.hpp"
#include "ptx/declaration.hpp"

namespace warpsim::ptx {
namespace {

constexpr uint64_t kMaxDirectiveValue = 1 << 30;

class ModuleParser {
 public:
  explicit ModuleParser(Module& module) : module_(module), lexer_(module.file, module.source) {}

  void parse() {
    if (!lexer_.at(".version")) lexer_.expected("'.version', with which PTX begins");
    while (!lexer_.at(Token::Kind::end)) parse_directive();
  }

 private:
  void parse_directive() {
    if (lexer_.accept(".version")) return void(lexer_.literal());
    if (lexer_.accept(".target")) return parse_target();
    if (lexer_.accept(".file")) return parse_source_file();
    if (lexer_.accept(".pragma")) return lexer_.skip_line();
    if (lexer_.accept(".alias")) return parse_alias();
    if (lexer_.accept(".address_size")) {
      if (!lexer_.accept("64")) lexer_.expected("64: 32-bit addresses are not supported");
      return;
    }
    if (lexer_.accept(".section")) {  // Debug information.
      while (!lexer_.at("{") && !lexer_.at(Token::Kind::end)) lexer_.next();
      lexer_.skip_braces();
      return;
    }
    const bool is_extern = lexer_.accept(".extern");
    const bool is_weak = lexer_.accept(".weak");
    for (const char* linkage : {".visible", ".common"}) lexer_.accept(linkage);
    if (lexer_.at(".entry") || lexer_.at(".func")) return parse_function(is_weak);
    if (!at_declaration(lexer_)) lexer_.expected("a kernel, a function or a variable");
    parse_variables(is_extern);
  }

  void parse_target() {
    do {
      const std::string_view name = lexer_.word("a target such as sm_80");
      if (name.starts_with("sm_")) std::from_chars(name.begin() + 3, name.end(), module_.target);
    } while (lexer_.accept(","));
  }

  void parse_source_file() {
    const auto index = static_cast<uint32_t>(lexer_.count("a file index", kMaxDirectiveValue));
    if (!lexer_.at(Token::Kind::string)) lexer_.expected("a file name");
    const std::string_view quoted = lexer_.next().text;
    module_.source_files[index] = quoted.substr(1, quoted.size() - 2);
    lexer_.skip_line();
  }

  void parse_alias() {
    const std::string_view alias = lexer_.word("a name");
    lexer_.expect(",");
    const auto original = module_.symbols.find(lexer_.peek().text);
    if (original == module_.symbols.end()) lexer_.expected("a declared function");
    module_.symbols[alias] = Operand(original->second);
    lexer_.next();
    lexer_.expect(";");
  }

  void parse_variables(bool is_extern) {
    Variable type = parse_variable_type(lexer_);
    type.is_extern = is_extern;
    do {
      // The name is declared first, because a variable can hold its own address.
      const uint32_t id = declare(lexer_.peek(), Operand::Kind::variable, module_.variables);
      Variable variable = parse_declarator(lexer_, type, module_);
      if (!is_extern || module_.variables[id].name.empty())
        module_.variables[id] = std::move(variable);
    } while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void parse_function(bool is_weak) {
    Function function;
    function.is_kernel = lexer_.next().text == ".entry";
    function.results = parse_parameters();
    const Token name = lexer_.peek();
    function.name = lexer_.word("a function's name");
    function.parameters = parse_parameters();
    while (lexer_.at(Token::Kind::dotted)) parse_bound(function.bounds);
    if (!lexer_.accept(";")) {
      function.body_line = lexer_.peek().line;
      function.body = lexer_.skip_braces();
    }
    Function& known = module_.functions[declare(name, Operand::Kind::function, module_.functions)];
    if (known.body.empty()) {
      known = std::move(function);
    } else if (!function.body.empty() && !is_weak && function.body != known.body) {
      lexer_.fail_at(name.line, "'{}' is defined twice", name.text);
    }
  }

  std::vector<Variable> parse_parameters() {
    std::vector<Variable> list;
    if (!lexer_.accept("(") || lexer_.accept(")")) return list;
    do {
      list.push_back(parse_declarator(lexer_, parse_variable_type(lexer_), module_));
    } while (lexer_.accept(","));
    lexer_.expect(")");
    return list;
  }

  void parse_bound(LaunchBounds& bounds) {
    const Token token = lexer_.next();
    const auto number = [&] {
      return static_cast<uint32_t>(lexer_.count(token.text, kMaxDirectiveValue));
    };
    const auto extent = [&] {
      Dim3 size{number()};
      if (lexer_.accept(",")) size.y = number();
      if (lexer_.accept(",")) size.z = number();
      return size;
    };
    if (token.text == ".maxntid") {
      bounds.max_threads = extent();
    } else if (token.text == ".reqntid") {
      bounds.required_threads = extent();
    } else if (token.text == ".reqnctapercluster") {
      bounds.required_cluster = extent();
    } else if (token.text == ".maxclusterrank") {
      bounds.max_cluster_blocks = number();
    } else if (token.text == ".explicitcluster") {
      bounds.needs_cluster = true;
    } else if (token.text == ".minnctapersm") {
      bounds.min_blocks_per_sm = number();
    } else if (token.text == ".maxnreg") {
      bounds.max_registers = number();
    } else if (token.text == ".pragma") {
      lexer_.skip_line();
    } else if (token.text != ".noreturn") {
      lexer_.fail_at(token.line, "the directive '{}' is not supported", token.text);
    }
  }

  /// The index of `name` in `list`, which grows if the name is new.
  template <typename Entry>
  uint32_t declare(const Token& name, Operand::Kind kind, std::vector<Entry>& list) {
    const auto [symbol, is_new] = module_.symbols.try_emplace(
        name.text, Operand{kind, false, static_cast<uint32_t>(list.size())});
    if (is_new) list.emplace_back();
    if (symbol->second.kind != kind) lexer_.fail_at(name.line, "'{}' is declared twice", name.text);
    return symbol->second.id;
  }

  Module& module_;
  Lexer lexer_;
};

}  // namespace

std::shared_ptr<const Module> Module::parse(std::string file, std::string source) {
  check_line_ends(source, file);
  auto module = std::make_shared<Module>();
  module->file = std::move(file);
  module->source = std::move(source);
  ModuleParser(*module).parse();
  return module;
}

std::vector<const Function*> Module::kernels() const {
  std::vector<const Function*> result;
  for (const Function& function : functions) {
    if (function.is_kernel && !function.body.empty()) result.push_back(&function);
  }
  return result;
}

const Function& Module::find_kernel(std::string_view name) const {
  const std::vector<const Function*> all = kernels();
  const auto exact = std::ranges::find(all, name, &Function::name);
  if (exact != all.end()) return **exact;

  std::vector<std::string> names;
  const Function* match = nullptr;
  for (const Function* kernel : all) {
    names.push_back(demangled_name(std::string(kernel->name)));
    if (names.back() != name) continue;
    if (match != nullptr) {
      fail("'{}' is overloaded in {}; write {} or {}", name, file, match->name, kernel->name);
    }
    match = kernel;
  }
  if (match == nullptr) fail("{} has no kernel '{}'; it has: {}", file, name, join(names));
  return *match;
}

size_t operands_for(const std::vector<Variable>& variables) {
  size_t count = 0;
  for (const Variable& variable : variables)
    count += variable.in_register ? variable.elements() : 1;
  return count;
}

std::vector<uint64_t> lay_out(const std::vector<Variable>& variables) {
  std::vector<uint64_t> offsets;
  uint64_t end = 0;
  for (const Variable& variable : variables) {
    offsets.push_back(round_up(end, variable.alignment));
    end = offsets.back() + variable.size;
  }
  offsets.push_back(end);
  return offsets;
}

}  // namespace warpsim::ptx
