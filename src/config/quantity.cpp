#include "config/quantity.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::config {
namespace {

struct Suffix {
  Unit unit;
  std::string_view text;
  int64_t scale;
};

constexpr int64_t kKibi = 1024;
constexpr int64_t kKilo = 1000;

// Within a unit, the spelling that format_quantity prefers comes first. Memory sizes are powers of
// two however they are spelt, as on NVIDIA's data sheets.
constexpr auto kSuffixes = std::to_array<Suffix>({
    {Unit::count, "", 1},
    {Unit::cycles, "", 1},
    {Unit::cycles, "cycles", 1},
    {Unit::bytes, "GiB", kKibi * kKibi * kKibi},
    {Unit::bytes, "MiB", kKibi * kKibi},
    {Unit::bytes, "KiB", kKibi},
    {Unit::bytes, "B", 1},
    {Unit::bytes, "GB", kKibi * kKibi * kKibi},
    {Unit::bytes, "MB", kKibi * kKibi},
    {Unit::bytes, "KB", kKibi},
    {Unit::bytes, "", 1},
    {Unit::hertz, "MHz", kKilo * kKilo},
    {Unit::hertz, "GHz", kKilo * kKilo * kKilo},
    {Unit::picoseconds, "ns", kKilo},
    {Unit::picoseconds, "us", kKilo * kKilo},
    {Unit::picoseconds, "ps", 1},
    {Unit::bytes_per_second, "GB/s", kKilo * kKilo * kKilo},
    {Unit::bytes_per_second, "MB/s", kKilo * kKilo},
    {Unit::milliwatts, "W", kKilo},
    {Unit::milliwatts, "mW", 1},
    {Unit::femtojoules, "pJ", kKilo},
    {Unit::femtojoules, "nJ", kKilo * kKilo},
    {Unit::femtojoules, "fJ", 1},
});

std::string expectation(Unit unit) {
  std::vector<std::string> units;
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit == unit && !suffix.text.empty()) units.emplace_back(suffix.text);
  }
  const bool plain = unit == Unit::count || unit == Unit::cycles;
  return plain ? "a whole number" : "a number and one of " + join(units);
}

}  // namespace

int64_t parse_quantity(std::string_view text, Unit unit) {
  const std::string clean = lower_case(trimmed(text));
  double number = 0;
  const auto [rest, error] = std::from_chars(clean.data(), clean.data() + clean.size(), number);
  for (const Suffix& suffix : kSuffixes) {
    if (error != std::errc() || suffix.unit != unit) continue;
    if (lower_case(suffix.text) != trimmed(rest)) continue;
    const double value = number * static_cast<double>(suffix.scale);
    if (!(std::abs(value) < 0x1p62)) fail("'{}' is too large", text);
    if (suffix.scale > 1 || value == std::floor(value)) return std::llround(value);
  }
  fail("cannot read '{}': expected {}", text, expectation(unit));
}

double parse_number(const std::string& text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (result.ec != std::errc() || result.ptr != end)
    fail("cannot read '{}': expected a number", text);
  return value;
}

bool parse_flag(std::string_view text) {
  const std::string word = lower_case(trimmed(text));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail("cannot read '{}': expected true or false", text);
}

std::string format_quantity(int64_t value, Unit unit) {
  for (const Suffix& suffix : kSuffixes) {
    if (suffix.unit != unit) continue;
    if (value % suffix.scale == 0 && (value != 0 || unit != Unit::bytes || suffix.scale == 1)) {
      return fmt::format("{}{}", value / suffix.scale, suffix.text);
    }
    if (unit != Unit::bytes) {
      return fmt::format("{}{}", static_cast<double>(value) / static_cast<double>(suffix.scale),
                         suffix.text);
    }
  }
  return std::to_string(value);
}

std::string_view unit_name(Unit unit) {
  constexpr std::array kNames{"count", "core cycles", "size",  "frequency",
                              "time",  "bandwidth",   "power", "energy"};
  return kNames[std::to_underlying(unit)];
}

}  // namespace warpsim::config
