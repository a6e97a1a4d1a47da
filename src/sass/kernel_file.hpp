#pragma once

#include "sass/code_collector.hpp"
#include "sass/line_reader.hpp"
#include "trace/commands.hpp"
#include "trace/item_writer.hpp"

namespace warpsim::sass {

/// One .traceg file: a launch's header, and then each warp's instructions, block by block.
class KernelFile : public trace::BlockSource {
 public:
  /// Reads the header.
  KernelFile(const Path& path, trace::SegmentStore& store);

  trace::Launch launch;
  int binary_version = 0, registers = 0;
  uint64_t instructions = 0;  ///< Read so far.

  /// Call it before the first block is taken.
  void collect_into(CodeCollector& code) { code_ = &code; }
  std::shared_ptr<const trace::BlockTrace> take_block(size_t command, uint64_t block) override;

 private:
  struct Access {
    ptx::Space space;
    LaneMask lanes;
    bool is_barrier = false;
    trace::Addresses addresses;
  };

  /// Skips blank lines and comments, but not the marks around blocks.
  std::optional<std::string_view> next_line();
  void read_header();
  void read_block(trace::BlockTrace& block, uint64_t index);
  void read_warp(trace::BlockTrace& block, size_t warp, uint64_t count);
  void read_instruction(std::string_view line);
  void read_addresses(Words& words, const Instruction& instruction, LaneMask lanes);
  void place(Access& access, const Instruction& instruction);
  void end_run();
  void write(const Access& access);

  LineReader lines_;
  trace::SegmentStore& store_;
  CodeCollector* code_ = nullptr;
  int tracer_version_ = 0;
  bool has_source_lines_ = false;
  uint64_t shared_base_ = 0, local_base_ = 0;

  // Of the warp that is being read.
  CodeCollector::Run run_;
  LaneMask run_lanes_ = 0;
  std::vector<Access> accesses_;
  std::optional<uint32_t> previous_run_;
  trace::ItemWriter* writer_ = nullptr;
  std::vector<trace::ItemWriter> writers_;
};

}  // namespace warpsim::sass
