// The roofline of Williams, Waterman and Patterson, with a slope for DRAM and one for the L2.

#include "base/bits.hpp"
#include "report/html/figures.hpp"
#include "report/html/plot.hpp"
#include "report/wording.hpp"

namespace warpsim::report::html {
namespace {

using enum stats::Counter;

struct Work {
  std::string_view kind, unit;
  int64_t amount;
  double peak_per_sm_cycle;
};

/// The kind of arithmetic that would take longest at its peak. Without any, instructions count.
Work main_work(const stats::Counters& count, const config::Profile& profile) {
  const auto flops = [&](std::string_view kind, stats::Counter counter, int64_t per_cycle) {
    return Work{kind, "FLOP", count[counter], static_cast<double>(per_cycle)};
  };
  // A Tensor Core's rate depends on the types, so it comes from the kernel's own instructions.
  const int64_t tensor =
      count[flop_tensor] * profile.sm.sub_cores / std::max<int64_t>(count[busy_tensor], 1);
  const Work most = std::ranges::max(
      std::array{flops("FP32", flop_fp32, 2 * profile.fp32.lanes),
                 flops("FP64", flop_fp64, 2 * profile.fp64.lanes),
                 flops("FP16", flop_half, 4 * profile.half.lanes),
                 flops("Tensor Core", flop_tensor, std::max<int64_t>(tensor, 1))},
      {},
      [](const Work& work) { return static_cast<double>(work.amount) / work.peak_per_sm_cycle; });
  if (most.amount > 0) return most;
  return {"issue", "inst", count[thread_instructions],
          static_cast<double>(profile.sm.sub_cores * kWarpSize)};
}

}  // namespace

std::string roofline(const stats::KernelResult& kernel, const config::Profile& profile) {
  const stats::Counters& count = kernel.counters;
  const Work work = main_work(count, profile);
  if (work.amount == 0) return "";
  const double peak =
      work.peak_per_sm_cycle * static_cast<double>(profile.sm.count * profile.clock.core);
  const double rate =
      stats::ratio(work.amount, kernel.cycles) * static_cast<double>(profile.clock.core);
  struct Memory {
    std::string_view name;
    int64_t bytes;
    double bandwidth;
  };
  const std::array memories{Memory{"DRAM", count[dram_read_bytes] + count[dram_write_bytes],
                                   profile.peak_dram_bandwidth()},
                            Memory{"L2", count[l2_sectors] * 32, peak_l2_bandwidth(profile)}};

  double low = peak / memories[0].bandwidth / 30;
  double high = low * 300;
  for (const Memory& memory : memories) {
    if (memory.bytes == 0) continue;
    low = std::min(low, stats::ratio(work.amount, memory.bytes) / 1.5);
    high = std::max(high, stats::ratio(work.amount, memory.bytes) * 1.5);
  }
  low = std::pow(10, std::floor(std::log10(low)));
  high = std::pow(10, std::ceil(std::log10(high)));

  std::vector<Series> series;
  const std::string per_second = fmt::format("{}/s", work.unit);
  std::string caption = fmt::format("{}, {} of the {} peak of {}.", with_prefix(rate, per_second),
                                    percent(rate / peak), work.kind, with_prefix(peak, per_second));
  for (size_t i = 0; i < memories.size(); ++i) {
    const Memory& memory = memories[i];
    const double ridge = std::clamp(peak / memory.bandwidth, low, high);
    const auto roof = [&](double x) {
      return Series::Point{x, std::min(peak, x * memory.bandwidth)};
    };
    series.push_back({fmt::format("{}, {}", memory.name, with_prefix(memory.bandwidth, "B/s")),
                      kColours[i],
                      Series::Style::line,
                      {roof(low), roof(ridge), roof(high)}});
    const double intensity = stats::ratio(work.amount, memory.bytes);
    const std::string finding = memory.bytes == 0
                                    ? fmt::format("No {} traffic.", memory.name)
                                    : fmt::format("Intensity in {}: {} {} per byte.", memory.name,
                                                  compact(intensity), work.unit);
    caption += " " + finding;
    if (memory.bytes > 0)
      series.push_back({"", kColours[i], Series::Style::dots, {{intensity, rate, finding}}});
  }
  series.push_back(
      {fmt::format("{} peak", work.kind),
       kInk,
       Series::Style::line,
       {{std::clamp(peak / std::max(memories[0].bandwidth, memories[1].bandwidth), low, high),
         peak},
        {high, peak}}});
  return figure(
      "Roofline",
      plot({fmt::format("Compute intensity, {} per byte", work.unit), Axis::Scale::decades},
           {fmt::format("{} per second", work.unit), Axis::Scale::decades, compact, {1.2 * peak}},
           series, 280),
      caption);
}

}  // namespace warpsim::report::html
