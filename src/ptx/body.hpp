#pragma once

#include "ptx/code.hpp"
#include "ptx/module.hpp"

namespace warpsim::ptx {

/// One function as written, before linking. A call's first source is its callee, and its
/// destinations and other sources are its results and arguments.
struct Body : Code {
  /// The function's results, then its parameters, then what it declares.
  std::vector<Variable> variables;
  /// The register that stands for each result and parameter that is declared with .reg.
  std::vector<uint32_t> parameter_registers;
};

Body parse_body(const Module& module, const Function& function);

}  // namespace warpsim::ptx
