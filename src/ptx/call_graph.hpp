#pragma once

#include <map>
#include <set>

#include "ptx/body.hpp"

namespace warpsim::ptx {

/// The bodies of a kernel and of every function that it may call. Functions go by their index in
/// the module.
class CallGraph {
 public:
  CallGraph(const Module& module, uint32_t kernel);

  /// The kernel first, and callers before callees.
  const std::vector<uint32_t>& order() const { return order_; }
  Body& body(uint32_t function) { return bodies_.at(function); }
  /// The functions that `call` may enter. None, for a builtin.
  std::vector<uint32_t> candidates(const Instruction& call) const;
  bool is_recursive(uint32_t function) const;

 private:
  void visit(uint32_t function);
  void find_builtin(Instruction& call) const;
  void find_address_taken();

  const Module& module_;
  std::map<uint32_t, Body> bodies_;
  std::map<uint32_t, std::set<uint32_t>> callees_;
  std::optional<std::set<uint32_t>> address_taken_;
  std::vector<uint32_t> order_;
};

}  // namespace warpsim::ptx
