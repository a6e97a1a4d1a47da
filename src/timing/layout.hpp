#pragma once

#include "base/bits.hpp"
#include "config/profile.hpp"
#include "timing/message.hpp"

namespace warpsim::timing {

/// Deals numbers out to `count` places, so that each run of `count` numbers fills every place once,
/// starting from a hashed one. Contiguous data is spread exactly evenly, and strides do not pile
/// up.
class Interleave {
 public:
  struct Spot {
    uint32_t place;
    uint64_t rank;  ///< Among the numbers that go to that place.
  };

  explicit Interleave(uint64_t count) : count_(count) {}

  Spot operator()(uint64_t number) const {
    const uint64_t round = number / count_;
    const uint64_t place = number % count_ + (scramble(round) * count_ >> 32);
    return {static_cast<uint32_t>(place < count_ ? place : place - count_), round};
  }

 private:
  uint64_t count_;
};

// Where things that are not a program's buffers lie in a GPU's memory.
constexpr uint64_t kCodeBase = 0x0400'0000'0000;
constexpr uint64_t kContextBase = 0x0600'0000'0000;
constexpr uint64_t kLocalBase = 0x0800'0000'0000;

/// One GPU's components, the links between them, and which of them an address belongs to.
class Layout {
 public:
  /// The signal board serves all GPUs.
  static constexpr ComponentId kSignalBoard = 0;

  Layout(const config::Profile& gpu, int number);

  const config::Profile& profile;
  int device;

  ComponentId dispatcher() const { return first_; }
  ComponentId sm(size_t index) const { return first_ + 1 + index; }
  ComponentId slice(size_t index) const { return sm(profile.sm.count) + index; }
  /// To an SM it is one more slice, for all memory that is not on its GPU.
  ComponentId hub() const { return slice(profile.l2.slices); }
  ComponentId controller(size_t index) const { return hub() + 1 + index; }
  ComponentId cluster_network(size_t group) const { return controller(controllers()) + group; }
  ComponentId end() const { return cluster_network(groups()); }
  size_t groups() const { return group_starts_.size() - 1; }
  size_t first_sm_of(size_t group) const { return group_starts_[group]; }
  size_t group_of_sm(size_t index) const {
    return std::ranges::upper_bound(group_starts_, static_cast<int64_t>(index)) -
           group_starts_.begin() - 1;
  }
  int controllers() const {
    return static_cast<int>(profile.dram.channels * profile.dram.pseudo_channels);
  }

  /// Pairs of SMs, and DRAM channels, alternate between the partitions. Slices are numbered
  /// partition by partition, and each has a twin at the same place in the other one.
  uint32_t partition_of_sm(size_t index) const { return index / 2 % profile.l2.partitions; }
  uint32_t slices_per_partition() const { return slices_per_partition_; }
  uint32_t slice_for(Line line, uint32_t partition) const {
    return partition * slices_per_partition_ + slices_(shuffled(line) / lines_per_granule_).place;
  }
  uint64_t rank_in_slice(Line line) const {
    line = shuffled(line);
    return line / (lines_per_granule_ * slices_per_partition_) * lines_per_granule_ +
           line % lines_per_granule_;
  }

  /// The controller of `line`, and the line's number among that controller's.
  Interleave::Spot dram_spot(Line line) const {
    line = shuffled(line);
    const Interleave::Spot spot = controllers_(line / lines_per_chunk_);
    return {spot.place, spot.rank * lines_per_chunk_ + line % lines_per_chunk_};
  }
  uint32_t partition_of_controller(uint32_t index) const {
    return index / static_cast<uint32_t>(profile.dram.pseudo_channels) %
           static_cast<uint32_t>(profile.l2.partitions);
  }
  /// The slice in the partition that the line's DRAM belongs to. Writes and atomics end there.
  uint32_t home_slice(Line line) const {
    return slice_for(line, partition_of_controller(dram_spot(line).place));
  }

  /// A link's two directions share a round trip's cycles.
  struct Link {
    Cycle out, back;
  };
  Link crossbar, far, dram, dispatch;
  /// To an SM's ClusterNetwork, which adds what accesses take beyond barriers.
  Link cluster;
  Cycle nvlink;
  /// The parts of launch.latency that follow a kernel's last block: a round trip that flushes the
  /// SMs' stores, and then the report to the host, which every command ends with.
  Cycle final_flush;
  static constexpr Cycle kReportCycles = 256;
  /// The part that comes before its first block.
  Cycle launch_setup() const { return profile.launch.latency - final_flush - kReportCycles; }

  Tick period(int64_t hertz) const;
  Tick ticks_in(int64_t picoseconds) const {
    return transfer_time(static_cast<double>(picoseconds), 1e12);
  }
  Cycle cycles_in(int64_t picoseconds) const;
  /// How long `bytes` take at `bytes_per_second`.
  Tick transfer_time(double bytes, double bytes_per_second) const;

 private:
  /// Swaps bits 1 and 2: on an H100, pairs of lines take turns between two slices.
  static Line shuffled(Line line) { return line ^ ((line ^ line >> 1) & 2) * 3; }

  std::vector<int64_t> group_starts_;
  ComponentId first_;
  uint32_t slices_per_partition_;
  uint64_t lines_per_chunk_, lines_per_granule_;
  Interleave slices_, controllers_;
};

}  // namespace warpsim::timing
