// NVIDIA does not document the container. The fields here are those seen in nvcc 12's and 13's
// output.

#include "cuda/runtime/fat_binary.hpp"

#include <lz4.h>
#include <zstd.h>

#include <cstring>

#include "base/error.hpp"
#include "cuda/channel/elf_file.hpp"

namespace warpsim::cuda {
namespace {

constexpr uint32_t kWrapperMagic = 0x466243B1;
constexpr uint32_t kMagic = 0xBA55ED50;
constexpr uint64_t kLargestEntry = 1 << 30;

/// From the toolkit's fatbinary_section.h.
struct Wrapper {
  uint32_t magic, version;
  const char* data;
  const char* const* linked_parts;  ///< In version 2; ends with null.
};

struct Header {
  uint32_t magic;
  uint16_t version, header_bytes;
  uint64_t bytes;
};

struct EntryHeader {
  static constexpr uint16_t kPtx = 1, kCubin = 2;
  static constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000;

  uint16_t kind, version;
  uint32_t header_bytes;
  uint64_t bytes;
  uint32_t compressed_bytes, options, isa_version, architecture;
  uint64_t name, flags, unknown, plain_bytes;
};

template <typename T>
T read(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

[[noreturn]] void fail_corrupt() { fail("the program's GPU code (its fat binary) is corrupt"); }

struct Entry {
  EntryHeader header;
  const char* data;

  std::string contents() const {
    if ((header.flags & (EntryHeader::kLz4 | EntryHeader::kZstd)) == 0) return {data, header.bytes};
    if (header.plain_bytes > kLargestEntry || header.compressed_bytes > header.bytes)
      fail_corrupt();
    std::string plain(header.plain_bytes, '\0');
    const size_t size =
        (header.flags & EntryHeader::kZstd) != 0
            ? ZSTD_decompress(plain.data(), plain.size(), data, header.compressed_bytes)
            : LZ4_decompress_safe(data, plain.data(), static_cast<int>(header.compressed_bytes),
                                  static_cast<int>(plain.size()));
    if (size != plain.size()) fail_corrupt();
    return plain;
  }
};

std::vector<Entry> entries_of(const char* data) {
  const auto header = read<Header>(data);
  if (header.magic != kMagic) fail_corrupt();
  std::vector<Entry> entries;
  for (std::string_view rest(data + header.header_bytes, header.bytes);
       rest.size() >= sizeof(EntryHeader);) {
    const auto entry = read<EntryHeader>(rest.data());
    if (entry.header_bytes < sizeof entry || entry.header_bytes > rest.size() ||
        entry.bytes > rest.size() - entry.header_bytes) {
      fail_corrupt();
    }
    entries.push_back({entry, rest.data() + entry.header_bytes});
    rest.remove_prefix(entry.header_bytes + entry.bytes);
  }
  return entries;
}

/// A cubin's .nv.info section is a list of attributes, one of which pairs a symbol with its count.
std::map<std::string, int> register_counts(const Entry& cubin) {
  constexpr char kSizedValue = 4;
  constexpr char kRegisterCount = 0x2F;
  const ElfFile file(cubin.contents());
  std::map<std::string, int> counts;
  for (std::string_view rest = file.section(".nv.info"); rest.size() >= 4;) {
    const size_t size = 4 + (rest[0] == kSizedValue ? read<uint16_t>(&rest[2]) : 0);
    if (size > rest.size()) break;
    if (rest[1] == kRegisterCount && size == 12) {
      counts[std::string(file.symbol_name(read<uint32_t>(&rest[4])))] = read<int32_t>(&rest[8]);
    }
    rest.remove_prefix(size);
  }
  return counts;
}

/// The newest PTX that is not newer than the chip, or else the oldest.
std::string best_ptx(const std::vector<Entry>& entries, int64_t architecture) {
  const auto distance = [&](const Entry& entry) {
    const int64_t newer_by = entry.header.architecture - architecture;
    return std::tuple(entry.header.kind != EntryHeader::kPtx, newer_by > 0, std::abs(newer_by));
  };
  const auto best = std::ranges::min_element(entries, {}, distance);
  if (best == entries.end() || best->header.kind != EntryHeader::kPtx) return {};
  // PTX for this very chip, such as sm_90a's, has what the portable PTX beside it lacks.
  const auto ties = [&](const Entry& entry) { return distance(entry) == distance(*best); };
  const std::string exact_target = fmt::format(".target sm_{}a", architecture);
  const bool has_rival = std::ranges::count_if(entries, ties) > 1;
  const auto exact = std::ranges::find_if(entries, [&](const Entry& entry) {
    return has_rival && ties(entry) && entry.contents().contains(exact_target);
  });
  // NOLINTNEXTLINE(readability-redundant-string-cstr): drops the padding.
  return (exact != entries.end() ? exact : best)->contents().c_str();
}

}  // namespace

bool is_fat_binary(const void* image) {
  return read<uint32_t>(image) == kMagic || read<uint32_t>(image) == kWrapperMagic;
}

std::optional<trace::ModuleText> unpack_fat_binary(const void* image, int64_t architecture) {
  const Wrapper wrapper = read<uint32_t>(image) == kWrapperMagic
                              ? read<Wrapper>(image)
                              : Wrapper{0, 1, static_cast<const char*>(image), nullptr};
  const std::vector<Entry> entries = entries_of(wrapper.data);
  trace::ModuleText module{"", best_ptx(entries, architecture)};
  // Separately compiled files keep their PTX apart, and joining the texts links them.
  for (const char* const* part = wrapper.linked_parts;
       wrapper.version == 2 && part != nullptr && *part != nullptr; ++part) {
    module.ptx += best_ptx(entries_of(*part), architecture);
  }
  if (module.ptx.empty()) return std::nullopt;
  for (const Entry& entry : entries) {
    if (entry.header.kind == EntryHeader::kCubin)
      module.registers[static_cast<int>(entry.header.architecture)] = register_counts(entry);
  }
  return module;
}

}  // namespace warpsim::cuda
