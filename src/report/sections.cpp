#include "report/sections.hpp"

#include "report/wording.hpp"

namespace warpsim::report {

std::string Section::name() const { return shortened(total.name, 160); }

std::string Section::subtitle() const {
  const std::string which =
      launches > 1 ? fmt::format("{} launches together; largest grid", grouped(launches))
                   : fmt::format("launch {}; grid", total.launch);
  return fmt::format("{} {}, block {}{}", which, total.grid.text(), total.block.text(),
                     names_device ? fmt::format("; GPU {}", total.device) : "");
}

stats::KernelDetails Section::details(const stats::Results& results) const {
  // A program that crashed has left none.
  if (results.details.empty()) return {};
  stats::KernelDetails sum;
  std::map<uint32_t, stats::PtxLine> lines;
  for (const size_t entry : detail_entries) {
    const stats::KernelDetails& part = results.details[entry];
    sum.ptx_file = part.ptx_file;
    sum.curves += part.curves;
    if (sum.charts.launch == 0) sum.charts = part.charts;
    for (const stats::PtxLine& line : part.lines) {
      const auto [known, is_new] = lines.try_emplace(line.number, line);
      if (!is_new) known->second.counters += line.counters;
    }
  }
  for (auto& entry : lines) sum.lines.push_back(std::move(entry.second));
  return sum;
}

Sections::Sections(const stats::Results& results, size_t most) {
  const bool several_gpus =
      std::ranges::any_of(results.kernels, [](const auto& kernel) { return kernel.device != 0; });
  std::map<std::string, size_t> index_of;
  for (const stats::KernelResult& kernel : results.kernels) {
    const auto [entry, is_new] = index_of.emplace(
        stats::group_of(kernel, results.kernels.size() <= stats::kMostSeparateLaunches),
        shown.size());
    if (is_new) {
      shown.push_back({entry->first, kernel, 1, several_gpus, {kernel.details}});
      continue;
    }
    Section& section = shown[entry->second];
    ++section.launches;
    section.detail_entries.insert(kernel.details);
    section.total.cycles += kernel.cycles;
    section.total.counters += kernel.counters;
    if (kernel.grid.volume() > section.total.grid.volume()) section.total.grid = kernel.grid;
  }
  if (shown.size() <= most) return;
  std::ranges::stable_sort(shown, std::greater(), [](const Section& section) {
    return std::pair(section.total.cycles,
                     section.total.counters[stats::Counter::ptx_warp_instructions]);
  });
  left_out = shown.size() - most;
  shown.resize(most);
}

stats::KernelResult total_of(const stats::Results& results) {
  stats::KernelResult total;
  for (const stats::KernelResult& kernel : results.kernels) {
    total.cycles += kernel.cycles;
    total.counters += kernel.counters;
  }
  return total;
}

}  // namespace warpsim::report
