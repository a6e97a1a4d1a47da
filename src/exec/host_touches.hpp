#pragma once

#include <optional>

#include "exec/memory.hpp"

namespace warpsim::exec {

/// Finds the managed memory that the program itself has touched.
///
/// The program and the simulator map such memory separately. Dropping the program's page-table
/// entries loses no data, and any touch brings one back, even one inside a system call, which a
/// protected page would make fail.
class HostTouches {
 public:
  struct Touch {
    uint64_t address = 0, bytes = 0;
    bool writes = false;
  };

  explicit HostTouches(const Memory& memory) : memory_(memory) {}
  HostTouches(HostTouches&&) = delete;
  ~HostTouches();

  /// Whole managed pages, since the last call. Returns nothing if this host cannot tell.
  std::optional<std::vector<Touch>> take();
  /// Says that no code of the program's has run since take(), which spares the next one its search.
  void skip();
  /// A touch counts as a write, except in these ranges if it has changed nothing.
  void watch_contents(const Allocation& allocation, uint64_t address, uint64_t bytes);

 private:
  void find(const Allocation& allocation, std::vector<Touch>& touches);
  bool has_changed(const Allocation& allocation, uint64_t page);

  const Memory& memory_;
  int page_map_ = -1;
  int64_t faults_ = -1;                ///< The process's page faults so far.
  std::map<uint64_t, size_t> hashes_;  ///< By page.
};

}  // namespace warpsim::exec
