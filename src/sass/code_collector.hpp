#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <set>

#include "sass/listing.hpp"

namespace warpsim::sass {

/// Puts a kernel's Listing together from the instructions that its warps are seen to run.
class CodeCollector {
 public:
  struct Entry {
    std::string text;
    Instruction instruction;
  };
  using Run = std::vector<const Entry*>;

  CodeCollector(std::string symbol, int version, int registers)
      : symbol_(std::move(symbol)), version_(version), registers_(registers) {}

  /// Takes an instruction's unchanging words. Most have been seen before, and need no parsing.
  Entry& take(uint32_t pc, Words& words);
  /// `previous` is the warp's run before it.
  uint32_t number_of(const Run& run, std::optional<uint32_t> previous);
  void use_local_memory(uint64_t bytes) { local_bytes_ = std::max(local_bytes_, bytes); }

  bool has_code() const { return !runs_.empty(); }
  std::string listing() const;

 private:
  struct KnownRun {
    Run entries;
    std::set<uint32_t> successors;
  };

  std::string symbol_;
  int version_, registers_;
  uint64_t local_bytes_ = 0;
  std::deque<Entry> entries_;
  /// Each function that a kernel calls counts its addresses from 0 again.
  boost::unordered_flat_map<uint32_t, std::vector<Entry*>> by_pc_;
  std::vector<KnownRun> runs_;
  boost::unordered_flat_map<Run, uint32_t> run_numbers_;
};

}  // namespace warpsim::sass
