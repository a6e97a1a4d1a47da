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
  std::map<const Node*, size_t> placed;
  while (steps_.size() < graph.nodes.size()) {
    const size_t before = steps_.size();
    for (const Node* node : graph.nodes) {
      const bool is_ready = std::ranges::all_of(
          node->after, [&](const Node* other) { return placed.contains(other); });
      if (!is_ready || !placed.emplace(node, steps_.size()).second) continue;
      Step& step = steps_.emplace_back(Step{node, node->work, node->device});
      for (const Node* other : node->after) step.after.push_back(placed[other]);
    }
    require(steps_.size() > before);  // Its edges form a cycle.
  }
}

Executable::Step& Executable::step_of(const Node* node) {
  const auto found = std::ranges::find(steps_, node, &Step::node);
  require(found != steps_.end());
  return *found;
}

/// Each node runs in a stream of its own, which follows the nodes before it.
Work Executable::as_work(sim::Session& session) const {
  return {Work::Kind::graph, [&session, steps = steps_](sim::Stream& stream) {
            session.mark(stream, true);
            std::vector<sim::Commands> ends;
            std::set<trace::CommandNumber> leaves;
            for (const Step& step : steps) {
              std::set<trace::CommandNumber> before;
              for (const size_t other : step.after)
                before.insert(ends[other].begin(), ends[other].end());
              sim::Stream branch{
                  step.device.value_or(stream.device),
                  stream.id,
                  stream.priority,
                  false,
                  true,
                  before.empty() ? stream.tails : sim::Commands(before.begin(), before.end())};
              if (step.is_enabled) step.work.run(branch);
              for (const trace::CommandNumber earlier : before) leaves.erase(earlier);
              leaves.insert(branch.tails.begin(), branch.tails.end());
              ends.push_back(branch.tails);
            }
            session.follow(stream, {leaves.begin(), leaves.end()});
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
  return call([&](Runtime& runtime) {
    runtime.submit(stream, executable(handle).as_work(runtime.session));
  });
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
