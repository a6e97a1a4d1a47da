#include "trace/frames.hpp"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "base/error.hpp"
#include "trace/packing.hpp"

namespace warpsim::trace {
namespace {

constexpr uint64_t kMaxFrameBytes = uint64_t{1} << 31;

/// Version 1 stored plain items, but each base as its distance from the one at the same place in
/// the same block. Returns false if the items are malformed.
bool restore_version1_bases(std::vector<Word>& words) {
  std::array<uint64_t, 512> previous{};
  uint32_t place = 0;
  for (size_t at = 0; at < words.size();) {
    const Item item(&words[at]);
    if (item.size() < 2 || item.size() > words.size() - at || !item.is_well_formed()) return false;
    if (item.kind() == ItemKind::step) {
      place = scramble(item.block());
    } else if (item.kind() == ItemKind::pattern || item.kind() == ItemKind::offsets) {
      const uint64_t base = previous[place++ % previous.size()] += item.base();
      std::memcpy(&words[at + 2], &base, sizeof base);
    }
    at += item.size();
  }
  return true;
}

}  // namespace

void fail_corrupt(const FrameFile& frames) {
  fail("{} is truncated or corrupt", frames.file.name());
}

Extent write_frame(File& file, std::string_view bytes) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string frame(ZSTD_compressBound(bytes.size()), '\0');
  const size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) fail("cannot write {}: {}", file.name(), ZSTD_getErrorName(size));
  return {file.append({frame.data(), size}), size};
}

std::string FrameFile::read_frame(const Extent& extent) const {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const std::string frame = file.read(extent.offset, extent.bytes);
  const uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (bytes > kMaxFrameBytes) fail_corrupt(*this);
  std::string data(bytes, 0);
  if (ZSTD_decompressDCtx(context.get(), data.data(), bytes, frame.data(), frame.size()) != bytes) {
    fail_corrupt(*this);
  }
  return data;
}

std::string FrameFile::read_chunks(const Extent& extent) const {
  std::string data = read_frame(extent);
  if (version == 1) {
    std::vector<Word> words(data.size() / sizeof(Word));
    std::copy_n(data.data(), words.size() * sizeof(Word), reinterpret_cast<char*>(words.data()));
    if (!restore_version1_bases(words)) fail_corrupt(*this);
    data.clear();
    pack_chunk(words, data);
  }
  if (data.empty()) fail_corrupt(*this);
  return data;
}

}  // namespace warpsim::trace
