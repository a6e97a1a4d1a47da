#pragma once

#include <functional>

#include "timing/component.hpp"
#include "timing/layout.hpp"
#include "timing/running_kernel.hpp"
#include "timing/system/block_placement.hpp"

namespace warpsim::timing {

/// Hands blocks to the SMs at a finite rate. Kernels go by priority and then by age, and each gets
/// only what those before it have left. It takes their traces from their sources, so it must be a
/// serial component.
class Dispatcher final : public Component {
 public:
  struct Progress {
    uint64_t dispatched = 0, finished = 0, drained = 0;
    Cycle flushed = 0;
    std::vector<int16_t> resident, saved;  ///< Blocks, by SM.
  };

  /// `on_finished` gets a kernel's place, and the cycle in which its final flush and its last store
  /// are both done.
  Dispatcher(const Layout& layout, RunningKernels& kernels,
             std::function<void(size_t, Cycle)> on_finished);

  Cycle advance(std::span<const Message> arrivals, Cycle end) override;
  void collect(stats::Counters& total) override { placement_->collect(total.of_policies); }

  const Progress& progress(size_t kernel) const { return progress_[kernel]; }

 private:
  struct Sm {
    config::Resources used, saved;
    /// Shared memory, as carved out for the kernel that found the SM empty.
    int64_t shared_bytes = 0, saved_shared_bytes = 0;
    enum class State : uint8_t { running, saving, has_saved } state = State::running;
    int saved_priority = 0;
  };

  void receive(const Message& message);
  void enqueue(uint32_t kernel);
  void take_back(const Message& block_done, size_t sm);
  bool has_room() const { return total_room_ > 0 && (cluster_size() == 1 || roomiest_group()); }
  uint32_t cluster_size() const { return kernels_[queue_.front()].cluster_size; }
  /// Nothing if none can take the next cluster.
  std::optional<size_t> roomiest_group() const;
  std::span<const int16_t> room_in(size_t group) const;
  size_t claim_sm(std::span<const int16_t> room);
  ClusterSms claim_cluster();
  void dispatch(Cycle now);
  uint64_t first_wave(uint32_t kernel) const;
  int64_t room_on(size_t sm) const;
  void update_room(size_t sm);
  void update_all_room();

  void preempt(Cycle now);
  void note_saved(size_t sm);
  void restore(Cycle now);

  const Layout& layout_;
  RunningKernels& kernels_;
  std::function<void(size_t, Cycle)> on_finished_;
  std::unique_ptr<BlockPlacement> placement_;
  std::vector<Progress> progress_;
  std::vector<uint32_t> queue_;   ///< The kernels with blocks left, the next one first.
  std::vector<uint32_t> active_;  ///< All that have begun and not finished.
  std::vector<Sm> sms_;
  std::vector<int16_t> room_;  ///< By SM, for the next kernel.
  int64_t total_room_ = 0;
  int64_t preempted_sms_ = 0;
  Tick interval_;
  Tick can_dispatch_ = 0;
  Port returns_;
};

}  // namespace warpsim::timing
