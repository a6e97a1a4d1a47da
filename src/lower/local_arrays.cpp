// ptxas keeps a thread's arrays in registers if few of their accesses have an index that varies.
// Each of those then compares its index with that of every word.

#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

constexpr uint64_t kMostPromotedWords = 64;
/// The comparisons that ptxas will pay for each word that it no longer loads or stores.
constexpr uint64_t kMostComparisonsPerWord = 3;

int words_moved(const ptx::Instruction& access) {
  return ptx::bytes_of(access.type()) * access.vector_size() / 4;
}

/// The word that a local address names, if that is always the same.
std::optional<int64_t> fixed_word(const Ir& ir, ptx::Operand address) {
  uint64_t offset = address.value;
  while (address.is_reg()) {
    const ptx::Instruction* writer = ir.uses[address.id].only_writer();
    if (writer == nullptr || (writer->opcode != Opcode::mov && writer->opcode != Opcode::add))
      return {};
    address = writer->src[0];
    if (writer->opcode == Opcode::add && !writer->src[1].is_literal()) return {};
    offset += address.value + (writer->opcode == Opcode::add ? writer->src[1].value : 0);
    // A register that feeds itself has no fixed value.
    if (address.is_reg() && ir.uses[address.id].writer >= writer) return {};
  }
  return address.is_literal() ? std::optional<int64_t>(offset / 4) : std::nullopt;
}

}  // namespace

void promote_local_arrays(Ir& ir) {
  const uint64_t words = ir.kernel.local_bytes / 4;
  if (words == 0 || words > kMostPromotedWords ||
      words > static_cast<uint64_t>(ir.register_limit() / 2))
    return;
  uint64_t moved = 0, comparisons = 0;
  for (const ptx::Instruction& instruction : ir.kernel.instructions) {
    if (instruction.space != ptx::Space::local) continue;
    // Anything else, such as `cvta`, lets the address escape.
    const bool is_plain = instruction.opcode == Opcode::ld || instruction.opcode == Opcode::st;
    if (!is_plain || words_moved(instruction) == 0 || instruction.has("volatile")) return;
    moved += words_moved(instruction);
    comparisons += fixed_word(ir, instruction.src[0]) ? 0 : words;
  }
  if (moved == 0 || comparisons > kMostComparisonsPerWord * moved) return;
  for (uint64_t word = 0; word < words; ++word) ir.local_words.push_back(ir.add_register(1));
}

void Selector::select_promoted_access() {
  const bool loads = source_->opcode == Opcode::ld;
  const Regs values = loads ? results() : holders(std::span(source_->src).subspan(1));
  const std::vector<Reg>& words = ir_.local_words;
  if (const std::optional<int64_t> first = fixed_word(ir_, source_->src[0])) {
    Regs named;
    for (int i = 0; i < words_moved(*source_); ++i)
      named.push_back(words[(*first + i) % words.size()]);
    emit("MOV", loads ? values : named, loads ? named : values);
    return;
  }
  for (const Reg word : words) {
    Regs reads =
        emit("ISETP", {ir_.add_register(0)}, holders(std::span(source_->src).first(1))).writes;
    reads.push_back(word);
    if (!loads || word != words.front()) reads.insert(reads.end(), values.begin(), values.end());
    emit("MOV", loads ? values : Regs{word}, reads);
  }
}

}  // namespace warpsim::lower
