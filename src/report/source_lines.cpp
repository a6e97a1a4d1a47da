#include "report/source_lines.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "report/wording.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using enum stats::Counter;
using stats::ratio;

constexpr size_t kWorstLines = 3;
/// The share of all sectors, or of all passes through the banks, whose waste beats a slower line.
constexpr double kNotableWaste = 0.1;

}  // namespace

bool SourceLine::is_machine_code() const { return file.ends_with(".sass") && !ptx.empty(); }

std::string SourceLine::place() const {
  if (is_machine_code()) {
    // Its address, a count of destinations, these, and then its opcode.
    const std::vector<std::string> words = split(ptx[0].text, " ");
    if (words.size() > 3) return fmt::format("0x{} {}", words[0], words[words[1] == "0" ? 2 : 3]);
  }
  return fmt::format("{}:{}", Path(file).filename().string(), number);
}

double SourceLine::active_lanes() const {
  return ratio(counters[thread_instructions], counters[warp_instructions]);
}

double SourceLine::sectors_over_ideal() const {
  return ratio(counters[l1_sectors], counters[l1_ideal_sectors]);
}

double SourceLine::bank_ways() const {
  return ratio(counters[shared_wavefronts],
               counters[shared_wavefronts] - counters[shared_conflicts]);
}

bool SourceLine::is_divergent() const {
  return counters[warp_instructions] > 0 && active_lanes() < 24;
}

std::string SourceLine::finding() const {
  std::vector<std::string> findings;
  if (is_uncoalesced()) {
    findings.push_back(fmt::format("uncoalesced, {:.3g} sectors per access where {:.2g} would do",
                                   ratio(counters[l1_sectors], counters[l1_accesses]),
                                   ratio(counters[l1_ideal_sectors], counters[l1_accesses])));
  }
  if (has_conflicts()) findings.push_back(fmt::format("{:.2g}-way bank conflicts", bank_ways()));
  if (is_divergent()) findings.push_back(fmt::format("{:.1f} of 32 lanes active", active_lanes()));
  if (!findings.empty()) return join(findings, "; ");
  const stats::Counter stall = std::ranges::max(
      stats::kOpCounters, {},
      [&](stats::Counter counter) { return stats::is_stall(counter) ? counters[counter] : -1; });
  return "main stall: " + stall_label(stall);
}

std::vector<SourceLine> source_lines(const stats::KernelDetails& details) {
  std::map<std::pair<std::string, uint32_t>, SourceLine> by_place;
  for (const stats::PtxLine& ptx : details.lines) {
    const bool is_ptx = ptx.source_file.empty();
    const SourceLine empty{is_ptx ? details.ptx_file : ptx.source_file,
                           is_ptx ? ptx.number : ptx.source_line, is_ptx};
    SourceLine& line = by_place.try_emplace({empty.file, empty.number}, empty).first->second;
    line.counters += ptx.counters;
    line.ptx.push_back(ptx);
  }
  std::vector<SourceLine> lines;
  lines.reserve(by_place.size());
  for (auto& entry : by_place) lines.push_back(std::move(entry.second));
  return lines;
}

std::vector<SourceLine> worst_lines(std::vector<SourceLine> lines) {
  const auto cycles = [](const SourceLine& line) { return line.counters.warp_cycles(); };
  std::erase_if(lines,
                [&](const SourceLine& line) { return line.number == 0 || cycles(line) == 0; });
  if (lines.empty()) return {};
  std::ranges::stable_sort(lines, std::greater(), cycles);

  stats::OpCounters total;
  for (const SourceLine& line : lines) total += line.counters;
  auto chosen = lines.begin();
  std::vector<SourceLine> lesser_flaws;
  const auto choose_most_wasteful = [&](int64_t all, auto waste) {
    const auto worst = std::ranges::max_element(lines, {}, waste);
    if (worst < chosen || waste(*worst) == 0) return;
    if (ratio(waste(*worst), all) < kNotableWaste) return lesser_flaws.push_back(*worst);
    std::rotate(chosen++, worst, worst + 1);
  };
  choose_most_wasteful(total[l1_sectors], [](const SourceLine& line) {
    return line.is_uncoalesced() ? line.counters[l1_sectors] - line.counters[l1_ideal_sectors] : 0;
  });
  choose_most_wasteful(total[shared_wavefronts], [](const SourceLine& line) {
    return line.has_conflicts() ? line.counters[shared_conflicts] : 0;
  });
  lines.resize(std::min(lines.size(), kWorstLines));
  for (const SourceLine& flaw : lesser_flaws) {
    if (!std::ranges::contains(lines, flaw.place(), &SourceLine::place)) lines.push_back(flaw);
  }
  std::ranges::stable_sort(lines, std::greater(), cycles);
  return lines;
}

int64_t warp_cycles_of(const std::vector<SourceLine>& lines) {
  int64_t cycles = 0;
  for (const SourceLine& line : lines) cycles += line.counters.warp_cycles();
  return cycles;
}

}  // namespace warpsim::report
