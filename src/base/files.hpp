#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace warpsim {

using Path = std::filesystem::path;

/// An open file that is read at any offset, from any thread, and written at its end.
class File {
 public:
  static File open(const Path& path);
  static File create(const Path& path);
  /// A nameless file that disappears when it is closed.
  static File temporary();

  File(File&& other) noexcept;
  File& operator=(File&&) = delete;
  ~File();

  const std::string& name() const { return name_; }
  uint64_t size() const;
  std::string read(uint64_t offset, uint64_t bytes) const;
  /// Returns the offset at which the bytes were put.
  uint64_t append(std::string_view bytes);

 private:
  File(const Path& path, int flags);

  std::string name_;
  int descriptor_;
  uint64_t end_ = 0;
};

/// A result file that takes its name only when it is complete, so that an older one survives a
/// failed run.
class OutputFile {
 public:
  explicit OutputFile(const Path& path);
  OutputFile(OutputFile&&) = delete;
  ~OutputFile();

  File& file() { return file_; }
  void commit();

 private:
  Path path_;
  Path draft_;
  File file_;
};

/// A fresh folder that is removed with everything in it.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(TemporaryFolder&&) = delete;
  ~TemporaryFolder();

  Path operator/(const Path& name) const { return path_ / name; }

 private:
  Path path_;
};

std::string read_file(const Path& path);
void write_file(const Path& path, std::string_view contents);

}  // namespace warpsim
