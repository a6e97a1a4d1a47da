#include "cuda/host/call_reference.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/channel/elf_file.hpp"

namespace warpsim::cuda {
namespace {

struct Area {
  std::string_view title;
  std::string_view words;  ///< A call belongs to the first area that has a part of its name.
};

constexpr auto kAreas = std::to_array<Area>({
    {"Graphs", "Graph Captur"},
    {"Arrays, textures and surfaces", "Array Texture Surface Channel"},
    {"Copies and fills", "Memcpy Memset"},
    {"Kernels and libraries", "Kernel cudaFunc GetFunc Occupancy Library"},
    {"Memory", "alloc Alloc Free cudaMem MemPool MemAsync cudaHost Symbol Pointer"},
    {"Streams and events", "Stream Event HostFunc"},
    {"Devices and errors", "cuda"},
    {"Driver API", ""},
});

size_t area_of(const std::string& call) {
  if (!call.starts_with("cuda")) return kAreas.size() - 1;
  const auto is_part = [&](std::string_view word) { return call.contains(word); };
  return std::ranges::find_if(
             kAreas,
             [&](const Area& area) { return std::ranges::any_of(words_of(area.words), is_part); }) -
         kAreas.begin();
}

/// Without suffixes such as "_v2" and "_ptsz". The calls that only refuse are weak symbols.
std::set<std::string> supported_calls(const ElfFile& runtime) {
  const std::string_view symbols = runtime.section(".dynsym");
  const std::string_view names = runtime.section(".dynstr");
  std::set<std::string> calls;
  for (size_t at = 0; at + sizeof(Elf64_Sym) <= symbols.size(); at += sizeof(Elf64_Sym)) {
    Elf64_Sym symbol;
    std::memcpy(&symbol, &symbols[at], sizeof symbol);
    if (symbol.st_shndx == SHN_UNDEF || ELF64_ST_BIND(symbol.st_info) != STB_GLOBAL) continue;
    const std::string_view name = names.substr(symbol.st_name);
    if (name.starts_with("cu"))
      calls.emplace(name.substr(0, std::min(name.find('_'), name.find('\0'))));
  }
  return calls;
}

}  // namespace

std::string call_reference(const Path& runtime_folder) {
  const ElfFile runtime(read_file(runtime_folder / "libwarpsim_runtime.so"));
  std::array<std::vector<std::string>, kAreas.size()> rows;
  for (const std::string& call : supported_calls(runtime))
    rows[area_of(call)].push_back("`" + call + "`");
  std::string table = "| Area | Calls |\n|---|---|\n";
  for (size_t area = 0; area < kAreas.size(); ++area)
    table += fmt::format("| {} | {} |\n", kAreas[area].title, join(rows[area]));
  return table;
}

}  // namespace warpsim::cuda
