#pragma once

#include "trace/commands.hpp"

namespace warpsim::trace {

// docs/traces.md describes the format.

/// Consecutive blocks of one launch, stored together because short ones compress badly alone.
struct BlockGroup {
  uint64_t blocks = 0;
  Extent index, tails;
};

/// Everything but the warps' streams.
struct Manifest {
  std::string gpu;  ///< The profile that it was recorded with.
  std::string system;
  int gpus = 1;
  Observations observed;
  std::vector<ModuleText> modules;
  std::vector<Batch> batches;
  /// By batch and command.
  std::vector<std::vector<std::vector<BlockGroup>>> groups;
};

class TraceWriter {
 public:
  explicit TraceWriter(const Path& path);

  Manifest& manifest() { return manifest_; }
  void write_batch(const Batch& batch, BlockSource& source);
  /// Gives the file its name. Without this call, nothing is left behind.
  void finish();

 private:
  std::vector<BlockGroup> write_launch(const Launch& launch, size_t command, BlockSource& source);

  OutputFile output_;
  Manifest manifest_;
};

class TraceReader {
 public:
  explicit TraceReader(const Path& path);

  /// Whether the file begins as a trace does.
  static bool recognises(const Path& path);

  const Manifest& manifest() const { return manifest_; }
  /// Sources are independent, so several threads can replay one reader.
  std::unique_ptr<BlockSource> open_batch(size_t batch) const;

 private:
  std::shared_ptr<FrameFile> file_;
  Manifest manifest_;
};

}  // namespace warpsim::trace
