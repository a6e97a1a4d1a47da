// The source beside its PTX, with what each line costs.

#include <unistd.h>

#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "base/files.hpp"
#include "base/text.hpp"
#include "report/html/figures.hpp"
#include "report/wording.hpp"

namespace warpsim::report::html {
namespace {

constexpr uint32_t kLongestGap = 6;
constexpr size_t kOpenPtxLines = 2, kMostPtxLines = 300, kLongestLine = 240;
constexpr size_t kMostRows = 1500;
constexpr uint64_t kLargestSource = 16 << 20;

/// PTX can name any file, and pages get passed on, so only what looks like source is read.
std::vector<std::string> read_source(const Path& file) {
  const std::vector<std::string_view> kinds =
      words_of(".cu .cuh .c .cc .cpp .cxx .h .hh .hpp .hxx .inl .inc .py");
  std::error_code unreadable;
  if (!std::ranges::contains(kinds, lower_case(file.extension().string())) ||
      std::filesystem::file_size(file, unreadable) > kLargestSource ||
      access(file.c_str(), R_OK) != 0) {
    return {};
  }
  std::vector<std::string> lines;
  boost::split(lines, read_file(file), boost::is_any_of("\n"));
  for (std::string& line : lines) boost::trim_right(line);
  return lines;
}

std::string id_of(const std::vector<SourceLine>& lines, const SourceLine& line,
                  std::string_view prefix) {
  const auto first_of_file = std::ranges::find(lines, line.file, &SourceLine::file);
  return fmt::format("{}-{}-{}", prefix, first_of_file - lines.begin(), line.number);
}

std::string code(uint32_t number, const std::string& text) {
  return wrapped("code", element("em", number == 0 ? "" : std::to_string(number)) +
                             escaped(shortened(text, kLongestLine)));
}

/// The costliest lines are in view, and all of them a click away.
std::string ptx_cell(const SourceLine& line, int64_t all_cycles) {
  const auto cycles = [](const stats::PtxLine& ptx) { return ptx.counters.warp_cycles(); };
  const auto listing = [&](size_t most, bool has_shares) {
    std::vector<stats::PtxLine> shown = line.ptx;
    std::ranges::stable_sort(shown, std::greater(), cycles);
    shown.resize(std::min(shown.size(), most));
    std::ranges::sort(shown, {}, &stats::PtxLine::number);
    std::string html;
    for (const stats::PtxLine& ptx : shown) {
      const double share = stats::ratio(cycles(ptx), all_cycles);
      html += code(ptx.number, ptx.text + (has_shares && share >= 0.0005
                                               ? fmt::format("  // {:.1f}%", 100 * share)
                                               : ""));
    }
    return html;
  };
  if (line.ptx.size() <= kOpenPtxLines)
    return wrapped("div class=ptx", listing(kOpenPtxLines, false));
  const std::string label =
      fmt::format("{} {} lines of PTX",
                  line.ptx.size() > kMostPtxLines ? "the costliest of" : "all", line.ptx.size());
  return wrapped("div class=ptx",
                 listing(1, false) +
                     wrapped("details", element("summary", label) + listing(kMostPtxLines, true)));
}

std::string cost_cell(const SourceLine& line, int64_t all_cycles, int64_t most_cycles) {
  std::vector<int64_t> by_state(kStates.size());
  for (const stats::Counter counter : stats::kOpCounters) {
    if (stats::is_stall(counter) || counter == stats::Counter::warp_instructions)
      by_state[state_of(counter)] += line.counters[counter];
  }
  std::string segments;
  for (size_t state = 0; state < by_state.size(); ++state) {
    if (stats::ratio(by_state[state], most_cycles) < 0.002) continue;
    segments += fmt::format(R"(<i style="width:{:.1f}%;background:{}" title="{}: {:.1f}%"></i>)",
                            100 * stats::ratio(by_state[state], most_cycles), kStates[state].colour,
                            kStates[state].label, 100 * stats::ratio(by_state[state], all_cycles));
  }
  return wrapped("div class=cost",
                 wrapped("span class=track", segments) +
                     element("span class=number",
                             fmt::format("{:.1f}%", 100 * stats::ratio(line.counters.warp_cycles(),
                                                                       all_cycles))));
}

std::string number_cell(double value, bool is_bad, std::string_view suffix = "") {
  return element(is_bad ? "span class=\"number bad\"" : "span class=number",
                 value == 0 ? "" : fmt::format("{:.3g}{}", value, suffix));
}

std::string heading_row(const SourceLine& line, bool has_text) {
  const std::string remark = line.is_machine_code() ? ""
                             : line.is_ptx          ? " (build with -lineinfo to see the source)"
                             : has_text             ? ""
                                                    : " (not found)";
  return wrapped("div class=\"line heading\"",
                 element("span", Path(line.file).filename().string() + remark) +
                     element("span", line.is_ptx ? "" : "PTX") +
                     "<span>Warp time</span><span class=number>Lanes</span><span "
                     "class=number>Sectors</span><span class=number>Banks</span>");
}

}  // namespace

std::string worst_list(const std::vector<SourceLine>& lines, const std::vector<SourceLine>& worst,
                       std::string_view prefix) {
  std::string html;
  for (const SourceLine& line : worst) {
    html += wrapped("li", element("a href=#" + id_of(lines, line, prefix), line.place()) +
                              escaped(fmt::format(" takes {} of warp time; {}",
                                                  percent(stats::ratio(line.counters.warp_cycles(),
                                                                       warp_cycles_of(lines))),
                                                  line.finding())));
  }
  return wrapped("ol", html);
}

std::string source_view(const std::vector<SourceLine>& lines, const std::vector<SourceLine>& worst,
                        std::string_view prefix) {
  if (lines.empty()) return "";
  const int64_t all_cycles = warp_cycles_of(lines);
  std::vector<int64_t> costs;
  costs.reserve(lines.size());
  for (const SourceLine& line : lines) costs.push_back(line.counters.warp_cycles());
  std::ranges::sort(costs, std::greater());
  const int64_t most_cycles = costs[0];
  const int64_t too_cheap = costs.size() > kMostRows ? costs[kMostRows] : -1;

  std::string html = legend(kStates);
  std::vector<std::string> text;
  const auto text_of = [&](uint32_t number) {
    return number == 0 ? "(no line)" : number <= text.size() ? text[number - 1] : "";
  };
  const SourceLine* previous = nullptr;
  for (const SourceLine& line : lines) {
    const bool is_worst = std::ranges::any_of(worst, [&](const SourceLine& other) {
      return other.file == line.file && other.number == line.number;
    });
    if (!is_worst && line.counters.warp_cycles() <= too_cheap) continue;
    if (previous == nullptr || previous->file != line.file) {
      text = line.is_ptx ? std::vector<std::string>() : read_source(line.file);
      html += heading_row(line, !text.empty());
    } else if (!text.empty() && line.number - previous->number - 1 > kLongestGap) {
      html += wrapped("div class=line", code(0, "..."));
    } else if (!text.empty() && previous->number != 0) {
      for (uint32_t between = previous->number + 1; between < line.number; ++between)
        html += wrapped("div class=line", code(between, text_of(between)));
    }
    previous = &line;
    std::string cells = line.is_ptx
                            ? code(line.number, line.ptx[0].text) + "<span></span>"
                            : code(line.number, text_of(line.number)) + ptx_cell(line, all_cycles);
    if (line.counters.warp_cycles() > 0) {
      cells += cost_cell(line, all_cycles, most_cycles) +
               number_cell(line.active_lanes(), line.is_divergent()) +
               number_cell(line.sectors_over_ideal(), line.is_uncoalesced(), "×") +
               number_cell(line.bank_ways(), line.has_conflicts(), "×");
    }
    html += wrapped(fmt::format("div class=\"line{}\" id={}", is_worst ? " worst" : "",
                                id_of(lines, line, prefix)),
                    cells) +
            "\n";
  }
  return figure("Source", html,
                "A wait for a result counts against the line that makes the result. Lanes: active, "
                "of 32. Sectors: touched by global "
                "accesses, over the fewest that would do. Banks: passes through shared memory, "
                "over the fewest.",
                true);
}

}  // namespace warpsim::report::html
