#pragma once

#include <any>
#include <functional>
#include <vector>

namespace warpsim::cuda {

/// Something for a GPU to do. It is queued with the session now, or whenever its graph is launched.
struct Work {
  /// cudaGraphNodeType.
  enum class Kind : int { kernel, copy, fill, host, graph, empty, event_wait, event_record };

  Kind kind = Kind::empty;
  std::function<void(int device)> run = [](int) {};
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
  };

  Nodes nodes;
};

/// An instantiated graph. A GPU runs its commands in order, so this is each node's work at that
/// moment, in an order that the edges allow.
class Executable {
 public:
  struct Step {
    const Graph::Node* node = nullptr;
    Work work;
    bool is_enabled = true;
  };

  explicit Executable(const Graph& graph);

  Step& step_of(const Graph::Node* node);
  Work as_work() const;

 private:
  std::vector<Step> steps_;
};

Executable& executable(const void* handle);

}  // namespace warpsim::cuda
