#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "trace/items.hpp"

namespace warpsim::trace {

constexpr uint32_t kFormatVersion = 3;

/// Where a frame lies in its file. A frame is compressed alone and carries a checksum.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

Extent write_frame(File& file, std::string_view bytes);

/// A trace, or a live run's overflow.
struct FrameFile {
  File file;
  uint32_t version = kFormatVersion;

  std::string read_frame(const Extent& extent) const;
  /// A frame of items, as at least one chunk, whichever version wrote it.
  std::string read_chunks(const Extent& extent) const;
};

[[noreturn]] void fail_corrupt(const FrameFile& frames);

}  // namespace warpsim::trace
