#include "trace/frames.hpp"

#include <zstd.h>

#include <cstring>
#include <memory>

#include "base/error.hpp"

namespace warpsim::trace {
namespace {

constexpr uint64_t kMaxFrameBytes = uint64_t{1} << 31;

template <typename Container>
Container decompress(const File& file, const Extent& extent) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  const std::string frame = file.read(extent.offset, extent.bytes);
  const uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  constexpr size_t kElement = sizeof(typename Container::value_type);
  if (bytes > kMaxFrameBytes || bytes % kElement != 0) fail_corrupt(file);
  Container data(bytes / kElement, 0);
  if (ZSTD_decompressDCtx(context.get(), data.data(), bytes, frame.data(), frame.size()) != bytes) {
    fail_corrupt(file);
  }
  return data;
}

/// Replaces each base address by `recode(base, previous)`, which also updates `previous`, the base
/// at the same place in the same block. Returns false if the items are malformed.
template <typename Recode>
bool recode_bases(std::vector<Word>& words, Recode recode) {
  std::array<uint64_t, 512> previous{};
  uint32_t place = 0;
  for (size_t at = 0; at < words.size();) {
    const Item item(&words[at]);
    if (item.size() < 2 || item.size() > words.size() - at || !item.is_well_formed()) return false;
    if (item.kind() == ItemKind::step) {
      place = scramble(item.block());
    } else if (item.kind() == ItemKind::pattern || item.kind() == ItemKind::offsets) {
      const uint64_t base = recode(item.base(), previous[place++ % previous.size()]);
      std::memcpy(&words[at + 2], &base, sizeof base);
    }
    at += item.size();
  }
  return true;
}

}  // namespace

void fail_corrupt(const File& file) { fail("{} is truncated or corrupt", file.name()); }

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

std::string read_frame(const File& file, const Extent& extent) {
  return decompress<std::string>(file, extent);
}

Extent write_items(File& file, std::span<const Word> items) {
  std::vector<Word> words(items.begin(), items.end());
  recode_bases(words, [](uint64_t base, uint64_t& previous) {
    return base - std::exchange(previous, base);
  });
  return write_frame(file, {reinterpret_cast<const char*>(words.data()), items.size_bytes()});
}

std::vector<Word> read_items(const File& file, const Extent& extent) {
  auto words = decompress<std::vector<Word>>(file, extent);
  if (!recode_bases(words, [](uint64_t step, uint64_t& previous) { return previous += step; })) {
    fail_corrupt(file);
  }
  return words;
}

}  // namespace warpsim::trace
