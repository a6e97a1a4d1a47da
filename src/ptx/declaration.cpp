#include "ptx/declaration.hpp"

#include <bit>

namespace warpsim::ptx {
namespace {

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 36;
constexpr uint64_t kMaxAlignment = 1 << 20;

/// A symbol's address, with or without "generic(...)": the two are the same here.
Operand parse_address(Lexer& lexer, const Module& module) {
  const bool wrapped = lexer.accept("generic");
  if (wrapped) lexer.expect("(");
  const uint32_t line = lexer.peek().line;
  const std::string_view name = lexer.word("a number or a name");
  const auto symbol = module.symbols.find(name);
  if (symbol == module.symbols.end()) lexer.fail_at(line, "'{}' is not declared", name);
  if (wrapped) lexer.expect(")");
  Operand address = symbol->second;
  address.value = parse_offset(lexer);
  return address;
}

void parse_initial_element(Lexer& lexer, Variable& variable, const Module& module) {
  const int bytes = std::min(bytes_of(variable.type), 8);
  const uint64_t offset = variable.initial.size();
  uint64_t bits = 0;
  if (lexer.at(Token::Kind::word)) {
    variable.relocations.push_back({offset, bytes, 0, parse_address(lexer, module)});
  } else {
    bits = lexer.literal().bits_as(variable.type);
  }
  if (lexer.accept("(")) {  // A mask picks one byte of an address: 0xFF00(table).
    const int shift = std::countr_zero(bits) % 64;
    variable.relocations.push_back({offset, 1, shift, parse_address(lexer, module)});
    lexer.expect(")");
    bits = 0;
  }
  variable.initial.append(reinterpret_cast<const char*>(&bits), bytes);
}

/// `extents` holds the bytes of the whole array, then of each level of its elements.
void parse_initial_value(Lexer& lexer, Variable& variable, const std::vector<uint64_t>& extents,
                         const Module& module) {
  std::vector<size_t> open_at;
  do {
    while (lexer.accept("{")) open_at.push_back(variable.initial.size());
    if (!lexer.at("}")) parse_initial_element(lexer, variable, module);
    while (!open_at.empty() && lexer.accept("}")) {
      const size_t level = open_at.size() - 1;
      if (level > 0 && level < extents.size()) {
        variable.initial.resize(std::max(variable.initial.size(), open_at.back() + extents[level]));
      }
      open_at.pop_back();
    }
  } while (!open_at.empty() && lexer.accept(","));
  if (!open_at.empty()) lexer.expected("',' or '}'");
}

}  // namespace

bool at_declaration(const Lexer& lexer) {
  return lexer.at(".reg") ||
         (lexer.at(Token::Kind::dotted) && find_space(lexer.peek().text.substr(1)));
}

Variable parse_variable_type(Lexer& lexer) {
  if (!at_declaration(lexer)) lexer.expected("a declaration");
  Variable variable;
  variable.in_register = lexer.at(".reg");
  variable.space = find_space(lexer.next().text.substr(1)).value_or(Space::param);

  uint64_t elements = 1;
  uint64_t alignment = 0;
  bool describes_pointee = false;
  while (lexer.at(Token::Kind::dotted)) {
    const Token token = lexer.next();
    const std::string_view word = token.text.substr(1);
    if (word == "align") {
      const uint64_t value = lexer.count("an alignment", kMaxAlignment);
      if (!describes_pointee) alignment = value;
    } else if (word == "ptr" || (describes_pointee && find_space(word))) {
      describes_pointee = true;
    } else if (word == "v2" || word == "v4") {
      elements = word[1] - '0';
    } else if (word == "attribute") {
      for (const char* part : {"(", ".managed", ")"}) lexer.expect(part);
      variable.is_managed = true;
    } else if (const std::optional<Type> type = find_type(word)) {
      variable.type = *type;
    } else {
      lexer.fail_at(token.line, "'{}' is not supported in a declaration", token.text);
    }
  }
  if (variable.type == Type::none) lexer.expected("a type");
  variable.size = elements * bytes_of(variable.type);
  if (variable.in_register && variable.type == Type::b128) variable.type = Type::b64;
  variable.alignment = std::max(alignment, variable.size);
  return variable;
}

Variable parse_declarator(Lexer& lexer, Variable type, const Module& module) {
  Variable variable = std::move(type);
  const uint32_t line = lexer.peek().line;
  variable.name = lexer.word("a name");

  std::vector<uint64_t> extents;
  while (lexer.accept("[")) {
    extents.push_back(lexer.at("]") ? 0 : lexer.count("an array's size", kMaxVariableBytes));
    lexer.expect("]");
  }
  for (auto extent = extents.rbegin(); extent != extents.rend(); ++extent) {
    if (variable.size > 0 && *extent > kMaxVariableBytes / variable.size) {
      lexer.fail_at(line, "'{}' is too large", variable.name);
    }
    *extent = variable.size *= *extent;
  }

  if (lexer.accept("=")) parse_initial_value(lexer, variable, extents, module);
  if (variable.size == 0) variable.size = variable.initial.size();
  if (variable.initial.size() > variable.size) {
    lexer.fail_at(line, "'{}' has more initial values than elements", variable.name);
  }
  return variable;
}

int64_t parse_offset(Lexer& lexer) {
  return lexer.accept("+") || lexer.at("-") ? lexer.literal().value : 0;
}

}  // namespace warpsim::ptx
