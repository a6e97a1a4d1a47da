#include "config/profile_file.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "config/schema.hpp"
#include "config/yaml.hpp"

namespace warpsim::config {
namespace {

constexpr int kFormatVersion = 1;
constexpr int kMaxExtendsDepth = 16;

/// A profile may leave these keys out. Each value leaves the key's mechanism or cost out of the
/// model, or is the same on all cards.
constexpr auto kOptionalKeys = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"sm.untaken_branch_latency", "1"},
    {"sm.guard_latency", "1"},
    {"sm.bypass_latency", "0"},
    {"warpgroup.fma_per_core", "512"},
    {"warpgroup.interval", "13"},
    {"warpgroup.latency", "48"},
    {"warpgroup.queue", "7"},
    {"bulk.latency", "10"},
    {"bulk.interval", "40"},
    {"bulk.queue", "8"},
    {"bulk.row_interval", "1"},
    {"bulk.bytes_per_cycle", "108"},
    {"cluster.groups", "[16, 16, 16, 16, 16, 18, 18, 8, 2, 2, 2, 2]"},
    {"cluster.latency", "172"},
    {"cluster.bytes_per_cycle", "20"},
    {"cluster.barrier_latency", "72"},
    {"lsu.interval", "1"},
    {"l1.combined_writes", "0"},
    {"icache.interval", "0"},
    {"icache.preloaded", "0"},
    {"constant.interval", "0"},
    {"constant.replay_latency", "1"},
    {"tlb.entries", "0"},
    {"tlb.entry_size", "2MiB"},
    {"tlb.miss_latency", "0"},
    {"tlb.miss_interval", "0"},
    {"tlb.shared_reach", "256GiB"},
    {"tlb.walk_latency", "0"},
    {"l2.interleave", "128"},
    {"l2.fetch_size", "32"},
    {"l2.merged_reads", "1"},
    {"launch.overlap", "0"},
    {"launch.preemption", "false"},
    {"host.launch_time", "0ns"},
    {"host.copy_time", "0ns"},
    {"host.event_time", "0ns"},
    {"host.wait_time", "0ns"},
    {"host.bandwidth", "10000GB/s"},
    {"host.staging_bandwidth", "10000GB/s"},
    {"host.page_size", "4KiB"},
    {"copy.host_latency", "0ns"},
    {"copy.peer_latency", "0ns"},
    {"copy.staged_latency", "0ns"},
    {"pcie.write_percent", "100"},
    {"pcie.link_latency", "500ns"},
    {"nvlink.access_header_size", "16B"},
    {"paging.on_demand", "true"},
    {"paging.batch_size", "256"},
    {"paging.batch_latency", "0ns"},
    {"paging.fault_time", "0ns"},
    {"paging.wake_latency", "0ns"},
    {"paging.block_time", "0ns"},
    {"paging.peer_time", "0ns"},
    {"paging.host_page_time", "0ns"},
    {"paging.page_time", "0ns"},
    {"paging.host_fault_latency", "0ns"},
    {"paging.prefetch_latency", "0ns"},
    {"paging.prefetcher", "tree"},
    {"paging.threshold", "51"},
    {"power.idle", "0W"},
    {"power.active", "0W"},
    {"energy.sm_cycle", "0pJ"},
    {"energy.instruction", "0pJ"},
    {"energy.lane", "0pJ"},
    {"energy.fp32", "0pJ"},
    {"energy.fp64", "0pJ"},
    {"energy.half", "0pJ"},
    {"energy.tensor", "0pJ"},
    {"energy.sfu", "0pJ"},
    {"energy.shared", "0pJ"},
    {"energy.l1", "0pJ"},
    {"energy.l2", "0pJ"},
    {"energy.dram", "0pJ"},
    {"energy.link", "0pJ"},
});

using KeySet = std::set<const Key*>;

/// Reads a profile file and the ones that it extends.
class Loader {
 public:
  explicit Loader(const ProfileFolder& built_in) : built_in_(built_in) {}

  Profile load(const std::string& name_or_file) {
    for (const auto& [name, value] : kOptionalKeys) {
      find_key(name).set(profile_, std::string(value));
      given_.insert(&find_key(name));
    }
    read(locate(name_or_file, {}), 0);
    for (const Key& key : schema()) {
      if (!given_.contains(&key) && key.name != "name" && key.name != "description" &&
          key.name != "validation") {
        fail("{}: '{}' is missing; give it, or start from another profile with 'extends: a100'",
             name_or_file, key.name);
      }
    }
    return profile_;
  }

 private:
  Path locate(const std::string& name_or_file, const Path& relative_to) const {
    return built_in_.locate(name_or_file, "GPU", relative_to);
  }

  void read(const Path& file, int depth) {
    const Yaml root = Yaml::parse(read_file(file), file);
    for (const auto& [key, value] : root.entries()) {
      if (lower_case(key) == "version" && value.text() != std::to_string(kFormatVersion)) {
        fail("{}: this warpsim reads profiles of version {}", value.place(), kFormatVersion);
      }
      if (lower_case(key) != "extends") continue;
      if (depth == kMaxExtendsDepth) fail("{}: 'extends' goes round in a circle", value.place());
      read(value.read([&](const std::string& base) { return locate(base, file.parent_path()); }),
           depth + 1);
    }
    profile_.name = file.stem();
    profile_.validation = "none";
    KeySet in_this_file;
    read_section(root, "", in_this_file);
    given_.merge(in_this_file);
  }

  void read_section(const Yaml& section, const std::string& prefix, KeySet& seen) {
    for (const Yaml::Entry& entry : section.entries()) {
      const std::string name = prefix + lower_case(entry.first);
      const Yaml& value = entry.second;
      if (name == "extends" || name == "version") continue;
      if (value.is_map() && prefix.empty()) {
        read_section(value, name + ".", seen);
        continue;
      }
      const Key& key = with_context(value.place(), [&]() -> const Key& { return find_key(name); });
      if (!seen.insert(&key).second) fail("{}: '{}' is given twice", value.place(), name);
      std::vector<std::string> items;
      for (const Yaml& item : value.items()) items.push_back(item.text());
      with_context(value.place(), [&] { key.set(profile_, join(items)); });
    }
  }

  const ProfileFolder& built_in_;
  Profile profile_;
  KeySet given_;
};

std::string yaml_value(const Key& key, const Profile& profile) {
  if (!std::holds_alternative<Key::Field<std::string>>(key.field)) return key.get(profile);
  YAML::Emitter quoted_if_needed;
  quoted_if_needed << key.get(profile);
  return quoted_if_needed.c_str();
}

}  // namespace

Profile with_overrides(Profile profile, const std::vector<std::string>& overrides) {
  for (const std::string& setting : overrides) {
    const size_t equals = setting.find('=');
    if (equals == std::string::npos) fail("'{}' is not of the form KEY=VALUE", setting);
    find_key(setting.substr(0, equals)).set(profile, setting.substr(equals + 1));
  }
  check_consistency(profile);
  return profile;
}

Profile ProfileFolder::load(const std::string& name_or_file,
                            const std::vector<std::string>& overrides) const {
  return with_overrides(Loader(*this).load(name_or_file), overrides);
}

std::string to_yaml(const Profile& profile) {
  std::string text = fmt::format("version: {}\n", kFormatVersion);
  for (const Key& key : schema()) {
    text +=
        fmt::format("{:<40} # {} ({})\n", fmt::format("{}: {}", key.name, yaml_value(key, profile)),
                    key.meaning, key.accepts());
  }
  return text;
}

std::string key_reference() {
  std::string text = "| Key | Meaning | Values |\n|---|---|---|\n";
  for (const Key& key : schema()) {
    text += fmt::format("| `{}` | {} | {} |\n", key.name, key.meaning, key.accepts());
  }
  return text;
}

}  // namespace warpsim::config
