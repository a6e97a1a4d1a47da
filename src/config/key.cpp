#include <bit>

#include "base/error.hpp"
#include "base/plugins.hpp"
#include "base/text.hpp"
#include "config/schema.hpp"

namespace warpsim::config {
namespace {

void parse(const Key& key, std::string_view text, int64_t& value) {
  const int64_t parsed = parse_quantity(text, key.unit);
  if (parsed < key.min || parsed > key.max) fail("'{}' is out of range ({})", text, key.accepts());
  value = parsed;
}

void parse(const Key& /*key*/, std::string_view text, bool& value) { value = parse_flag(text); }

void parse(const Key& key, std::string_view text, std::string& value) {
  // Text inside a section names a policy; text at the top is the user's own.
  const bool is_policy = key.name.contains('.');
  value = is_policy ? lower_case(trimmed(text)) : text;
  if (is_policy && !is_policy_name(value)) {
    fail("unknown policy '{}' ({}); a plug-in's needs --plugin", text, key.meaning);
  }
}

void parse(const Key& key, std::string_view text, std::vector<int64_t>& values) {
  values.clear();
  for (const std::string& item : split(text, "[,]")) parse(key, item, values.emplace_back());
}

std::string format(const Key& key, int64_t value) { return format_quantity(value, key.unit); }
std::string format(const Key& /*key*/, bool value) { return value ? "true" : "false"; }
std::string format(const Key& /*key*/, const std::string& value) { return value; }

std::string format(const Key& key, const std::vector<int64_t>& values) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const int64_t value : values) items.push_back(format(key, value));
  return "[" + join(items) + "]";
}

}  // namespace

void Key::set(Profile& profile, std::string_view text) const {
  with_context(
      name, [&] { std::visit([&](auto access) { parse(*this, text, access(profile)); }, field); });
}

std::string Key::get(const Profile& profile) const {
  // The accessors only locate the field; nothing is written.
  auto& readable = const_cast<Profile&>(profile);
  return std::visit([&](auto access) { return format(*this, access(readable)); }, field);
}

std::string Key::accepts() const {
  if (std::holds_alternative<Field<bool>>(field)) return "true or false";
  if (std::holds_alternative<Field<std::string>>(field)) return "text";
  return fmt::format("{}, {} to {}", unit_name(unit), format_quantity(min, unit),
                     format_quantity(max, unit));
}

const Key& find_key(std::string_view name) {
  const std::string wanted = lower_case(trimmed(name));
  for (const Key& key : schema()) {
    if (key.name == wanted) return key;
  }
  std::vector<std::string> names;
  for (const Key& key : schema()) names.emplace_back(key.name);
  const std::string hint = suggestion(wanted, names);
  fail("unknown key '{}'{}", name, hint.empty() ? "; `warpsim config` lists them all" : hint);
}

void check_consistency(const Profile& profile) {
  const auto require = [&](bool holds, std::string_view rule) {
    if (!holds) fail("profile {}: {}", profile.name, rule);
  };
  const auto& dram = profile.dram;
  require(profile.sm.max_warps <= 32 * profile.sm.sub_cores,
          "sm.max_warps can be at most 32 for each of sm.sub_cores");
  require(profile.l2.latency >= profile.l1.latency + 4,
          "l2.latency includes l1.latency, and must exceed it by at least 4");
  require(std::has_single_bit(static_cast<uint64_t>(profile.tensor.group)),
          "tensor.group must be a power of two");
  require(!profile.cluster.groups.empty(), "cluster.groups must have at least one size");
  require(profile.l2.slices % profile.l2.partitions == 0,
          "l2.slices must be a multiple of l2.partitions");
  require(profile.l2.size >= profile.l2.slices * 128,
          "l2.size must give each of l2.slices at least one 128-byte line; is its unit missing?");
  require(profile.l2.interleave % 128 == 0, "l2.interleave must be a multiple of 128 bytes");
  require(std::has_single_bit(static_cast<uint64_t>(profile.l2.fetch_size)),
          "l2.fetch_size must be 32, 64 or 128 bytes");
  require(std::has_single_bit(static_cast<uint64_t>(profile.host.page_size)),
          "host.page_size must be a power of two");
  require(dram.bank_groups * dram.banks_per_group <= 64,
          "dram.bank_groups times dram.banks_per_group can be at most 64");
  require(dram.interleave % 128 == 0 && dram.row_size % 128 == 0,
          "dram.interleave and dram.row_size must be multiples of 128 bytes");
  require(dram.t_refi >= 2 * (dram.t_rfc + dram.t_rp + dram.t_rcd + dram.t_ras),
          "dram.t_refi leaves no time between refreshes to open a row");
}

}  // namespace warpsim::config
