// The shape of graphs: making and copying them, and their edges.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

using Node = Graph::Node;

/// cudaGraphEdgeData. All zeros mean that one node waits for the whole of the other.
using EdgeData = std::array<uint8_t, 8>;

/// Without `out`, the program asks for the count. With it, `count` says how many entries it has.
template <typename T>
void give_list(const std::vector<T>& list, T* out, size_t* count, EdgeData* edges = nullptr) {
  if (out == nullptr) return give(count, list.size());
  std::fill_n(out, given(count), T{});
  *count = std::min(*count, list.size());
  std::copy_n(list.begin(), *count, out);
  if (edges != nullptr) std::fill_n(edges, *count, EdgeData{});
}

template <typename Test>
Graph::Nodes nodes_where(const Graph& graph, Test test) {
  Graph::Nodes found;
  std::ranges::copy_if(graph.nodes, std::back_inserter(found), test);
  return found;
}

bool follows(const Node& node, const Node* other) {
  return std::ranges::contains(node.after, other);
}

Status set_edges(Graph* graph, Node* const* from, Node* const* to, const EdgeData* edges,
                 size_t count, bool are_present) {
  return call([&](Runtime& runtime) {
    require(count == 0 || (from != nullptr && to != nullptr));
    for (size_t i = 0; i < count; ++i) {
      if (edges != nullptr && edges[i] != EdgeData{})
        fail("programmatic dependencies between graph nodes are not supported");
      Node& later = runtime.nodes[to[i]];
      require(later.graph == graph && runtime.nodes[from[i]].graph == graph && from[i] != to[i] &&
              follows(later, from[i]) != are_present);
      are_present ? later.after.push_back(from[i]) : void(std::erase(later.after, from[i]));
    }
  });
}

}  // namespace

WARPSIM_API Status cudaGraphCreate(Graph** out, unsigned /*flags*/) {
  return call([&](Runtime& runtime) { give(out, runtime.graphs.add({})); });
}

WARPSIM_API Status cudaGraphDestroy(Graph* graph) {
  return call([&](Runtime& runtime) {
    runtime.streams.for_each([&](const Stream& stream) {
      require(!stream.capture || stream.capture->graph != graph, Status::illegal_state);
    });
    for (const Node* node : runtime.graphs[graph].nodes) runtime.nodes.remove(node);
    runtime.graphs.remove(graph);
  });
}

WARPSIM_API Status cudaGraphClone(Graph** out, Graph* handle) {
  return call([&](Runtime& runtime) {
    const Graph& original = runtime.graphs[handle];
    give(out, runtime.graphs.add({}));
    std::map<const Node*, Node*> clones;
    for (const Node* node : original.nodes) {
      clones[node] = runtime.add_node(**out, node->work, node->after);
      clones[node]->original = node;
    }
    for (Node* clone : (*out)->nodes) {
      for (Node*& earlier : clone->after) earlier = clones.at(earlier);
    }
  });
}

WARPSIM_API Status cudaGraphNodeFindInClone(Node** out, const Node* original, Graph* clone) {
  return call([&](Runtime& runtime) {
    const Graph::Nodes& nodes = runtime.graphs[clone].nodes;
    const auto found = std::ranges::find(nodes, original, &Node::original);
    require(original != nullptr && found != nodes.end());
    give(out, *found);
  });
}

WARPSIM_API Status cudaGraphDestroyNode(Node* node) {
  return call([&](Runtime& runtime) {
    Graph& graph = *runtime.nodes[node].graph;
    std::erase(graph.nodes, node);
    for (Node* other : graph.nodes) std::erase(other->after, node);
    runtime.streams.for_each([&](Stream& stream) { std::erase(stream.tails, node); });
    runtime.nodes.remove(node);
  });
}

WARPSIM_API Status cudaGraphGetNodes(Graph* graph, Node** nodes, size_t* count) {
  return call([&](Runtime& runtime) { give_list(runtime.graphs[graph].nodes, nodes, count); });
}

WARPSIM_API Status cudaGraphGetRootNodes(Graph* graph, Node** nodes, size_t* count) {
  return call([&](Runtime& runtime) {
    const auto is_root = [](const Node* node) { return node->after.empty(); };
    give_list(nodes_where(runtime.graphs[graph], is_root), nodes, count);
  });
}

// Each of the rest has a form without edge data, which is the plain one in CUDA 12.

WARPSIM_API Status cudaGraphAddDependencies_v2(Graph* graph, Node* const* from, Node* const* to,
                                               const EdgeData* edges, size_t count) {
  return set_edges(graph, from, to, edges, count, true);
}
WARPSIM_API Status cudaGraphAddDependencies_v1(Graph* graph, Node* const* from, Node* const* to,
                                               size_t count) {
  return set_edges(graph, from, to, nullptr, count, true);
}
WARPSIM_BY_TOOLKIT(cudaGraphAddDependencies, cudaGraphAddDependencies_v1,
                   cudaGraphAddDependencies_v2);

WARPSIM_API Status cudaGraphRemoveDependencies_v2(Graph* graph, Node* const* from, Node* const* to,
                                                  const EdgeData* edges, size_t count) {
  return set_edges(graph, from, to, edges, count, false);
}
WARPSIM_API Status cudaGraphRemoveDependencies_v1(Graph* graph, Node* const* from, Node* const* to,
                                                  size_t count) {
  return set_edges(graph, from, to, nullptr, count, false);
}
WARPSIM_BY_TOOLKIT(cudaGraphRemoveDependencies, cudaGraphRemoveDependencies_v1,
                   cudaGraphRemoveDependencies_v2);

WARPSIM_API Status cudaGraphGetEdges_v2(Graph* graph, Node** from, Node** to, EdgeData* edges,
                                        size_t* count) {
  return call([&](Runtime& runtime) {
    require((from == nullptr) == (to == nullptr));
    Graph::Nodes sources, targets;
    for (Node* node : runtime.graphs[graph].nodes) {
      sources.append_range(node->after);
      targets.resize(sources.size(), node);
    }
    size_t room = given(count);
    give_list(sources, from, &room);
    give_list(targets, to, count, edges);
  });
}
WARPSIM_API Status cudaGraphGetEdges_v1(Graph* graph, Node** from, Node** to, size_t* count) {
  return cudaGraphGetEdges_v2(graph, from, to, nullptr, count);
}
WARPSIM_BY_TOOLKIT(cudaGraphGetEdges, cudaGraphGetEdges_v1, cudaGraphGetEdges_v2);

WARPSIM_API Status cudaGraphNodeGetDependencies_v2(Node* node, Node** nodes, EdgeData* edges,
                                                   size_t* count) {
  return call([&](Runtime& runtime) { give_list(runtime.nodes[node].after, nodes, count, edges); });
}
WARPSIM_API Status cudaGraphNodeGetDependencies_v1(Node* node, Node** nodes, size_t* count) {
  return cudaGraphNodeGetDependencies_v2(node, nodes, nullptr, count);
}
WARPSIM_BY_TOOLKIT(cudaGraphNodeGetDependencies, cudaGraphNodeGetDependencies_v1,
                   cudaGraphNodeGetDependencies_v2);

WARPSIM_API Status cudaGraphNodeGetDependentNodes_v2(Node* node, Node** nodes, EdgeData* edges,
                                                     size_t* count) {
  return call([&](Runtime& runtime) {
    const auto is_dependent = [&](const Node* other) { return follows(*other, node); };
    give_list(nodes_where(*runtime.nodes[node].graph, is_dependent), nodes, count, edges);
  });
}
WARPSIM_API Status cudaGraphNodeGetDependentNodes_v1(Node* node, Node** nodes, size_t* count) {
  return cudaGraphNodeGetDependentNodes_v2(node, nodes, nullptr, count);
}
WARPSIM_BY_TOOLKIT(cudaGraphNodeGetDependentNodes, cudaGraphNodeGetDependentNodes_v1,
                   cudaGraphNodeGetDependentNodes_v2);

}  // namespace warpsim::cuda
