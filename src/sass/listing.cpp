#include "sass/listing.hpp"

#include "base/text.hpp"

namespace warpsim::sass {
namespace {

constexpr uint32_t kMostOperands = 16, kWidestAccess = 32;

std::vector<uint32_t> read_registers(Words& words) {
  const auto count = words.number<uint32_t>("a count of registers");
  if (count > kMostOperands) fail("an instruction cannot have {} registers", count);
  std::vector<uint32_t> registers;
  for (uint32_t i = 0; i < count; ++i) {
    const std::string_view name = words.word();
    // Uniform registers and predicates have no banks, and short latencies.
    if (name.starts_with('U') || name.starts_with('P')) continue;
    if (!name.starts_with('R')) fail("expected a register, but found '{}'", name.substr(0, 64));
    const auto number = Words(name.substr(1)).number<uint8_t>("a register from R0 to R255");
    if (number != kZeroRegister) registers.push_back(number);
  }
  return registers;
}

}  // namespace

Instruction Instruction::read(Words& words, int version) {
  Instruction instruction{.writes = read_registers(words)};
  instruction.mnemonic = words.word();
  instruction.opcode = find_opcode(instruction.mnemonic, version);
  instruction.reads = read_registers(words);
  instruction.width = words.number<uint32_t>("the width of an access");
  if (instruction.width > kWidestAccess)
    fail("an access cannot be {} bytes wide", instruction.width);
  return instruction;
}

bool Instruction::has(std::string_view modifier) const {
  return (std::string(mnemonic) + '.').contains(fmt::format(".{}.", modifier));
}

std::shared_ptr<const Listing> Listing::parse(std::string file, std::string text) {
  const auto module = std::make_shared<ptx::Module>();
  module->file = std::move(file);
  module->source = std::move(text);
  const auto outline = std::make_shared<ptx::Kernel>();
  const auto listing = std::make_shared<Listing>(Listing{.outline = outline});
  outline->module = module;
  outline->registers.assign(kPredicate, ptx::Type::b32);
  outline->add_register(ptx::Type::pred);

  uint32_t line = 0;
  for (std::string_view rest = module->source; !rest.empty();) {
    Words words(rest.substr(0, rest.find('\n')));
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
    if (++line == 1) {
      words.word();
      module->target = words.number<int>("a binary version");
      listing->registers = words.number<uint8_t>("a count of registers");
      outline->local_bytes = words.number<uint32_t>("the size of local memory");
      outline->function = &module->functions.emplace_back(ptx::Function{words.rest(), true});
      outline->name = demangled_name(std::string(words.rest()));
    } else if (words.take("run")) {
      ptx::Block& run = outline->blocks.emplace_back(
          ptx::Block{static_cast<uint32_t>(outline->instructions.size())});
      while (!words.at_end()) run.successors.push_back(words.number<uint32_t>("a run"));
    } else if (!outline->blocks.empty()) {
      const auto pc = words.number<uint32_t>("an address", 16);
      Instruction& instruction =
          listing->instructions.emplace_back(Instruction::read(words, module->target));
      instruction.pc = pc;
      instruction.immediate = words.number<int64_t>("an immediate");
      outline->instructions.push_back({.space = instruction.opcode.space, .line = line});
      ++outline->blocks.back().count;
    }
  }
  const auto is_broken = [&](const ptx::Block& run) {
    return run.count == 0 || std::ranges::any_of(run.successors, [&](uint32_t next) {
             return next >= outline->blocks.size();
           });
  };
  if (outline->blocks.empty() || std::ranges::any_of(outline->blocks, is_broken))
    fail("the machine code of {} is corrupt", module->file);
  return listing;
}

}  // namespace warpsim::sass
