// What changed between two result files.

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/report.hpp"
#include "report/wording.hpp"
#include "stats/metrics.hpp"

namespace warpsim::report {
namespace {

using Json = nlohmann::ordered_json;
using stats::ratio;

/// Smaller changes of a counter are only counted.
constexpr double kNotable = 0.01;
constexpr size_t kMostSettings = 12;

/// All launches of one kernel.
struct Kernel {
  std::string name, bottleneck;
  int64_t launches = 0, cycles = 0, registers = 0;
  double time_us = 0, occupied_cycles = 0;
  std::map<std::string, int64_t> counters;

  int64_t count(const std::string& counter) const {
    return counters.contains(counter) ? counters.at(counter) : 0;
  }
};

struct Run {
  std::string gpu;
  double time_us = 0;
  std::map<std::string, std::string> profile;
  std::vector<Kernel> kernels;
};

void add_launch(const Json& entry, Run& run) {
  const auto name = entry.at("name").get<std::string>();
  const auto known = std::ranges::find(run.kernels, name, &Kernel::name);
  Kernel& kernel = known != run.kernels.end()
                       ? *known
                       : run.kernels.emplace_back(Kernel{name, entry.at("bottleneck")});
  ++kernel.launches;
  kernel.cycles += entry.at("cycles").get<int64_t>();
  kernel.time_us += entry.at("time_us").get<double>();
  kernel.occupied_cycles +=
      entry.at("cycles").get<double>() * entry.at("occupancy").at("achieved").get<double>();
  kernel.registers = entry.at("registers_per_thread");
  for (const Json& counters :
       {entry.at("counters"), entry.value("policy_counters", Json::object())}) {
    for (const auto& item : counters.items())
      kernel.counters[item.key()] += item.value().get<int64_t>();
  }
}

Run read_run(const Path& file) {
  try {
    const Json root = Json::parse(read_file(file));
    if (root.at("schema") != 1)
      fail("{} has schema {}; this warpsim reads 1", file.string(), root.at("schema").dump());
    if (root.at("timed") != true) fail("{} is from a run without timing", file.string());
    Run run{root.at("gpu"), root.at("time_us"), root.value("profile", Json::object())};
    for (const Json& entry : root.at("kernels")) add_launch(entry, run);
    return run;
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    fail("{} is not what `warpsim run --json` writes: {}", file.string(),
         cause.substr(cause.find(' ') + 1));
  }
}

std::string row(std::string_view label, std::string_view before, std::string_view after,
                std::string_view change = "") {
  const std::string text = fmt::format("  {:<24}{:>16}{:>16}  {}", label, before, after, change);
  return text.substr(0, text.find_last_not_of(' ') + 1) + "\n";
}

std::string change_of(double before, double after) {
  if (before == after) return "same";
  if (before == 0) return "new";
  return after >= 2 * before ? fmt::format("{:.1f}x", after / before)
                             : fmt::format("{:+.1f}%", 100 * (after / before - 1));
}

std::string count_row(std::string_view label, int64_t before, int64_t after) {
  return row(label, grouped(before), grouped(after),
             change_of(static_cast<double>(before), static_cast<double>(after)));
}

std::string time_row(std::string_view label, double before, double after) {
  const std::string change =
      before == after
          ? "same"
          : fmt::format("{:.2f} times {}", std::max(before, after) / std::min(before, after),
                        after < before ? "faster" : "slower");
  return row(label, fmt::format("{:.2f} us", before), fmt::format("{:.2f} us", after),
             before * after == 0 ? "" : change);
}

std::string changed_settings(const Run& before, const Run& after) {
  std::vector<std::string> rows;
  for (const auto& [key, value] : before.profile) {
    if (after.profile.contains(key) && after.profile.at(key) != value)
      rows.push_back(row(key, value, after.profile.at(key)));
  }
  if (rows.size() > kMostSettings)
    return fmt::format("  {} keys of the profiles differ.\n", rows.size());
  return join(rows, "");
}

std::string compare_kernels(const Kernel& before, const Kernel& after) {
  std::string text =
      fmt::format("\n{}{}\n", before.name, before.name == after.name ? "" : ", and " + after.name);
  text += time_row("Time", before.time_us, after.time_us) +
          count_row("Cycles", before.cycles, after.cycles);
  if (before.launches * after.launches > 1)
    text += count_row("Launches", before.launches, after.launches);
  if (before.registers != after.registers)
    text += count_row("Registers", before.registers, after.registers);
  const auto add_share = [&](std::string_view label, auto share) {
    const double change = 100 * (share(after) - share(before));
    text += row(label, percent(share(before)), percent(share(after)),
                change == 0 ? "same" : fmt::format("{:+.1f} points", change));
  };
  add_share("Occupancy", [](const Kernel& k) {
    return k.occupied_cycles / std::max(static_cast<double>(k.cycles), 1.0);
  });
  add_share("L1 hits", [](const Kernel& k) {
    return ratio(k.count("l1_load_hits"), k.count("l1_load_sectors"));
  });
  add_share("L2 hits", [](const Kernel& k) {
    return ratio(k.count("l2_sectors") - k.count("l2_misses"), k.count("l2_sectors"));
  });
  if (before.bottleneck != after.bottleneck)
    text += fmt::format("  Bottleneck in A: {}\n  Bottleneck in B: {}\n", before.bottleneck,
                        after.bottleneck);

  // A counter that only one file has comes from a plug-in, or from another release.
  int64_t steady = 0;
  for (const auto& [name, was] : before.counters) {
    if (!after.counters.contains(name)) continue;
    const int64_t now = after.count(name);
    const bool is_notable = std::abs(ratio(now - was, std::max(was, now))) >= kNotable;
    is_notable ? void(text += count_row(name, was, now)) : void(++steady);
  }
  return text + fmt::format("  {} changed by less than {}.\n", counted(steady, "counter"),
                            percent(kNotable));
}

}  // namespace

std::string comparison(const Path& first, const Path& second) {
  Run before = read_run(first);
  Run after = read_run(second);
  std::string text = fmt::format("A is {}, and B is {}.\n\n", first.string(), second.string());
  text += row("", "A", "B") + row("GPU", before.gpu, after.gpu) + changed_settings(before, after) +
          time_row("Whole run", before.time_us, after.time_us);

  // Kernels pair up by name, and the rest in order: a rewritten kernel often has a new name.
  std::vector<Kernel> unpaired;
  for (const Kernel& kernel : before.kernels) {
    const auto twin = std::ranges::find(after.kernels, kernel.name, &Kernel::name);
    if (twin == after.kernels.end()) {
      unpaired.push_back(kernel);
      continue;
    }
    text += compare_kernels(kernel, *twin);
    after.kernels.erase(twin);
  }
  if (unpaired.size() == after.kernels.size()) {
    for (size_t i = 0; i < unpaired.size(); ++i)
      text += compare_kernels(unpaired[i], after.kernels[i]);
    return text;
  }
  text += "\n";
  for (const Kernel& kernel : unpaired)
    text += fmt::format("Only in A: {}, {:.2f} us\n", kernel.name, kernel.time_us);
  for (const Kernel& kernel : after.kernels)
    text += fmt::format("Only in B: {}, {:.2f} us\n", kernel.name, kernel.time_us);
  return text;
}

}  // namespace warpsim::report
