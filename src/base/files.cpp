#include "base/files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "base/error.hpp"

namespace warpsim {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& name) {
  fail("cannot {} {}: {}", action, name, std::strerror(errno));
}

/// Devices, pipes and links, such as /dev/stdout, must be written through, not replaced.
Path draft_name(const Path& path) {
  const fs::file_status status = fs::symlink_status(path);
  if (fs::exists(status) && !fs::is_regular_file(status)) return path;
  if (path.has_parent_path() && !fs::is_directory(path.parent_path())) {
    fail("cannot write {}: there is no folder {}", path.string(), path.parent_path().string());
  }
  return fmt::format("{}.{}.part", path.string(), getpid());
}

}  // namespace

File::File(const Path& path, int flags)
    : name_(path), descriptor_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_with_errno(flags == O_RDONLY ? "read" : "write", name_);
}

File File::open(const Path& path) {
  if (fs::is_directory(path)) fail("cannot read {}: it is a folder", path.string());
  return {path, O_RDONLY};
}

File File::create(const Path& path) { return {path, O_WRONLY | O_CREAT | O_TRUNC}; }

File File::temporary() {
  const TemporaryFolder folder;
  return {folder / "spill", O_RDWR | O_CREAT};
}

File::File(File&& other) noexcept
    : name_(std::move(other.name_)),
      descriptor_(std::exchange(other.descriptor_, -1)),
      end_(other.end_) {}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

uint64_t File::size() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("read", name_);
  return status.st_size;
}

std::string File::read(uint64_t offset, uint64_t bytes) const {
  if (const uint64_t total = size(); offset > total || bytes > total - offset) {
    fail("{} is truncated or corrupt", name_);
  }
  std::string data(bytes, '\0');
  for (uint64_t done = 0; done < bytes;) {
    const ssize_t count =
        pread(descriptor_, data.data() + done, bytes - done, static_cast<off_t>(offset + done));
    if (count <= 0) fail_with_errno("read", name_);
    done += count;
  }
  return data;
}

uint64_t File::append(std::string_view bytes) {
  const uint64_t offset = std::exchange(end_, end_ + bytes.size());
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0) fail_with_errno("write", name_);
    bytes.remove_prefix(count);
  }
  return offset;
}

OutputFile::OutputFile(const Path& path)
    : path_(path), draft_(draft_name(path)), file_(File::create(draft_)) {}

OutputFile::~OutputFile() {
  if (draft_ != path_) ::unlink(draft_.c_str());
}

void OutputFile::commit() {
  if (draft_ != path_ && std::rename(draft_.c_str(), path_.c_str()) != 0) {
    fail_with_errno("write", path_);
  }
  draft_ = path_;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "warpsim-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_with_errno("create", name);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string read_file(const Path& path) {
  const File file = File::open(path);
  return file.read(0, file.size());
}

void write_file(const Path& path, std::string_view contents) {
  OutputFile output(path);
  output.file().append(contents);
  output.commit();
}

}  // namespace warpsim
