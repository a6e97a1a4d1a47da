#include "launch/array.hpp"

#include <charconv>
#include <cstring>
#include <map>

#include "base/bits.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "config/quantity.hpp"
#include "exec/small_float.hpp"

namespace warpsim::launch {
namespace {

using ptx::Type;

uint64_t float_bits(double value, Type type) {
  if (type == Type::f64) return std::bit_cast<uint64_t>(value);
  if (type == Type::f32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return exec::format_of(type).encode(value);
}

int64_t sign_extended(uint64_t bits, Type type) {
  const int spare = 64 - ptx::bits_of(type);
  return static_cast<int64_t>(bits << spare) >> spare;
}

}  // namespace

Type parse_element_type(const std::string& name) {
  static const std::map<Type, std::string_view> spellings = {
      {Type::s8, "s8 i8 int8"},         {Type::u8, "u8 uint8"},
      {Type::s16, "s16 i16 int16"},     {Type::u16, "u16 uint16"},
      {Type::s32, "s32 i32 int32 int"}, {Type::u32, "u32 uint32 unsigned"},
      {Type::s64, "s64 i64 int64"},     {Type::u64, "u64 uint64"},
      {Type::f16, "f16 float16 half"},  {Type::bf16, "bf16 bfloat16"},
      {Type::f32, "f32 float32 float"}, {Type::f64, "f64 float64 double"}};
  std::vector<std::string> known;
  for (const auto& [type, names] : spellings) {
    const std::vector<std::string_view> words = words_of(names);
    if (std::ranges::contains(words, lower_case(trimmed(name)))) return type;
    known.emplace_back(words[0]);
  }
  fail("unknown type '{}'; choose from {}", name, join(known));
}

uint64_t parse_element(const std::string& text, Type type) {
  const std::string clean = lower_case(text);
  const bool negative = clean.starts_with('-');
  std::string_view digits =
      std::string_view(clean).substr(negative || clean.starts_with('+') ? 1 : 0);
  const bool hexadecimal = digits.starts_with("0x");
  if (!hexadecimal && digits.find_first_of(".e") != std::string::npos &&
      (type == Type::b32 || type == Type::b64)) {
    type = type == Type::b32 ? Type::f32 : Type::f64;
  }
  if (ptx::is_float(type)) return float_bits(config::parse_number(clean), type);

  uint64_t magnitude = 0;
  digits.remove_prefix(hexadecimal ? 2 : 0);
  const auto result =
      std::from_chars(digits.begin(), digits.end(), magnitude, hexadecimal ? 16 : 10);
  if (result.ec == std::errc::invalid_argument || result.ptr != digits.end())
    fail("cannot read '{}': expected a whole number", text);
  // PTX declares signed parameters as unsigned, so either reading of the bits is accepted.
  const int bits = ptx::bits_of(type);
  if (result.ec != std::errc() ||
      magnitude > (negative ? uint64_t{1} << (bits - 1) : low_bits(bits))) {
    fail("'{}' does not fit in {} bits", text, bits);
  }
  return (negative ? -magnitude : magnitude) & low_bits(bits);
}

uint64_t Array::bits(uint64_t index) const {
  uint64_t word = 0;
  std::memcpy(&word, data + index * ptx::bytes_of(type), ptx::bytes_of(type));
  return word;
}

double Array::value(uint64_t index) const {
  const uint64_t word = bits(index);
  if (type == Type::f64) return std::bit_cast<double>(word);
  if (ptx::is_float(type)) return exec::format_of(type).decode(word);
  return ptx::is_signed(type) ? static_cast<double>(sign_extended(word, type))
                              : static_cast<double>(word);
}

std::string Array::text(uint64_t index) const {
  if (type == Type::f64) return fmt::format("{}", value(index));
  if (ptx::is_float(type)) return fmt::format("{}", static_cast<float>(value(index)));
  return ptx::is_signed(type) ? std::to_string(sign_extended(bits(index), type))
                              : std::to_string(bits(index));
}

void Array::set_bits(uint64_t index, uint64_t bits) const {
  const int size = ptx::bytes_of(type);
  // Sizes that the compiler knows make filling a large buffer several times faster.
  if (size == 4) return void(std::memcpy(data + index * 4, &bits, 4));
  if (size == 8) return void(std::memcpy(data + index * 8, &bits, 8));
  std::memcpy(data + index * size, &bits, size);
}

void Array::set(uint64_t index, double value) const {
  set_bits(index, ptx::is_float(type) ? float_bits(value, type)
                                      : static_cast<int64_t>(
                                            std::clamp(std::floor(value), -0x1p63, 0x1p63 - 1024)));
}

}  // namespace warpsim::launch
