// The levels of memory from top to bottom, and the traffic between them.

#include "base/text.hpp"
#include "report/html/figures.hpp"
#include "report/wording.hpp"

namespace warpsim::report::html {
namespace {

using enum stats::Counter;

constexpr int kBoxHeight = 40, kRowPitch = 88;

std::string box(int x, int width, int row, std::string_view name, const std::string& detail) {
  return fmt::format(
      R"(<rect x="{0}" y="{1}" width="{2}" height="{3}" rx="5" fill="#eef5fa" stroke="#8fb4cc"/>)"
      R"(<text x="{4}" y="{1}" dy="17" text-anchor="middle" font-weight="700">{5}</text>)"
      R"(<text x="{4}" y="{1}" dy="32" text-anchor="middle">{6}</text>)",
      x, row * kRowPitch + 1, width, kBoxHeight, x + width / 2, name, escaped(detail));
}

/// An arrow below the box of `row`. Its width follows `share`, and its label is on the outside.
/// Two with a `tail_gap` make one with two heads.
std::string arrow(int x, int row, bool is_read, double share, const std::string& label,
                  std::string_view colour, int tail_gap = 0) {
  const int top = row * kRowPitch + kBoxHeight + 4;
  const int length = kRowPitch - kBoxHeight - 6;
  const int sense = is_read ? -1 : 1;
  const double half = 0.75 + 7 * share;
  return fmt::format(
      R"(<path d="M{:.1f} {}v{}h-4l{:.1f} {}l{:.1f} {}h-4v{}z" fill="{}"/><text x="{}" y="{}" text-anchor="{}">{}</text>)",
      x - half, is_read ? top + length - tail_gap : top + tail_gap,
      sense * (length - 10 - tail_gap), half + 4, sense * 10, half + 4, -sense * 10,
      -sense * (length - 10 - tail_gap), share > 0 ? colour : "#b9bec7", x + sense * 15,
      top + length / 2 + 4, is_read ? "end" : "start", escaped(label));
}

}  // namespace

std::string memory_diagram(const stats::KernelResult& kernel, const stats::Metrics& metrics,
                           const config::Profile& profile) {
  const stats::Counters& count = kernel.counters;
  const int64_t to_l2 = count[l2_write_sectors] + count[l2_atomic_sectors];
  const std::array<std::array<int64_t, 2>, 3> edges{
      {{32 * count[l1_load_sectors], 32 * (count[l1_sectors] - count[l1_load_sectors])},
       {32 * (count[l2_sectors] - to_l2), 32 * to_l2},
       {count[dram_read_bytes], count[dram_write_bytes]}}};
  const int64_t shared = count[shared_wavefronts] * profile.shared.banks * 4;
  int64_t most = shared;
  for (const auto& [read, written] : edges) most = std::max({most, read, written});

  std::string html =
      box(1, 398, 0, "SMs",
          fmt::format("{} global and {} shared accesses", grouped(count[l1_accesses]),
                      grouped(count[shared_accesses]))) +
      box(1, 146, 1, "Shared memory",
          fmt::format("{} conflicts",
                      percent(stats::ratio(count[shared_conflicts], count[shared_wavefronts])))) +
      box(163, 236, 1, "L1",
          fmt::format("{} per SM; {} of loads hit", readable_bytes(kernel.l1_bytes),
                      percent(metrics.l1_hit_rate))) +
      box(163, 236, 2, "L2",
          fmt::format("{}; {} hit", readable_bytes(kernel.l2_bytes),
                      percent(metrics.l2_hit_rate))) +
      box(163, 236, 3, "DRAM",
          fmt::format("{:.0f} of {:.0f} GB/s", metrics.dram_gb_per_s,
                      profile.peak_dram_bandwidth() / 1e9)) +
      arrow(104, 0, true, stats::ratio(shared, most), readable_bytes(shared), kColours[3], 12) +
      arrow(104, 0, false, stats::ratio(shared, most), "", kColours[3], 12);
  for (int row = 0; row < std::ssize(edges); ++row) {
    const auto [read, written] = edges[row];
    html +=
        arrow(267, row, true, stats::ratio(read, most), readable_bytes(read), kColours[0]) +
        arrow(295, row, false, stats::ratio(written, most), readable_bytes(written), kColours[1]);
  }
  return figure("Memory traffic",
                svg(400, 3 * kRowPitch + kBoxHeight + 2, html) +
                    legend({{"loads", kColours[0]},
                            {"stores and atomics", kColours[1]},
                            {"passes through the banks", kColours[3]}}),
                "In whole sectors, and whole rows of banks.");
}

}  // namespace warpsim::report::html
