#pragma once

#include <memory>

#include "sim/loader.hpp"
#include "sim/options.hpp"

namespace warpsim::sim {

/// A live run: the library API that launch files and the stand-in CUDA runtime are both built on.
///
/// Commands are queued, and run when synchronize() is called. Those of one GPU run in order.
class Session {
 public:
  /// A point in a GPU's queue.
  struct Marker {
    uint64_t batch = 0;
    uint32_t command = 0;
    std::optional<int64_t> cycle;  ///< When it was reached.
  };

  explicit Session(Options options, KernelListener listener = {});
  ~Session();

  const Options& options() const;
  exec::Memory& memory();
  Catalog& catalog();
  Loader& loader();

  /// `parameters` holds the kernel's arguments, laid out as ptx::lay_out says. A cooperative
  /// launch must fit on the GPU at once, and gets a barrier for its grid.
  void launch(int device, const trace::Launch& launch, std::string parameters,
              bool cooperative = false);
  /// `move_bytes` does the work, when the command's turn comes. A fill has no source.
  void copy(int device, const trace::Transfer& transfer, std::function<void()> move_bytes,
            trace::Command::Kind kind = trace::Command::Kind::copy);

  std::shared_ptr<const Marker> mark(int device);
  /// Makes the device's later commands wait for the marker.
  void wait_for(int device, const Marker& marker);
  void synchronize();

  /// Whether --stop-after has been reached.
  bool should_stop() const;

  /// Each records something that the program has seen, for traces and for the results.
  void observe(std::string_view key);
  void observe_occupancy();
  void observe_clocks();
  void note(std::string_view text);

  /// Runs what is queued and, if a trace is being recorded, completes it.
  stats::Results finish();
  /// Removes an unfinished trace, for a process that ends without destroying the session.
  void abandon();

 private:
  std::vector<trace::Buffer> find_buffers(int device, const ptx::Function& function,
                                          std::string_view parameters);

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warpsim::sim
