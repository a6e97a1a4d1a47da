// Instantiating graphs, and launching them, which queues their nodes.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

using Node = Graph::Node;

Handles<Executable>& executables() {
  static Handles<Executable> table;
  return table;
}

}  // namespace

Executable::Executable(const Graph& graph) {
  std::set<const Node*> placed;
  while (steps_.size() < graph.nodes.size()) {
    const size_t before = steps_.size();
    for (const Node* node : graph.nodes) {
      const bool is_ready = std::ranges::all_of(
          node->after, [&](const Node* other) { return placed.contains(other); });
      if (is_ready && placed.insert(node).second) steps_.push_back({node, node->work});
    }
    require(steps_.size() > before);  // Its edges form a cycle.
  }
}

Executable::Step& Executable::step_of(const Node* node) {
  const auto found = std::ranges::find(steps_, node, &Step::node);
  require(found != steps_.end());
  return *found;
}

Work Executable::as_work() const {
  return {Work::Kind::graph, [steps = steps_](int device) {
            for (const Step& step : steps) {
              if (step.is_enabled) step.work.run(device);
            }
          }};
}

Executable& executable(const void* handle) { return executables()[handle]; }

WARPSIM_API Status cudaGraphInstantiate(Executable** out, Graph* graph) {
  return call(
      [&](Runtime& runtime) { give(out, executables().add(Executable(runtime.graphs[graph]))); });
}
WARPSIM_ALIAS(cudaGraphInstantiate, WithFlags);

WARPSIM_API Status cudaGraphExecUpdate(Executable* handle, Graph* graph, int* result) {
  return call([&](Runtime& runtime) {
    executable(handle) = Executable(runtime.graphs[graph]);
    give(result, 0);
  });
}

WARPSIM_API Status cudaGraphNodeSetEnabled(Executable* handle, const Node* node, unsigned enabled) {
  return call([&](Runtime&) { executable(handle).step_of(node).is_enabled = enabled != 0; });
}

WARPSIM_API Status cudaGraphNodeGetEnabled(Executable* handle, const Node* node,
                                           unsigned* enabled) {
  return call([&](Runtime&) { give(enabled, executable(handle).step_of(node).is_enabled); });
}

WARPSIM_API Status cudaGraphLaunch(Executable* handle, Stream* stream) {
  return call([&](Runtime& runtime) { runtime.submit(stream, executable(handle).as_work()); });
}
WARPSIM_ALIAS(cudaGraphLaunch, _ptsz);

WARPSIM_API Status cudaGraphUpload(Executable* /*executable*/, Stream* /*stream*/) {
  return accept();
}
WARPSIM_ALIAS(cudaGraphUpload, _ptsz);

WARPSIM_API Status cudaGraphExecDestroy(Executable* handle) {
  return call([&](Runtime&) { executables().remove(handle); });
}

}  // namespace warpsim::cuda
