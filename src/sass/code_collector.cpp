#include "sass/code_collector.hpp"

#include "base/text.hpp"
#include "trace/items.hpp"

namespace warpsim::sass {

CodeCollector::Entry& CodeCollector::take(uint32_t pc, Words& words) {
  std::vector<Entry*>& known = by_pc_[pc];
  for (Entry* entry : known) {
    if (words.take(entry->text)) return *entry;
  }
  const std::string_view all = words.rest();
  Instruction::read(words, version_);
  Entry& entry =
      entries_.emplace_back(Entry{trimmed(all.substr(0, all.size() - words.rest().size()))});
  Words own(entry.text);
  entry.instruction = Instruction::read(own, version_);
  entry.instruction.pc = pc;
  known.push_back(&entry);
  return entry;
}

uint32_t CodeCollector::number_of(const Run& run, std::optional<uint32_t> previous) {
  const auto [found, is_new] = run_numbers_.try_emplace(run, runs_.size());
  if (is_new) runs_.push_back({run});
  if (runs_.size() > trace::kMaxBlocks)
    fail("the kernel has more than {} stretches of code", trace::kMaxBlocks);
  if (previous) runs_[*previous].successors.insert(found->second);
  return found->second;
}

std::string CodeCollector::listing() const {
  std::string text = fmt::format("sass {} {} {} {}\n", version_, registers_, local_bytes_, symbol_);
  for (const KnownRun& run : runs_) {
    text += "run";
    for (const uint32_t next : run.successors) text += fmt::format(" {}", next);
    text += '\n';
    for (const Entry* entry : run.entries)
      text += fmt::format("{:04x} {} {}\n", entry->instruction.pc, entry->text,
                          entry->instruction.immediate);
  }
  return text;
}

}  // namespace warpsim::sass
