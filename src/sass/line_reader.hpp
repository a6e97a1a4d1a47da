#pragma once

#include <memory>
#include <optional>

#include "base/files.hpp"

namespace warpsim::sass {

/// Reads a text file of any size line by line. One whose name ends in .xz is decompressed.
class LineReader {
 public:
  explicit LineReader(const Path& path);
  ~LineReader();

  /// Without its line end and trailing spaces. It is valid until the next call.
  std::optional<std::string_view> next();
  /// "file:line".
  std::string place() const;

 private:
  class Decompressor;

  /// Returns false at the end of the file.
  bool read_more();

  File file_;
  uint64_t size_, offset_ = 0;
  std::unique_ptr<Decompressor> xz_;
  std::string text_;
  size_t position_ = 0;
  uint64_t line_ = 0;
};

}  // namespace warpsim::sass
