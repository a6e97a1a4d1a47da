// The JSON and the CSV. A CSV row is a kernel's JSON entry, flattened.

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "config/schema.hpp"
#include "report/report.hpp"
#include "report/sections.hpp"
#include "report/study.hpp"
#include "stats/energy.hpp"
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
  const stats::Energy energy(kernel, profile);
  entry["stream"] = kernel.stream;
  entry["shared_gpu"] = kernel.shared_gpu;
  entry["power_w"] = rounded(energy.watts());
  entry["energy_uj"] = rounded(energy.joules * 1e6);
  return entry;
}

Json copy_entries(const std::vector<stats::CopyResult>& copies, const config::Profile& profile) {
  Json entries = Json::array();
  for (const stats::CopyResult& copy : copies) {
    entries.push_back({{"from_device", copy.from_device},
                       {"to_device", copy.to_device},
                       {"bytes", copy.bytes},
                       {"start_us", rounded(stats::microseconds(copy.start_cycle, profile))},
                       {"time_us", rounded(stats::microseconds(copy.cycles, profile))},
                       {"route", copy.route}});
  }
  return entries;
}

Json device_entry(const stats::DeviceResult& device, int64_t cycles,
                  const config::Profile& profile) {
  const stats::DeviceMetrics metrics(device, cycles, profile);
  const stats::Energy energy(device, cycles, profile);
  Json entry{{"peak_memory_bytes", device.peak_memory},
             {"gpu_util", rounded(metrics.gpu_util)},
             {"power_w", rounded(energy.watts())},
             {"energy_uj", rounded(energy.joules * 1e6)},
             {"utilisation",
              {{"sms", rounded(metrics.sms)},
               {"issue", rounded(metrics.issue)},
               {"dram", rounded(metrics.dram)}}},
             {"link_bytes", device.link_bytes}};
  for (const stats::CounterInfo& info : stats::kCounters)
    entry["counters"][std::string(info.name)] = device.counters[info.counter];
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
  const bool is_negative_number = text.size() > 1 &&
                                  text.find_first_not_of("0123456789", 1) == std::string::npos &&
                                  text[0] == '-';
  if (text.find_first_of("=+-@\t\r") == 0 && !is_negative_number) text.insert(0, "'");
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
  Json root{{"schema", kSchema},
            {"gpu", profile.name},
            {"timed", results.timed},
            {"time_us", rounded(stats::microseconds(results.cycles, profile))},
            {"notes", results.notes},
            {"kernels", Json::array()},
            {"copies", copy_entries(results.copies, profile)},
            {"host_copies", copy_entries(results.host_copies, profile)},
            {"system", results.system},
            {"devices", Json::array()},
            {"links", Json::array()}};
  for (const stats::KernelResult& kernel : results.kernels) {
    Json& entry = root["kernels"].emplace_back(kernel_entry(kernel, profile, results.timed));
    if (!kernel.counters.of_policies.empty())
      entry["policy_counters"] = kernel.counters.of_policies;
  }
  for (const stats::DeviceResult& device : results.devices)
    root["devices"].push_back(device_entry(device, results.cycles, profile));
  for (const stats::LinkResult& link : results.links) {
    root["links"].push_back({{"from", link.from},
                             {"to", link.to},
                             {"kind", link.kind},
                             {"bytes", link.bytes},
                             {"busy", rounded(stats::ratio(link.busy_cycles, results.cycles))}});
  }
  for (const config::Key& key : config::schema()) {
    const bool describes =
        key.name == "name" || key.name == "description" || key.name == "validation";
    if (!describes) root["profile"][std::string(key.name)] = key.get(profile);
  }
  return root.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

std::string csv(const stats::Results& results, const config::Profile& profile) {
  return csv(Study{.points = {{.profile = profile, .results = results}}});
}

std::string csv(const Study& study) {
  std::set<std::string> policy_counters;
  for (const Study::Point& point : study.points) {
    const stats::KernelResult total = total_of(point.results);
    for (const auto& counter : total.counters.of_policies) policy_counters.insert(counter.first);
  }
  std::vector<std::string> names = study.columns;
  const Json columns = columns_of(kernel_entry({}, {}, false));
  for (const auto& column : columns.items()) names.push_back(column.key());
  for (const std::string& name : policy_counters) names.push_back("policy_" + name);
  std::string text = line(names);

  for (const Study::Point& point : study.points) {
    for (const stats::KernelResult& kernel : point.results.kernels) {
      std::vector<std::string> cells = point.values;
      for (const Json& value : columns_of(kernel_entry(kernel, point.profile, point.results.timed)))
        cells.push_back(value.is_string() ? value.get<std::string>() : value.dump());
      const auto& counts = kernel.counters.of_policies;
      for (const std::string& name : policy_counters)
        cells.push_back(counts.contains(name) ? std::to_string(counts.at(name)) : "");
      text += line(cells);
    }
  }
  return text;
}

std::string counter_reference() {
  std::string text = "| Counter | Unit | Meaning | Nsight Compute |\n|---|---|---|---|\n";
  for (const stats::CounterInfo& info : stats::kCounters) {
    text += fmt::format("| `{}` | {} | {} | {} |\n", info.name, info.unit, info.meaning,
                        info.nsight.empty() ? "" : fmt::format("`{}`", info.nsight));
  }
  return text;
}

}  // namespace warpsim::report
