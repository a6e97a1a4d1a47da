#pragma once

#include <any>
#include <functional>
#include <vector>

#include "sim/session.hpp"

namespace warpsim::cuda {

/// Something for a GPU to do. It is queued with the session now, or whenever its graph is launched.
struct Work {
  /// cudaGraphNodeType.
  enum class Kind : int { kernel, copy, fill, host, graph, empty, event_wait, event_record };

  Kind kind = Kind::empty;
  std::function<void(sim::Stream&)> run = [](sim::Stream&) {};
  std::any parameters;  ///< What the program gets if it asks a node about itself.
};

struct Graph {
  struct Node;
  using Nodes = std::vector<Node*>;

  struct Node {
    Graph* graph = nullptr;
    Work work;
    Nodes after;
    const Node* original = nullptr;  ///< Set in a clone.
    std::optional<int> device;       ///< That of the stream that it was captured from.
  };

  Nodes nodes;
};

/// An instantiated graph: each node's work at that moment, in an order that the edges allow.
class Executable {
 public:
  struct Step {
    const Graph::Node* node = nullptr;
    Work work;
    std::optional<int> device;
    std::vector<size_t> after;  ///< Earlier steps.
    bool is_enabled = true;
  };

  explicit Executable(const Graph& graph);

  Step& step_of(const Graph::Node* node);
  Work as_work(sim::Session& session) const;

 private:
  std::vector<Step> steps_;
};

Executable& executable(const void* handle);

}  // namespace warpsim::cuda
