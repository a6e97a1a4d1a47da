#pragma once

#include <cstring>
#include <initializer_list>

#include "sim/session.hpp"

namespace warpsim::test {

using enum stats::Counter;
using Overrides = std::vector<std::string>;

Path source_path(const Path& relative);
config::Profile profile_of(const std::string& gpu, const Overrides& overrides = {});

/// One SM, in which fetching instructions takes no time once they are in L2.
config::Profile small_gpu(Overrides overrides = {}, const std::string& gpu = "a100");

/// A module with one kernel, `k`, around `body`. It has registers %p, %r, %rd, %f and %fd, 4 KiB of
/// shared memory called `tile`, its one argument in %rd0 and its thread's index in %r0.
std::string kernel_with(const std::string& body, const std::string& directives = "");

/// A session with one module, for tests to launch kernels in.
class Bench {
 public:
  Bench(const std::string& ptx, sim::Options options);
  Bench(const std::string& ptx, const config::Profile& profile)
      : Bench(ptx, sim::Options{profile}) {}

  uint64_t allocate(uint64_t bytes, int device = 0,
                    exec::Allocation::Kind kind = exec::Allocation::Kind::device);

  template <typename T>
  T& at(uint64_t address, size_t index = 0) {
    return reinterpret_cast<T*>(session.memory().find(address)->at(address))[index];
  }

  /// Every argument takes eight bytes, or the size of its parameter if that is less.
  void queue(const std::string& kernel, Dim3 grid, Dim3 block,
             std::initializer_list<uint64_t> arguments, int device = 0) {
    queue(session.default_stream(device), kernel, grid, block, arguments);
  }
  void queue(sim::Stream& stream, const std::string& kernel, Dim3 grid, Dim3 block,
             std::initializer_list<uint64_t> arguments);
  stats::KernelResult run(const std::string& kernel, Dim3 grid, Dim3 block,
                          std::initializer_list<uint64_t> arguments);

  const stats::KernelResult& latest() const { return latest_; }

  sim::Session session;

 private:
  stats::KernelResult latest_;
  uint32_t module_;
};

}  // namespace warpsim::test
