#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "trace/items.hpp"

namespace warpsim::trace {

/// Where a frame lies in its file. A frame is compressed alone and carries a checksum.
struct Extent {
  uint64_t offset = 0;
  uint64_t bytes = 0;
};

Extent write_frame(File& file, std::string_view bytes);
std::string read_frame(const File& file, const Extent& extent);

/// A frame of whole items, with each address stored as its distance from the one that the same
/// instruction had before, which compresses far better.
Extent write_items(File& file, std::span<const Word> items);
std::vector<Word> read_items(const File& file, const Extent& extent);

[[noreturn]] void fail_corrupt(const File& file);

}  // namespace warpsim::trace
