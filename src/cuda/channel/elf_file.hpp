#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

struct Elf;

namespace warpsim::cuda {

/// An executable, a shared library or a cubin. Anything else looks like one that is empty.
class ElfFile {
 public:
  explicit ElfFile(std::string bytes);
  ElfFile(ElfFile&&) = delete;
  ~ElfFile();

  /// Empty if there is no such section.
  std::string_view section(std::string_view name) const;
  std::string_view symbol_name(uint32_t index) const;
  std::vector<std::string> needed_libraries() const;

 private:
  std::string bytes_;
  Elf* elf_;
};

}  // namespace warpsim::cuda
