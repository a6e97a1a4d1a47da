#pragma once

#include "stats/details.hpp"

namespace warpsim::report {

/// A line of source with the PTX that was made of it, or else a line of PTX by itself.
struct SourceLine {
  /// "file.cu:12", or for machine code "0x00a0 LDG.E".
  std::string place() const;
  bool is_machine_code() const;

  double active_lanes() const;
  /// Each is 1 at best, and 0 if the line has no such access.
  double sectors_over_ideal() const;
  double bank_ways() const;
  bool is_divergent() const;
  bool is_uncoalesced() const { return sectors_over_ideal() >= 2; }
  bool has_conflicts() const { return bank_ways() >= 1.5; }
  /// What is wrong with it, or else its main stall.
  std::string finding() const;

  std::string file;
  uint32_t number = 0;  ///< 0 for code that the compiler gave no line.
  bool is_ptx = false;
  stats::OpCounters counters;
  std::vector<stats::PtxLine> ptx;
};

/// By file and number.
std::vector<SourceLine> source_lines(const stats::KernelDetails& details);

/// The three that take most of the warps' time. The worst uncoalesced access and the worst bank
/// conflict are among them, if they waste a good part of their kind's work, or else follow them.
std::vector<SourceLine> worst_lines(std::vector<SourceLine> lines);

int64_t warp_cycles_of(const std::vector<SourceLine>& lines);

}  // namespace warpsim::report
