// The JSON and the CSV. A CSV row is a kernel's JSON entry, flattened.

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "report/report.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using Json = nlohmann::ordered_json;
using enum stats::Counter;

constexpr int kSchema = 1;

/// Keeps rounding noise out of the files.
double rounded(double value) { return std::round(value * 1e6) / 1e6; }

Json extent(const Dim3& size) { return {size.x, size.y, size.z}; }

Json kernel_entry(const stats::KernelResult& kernel, const config::Profile& profile, bool timed) {
  const stats::Counters& count = kernel.counters;
  const stats::Metrics metrics(kernel, profile);
  Json entry{{"name", kernel.name},
             {"cycles", kernel.cycles},
             {"time_us", rounded(metrics.time_us)},
             {"launch", kernel.launch},
             {"device", kernel.device},
             {"symbol", kernel.symbol},
             {"grid", extent(kernel.grid)},
             {"block", extent(kernel.block)},
             {"start_us", rounded(stats::microseconds(kernel.start_cycle, profile))},
             {"ptx_warp_instructions", count[ptx_warp_instructions]},
             {"warp_instructions", count[warp_instructions]},
             {"ipc", rounded(metrics.ipc)},
             {"registers_per_thread", kernel.registers},
             {"registers_estimated", kernel.registers_estimated},
             {"shared_bytes_per_block", kernel.shared_bytes},
             {"occupancy",
              {{"achieved", rounded(metrics.achieved_occupancy)},
               {"theoretical", rounded(metrics.theoretical_occupancy)},
               {"blocks_per_sm", kernel.blocks_per_sm},
               {"limit", kernel.occupancy_limit}}},
             {"l1",
              {{"sectors", count[l1_sectors]},
               {"hit_rate", rounded(metrics.l1_hit_rate)},
               {"size_bytes", kernel.l1_bytes}}},
             {"l2",
              {{"sectors", count[l2_sectors]},
               {"hit_rate", rounded(metrics.l2_hit_rate)},
               {"size_bytes", kernel.l2_bytes}}},
             {"dram",
              {{"read_bytes", count[dram_read_bytes]},
               {"write_bytes", count[dram_write_bytes]},
               {"gb_per_s", rounded(metrics.dram_gb_per_s)}}},
             {"bottleneck", timed ? stats::bottleneck(kernel, metrics, profile) : ""}};
  for (const stats::Utilisation& unit : metrics.utilisation)
    entry["utilisation"][std::string(unit.key)] = rounded(unit.share);
  for (const stats::CounterInfo& info : stats::kCounters)
    entry["counters"][std::string(info.name)] = count[info.counter];
  return entry;
}

/// An entry's values by column. A counter that an earlier column already gives appears once.
Json columns_of(const Json& entry) {
  Json columns;
  for (const auto& [key, value] : entry.items()) {
    if (value.is_array()) {
      columns[key] = fmt::format("{}x{}x{}", value[0].dump(), value[1].dump(), value[2].dump());
    } else if (!value.is_object()) {
      columns[key == "name" ? "kernel" : key] = value;
    } else {
      for (const auto& item : value.items())
        columns[(key == "counters" ? "" : key + "_") + item.key()] = item.value();
    }
  }
  return columns;
}

/// A spreadsheet would run text that begins like a formula, so that gets an apostrophe in front.
std::string cell(std::string text) {
  if (text.find_first_of("=+-@\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

std::string line(std::vector<std::string> cells) {
  std::ranges::transform(cells, cells.begin(), cell);
  return join(cells, ",") + "\n";
}

}  // namespace

std::string json(const stats::Results& results, const config::Profile& profile) {
  Json root{
      {"schema", kSchema},      {"gpu", profile.name},
      {"timed", results.timed}, {"time_us", rounded(stats::microseconds(results.cycles, profile))},
      {"notes", results.notes}, {"kernels", Json::array()},
      {"copies", Json::array()}};
  for (const stats::KernelResult& kernel : results.kernels)
    root["kernels"].push_back(kernel_entry(kernel, profile, results.timed));
  for (const stats::CopyResult& copy : results.copies) {
    root["copies"].push_back({{"from_device", copy.from_device},
                              {"to_device", copy.to_device},
                              {"bytes", copy.bytes},
                              {"start_us", rounded(stats::microseconds(copy.start_cycle, profile))},
                              {"time_us", rounded(stats::microseconds(copy.cycles, profile))}});
  }
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string csv_header(const std::vector<std::string>& leading) {
  std::vector<std::string> names = leading;
  const Json columns = columns_of(kernel_entry({}, {}, false));
  for (const auto& column : columns.items()) names.push_back(column.key());
  return line(names);
}

std::string csv_rows(const stats::Results& results, const config::Profile& profile,
                     const std::vector<std::string>& leading) {
  std::string text;
  for (const stats::KernelResult& kernel : results.kernels) {
    std::vector<std::string> cells = leading;
    for (const Json& value : columns_of(kernel_entry(kernel, profile, results.timed))) {
      cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
    }
    text += line(cells);
  }
  return text;
}

std::string counter_reference() {
  std::string text = "| Counter | Unit | Meaning |\n|---|---|---|\n";
  for (const stats::CounterInfo& info : stats::kCounters)
    text += fmt::format("| `{}` | {} | {} |\n", info.name, info.unit, info.meaning);
  return text;
}

}  // namespace warpsim::report
