#pragma once

#include <string>
#include <vector>

#include "base/files.hpp"
#include "config/profile.hpp"

namespace warpsim::config {

constexpr int kMaxGpus = 16;

/// A machine's GPUs, CPUs and switches, and the links between them, as a system file gives them.
struct Topology {
  struct Link {
    std::string from, to;  ///< "gpu0", "cpu1", or any other name for a switch.
    bool is_nvlink = false;
    int64_t generation = 0;              ///< 0 takes the profile's figures.
    int64_t count = 1;                   ///< Side by side. 0 stands for all the NVLinks of a GPU.
    int64_t bandwidth = 0, latency = 0;  ///< 0 unless they are given.
  };

  /// What there is without a system file: each GPU has a PCIe link to a CPU, and all its NVLinks go
  /// to one switch.
  static Topology plain(int gpus);

  std::string name;  ///< Empty without a system file.
  int gpus = 0;
  std::vector<Link> links;
};

struct SystemFile {
  static SystemFile read(const Path& file);

  Topology topology;
  std::string description;
  std::string gpu;                     ///< Its profile's name or file.
  std::vector<std::string> overrides;  ///< As for --set.
};

}  // namespace warpsim::config
