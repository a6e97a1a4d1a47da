#pragma once

#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "trace/commands.hpp"

namespace warpsim::sim {

using Commands = std::vector<trace::CommandNumber>;

/// The lowest is 0.
constexpr int kHighestPriority = -5;

/// A sequence of commands on one GPU.
struct Stream {
  int device = 0;
  int id = 0;  ///< A GPU's default stream has 0.
  int priority = 0;
  /// The default stream waits for the blocking streams of its GPU, and they wait for it.
  bool is_blocking = true;
  bool is_in_graph = false;  ///< A branch of a graph, whose commands are no calls of the host's.
  Commands tails;            ///< What its next command follows.

  bool is_default() const { return id == 0 && is_blocking; }
};

/// A point in a stream.
struct Marker {
  trace::CommandNumber command = 0;
  std::optional<int64_t> cycle;  ///< When it was reached.
};

/// Works out which commands each command follows, by CUDA's rules for streams.
class StreamOrder {
 public:
  explicit StreamOrder(int gpus) : gpus_(gpus) {
    for (int device = 0; device < gpus; ++device) gpus_[device].default_stream.device = device;
  }

  Stream& default_stream(int device) { return gpus_[device].default_stream; }

  /// What has to finish before the stream is idle.
  Commands ends_of(const Stream& stream) const {
    std::set ends(stream.tails.begin(), stream.tails.end());
    const Gpu& gpu = gpus_[stream.device];
    if (stream.is_default()) ends.insert(gpu.blocking_ends.begin(), gpu.blocking_ends.end());
    return {ends.begin(), ends.end()};
  }
  /// The same for all of a GPU's streams. The host is taken to wait for them.
  Commands take_ends(int device) {
    const std::set<trace::CommandNumber> ends = std::exchange(gpus_[device].ends, {});
    gpus_[device].blocking_ends.clear();
    return {ends.begin(), ends.end()};
  }

  /// Puts a command at the end of a stream, and returns what it follows.
  Commands append(Stream& stream, trace::CommandNumber command) {
    Gpu& gpu = gpus_[stream.device];
    Commands before = ends_of(stream);
    if (stream.is_blocking && !stream.is_default()) before.append_range(gpu.default_stream.tails);
    for (const trace::CommandNumber earlier : before) {
      gpu.ends.erase(earlier);
      if (stream.is_blocking) gpu.blocking_ends.erase(earlier);
    }
    gpu.ends.insert(command);
    if (stream.is_blocking) gpu.blocking_ends.insert(command);
    stream.tails = {command};
    return before;
  }

 private:
  struct Gpu {
    Stream default_stream;
    /// The commands that no other follows, and those that none of a blocking stream follows.
    std::set<trace::CommandNumber> ends, blocking_ends;
  };

  std::vector<Gpu> gpus_;
};

}  // namespace warpsim::sim
