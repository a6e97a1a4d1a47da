#include "cuda/channel/elf_file.hpp"

#include <gelf.h>

namespace warpsim::cuda {
namespace {

struct Section {
  GElf_Shdr header{};
  Elf_Data* data = nullptr;
};

std::string_view text_at(Elf* elf, size_t table, size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text == nullptr ? "" : text;
}

Section find_section(Elf* elf, std::string_view name) {
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf, &names) != 0) return {};
  for (Elf_Scn* handle = elf_nextscn(elf, nullptr); handle != nullptr;
       handle = elf_nextscn(elf, handle)) {
    Section section;
    if (gelf_getshdr(handle, &section.header) != nullptr &&
        text_at(elf, names, section.header.sh_name) == name) {
      section.data = elf_getdata(handle, nullptr);
      return section;
    }
  }
  return {};
}

}  // namespace

ElfFile::ElfFile(std::string bytes) : bytes_(std::move(bytes)) {
  elf_version(EV_CURRENT);
  elf_ = elf_memory(bytes_.data(), bytes_.size());
}

ElfFile::~ElfFile() { elf_end(elf_); }

std::string_view ElfFile::section(std::string_view name) const {
  const Elf_Data* data = find_section(elf_, name).data;
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

std::string_view ElfFile::symbol_name(uint32_t index) const {
  const Section symbols = find_section(elf_, ".symtab");
  GElf_Sym symbol;
  if (gelf_getsym(symbols.data, static_cast<int>(index), &symbol) == nullptr) return {};
  return text_at(elf_, symbols.header.sh_link, symbol.st_name);
}

std::vector<std::string> ElfFile::needed_libraries() const {
  const Section dynamic = find_section(elf_, ".dynamic");
  std::vector<std::string> libraries;
  GElf_Dyn entry;
  for (int i = 0; gelf_getdyn(dynamic.data, i, &entry) != nullptr; ++i) {
    if (entry.d_tag == DT_NEEDED)
      libraries.emplace_back(text_at(elf_, dynamic.header.sh_link, entry.d_un.d_val));
  }
  return libraries;
}

}  // namespace warpsim::cuda
