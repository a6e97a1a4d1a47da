#pragma once

#include <memory>

#include "config/network.hpp"
#include "sim/loader.hpp"
#include "sim/options.hpp"
#include "sim/streams.hpp"

namespace warpsim::sim {

/// A live run: the library API that launch files and the stand-in CUDA runtime are both built on.
///
/// Commands are queued in streams, and all of them are executed when the host next waits for any.
class Session {
 public:
  explicit Session(Options options, KernelListener listener = {});
  ~Session();

  const Options& options() const;
  const config::Network& network() const;
  exec::Memory& memory();
  Catalog& catalog();
  Loader& loader();
  Stream& default_stream(int device);

  /// `parameters` holds the kernel's arguments, laid out as ptx::lay_out says. A cooperative
  /// launch must fit on the GPU at once, and gets a barrier for its grid.
  void launch(Stream& stream, const trace::Launch& launch, std::string parameters,
              bool cooperative = false);
  /// `move_bytes` does the work, when the command's turn comes. A fill has no source.
  void copy(Stream& stream, trace::Transfer transfer, std::function<void()> move_bytes,
            trace::Command::Kind kind = trace::Command::Kind::copy);
  /// A command that only keeps its place, and calls `callback` there if it is given. As a call, it
  /// costs the host as much as a launch.
  void mark(Stream& stream, bool is_call = false, std::function<void()> callback = {});
  std::shared_ptr<const Marker> record_event(Stream& stream);
  /// Makes the stream's later commands wait for these.
  void follow(Stream& stream, const Commands& commands);

  // These concern managed memory. `place` is a GPU or trace::kHost.
  void prefetch(Stream& stream, uint64_t address, uint64_t bytes, int place);
  void advise(uint64_t address, uint64_t bytes, trace::Advice advice, int place);
  /// For a host whose touches cannot be seen, as it uses Allocation::data.
  void touch(uint64_t address, uint64_t bytes, bool writes);

  // The host waits for everything, for a GPU, for a stream, or for some commands.
  void synchronize();
  void synchronize_device(int device);
  /// Without `is_call`, it goes on the moment that the stream is idle.
  void synchronize(const Stream& stream, bool is_call = true);
  void synchronize(const Commands& commands);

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
  std::vector<trace::Buffer> find_buffers(const ptx::Function& function,
                                          std::string_view parameters);

  class State;
  std::unique_ptr<State> state_;
};

}  // namespace warpsim::sim
