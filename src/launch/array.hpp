#pragma once

#include <string>

#include "base/files.hpp"
#include "ptx/types.hpp"

namespace warpsim::launch {

/// Reads "f32", and also "float", "float32" and the like.
ptx::Type parse_element_type(const std::string& name);

/// The bits of `text` as a value of `type`. An untyped one, such as b32, takes a number with a
/// point or an exponent as floating-point.
uint64_t parse_element(const std::string& text, ptx::Type type);

/// Numbers of one type, in memory that belongs to someone else.
struct Array {
  ptx::Type type;
  std::byte* data;
  uint64_t count;

  uint64_t bytes() const { return count * ptx::bytes_of(type); }
  uint64_t bits(uint64_t index) const;
  double value(uint64_t index) const;
  std::string text(uint64_t index) const;
  void set_bits(uint64_t index, uint64_t bits) const;
  /// Rounds to the nearest floating-point value, or down to an integer.
  void set(uint64_t index, double value) const;
};

/// The contents of a NumPy file, flattened.
struct NpyFile {
  explicit NpyFile(const Path& path);
  NpyFile(NpyFile&&) = delete;

  std::string contents;
  Array array{};
};

/// Whether a file's elements can be taken as `type`. NumPy has no bfloat16, so those travel as u16.
inline bool can_hold(ptx::Type type, ptx::Type in_file) {
  return type == in_file || (type == ptx::Type::bf16 && in_file == ptx::Type::u16);
}

void save_npy(const Path& path, const Array& array);

}  // namespace warpsim::launch
