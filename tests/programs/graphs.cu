// Building, inspecting and changing graphs.
#include <algorithm>

#include "check.hpp"

// CUDA 13 put edge data before the count, in the calls about edges.
#if CUDART_VERSION >= 13000
#define COUNT(argument) nullptr, argument
#else
#define COUNT(argument) argument
#endif

__device__ int inbox[2];

__global__ void add(int* data, int amount) { *data += amount; }

cudaGraphNodeType type_of(cudaGraphNode_t node) {
  cudaGraphNodeType type = cudaGraphNodeTypeCount;
  cudaGraphNodeGetType(node, &type);
  return type;
}

size_t edge_count(cudaGraph_t graph) {
  size_t count = 0;
  cudaGraphGetEdges(graph, nullptr, nullptr, COUNT(&count));
  return count;
}

void launch(cudaGraphExec_t executable) {
  CHECK(cudaGraphLaunch(executable, nullptr) == cudaSuccess);
  cudaDeviceSynchronize();
}

cudaGraphExec_t launch(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, graph, 0);
  launch(executable);
  return executable;
}

void captured_fork() {
  int* data = managed<int>(4);
  cudaStream_t trunk, branch;
  cudaEvent_t event;
  cudaStreamCreate(&trunk);
  cudaStreamCreate(&branch);
  cudaEventCreate(&event);
  cudaStreamBeginCapture(trunk, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(data, 0, 2 * sizeof(int), trunk);
  cudaEventRecord(event, trunk);
  cudaStreamWaitEvent(branch, event);
  add<<<1, 1, 0, trunk>>>(data, 1);
  add<<<1, 1, 0, branch>>>(data + 1, 2);
  cudaEventRecord(event, branch);
  cudaStreamWaitEvent(trunk, event);

  cudaStreamCaptureStatus status;
  unsigned long long id = 0, branch_id = 1;
  cudaGraph_t growing = nullptr, graph = nullptr;
  const cudaGraphNode_t* tails = nullptr;
  size_t count = 0;
  cudaStreamGetCaptureInfo(branch, &status, &branch_id);
  cudaStreamGetCaptureInfo(trunk, &status, &id, &growing, &tails, COUNT(&count));
  CHECK(status == cudaStreamCaptureStatusActive && id == branch_id && count == 2);
  CHECK(type_of(tails[0]) == cudaGraphNodeTypeKernel &&
        type_of(tails[1]) == cudaGraphNodeTypeKernel);
  cudaMemcpyAsync(data + 2, data, 2 * sizeof(int), cudaMemcpyDefault, trunk);
  cudaStreamEndCapture(trunk, &graph);
  cudaStreamGetCaptureInfo(branch, &status);
  CHECK(graph == growing && status == cudaStreamCaptureStatusNone && edge_count(graph) == 4);

  cudaGraphNode_t roots[2], kernels[2], last;
  cudaGraphGetRootNodes(graph, roots, &count);
  CHECK(count == 1 && type_of(roots[0]) == cudaGraphNodeTypeMemset && roots[1] == nullptr);
  count = 2;
  cudaGraphNodeGetDependentNodes(roots[0], kernels, COUNT(&count));
  CHECK(count == 2);
  count = 1;
  cudaGraphNodeGetDependentNodes(kernels[0], &last, COUNT(&count));
  cudaGraphNodeGetDependencies(last, nullptr, COUNT(&count));
  CHECK(count == 2 && type_of(last) == cudaGraphNodeTypeMemcpy);

  for (cudaGraphNode_t node : kernels) {
    cudaKernelNodeParams kernel{};
    cudaGraphKernelNodeGetParams(node, &kernel);
    CHECK(kernel.func == add && kernel.blockDim.x == 1);
    int amount = 10 * *static_cast<int*>(kernel.kernelParams[1]);
    void* arguments[] = {kernel.kernelParams[0], &amount};
    kernel.kernelParams = arguments;
    cudaGraphKernelNodeSetParams(node, &kernel);
  }
  const cudaGraphExec_t executable = launch(graph);
  CHECK(data[2] == 10 && data[3] == 20);

  unsigned enabled = 1;
  cudaGraphNodeSetEnabled(executable, roots[0], 0);
  cudaGraphNodeGetEnabled(executable, roots[0], &enabled);
  launch(executable);
  CHECK(enabled == 0 && data[2] == 20 && data[3] == 40);
}

void copies_and_fills() {
  int *device = nullptr, *host = nullptr;
  cudaMalloc(&device, 2 * sizeof(int));
  cudaMallocHost(&host, 4 * sizeof(int));
  std::fill_n(host, 4, 0);
  cudaGraph_t graph;
  cudaGraphNode_t fill, to_symbol, from_symbol, copy;
  cudaGraphCreate(&graph, 0);
  cudaMemsetParams filling{device, 0, 7, sizeof(int), 2, 1};
  cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &filling);
  cudaGraphAddMemcpyNodeToSymbol(&to_symbol, graph, &fill, 1, inbox, device, 4, 4,
                                 cudaMemcpyDeviceToDevice);
  cudaGraphAddMemcpyNodeFromSymbol(&from_symbol, graph, &to_symbol, 1, host, inbox, 8, 0,
                                   cudaMemcpyDeviceToHost);
  cudaGraphAddMemcpyNode1D(&copy, graph, &fill, 1, host + 2, device, 4, cudaMemcpyDeviceToHost);
  const cudaGraphExec_t executable = launch(graph);
  CHECK(host[0] == 0 && host[1] == 7 && host[2] == 7);

  filling = {};
  cudaGraphMemsetNodeGetParams(fill, &filling);
  CHECK(filling.dst == device && filling.value == 7 && filling.width == 2);
  filling.value = 8;
  cudaGraphExecMemsetNodeSetParams(executable, fill, &filling);
  cudaGraphExecMemcpyNodeSetParamsToSymbol(executable, to_symbol, inbox, device, 4, 0,
                                           cudaMemcpyDeviceToDevice);
  cudaGraphExecMemcpyNodeSetParams1D(executable, copy, host + 3, device, 4, cudaMemcpyDeviceToHost);
  launch(executable);
  CHECK(host[0] == 8 && host[1] == 7 && host[2] == 7 && host[3] == 8);

  cudaMemcpy3DParms box{};
  cudaGraphMemcpyNodeGetParams(copy, &box);
  CHECK(box.dstPtr.ptr == host + 2 && box.extent.width == 4);
  box.dstPtr.ptr = host + 3;
  cudaGraphMemcpyNodeSetParams(copy, &box);
  filling.value = 9;
  cudaGraphMemsetNodeSetParams(fill, &filling);
  cudaGraphMemcpyNodeSetParamsFromSymbol(from_symbol, host, inbox, 4, 4, cudaMemcpyDeviceToHost);
  launch(graph);
  CHECK(host[0] == 9 && host[1] == 7 && host[2] == 7 && host[3] == 9);

  cudaGraphMemcpyNodeSetParams1D(copy, host + 2, device, 4, cudaMemcpyDeviceToHost);
  cudaGraphMemcpyNodeSetParamsToSymbol(to_symbol, inbox, device, 4, 0, cudaMemcpyDeviceToDevice);
  filling.value = 10;
  cudaGraphMemsetNodeSetParams(fill, &filling);
  launch(graph);
  CHECK(host[0] == 9 && host[2] == 10 && host[3] == 9);
  box.dstPtr.ptr = host;
  cudaGraphExecMemcpyNodeSetParams(executable, copy, &box);
  cudaGraphExecMemcpyNodeSetParamsFromSymbol(executable, from_symbol, host + 1, inbox, 4, 4,
                                             cudaMemcpyDeviceToHost);
  launch(executable);
  CHECK(host[0] == 8 && host[1] == 9);
  cudaGraphMemsetNodeGetParams(copy, &filling);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
}

void events_and_edges() {
  int* data = managed<int>();
  int amount = 3, calls = 0;
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 1, 0, arguments};
  const cudaHostNodeParams count_call{[](void* count) { ++*static_cast<int*>(count); }, &calls};
  cudaEvent_t start, end, found;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaGraph_t graph, clone;
  cudaGraphNode_t nodes[5];
  cudaGraphCreate(&graph, 0);
  cudaGraphAddEventRecordNode(&nodes[2], graph, nullptr, 0, start);
  cudaGraphEventRecordNodeSetEvent(nodes[2], end);
  cudaGraphAddKernelNode(&nodes[1], graph, nullptr, 0, &kernel);
  cudaGraphAddEventRecordNode(&nodes[0], graph, nullptr, 0, start);
  cudaGraphAddEventWaitNode(&nodes[3], graph, nullptr, 0, start);
  cudaGraphEventWaitNodeSetEvent(nodes[3], end);
  cudaGraphAddHostNode(&nodes[4], graph, nullptr, 0, &count_call);
  cudaGraphAddDependencies(graph, nodes, nodes + 1, COUNT(4));
  const cudaGraphExec_t executable = launch(graph);
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess && milliseconds > 0);
  CHECK(*data == 3 && calls == 1);
  CHECK(cudaGraphEventRecordNodeGetEvent(nodes[0], &found) == cudaSuccess && found == start);
  CHECK(cudaGraphEventWaitNodeGetEvent(nodes[3], &found) == cudaSuccess && found == end);
  cudaHostNodeParams host{};
  CHECK(cudaGraphHostNodeGetParams(nodes[4], &host) == cudaSuccess && host.userData == &calls);

  cudaGraphNode_t twin, from, to;
  cudaGraphClone(&clone, graph);
  cudaGraphNodeFindInClone(&twin, nodes[1], clone);
  cudaGraphDestroyNode(twin);
  launch(clone);
  CHECK(*data == 3 && calls == 2 && edge_count(clone) == 2 && edge_count(graph) == 4);
  cudaGraphRemoveDependencies(graph, nodes, nodes + 1, COUNT(3));
  size_t count = 1;
  cudaGraphGetEdges(graph, &from, &to, COUNT(&count));
  CHECK(from == nodes[3] && to == nodes[4]);

  int other_calls = 0;
  cudaEvent_t later;
  cudaEventCreate(&later);
  host.userData = &other_calls;
  cudaGraphExecHostNodeSetParams(executable, nodes[4], &host);
  cudaGraphExecEventRecordNodeSetEvent(executable, nodes[2], later);
  CHECK(cudaGraphExecEventWaitNodeSetEvent(executable, nodes[3], later) == cudaSuccess);
  launch(executable);
  CHECK(cudaEventElapsedTime(&milliseconds, start, later) == cudaSuccess && milliseconds > 0);
  cudaGraphHostNodeSetParams(nodes[4], &host);
  launch(graph);
  CHECK(calls == 2 && other_calls == 2);
}

void child_graph() {
  int* data = managed<int>();
  int amount = 1;
  void* arguments[] = {&data, &amount};
  const cudaKernelNodeParams kernel{reinterpret_cast<void*>(add), 1, 1, 0, arguments};
  cudaGraph_t parent, child;
  cudaGraphNode_t outer, inner;
  cudaGraphCreate(&parent, 0);
  cudaGraphCreate(&child, 0);
  cudaGraphAddKernelNode(&inner, child, nullptr, 0, &kernel);
  cudaGraphAddChildGraphNode(&outer, parent, nullptr, 0, child);
  const cudaGraphExec_t executable = launch(parent);
  amount = 10;
  cudaGraphKernelNodeSetParams(inner, &kernel);
  cudaGraphExecChildGraphNodeSetParams(executable, outer, child);
  launch(executable);
  CHECK(*data == 11 && type_of(outer) == cudaGraphNodeTypeGraph);
}

void captured_timing() {
  int* data = managed<int>();
  cudaStream_t stream;
  cudaEvent_t start, end;
  cudaGraph_t graph;
  cudaStreamCreate(&stream);
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  cudaEventRecordWithFlags(start, stream, cudaEventRecordExternal);
  add<<<1, 1, 0, stream>>>(data, 1);
  cudaEventRecordWithFlags(end, stream, cudaEventRecordExternal);
  cudaStreamEndCapture(stream, &graph);
  launch(graph);
  float milliseconds = 0;
  CHECK(cudaEventElapsedTime(&milliseconds, start, end) == cudaSuccess && milliseconds > 0);
}

int main() {
  captured_fork();
  copies_and_fills();
  events_and_edges();
  child_graph();
  captured_timing();
  return finish();
}
