// Graphs, captured from streams or built node by node. Launching one queues its nodes.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/copies.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

using Node = Graph::Node;

struct KernelParameters {
  const void* function;
  Dim3 grid, block;
  unsigned shared_bytes;
  void** arguments;
};

struct FillParameters {
  void* to;
  size_t pitch;
  unsigned value, element_bytes;
  size_t width, height;
};

struct HostParameters {
  void (*function)(void*);
  void* data;
};

/// An instantiated graph: each node's work at that moment, in an order that the edges allow.
using Executable = std::vector<std::pair<const Node*, Work>>;

Handles<Executable>& executables() {
  static Handles<Executable> table;
  return table;
}

Executable instantiate(const Graph& graph) {
  Executable order;
  std::set<const Node*> placed;
  while (order.size() < graph.nodes.size()) {
    const size_t before = order.size();
    for (const auto& node : graph.nodes) {
      const bool is_ready = std::ranges::all_of(
          node->after, [&](const Node* other) { return placed.contains(other); });
      if (is_ready && placed.insert(node.get()).second) order.emplace_back(node.get(), node->work);
    }
    require(order.size() > before);  // Its edges form a cycle.
  }
  return order;
}

Work all_of(Executable executable) {
  return [nodes = std::move(executable)](int device) {
    for (const auto& node : nodes) node.second(device);
  };
}

Work kernel_work(Runtime& runtime, const KernelParameters* kernel) {
  require(kernel != nullptr);
  return prepare_launch(runtime, kernel->function, kernel->grid, kernel->block,
                        kernel->shared_bytes, kernel->arguments);
}

template <typename Prepare>
Status add_node(Node** out, Graph* handle, const Node* const* after, size_t count,
                Prepare prepare) {
  return call([&](Runtime& runtime) {
    Graph& graph = runtime.graphs[handle];
    give(out,
         graph.nodes
             .emplace_back(std::make_unique<Node>(Node{prepare(runtime), {after, after + count}}))
             .get());
  });
}

}  // namespace

WARPSIM_API Status cudaGraphCreate(Graph** out, unsigned /*flags*/) {
  return call([&](Runtime& runtime) { give(out, runtime.graphs.add({})); });
}

WARPSIM_API Status cudaGraphDestroy(Graph* graph) {
  return call([&](Runtime& runtime) { runtime.graphs.remove(graph); });
}

WARPSIM_API Status cudaGraphClone(Graph** out, Graph* original) {
  return call([&](Runtime& runtime) {
    Graph clone;
    for (auto& node : instantiate(runtime.graphs[original])) clone.append(std::move(node.second));
    give(out, runtime.graphs.add(std::move(clone)));
  });
}

WARPSIM_API Status cudaStreamBeginCapture(Stream* handle, int /*mode*/) {
  return call([&](Runtime& runtime) {
    Stream& stream = runtime.stream(handle);
    require(!stream.capture, Status::illegal_state);
    stream.capture = std::make_shared<Graph>();
  });
}
WARPSIM_ALIAS(cudaStreamBeginCapture, _ptsz);

WARPSIM_API Status cudaStreamEndCapture(Stream* handle, Graph** out) {
  return call([&](Runtime& runtime) {
    const std::shared_ptr<Graph> graph = std::exchange(runtime.stream(handle).capture, nullptr);
    require(graph != nullptr, Status::illegal_state);
    runtime.streams.for_each([&](Stream& joined) {
      if (joined.capture == graph) joined.capture = nullptr;
    });
    give(out, runtime.graphs.add(std::move(*graph)));
  });
}
WARPSIM_ALIAS(cudaStreamEndCapture, _ptsz);

WARPSIM_API Status cudaStreamIsCapturing(Stream* stream, int* status) {
  return call([&](Runtime& runtime) { give(status, runtime.stream(stream).capture ? 1 : 0); });
}
WARPSIM_ALIAS(cudaStreamIsCapturing, _ptsz);

WARPSIM_API Status cudaThreadExchangeStreamCaptureMode(int* /*mode*/) { return accept(); }

WARPSIM_API Status cudaGraphAddKernelNode(Node** out, Graph* graph, const Node* const* after,
                                          size_t count, const KernelParameters* kernel) {
  return add_node(out, graph, after, count,
                  [&](Runtime& runtime) { return kernel_work(runtime, kernel); });
}

WARPSIM_API Status cudaGraphAddMemcpyNode(Node** out, Graph* graph, const Node* const* after,
                                          size_t count, const BoxCopy* box) {
  return add_node(out, graph, after, count,
                  [&](Runtime& runtime) { return prepare_copy(runtime, *box); });
}

WARPSIM_API Status cudaGraphAddMemcpyNode1D(Node** out, Graph* graph, const Node* const* after,
                                            size_t count, void* to, const void* from, size_t bytes,
                                            Direction direction) {
  return add_node(out, graph, after, count, [&](Runtime& runtime) {
    return prepare_copy(runtime, linear(to, bytes), linear(from, bytes), {bytes}, direction);
  });
}

WARPSIM_API Status cudaGraphAddMemsetNode(Node** out, Graph* graph, const Node* const* after,
                                          size_t count, const FillParameters* fill) {
  return add_node(out, graph, after, count, [&](Runtime& runtime) {
    require(fill->element_bytes == 1 || fill->element_bytes == 2 || fill->element_bytes == 4);
    return prepare_fill(runtime, linear(fill->to, fill->pitch),
                        {fill->width * fill->element_bytes, fill->height}, fill->value,
                        fill->element_bytes);
  });
}

WARPSIM_API Status cudaGraphAddHostNode(Node** out, Graph* graph, const Node* const* after,
                                        size_t count, const HostParameters* host) {
  return add_node(out, graph, after, count, [&](Runtime& runtime) {
    return prepare_callback(runtime, [host = *host] { host.function(host.data); });
  });
}

WARPSIM_API Status cudaGraphAddChildGraphNode(Node** out, Graph* graph, const Node* const* after,
                                              size_t count, Graph* child) {
  return add_node(out, graph, after, count,
                  [&](Runtime& runtime) { return all_of(instantiate(runtime.graphs[child])); });
}

WARPSIM_API Status cudaGraphAddEmptyNode(Node** out, Graph* graph, const Node* const* after,
                                         size_t count) {
  return add_node(out, graph, after, count, [](Runtime&) { return all_of({}); });
}

/// CUDA 12 passes the count where CUDA 13 passes a pointer, and no count is as large as an address.
WARPSIM_API Status cudaGraphAddDependencies(Graph* /*graph*/, Node* const* from, Node* const* to,
                                            size_t count_or_data, size_t count) {
  constexpr size_t kLowestAddress = 1 << 20;
  return call([&](Runtime&) {
    if (count_or_data > 0 && count_or_data < kLowestAddress) count = count_or_data;
    for (size_t i = 0; i < count; ++i) to[i]->after.push_back(from[i]);
  });
}

WARPSIM_API Status cudaGraphGetNodes(Graph* handle, Node** nodes, size_t* count) {
  return call([&](Runtime& runtime) {
    const Graph& graph = runtime.graphs[handle];
    give(count, nodes == nullptr ? graph.nodes.size() : std::min(*count, graph.nodes.size()));
    for (size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = graph.nodes[i].get();
  });
}

WARPSIM_API Status cudaGraphKernelNodeSetParams(Node* node, const KernelParameters* kernel) {
  return call([&](Runtime& runtime) { node->work = kernel_work(runtime, kernel); });
}

WARPSIM_API Status cudaGraphInstantiate(Executable** out, Graph* graph) {
  return call(
      [&](Runtime& runtime) { give(out, executables().add(instantiate(runtime.graphs[graph]))); });
}
WARPSIM_ALIAS(cudaGraphInstantiate, WithFlags);

WARPSIM_API Status cudaGraphExecUpdate(Executable* executable, Graph* graph, int* result) {
  return call([&](Runtime& runtime) {
    executables()[executable] = instantiate(runtime.graphs[graph]);
    give(result, 0);
  });
}

WARPSIM_API Status cudaGraphExecKernelNodeSetParams(Executable* handle, const Node* node,
                                                    const KernelParameters* kernel) {
  return call([&](Runtime& runtime) {
    Executable& executable = executables()[handle];
    const auto found = std::ranges::find(executable, node, &Executable::value_type::first);
    require(found != executable.end());
    found->second = kernel_work(runtime, kernel);
  });
}

WARPSIM_API Status cudaGraphLaunch(Executable* executable, Stream* stream) {
  return call([&](Runtime& runtime) { runtime.submit(stream, all_of(executables()[executable])); });
}
WARPSIM_ALIAS(cudaGraphLaunch, _ptsz);

WARPSIM_API Status cudaGraphUpload(Executable* /*executable*/, Stream* /*stream*/) {
  return accept();
}
WARPSIM_ALIAS(cudaGraphUpload, _ptsz);

WARPSIM_API Status cudaGraphExecDestroy(Executable* executable) {
  return call([&](Runtime&) { executables().remove(executable); });
}

}  // namespace warpsim::cuda
