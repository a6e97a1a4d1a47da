#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace warpsim::config {

/// What a number measures. Each is held as a whole number of its smallest unit.
enum class Unit : uint8_t {
  count,
  cycles,
  bytes,
  hertz,
  picoseconds,
  bytes_per_second,
  milliwatts,
  femtojoules
};

/// Reads "40MiB", "1.41 GHz" or "16". Letter case and spaces do not matter.
int64_t parse_quantity(std::string_view text, Unit unit);

double parse_number(const std::string& text);
bool parse_flag(std::string_view text);

/// The shortest exact spelling, which parse_quantity reads back.
std::string format_quantity(int64_t value, Unit unit);

std::string_view unit_name(Unit unit);

}  // namespace warpsim::config
