#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/dim3.hpp"
#include "ptx/instruction.hpp"

namespace warpsim::ptx {

/// An address, or some of its bytes, that the loader writes into a variable's initial value.
struct Relocation {
  uint64_t offset = 0;
  int bytes = 0;
  int shift = 0;
  Operand address;
};

struct Variable {
  std::string_view name;
  Space space = Space::global;
  Type type = Type::none;
  bool in_register = false;  ///< Declared with .reg.
  bool is_extern = false;
  bool is_managed = false;
  uint64_t size = 0;
  uint64_t alignment = 1;
  std::string initial;  ///< The leading bytes; the rest are zero.
  std::vector<Relocation> relocations;

  uint32_t elements() const { return size / bytes_of(type); }
};

/// What a kernel's directives promise about its launches.
struct LaunchBounds {
  std::optional<Dim3> max_threads, required_threads;
  uint32_t min_blocks_per_sm = 0;
  uint32_t max_registers = 0;
  std::optional<Dim3> required_cluster;
  uint32_t max_cluster_blocks = 0;
  bool needs_cluster = false;
};

/// A function's header. Its body is parsed only when a launched kernel needs it, so large
/// libraries load quickly.
struct Function {
  std::string_view name;
  bool is_kernel = false;
  std::vector<Variable> results, parameters;
  LaunchBounds bounds;
  std::string_view body;  ///< Empty if it is only declared.
  uint32_t body_line = 0;
};

/// How many operands of a call stand for `variables`: a .reg vector is passed element by element.
size_t operands_for(const std::vector<Variable>& variables);

/// One PTX file. Its names point into `source`, so it stays where it is.
struct Module {
  static std::shared_ptr<const Module> parse(std::string file, std::string source);

  Module() = default;
  Module(Module&&) = delete;

  /// Finds a kernel by its symbol or its C++ name.
  const Function& find_kernel(std::string_view name) const;
  std::vector<const Function*> kernels() const;

  std::string file;
  std::string source;
  int target = 0;  ///< 80 for sm_80.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  std::unordered_map<std::string_view, Operand> symbols;
  std::map<uint32_t, std::string_view> source_files;
};

/// The value of a pointer to the module's function `index`.
constexpr uint64_t function_address(uint32_t index) { return 0x1000 + uint64_t{index} * 16; }

/// The offset of each variable when they are laid out in order, followed by the total size.
std::vector<uint64_t> lay_out(const std::vector<Variable>& variables);

}  // namespace warpsim::ptx
