#include "config/topology.hpp"

#include <regex>

#include "base/text.hpp"
#include "config/fields.hpp"
#include "config/schema.hpp"

namespace warpsim::config {
namespace {

constexpr int64_t kSystemVersion = 1;
constexpr size_t kMostLinks = 1024;

std::string node_name(const Yaml& value, int gpus) {
  std::string name = lower_case(trimmed(value.text()));
  if (!std::regex_match(name.substr(0, 33), std::regex("[a-z][a-z0-9_-]{0,31}")))
    fail("{}: a name has up to 32 letters, digits, '-' and '_'", value.place());
  bool is_known = !name.starts_with("gpu");
  for (int gpu = 0; gpu < gpus; ++gpu) is_known |= name == fmt::format("gpu{}", gpu);
  if (!is_known)
    fail("{}: there is no {}; the GPUs are gpu0 to gpu{}", value.place(), name, gpus - 1);
  return name;
}

Topology::Link read_kind(const Yaml& value) {
  const std::vector<std::string> kinds =
      split("pcie pcie3 pcie4 pcie5 nvlink nvlink1 nvlink2 nvlink3 nvlink4", " ");
  std::string kind = lower_case(value.text());
  std::erase(kind, ' ');
  if (!std::ranges::contains(kinds, kind))
    fail("{}: unknown kind of link '{}'; choose from {}", value.place(), kind, join(kinds));
  return {.is_nvlink = kind[0] == 'n', .generation = kind.back() <= '9' ? kind.back() - '0' : 0};
}

/// An entry joins each of `from` to each of `to`.
void add_links(const Yaml& entry, Topology& topology) {
  const Fields fields(entry, "from to kind count bandwidth latency");
  Topology::Link link = read_kind(fields.require("kind"));
  const Yaml* count = fields.find("count");
  const bool takes_all = link.is_nvlink && count != nullptr && lower_case(count->text()) == "all";
  link.count = takes_all ? 0 : fields.quantity("count", 1, 1, 1024);
  const Key& rate = find_key("nvlink.bandwidth");
  const Key& delay = find_key("nvlink.latency");
  link.bandwidth = fields.quantity("bandwidth", 0, rate.min, rate.max, rate.unit);
  link.latency = fields.quantity("latency", 0, delay.min, delay.max, delay.unit);
  for (const Yaml& from : fields.require("from").items()) {
    for (const Yaml& to : fields.require("to").items()) {
      link.from = node_name(from, topology.gpus);
      link.to = node_name(to, topology.gpus);
      if (link.from == link.to) fail("{}: {} is linked to itself", to.place(), link.to);
      if (std::ranges::any_of(topology.links, [&](const Topology::Link& other) {
            return other.is_nvlink == link.is_nvlink &&
                   std::minmax(other.from, other.to) == std::minmax(link.from, link.to);
          })) {
        fail("{}: {} and {} are already linked; 'count' gives them more links", to.place(),
             link.from, link.to);
      }
      topology.links.push_back(link);
      if (topology.links.size() > kMostLinks)
        fail("{}: a system can have at most {} links", to.place(), kMostLinks);
    }
  }
}

}  // namespace

Topology Topology::plain(int gpus) {
  Topology topology{.gpus = gpus};
  for (int gpu = 0; gpu < gpus; ++gpu) {
    const std::string name = fmt::format("gpu{}", gpu);
    topology.links.push_back({name, "cpu0"});
    if (gpus > 1) topology.links.push_back({name, "nvswitch", true, 0, 0});
  }
  return topology;
}

SystemFile SystemFile::read(const Path& file) {
  const Fields fields(Yaml::parse(read_file(file), file), "version description gpu gpus set links");
  if (fields.quantity("version", kSystemVersion, 0, INT64_MAX) != kSystemVersion)
    fail("{}: this warpsim reads systems of version {}", fields.require("version").place(),
         kSystemVersion);
  SystemFile system{
      {file.stem(), static_cast<int>(read_quantity(fields.require("gpus"), 1, kMaxGpus))}};
  if (const Yaml* description = fields.find("description"))
    system.description = description->text();
  system.gpu = fields.require("gpu").text();
  if (Path(system.gpu).has_extension()) system.gpu = file.parent_path() / system.gpu;
  if (const Yaml* settings = fields.find("set")) {
    for (const Yaml::Entry& entry : settings->entries()) {
      Profile trial;
      entry.second.read([&](const std::string& text) { find_key(entry.first).set(trial, text); });
      system.overrides.push_back(entry.first + '=' + entry.second.text());
    }
  }
  for (const Yaml& entry : fields.require("links").items()) add_links(entry, system.topology);
  return system;
}

}  // namespace warpsim::config
