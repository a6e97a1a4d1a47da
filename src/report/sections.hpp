#pragma once

#include <set>

#include "stats/results.hpp"

namespace warpsim::report {

/// Launches that are shown together.
struct Section {
  /// The kernel's name, cut short if it is very long.
  std::string name() const;
  /// Which launches these are, and their shape.
  std::string subtitle() const;
  stats::KernelDetails details(const stats::Results& results) const;

  std::string group;
  stats::KernelResult total;
  int64_t launches = 0;
  bool names_device = false;
  std::set<size_t> detail_entries;
};

/// In launch order, or if there are more than `most`, the longest ones first.
struct Sections {
  explicit Sections(const stats::Results& results, size_t most = 12);

  std::vector<Section> shown;
  size_t left_out = 0;
};

/// The cycles and counters of all launches together.
stats::KernelResult total_of(const stats::Results& results);

}  // namespace warpsim::report
