// The kinds of graph node. Each can be added, changed in its graph, and changed in an executable.

#include "cuda/runtime/api.hpp"
#include "cuda/runtime/copies.hpp"
#include "cuda/runtime/modules.hpp"

namespace warpsim::cuda {
namespace {

using Node = Graph::Node;
using Kind = Work::Kind;
using Prepare = std::function<Work(Runtime&)>;

/// cudaKernelNodeParams.
struct KernelParameters {
  const void* function;
  Dim3 grid, block;
  unsigned shared_bytes;
  void** arguments;
  void** extra;
};

Prepare kernel_work(const KernelParameters* parameters) {
  return [=](Runtime& runtime) {
    const KernelParameters& kernel = given(parameters);
    return prepare_launch(runtime, kernel.function,
                          {kernel.grid, kernel.block, kernel.shared_bytes}, kernel.arguments, false,
                          kernel.arguments == nullptr ? packed_arguments(kernel.extra) : "");
  };
}

Prepare copy_work(const BoxCopy* box) {
  return [=](Runtime& runtime) { return prepare_copy(runtime, given(box)); };
}

Prepare copy_work(void* to, const void* from, size_t bytes, Direction direction) {
  return [=](Runtime& runtime) {
    return prepare_copy(runtime, linear(to, bytes), linear(from, bytes), {bytes}, direction);
  };
}

Prepare to_symbol_work(const void* symbol, const void* from, size_t bytes, size_t offset,
                       Direction direction) {
  return [=](Runtime& runtime) {
    return copy_work(inside_symbol(runtime, symbol, offset, bytes), from, bytes,
                     direction)(runtime);
  };
}

Prepare from_symbol_work(void* to, const void* symbol, size_t bytes, size_t offset,
                         Direction direction) {
  return [=](Runtime& runtime) {
    return copy_work(to, inside_symbol(runtime, symbol, offset, bytes), bytes, direction)(runtime);
  };
}

Prepare fill_work(const RowFill* parameters) {
  return [=](Runtime& runtime) {
    const RowFill& fill = given(parameters);
    require(fill.element_bytes == 1 || fill.element_bytes == 2 || fill.element_bytes == 4);
    return prepare_fill(runtime, linear(fill.to, fill.pitch),
                        {fill.width * fill.element_bytes, fill.height}, fill.value,
                        fill.element_bytes);
  };
}

Prepare host_work(const HostCall* host) {
  return [=](Runtime& runtime) { return prepare_callback(runtime, given(host)); };
}

Prepare record_work(void* event) {
  return [=](Runtime& runtime) { return prepare_event_record(runtime, event); };
}

Prepare wait_work(void* event) {
  return [=](Runtime& runtime) { return prepare_event_wait(runtime, event); };
}

Prepare child_work(Graph* child) {
  return
      [=](Runtime& runtime) { return Executable(runtime.graphs[child]).as_work(runtime.session); };
}

Status add_node(Node** out, Graph* graph, Node* const* after, size_t count,
                const Prepare& prepare) {
  return call([&](Runtime& runtime) {
    require(out != nullptr && (count == 0 || after != nullptr));
    for (const Node* earlier : std::span(after, count))
      require(runtime.nodes[earlier].graph == graph);
    *out = runtime.add_node(runtime.graphs[graph], prepare(runtime), {after, after + count});
  });
}

void replace(Work& work, Work replacement) {
  require(replacement.kind == work.kind);
  work = std::move(replacement);
}

Status set_node(Node* node, const Prepare& prepare) {
  return call([&](Runtime& runtime) { replace(runtime.nodes[node].work, prepare(runtime)); });
}

Status set_step(Executable* graph, Node* node, const Prepare& prepare) {
  return call(
      [&](Runtime& runtime) { replace(executable(graph).step_of(node).work, prepare(runtime)); });
}

template <typename Parameters>
Parameters& parameters_of(Node& node, Kind kind) {
  auto* parameters = std::any_cast<Parameters>(&node.work.parameters);
  require(node.work.kind == kind && parameters != nullptr);
  return *parameters;
}

template <typename Parameters>
Status get_node(Node* node, Kind kind, Parameters* out) {
  return call(
      [&](Runtime& runtime) { give(out, parameters_of<Parameters>(runtime.nodes[node], kind)); });
}

}  // namespace

WARPSIM_API Status cudaGraphAddKernelNode(Node** out, Graph* graph, Node* const* after,
                                          size_t count, const KernelParameters* kernel) {
  return add_node(out, graph, after, count, kernel_work(kernel));
}
WARPSIM_API Status cudaGraphKernelNodeSetParams(Node* node, const KernelParameters* kernel) {
  return set_node(node, kernel_work(kernel));
}
WARPSIM_API Status cudaGraphExecKernelNodeSetParams(Executable* graph, Node* node,
                                                    const KernelParameters* kernel) {
  return set_step(graph, node, kernel_work(kernel));
}

WARPSIM_API Status cudaGraphAddMemcpyNode(Node** out, Graph* graph, Node* const* after,
                                          size_t count, const BoxCopy* box) {
  return add_node(out, graph, after, count, copy_work(box));
}
WARPSIM_API Status cudaGraphMemcpyNodeSetParams(Node* node, const BoxCopy* box) {
  return set_node(node, copy_work(box));
}
WARPSIM_API Status cudaGraphExecMemcpyNodeSetParams(Executable* graph, Node* node,
                                                    const BoxCopy* box) {
  return set_step(graph, node, copy_work(box));
}

WARPSIM_API Status cudaGraphAddMemcpyNode1D(Node** out, Graph* graph, Node* const* after,
                                            size_t count, void* to, const void* from, size_t bytes,
                                            Direction direction) {
  return add_node(out, graph, after, count, copy_work(to, from, bytes, direction));
}
WARPSIM_API Status cudaGraphMemcpyNodeSetParams1D(Node* node, void* to, const void* from,
                                                  size_t bytes, Direction direction) {
  return set_node(node, copy_work(to, from, bytes, direction));
}
WARPSIM_API Status cudaGraphExecMemcpyNodeSetParams1D(Executable* graph, Node* node, void* to,
                                                      const void* from, size_t bytes,
                                                      Direction direction) {
  return set_step(graph, node, copy_work(to, from, bytes, direction));
}

WARPSIM_API Status cudaGraphAddMemcpyNodeToSymbol(Node** out, Graph* graph, Node* const* after,
                                                  size_t count, const void* symbol,
                                                  const void* from, size_t bytes, size_t offset,
                                                  Direction direction) {
  return add_node(out, graph, after, count, to_symbol_work(symbol, from, bytes, offset, direction));
}
WARPSIM_API Status cudaGraphMemcpyNodeSetParamsToSymbol(Node* node, const void* symbol,
                                                        const void* from, size_t bytes,
                                                        size_t offset, Direction direction) {
  return set_node(node, to_symbol_work(symbol, from, bytes, offset, direction));
}
WARPSIM_API Status cudaGraphExecMemcpyNodeSetParamsToSymbol(Executable* graph, Node* node,
                                                            const void* symbol, const void* from,
                                                            size_t bytes, size_t offset,
                                                            Direction direction) {
  return set_step(graph, node, to_symbol_work(symbol, from, bytes, offset, direction));
}

WARPSIM_API Status cudaGraphAddMemcpyNodeFromSymbol(Node** out, Graph* graph, Node* const* after,
                                                    size_t count, void* to, const void* symbol,
                                                    size_t bytes, size_t offset,
                                                    Direction direction) {
  return add_node(out, graph, after, count, from_symbol_work(to, symbol, bytes, offset, direction));
}
WARPSIM_API Status cudaGraphMemcpyNodeSetParamsFromSymbol(Node* node, void* to, const void* symbol,
                                                          size_t bytes, size_t offset,
                                                          Direction direction) {
  return set_node(node, from_symbol_work(to, symbol, bytes, offset, direction));
}
WARPSIM_API Status cudaGraphExecMemcpyNodeSetParamsFromSymbol(Executable* graph, Node* node,
                                                              void* to, const void* symbol,
                                                              size_t bytes, size_t offset,
                                                              Direction direction) {
  return set_step(graph, node, from_symbol_work(to, symbol, bytes, offset, direction));
}

WARPSIM_API Status cudaGraphAddMemsetNode(Node** out, Graph* graph, Node* const* after,
                                          size_t count, const RowFill* fill) {
  return add_node(out, graph, after, count, fill_work(fill));
}
WARPSIM_API Status cudaGraphMemsetNodeSetParams(Node* node, const RowFill* fill) {
  return set_node(node, fill_work(fill));
}
WARPSIM_API Status cudaGraphExecMemsetNodeSetParams(Executable* graph, Node* node,
                                                    const RowFill* fill) {
  return set_step(graph, node, fill_work(fill));
}

WARPSIM_API Status cudaGraphAddHostNode(Node** out, Graph* graph, Node* const* after, size_t count,
                                        const HostCall* host) {
  return add_node(out, graph, after, count, host_work(host));
}
WARPSIM_API Status cudaGraphHostNodeSetParams(Node* node, const HostCall* host) {
  return set_node(node, host_work(host));
}
WARPSIM_API Status cudaGraphExecHostNodeSetParams(Executable* graph, Node* node,
                                                  const HostCall* host) {
  return set_step(graph, node, host_work(host));
}

WARPSIM_API Status cudaGraphAddEventRecordNode(Node** out, Graph* graph, Node* const* after,
                                               size_t count, void* event) {
  return add_node(out, graph, after, count, record_work(event));
}
WARPSIM_API Status cudaGraphEventRecordNodeSetEvent(Node* node, void* event) {
  return set_node(node, record_work(event));
}
WARPSIM_API Status cudaGraphExecEventRecordNodeSetEvent(Executable* graph, Node* node,
                                                        void* event) {
  return set_step(graph, node, record_work(event));
}

WARPSIM_API Status cudaGraphAddEventWaitNode(Node** out, Graph* graph, Node* const* after,
                                             size_t count, void* event) {
  return add_node(out, graph, after, count, wait_work(event));
}
WARPSIM_API Status cudaGraphEventWaitNodeSetEvent(Node* node, void* event) {
  return set_node(node, wait_work(event));
}
WARPSIM_API Status cudaGraphExecEventWaitNodeSetEvent(Executable* graph, Node* node, void* event) {
  return set_step(graph, node, wait_work(event));
}

WARPSIM_API Status cudaGraphAddChildGraphNode(Node** out, Graph* graph, Node* const* after,
                                              size_t count, Graph* child) {
  return add_node(out, graph, after, count, child_work(child));
}
WARPSIM_API Status cudaGraphExecChildGraphNodeSetParams(Executable* graph, Node* node,
                                                        Graph* child) {
  return set_step(graph, node, child_work(child));
}

WARPSIM_API Status cudaGraphAddEmptyNode(Node** out, Graph* graph, Node* const* after,
                                         size_t count) {
  return add_node(out, graph, after, count, [](Runtime&) { return Work{}; });
}

WARPSIM_API Status cudaGraphNodeGetType(Node* node, Kind* kind) {
  return call([&](Runtime& runtime) { give(kind, runtime.nodes[node].work.kind); });
}

WARPSIM_API Status cudaGraphKernelNodeGetParams(Node* node, KernelParameters* out) {
  return call([&](Runtime& runtime) {
    KernelCall& kernel =
        *parameters_of<std::shared_ptr<KernelCall>>(runtime.nodes[node], Kind::kernel);
    give(out, KernelParameters{kernel.function, kernel.launch.grid, kernel.launch.block,
                               static_cast<unsigned>(kernel.launch.dynamic_shared_bytes),
                               kernel.arguments.data(), nullptr});
  });
}
WARPSIM_API Status cudaGraphMemcpyNodeGetParams(Node* node, BoxCopy* box) {
  return get_node(node, Kind::copy, box);
}
WARPSIM_API Status cudaGraphMemsetNodeGetParams(Node* node, RowFill* fill) {
  return get_node(node, Kind::fill, fill);
}
WARPSIM_API Status cudaGraphHostNodeGetParams(Node* node, HostCall* host) {
  return get_node(node, Kind::host, host);
}
WARPSIM_API Status cudaGraphEventRecordNodeGetEvent(Node* node, void** event) {
  return get_node(node, Kind::event_record, event);
}
WARPSIM_API Status cudaGraphEventWaitNodeGetEvent(Node* node, void** event) {
  return get_node(node, Kind::event_wait, event);
}

}  // namespace warpsim::cuda
