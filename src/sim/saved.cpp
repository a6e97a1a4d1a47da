#include "sim/saved.hpp"

#include <boost/algorithm/hex.hpp>
#include <nlohmann/json.hpp>
#include <span>

#include "base/bits.hpp"
#include "base/plugins.hpp"
#include "config/schema.hpp"

using Json = nlohmann::json;

namespace warpsim {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dim3, x, y, z)
}  // namespace warpsim

namespace warpsim::config {

void to_json(Json& json, const Profile& profile) {
  for (const Key& key : schema()) json.push_back(key.get(profile));
}

void from_json(const Json& json, Profile& profile) {
  for (size_t i = 0; i < schema().size(); ++i)
    schema()[i].set(profile, json.at(i).get<std::string>());
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Topology::Link, from, to, is_nvlink, generation, count,
                                   bandwidth, latency)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Topology, name, gpus, links)

}  // namespace warpsim::config

namespace warpsim::stats {

void to_json(Json& json, const Counters& counters) {
  for (const CounterInfo& info : kCounters) json.push_back(counters[info.counter]);
  json.push_back(counters.of_policies);
}

void from_json(const Json& json, Counters& counters) {
  for (size_t i = 0; i < kCounters.size(); ++i) json.at(i).get_to(counters[kCounters[i].counter]);
  json.back().get_to(counters.of_policies);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelResult, launch, name, symbol, device, grid, block,
                                   shared_bytes, registers, registers_estimated, blocks_per_sm,
                                   occupancy_limit, l1_bytes, l2_bytes, start_cycle, cycles,
                                   counters, details, stream, shared_gpu)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyResult, from_device, to_device, bytes, start_cycle, cycles,
                                   route)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DeviceResult, peak_memory, kernel_cycles, link_bytes, counters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkResult::Burst, start_cycle, end_cycle, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LinkResult, from, to, kind, bytes, busy_cycles, bursts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Span, device, track, name, start_cycle, end_cycle, figures,
                                   queued_cycles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OpCounters, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PtxLine, number, source_file, source_line, counters, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MissCurve, sectors, misses_below)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MissCurves, l1, l2)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ActivitySample, cycle, resident_warps, issue_cycles, l2_sectors,
                                   dram_bytes)

// There are too many spans to make a JSON value of each.
void to_json(Json& json, const std::vector<WarpSpan>& spans) {
  const std::string_view bytes(reinterpret_cast<const char*>(spans.data()),
                               std::span(spans).size_bytes());
  json = boost::algorithm::hex(std::string(bytes));
}

void from_json(const Json& json, std::vector<WarpSpan>& spans) {
  const auto& digits = json.get_ref<const std::string&>();
  spans.resize(ceil_div(digits.size(), 2 * sizeof(WarpSpan)));
  boost::algorithm::unhex(digits, reinterpret_cast<char*>(spans.data()));
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Charts, launch, activity, spans)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelDetails, ptx_file, lines, curves, charts)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, timed, cycles, kernels, copies, host_copies, system,
                                   devices, links, spans, details, notes)

}  // namespace warpsim::stats

namespace warpsim::sim {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, profile, gpus, topology, threads, functional,
                                   trace_file, flush_caches, plugins, records_curves,
                                   records_charts, records_timeline, kernel_pattern, first_launch,
                                   last_launch, stop_after, window, trace_memory_bytes,
                                   shows_progress)

namespace {

std::string line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string saved(const Options& options) { return line(options); }
std::string saved(const stats::KernelResult& kernel) { return line(kernel); }
std::string saved(const stats::Results& results) { return line(results); }

Options options_from(std::string_view text) {
  const Json json = Json::parse(text);
  for (const Json& plugin : json.at("plugins")) load_plugin(plugin);
  return json;
}

stats::KernelResult kernel_from(std::string_view text) { return Json::parse(text); }
stats::Results results_from(std::string_view text) { return Json::parse(text); }

}  // namespace warpsim::sim
