#include "ptx/types.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"

namespace warpsim::ptx {
namespace {

struct TypeInfo {
  std::string_view name;
  int bits;
};

// Each table is in the order of its enum.
constexpr auto kTypes = std::to_array<TypeInfo>(
    {{"", 0},        {"pred", 1},    {"b1", 1},     {"b8", 8},     {"b16", 16},  {"b32", 32},
     {"b64", 64},    {"b128", 128},  {"u2", 2},     {"u4", 4},     {"u8", 8},    {"u16", 16},
     {"u32", 32},    {"u64", 64},    {"u16x2", 32}, {"s2", 2},     {"s4", 4},    {"s8", 8},
     {"s16", 16},    {"s32", 32},    {"s64", 64},   {"s16x2", 32}, {"e4m3", 8},  {"e5m2", 8},
     {"e4m3x2", 16}, {"e5m2x2", 16}, {"f16", 16},   {"f16x2", 32}, {"bf16", 16}, {"bf16x2", 32},
     {"tf32", 32},   {"f32", 32},    {"f64", 64}});

constexpr auto kSpaces = std::to_array<std::string_view>(
    {"generic", "global", "shared", "local", "const", "param", "call frame"});

constexpr std::string_view kSpecials =
    "%tid %ntid %ctaid %nctaid %clusterid %nclusterid %cluster_ctaid %cluster_nctaid "
    "%cluster_ctarank %cluster_nctarank %is_explicit_cluster %aggr_smem_size "
    "%laneid %warpid %nwarpid %smid %nsmid %gridid "
    "%lanemask_eq %lanemask_le %lanemask_lt %lanemask_ge %lanemask_gt "
    "%dynamic_smem_size %total_smem_size %envreg1 %envreg2 "
    "%clock %clock_hi %clock64 %globaltimer %globaltimer_lo %globaltimer_hi";

template <typename Enum, typename Table, typename Projection = std::identity>
std::optional<Enum> position_of(const Table& table, std::string_view name, Projection of = {}) {
  const auto found = std::ranges::find(table, name, of);
  if (found == table.end()) return std::nullopt;
  return static_cast<Enum>(found - table.begin());
}

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  return position_of<Type>(kTypes, name, &TypeInfo::name);
}

std::string_view name_of(Type type) { return kTypes[std::to_underlying(type)].name; }

int bits_of(Type type) { return kTypes[std::to_underlying(type)].bits; }

Type element_of(Type type) {
  const std::string_view name = name_of(type);
  return name.ends_with("x2") ? find_type(name.substr(0, name.size() - 2)).value_or(type) : type;
}

std::optional<Space> find_space(std::string_view name) {
  if (name == "shared::cta" || name == "shared::cluster") return Space::shared;
  if (name == "param::entry" || name == "param::func") return Space::param;
  return position_of<Space>(kSpaces, name);
}

std::string_view name_of(Space space) { return kSpaces[std::to_underlying(space)]; }

std::optional<Special> find_special(std::string_view name) {
  static const auto names = words_of(kSpecials);
  return position_of<Special>(names, name);
}

}  // namespace warpsim::ptx
