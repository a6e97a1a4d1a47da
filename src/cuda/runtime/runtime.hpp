#pragma once

#include <map>
#include <memory>
#include <set>
#include <thread>

#include "cuda/channel/channel.hpp"
#include "cuda/runtime/graph.hpp"
#include "cuda/runtime/status.hpp"
#include "sim/session.hpp"

namespace warpsim::cuda {

/// The recording of one or more streams' work into a graph.
struct Capture {
  Graph* graph = nullptr;
  uint64_t id = 0;
};

/// cudaLaunchAttribute, which streams have too.
struct LaunchAttribute {
  enum class Id : int {
    ignore = 0,
    access_window = 1,
    cooperative = 2,
    synchronisation_policy = 3,
    cluster = 4,
    cluster_policy = 5,
    overlaps_previous = 6,
    priority = 8,
    carve_out = 14,
  };
  using Value = std::array<int, 16>;

  Id id;
  alignas(8) Value value;
};

inline int clamped_priority(int priority) { return std::clamp(priority, sim::kHighestPriority, 0); }

struct Stream {
  /// The session owns a default stream's.
  std::shared_ptr<sim::Stream> queue;
  unsigned flags = 0;
  uint64_t id = 0;
  std::map<LaunchAttribute::Id, LaunchAttribute::Value> attributes;
  std::shared_ptr<Capture> capture;  ///< Set while its work goes to a graph instead.
  Graph::Nodes tails;                ///< What its next captured node will follow.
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
  Handles<Graph::Node> nodes;
  /// A launch that was refused, until the program asks for the error. If it never does, the run
  /// fails.
  std::optional<std::string> unnoticed_error;

  /// The program has been told of that error, and may deal with it. The user is told as well.
  void notice_error();

  const config::Profile& profile() const { return session.options().profile; }
  /// The calling thread's GPU.
  static int& device();
  void check_device(int device) const;

  /// Null and cudaStreamLegacy give the current GPU's default stream.
  Stream& stream(const void* handle);
  Stream* add_stream(unsigned flags);
  Graph::Node* add_node(Graph& graph, Work work, Graph::Nodes after);
  void submit(const void* stream, Work work);
  /// Waits for a stream, which one that is being captured does not allow.
  void synchronize(const void* stream, bool is_call = true);

 private:
  explicit Runtime(const Path& options_file);
  Stream make_stream(unsigned flags);

  LogWriter log_;
  std::map<int, Stream> default_streams_;
  std::map<std::pair<int, std::thread::id>, Stream> thread_streams_;
  uint64_t last_stream_id_ = 0;
  int last_queue_id_ = 0;
};

/// cudaHostNodeParams.
struct HostCall {
  void (*function)(void*);
  void* data;
};

/// The work of calling a host function once everything before it has finished.
Work prepare_callback(Runtime& runtime, const HostCall& host);
Work prepare_event_record(Runtime& runtime, void* event);
Work prepare_event_wait(Runtime& runtime, void* event);

}  // namespace warpsim::cuda
