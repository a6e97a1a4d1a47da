#include "report/system_summary.hpp"

#include "base/text.hpp"
#include "report/wording.hpp"
#include "stats/energy.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using enum stats::Counter;

constexpr size_t kMostCopies = 4;

std::string speed(uint64_t bytes, int64_t cycles, const config::Profile& profile) {
  const double time_us = stats::microseconds(cycles, profile);
  return fmt::format("{:.2f} us, {:.1f} GB/s", time_us, static_cast<double>(bytes) / time_us / 1e3);
}

std::string copy_rows(const std::vector<stats::CopyResult>& copies,
                      const config::Profile& profile) {
  std::string text;
  for (size_t i = 0; i < std::min(copies.size(), kMostCopies); ++i) {
    const stats::CopyResult& copy = copies[i];
    const std::string route =
        copy.from_device == copy.to_device
            ? fmt::format("within GPU {}", copy.to_device)
            : fmt::format("from GPU {} to GPU {} {}", copy.from_device, copy.to_device,
                          copy.route == "staged" ? "by way of the host" : "over " + copy.route);
    text += fmt::format("Copy of {} {}: {}\n", readable_bytes(copy.bytes), route,
                        speed(copy.bytes, copy.cycles, profile));
  }
  if (copies.size() > kMostCopies)
    text += fmt::format("--json has the other {} copies.\n", copies.size() - kMostCopies);
  return text;
}

std::string host_copy_row(const stats::Results& results, bool to_host,
                          const config::Profile& profile) {
  stats::CopyResult all;
  int64_t copies = 0;
  int64_t pageable = 0;
  for (const stats::CopyResult& copy : results.host_copies) {
    if ((copy.to_device < 0) != to_host) continue;
    ++copies;
    pageable += copy.route == "staged" ? 1 : 0;
    all.bytes += copy.bytes;
    all.cycles += copy.cycles;
  }
  if (copies == 0) return "";
  return fmt::format("{} the host: {} in {} {}{}; {}\n", to_host ? "To" : "From",
                     readable_bytes(all.bytes), grouped(copies), copies == 1 ? "copy" : "copies",
                     pageable == 0 ? "" : fmt::format(", {} pageable", grouped(pageable)),
                     speed(all.bytes, all.cycles, profile));
}

std::string paging_row(const stats::Results& results) {
  stats::Counters count;
  for (const stats::DeviceResult& device : results.devices) count += device.counters;
  if (count[page_faults] + count[migrated_in_bytes] + count[migrated_out_bytes] == 0) return "";
  return fmt::format("Managed memory: {}\n", paging_text(count));
}

std::string link_row(const stats::Results& results) {
  if (results.links.empty() || results.devices.size() < 2) return "";
  const stats::LinkResult& link =
      *std::ranges::max_element(results.links, {}, &stats::LinkResult::busy_cycles);
  return fmt::format("Busiest link: {} from {} to {}, {} of the time, with {}\n", link.kind,
                     link.from, link.to, percent(stats::ratio(link.busy_cycles, results.cycles)),
                     readable_bytes(link.bytes));
}

/// Left of the bar is what nvidia-smi would show, and right of it what was really used. GPU-Util
/// only says that some kernel was running, which one warp is enough for.
std::string gpu_table(const stats::Results& results, const config::Profile& profile) {
  if (results.devices.empty()) return "";
  constexpr std::string_view kRow = "{:<4}{:>22}{:>10}{:>7}  |{:>10}{:>7}{:>6}{:>12}\n";
  std::string text = fmt::format(kRow, "GPU", "Memory-Usage", "GPU-Util", "Power", "SMs busy",
                                 "Issue", "DRAM", "Links");
  for (size_t index = 0; index < results.devices.size(); ++index) {
    const stats::DeviceResult& device = results.devices[index];
    const stats::DeviceMetrics metrics(device, results.cycles, profile);
    const double watts = stats::Energy(device, results.cycles, profile).watts();
    text += fmt::format(
        kRow, index, readable_bytes(device.peak_memory) + " / " + readable_bytes(profile.dram.size),
        percent(metrics.gpu_util), watts > 0 ? fmt::format("{:.0f} W", watts) : "N/A",
        percent(metrics.sms), percent(metrics.issue), percent(metrics.dram),
        readable_bytes(device.link_bytes));
  }
  return text;
}

}  // namespace

std::string system_summary(const stats::Results& results, const config::Profile& profile) {
  const std::string rows = copy_rows(results.copies, profile) +
                           host_copy_row(results, false, profile) +
                           host_copy_row(results, true, profile) + paging_row(results) +
                           link_row(results) + gpu_table(results, profile);
  return rows.empty() ? "" : "\n" + rows;
}

}  // namespace warpsim::report
