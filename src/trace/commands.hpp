#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/dim3.hpp"
#include "trace/block_trace.hpp"

namespace warpsim::trace {

/// Stands for the host where a GPU's number is expected.
constexpr int kHost = -1;

/// An allocation that a launch's arguments point into.
struct Buffer {
  std::string name;
  uint64_t address = 0, bytes = 0;
};

struct Launch {
  uint32_t module = 0;
  std::string kernel;  ///< Its PTX symbol.
  Dim3 grid, block;
  uint64_t dynamic_shared_bytes = 0;
  std::vector<Buffer> buffers;
  Dim3 cluster;  ///< In blocks. Blocks are numbered cluster by cluster.
  bool is_clustered = false;

  Dim3 clusters() const { return {grid.x / cluster.x, grid.y / cluster.y, grid.z / cluster.z}; }
  Dim3 block_position(uint64_t index) const {
    if (!is_clustered) return grid.position(index);
    const Dim3 outer = clusters().position(index / cluster.volume());
    const Dim3 inner = cluster.position(index % cluster.volume());
    return {outer.x * cluster.x + inner.x, outer.y * cluster.y + inner.y,
            outer.z * cluster.z + inner.z};
  }
  uint32_t warps_per_block() const { return ceil_div(block.volume(), kWarpSize); }
};

struct Transfer {
  int from_device = kHost, to_device = kHost;
  uint64_t from = 0, to = 0, bytes = 0;
  /// It passes through a buffer of the driver's: the host's side is pageable, or neither GPU has
  /// been given access to the other.
  bool is_staged = false;
};

/// cudaMemoryAdvise.
enum class Advice : uint8_t {
  read_mostly = 1,
  not_read_mostly,
  preferred_location,
  no_preferred_location,
  accessed_by,
  not_accessed_by,
};

/// Counts a run's commands from 0.
using CommandNumber = uint64_t;

/// Something that the host asked a GPU to do, or did itself.
struct Command {
  enum class Kind : uint8_t {
    launch,
    copy,
    fill,
    marker,
    event,  ///< A marker that takes a time stamp.
    wait,   ///< The host waits for the commands that it follows.
    // These concern the managed memory at `transfer.to`, and the place `transfer.to_device`.
    prefetch,
    advise,
    allocate,
    release,
    host_read,
    host_write,
  };

  Kind kind = Kind::marker;
  int device = 0;
  /// The commands of its batch that must finish first, and those of earlier batches.
  std::vector<uint32_t> after;
  std::vector<CommandNumber> after_earlier;
  Launch launch;
  Transfer transfer;
  Advice advice = Advice::read_mostly;
  int stream = 0;
  int priority = 0;           ///< Lower numbers go first.
  bool is_call = false;       ///< Whether it costs the host time, as a graph's nodes do not.
  uint64_t bytes_in_use = 0;  ///< Of its GPU's memory, managed pages apart.
};

/// The commands that are executed together. The host waits for all of them, unless the last is a
/// `wait`.
using Batch = std::vector<Command>;

/// Registers per thread in a program's own machine code, by architecture and then by kernel.
using MachineRegisters = std::map<int, std::map<std::string, int>>;

struct ModuleText {
  std::string file, ptx;
  MachineRegisters registers;
};

/// What execution saw of the profile, and so may have depended on.
struct Observations {
  std::map<std::string, std::string> values;  ///< By profile key.
  bool clocks = false;                        ///< It read a clock, which depends on everything.
  std::vector<std::string> notes;             ///< For the results of any run of it.
};

/// Supplies the traces of one batch's launches: from a file, or by executing them.
class BlockSource {
 public:
  virtual ~BlockSource() = default;

  /// Each launch's blocks are taken once each, in order.
  virtual std::shared_ptr<const BlockTrace> take_block(size_t command, uint64_t block) = 0;

  /// A chance to prepare blocks for a short while, on one thread while others read taken blocks.
  /// Returns whether another would be of use.
  virtual bool run_ahead() { return false; }

  /// Whether the launch waits at each clock read for give_clock().
  virtual bool needs_clock(size_t /*command*/) const { return false; }
  virtual void give_clock(size_t /*command*/, uint64_t /*block*/, uint32_t /*warp*/,
                          uint64_t /*cycle*/) {}
};

}  // namespace warpsim::trace
