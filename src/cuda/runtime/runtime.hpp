#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "cuda/channel/channel.hpp"
#include "cuda/runtime/status.hpp"
#include "sim/session.hpp"

namespace warpsim::cuda {

/// Something for a GPU to do. It is queued with the session now, or whenever its graph is launched.
using Work = std::function<void(int device)>;

/// A GPU runs its commands in order, so a graph is its nodes in an order that their edges allow.
struct Graph {
  struct Node {
    Work work;
    std::vector<const Node*> after;
  };
  std::vector<std::unique_ptr<Node>> nodes;

  /// Adds a node that follows the last one.
  void append(Work work);
};

struct Stream {
  int device = 0;
  unsigned flags = 0;
  int priority = 0;
  std::shared_ptr<Graph> capture;  ///< Set while its work goes to a graph instead.
};

/// The objects of one kind that the program holds handles to.
template <typename T>
class Handles {
 public:
  T* add(T object) {
    auto owner = std::make_unique<T>(std::move(object));
    return (objects_[owner.get()] = std::move(owner)).get();
  }
  T& operator[](const void* handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) throw Refusal{Status::invalid_handle};
    return *found->second;
  }
  void remove(const void* handle) { objects_.erase(&(*this)[handle]); }

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const auto& entry : objects_) visit(*entry.second);
  }

 private:
  std::map<const void*, std::unique_ptr<T>> objects_;
};

/// The simulator inside a CUDA program. It starts with the first call that needs it, and reports
/// when the process ends.
class Runtime {
 public:
  static Runtime& instance();
  /// Finishes the run, if one has started.
  static void shut_down() noexcept;
  /// Reports `error`, and ends the process.
  [[noreturn]] static void abort_run(const std::string& error) noexcept;

  sim::Session session;
  Handles<Stream> streams;
  Handles<Graph> graphs;
  /// A launch that was refused, until the program asks for the error. If it never does, the run
  /// fails.
  std::optional<std::string> unnoticed_error;

  /// The program has been told of that error, and may deal with it. The user is told as well.
  void notice_error();

  const config::Profile& profile() const { return session.options().profile; }
  /// The calling thread's GPU.
  static int& device();
  void check_device(int device) const;

  /// Null and the other special handles give the current GPU's default stream.
  Stream& stream(const void* handle);
  void submit(const void* stream, Work work);
  /// Waits for everything, which a stream that is being captured does not allow.
  void synchronize(const void* stream = nullptr);

 private:
  explicit Runtime(const Path& options_file);

  LogWriter log_;
  std::map<int, Stream> default_streams_;
};

/// The work of calling a host function once everything before it has finished.
Work prepare_callback(Runtime& runtime, std::function<void()> callback);

}  // namespace warpsim::cuda
