#include "cuda/channel/channel.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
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

}  // namespace warpsim::config

namespace warpsim::stats {

void to_json(Json& json, const Counters& counters) {
  for (const CounterInfo& info : kCounters) json.push_back(counters[info.counter]);
}

void from_json(const Json& json, Counters& counters) {
  for (size_t i = 0; i < kCounters.size(); ++i) json.at(i).get_to(counters[kCounters[i].counter]);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelResult, launch, name, symbol, device, grid, block,
                                   shared_bytes, registers, registers_estimated, blocks_per_sm,
                                   occupancy_limit, l1_bytes, l2_bytes, start_cycle, cycles,
                                   counters)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CopyResult, from_device, to_device, bytes, start_cycle, cycles)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Results, timed, cycles, copies, notes)

}  // namespace warpsim::stats

namespace warpsim::sim {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Options, profile, gpus, threads, functional, trace_file,
                                   flush_caches, kernel_pattern, first_launch, last_launch,
                                   stop_after, window, trace_memory_bytes, shows_progress)
}  // namespace warpsim::sim

namespace warpsim::cuda {
namespace {

Path log_of(const Path& options_file) { return options_file.string() + ".log"; }

std::string line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

File begin_log(const Path& path) {
  if (std::filesystem::exists(path))
    fail("a second process of this program uses CUDA; only one can be simulated");
  return File::create(path);
}

}  // namespace

void write_options(const Path& file, const sim::Options& options) {
  write_file(file, line(options));
}

sim::Options read_options(const Path& file) { return Json::parse(read_file(file)); }

LogWriter::LogWriter(const Path& options_file) : file_(begin_log(log_of(options_file))) {}

void LogWriter::kernel(const stats::KernelResult& kernel) {
  file_.append(line({{"kernel", kernel}}));
}

void LogWriter::finished(const stats::Results& results) {
  file_.append(line({{"results", results}}));
}

void LogWriter::failed(const std::string& error) { file_.append(line({{"error", error}})); }

Log read_log(const Path& options_file) {
  Log log;
  log.began = std::filesystem::exists(log_of(options_file));
  if (!log.began) return log;
  for (const std::string& text : split(read_file(log_of(options_file)), "\n")) {
    // A crash can cut the last line short.
    const Json entry = Json::parse(text, nullptr, false);
    if (entry.contains("kernel")) log.results.add(entry["kernel"]);
    if (entry.contains("error")) log.error = entry["error"];
    if (!entry.contains("results")) continue;
    entry["results"].get_to(log.results);
    log.finished = true;
  }
  return log;
}

}  // namespace warpsim::cuda
