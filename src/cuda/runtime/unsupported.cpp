// The calls that are not supported. A program may refer to them; calling one ends the run.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

Status refuse(const char* name) {
  return call([&](Runtime&) {
    fail("the program calls {}, which warpsim does not support; docs/support.md lists what it does",
         name);
  });
}

Status refuse_closed_library(const char* name) {
  return call([&](Runtime&) {
    fail(
        "the program calls {}, of a library whose kernels come without PTX, so they cannot be "
        "simulated; use kernels that are built from source instead, such as CUB's, CUTLASS's or "
        "Triton's",
        name);
  });
}

}  // namespace

// Being weak keeps them out of `warpsim reference cuda`.
#define X(name) \
  WARPSIM_API [[gnu::weak]] Status cuda##name() { return refuse("cuda" #name); }

// clang-format off
X(ArrayGetMemoryRequirements) X(ArrayGetPlane) X(ArrayGetSparseProperties) X(DestroyExternalMemory)
X(DestroyExternalSemaphore) X(DeviceFlushGPUDirectRDMAWrites) X(DeviceGetGraphMemAttribute)
X(DeviceGetHostAtomicCapabilities) X(DeviceGetNvSciSyncAttributes) X(DeviceGetP2PAtomicCapabilities)
X(DeviceGetTexture1DLinearMaxWidth) X(DeviceGraphMemTrim) X(DeviceRegisterAsyncNotification)
X(DeviceSetGraphMemAttribute) X(DeviceUnregisterAsyncNotification) X(ExternalMemoryGetMappedBuffer)
X(ExternalMemoryGetMappedMipmappedArray) X(FuncGetParamInfo) X(GLGetDevices) X(GLMapBufferObject)
X(GLMapBufferObjectAsync) X(GLRegisterBufferObject) X(GLSetBufferObjectMapFlags) X(GLSetGLDevice)
X(GLUnmapBufferObject) X(GLUnmapBufferObjectAsync) X(GLUnregisterBufferObject)
X(GetExportTable)
X(GraphAddExternalSemaphoresSignalNode) X(GraphAddExternalSemaphoresWaitNode)
X(GraphAddMemAllocNode) X(GraphAddMemFreeNode) X(GraphAddNode) X(GraphAddNode_v2)
X(GraphChildGraphNodeGetGraph) X(GraphConditionalHandleCreate) X(GraphDebugDotPrint)
X(GraphExecExternalSemaphoresSignalNodeSetParams) X(GraphExecExternalSemaphoresWaitNodeSetParams)
X(GraphExecGetFlags) X(GraphExecNodeSetParams) X(GraphExternalSemaphoresSignalNodeGetParams)
X(GraphExternalSemaphoresSignalNodeSetParams) X(GraphExternalSemaphoresWaitNodeGetParams)
X(GraphExternalSemaphoresWaitNodeSetParams) X(GraphInstantiateWithParams)
X(GraphKernelNodeCopyAttributes) X(GraphKernelNodeGetAttribute) X(GraphKernelNodeSetAttribute)
X(GraphMemAllocNodeGetParams) X(GraphMemFreeNodeGetParams) X(GraphNodeSetParams)
X(GraphReleaseUserObject) X(GraphRetainUserObject) X(GraphicsGLRegisterBuffer)
X(GraphicsGLRegisterImage) X(GraphicsMapResources) X(GraphicsResourceGetMappedEglFrame)
X(GraphicsResourceGetMappedMipmappedArray) X(GraphicsResourceGetMappedPointer)
X(GraphicsResourceSetMapFlags) X(GraphicsSubResourceGetMappedArray) X(GraphicsUnmapResources)
X(GraphicsUnregisterResource) X(ImportExternalMemory) X(ImportExternalSemaphore)
X(IpcCloseMemHandle) X(IpcGetEventHandle) X(IpcGetMemHandle) X(IpcOpenEventHandle)
X(IpcOpenMemHandle) X(KernelSetAttributeForDevice) X(LaunchCooperativeKernelMultiDevice)
X(LibraryEnumerateKernels) X(LibraryGetManaged) X(LibraryGetUnifiedFunction) X(LogsCurrent)
X(LogsDumpToFile) X(LogsDumpToMemory) X(LogsRegisterCallback) X(LogsUnregisterCallback)
X(MemDiscardAndPrefetchBatchAsync) X(MemDiscardBatchAsync) X(MemGetDefaultMemPool) X(MemGetMemPool)
X(MemPoolExportPointer) X(MemPoolExportToShareableHandle) X(MemPoolGetAccess)
X(MemPoolImportFromShareableHandle) X(MemPoolImportPointer) X(MemPoolSetAccess)
X(MemPrefetchBatchAsync) X(MemRangeGetAttribute) X(MemRangeGetAttributes) X(MemSetMemPool)
X(Memcpy3DBatchAsync) X(MemcpyBatchAsync) X(MipmappedArrayGetMemoryRequirements)
X(MipmappedArrayGetSparseProperties) X(SetDoubleForDevice) X(SetDoubleForHost) X(SetValidDevices)
X(SignalExternalSemaphoresAsync) X(SignalExternalSemaphoresAsync_v2) X(StreamBeginCaptureToGraph)
X(StreamUpdateCaptureDependencies) X(StreamUpdateCaptureDependencies_v2) X(UserObjectCreate)
X(UserObjectRelease) X(UserObjectRetain) X(WaitExternalSemaphoresAsync)
X(WaitExternalSemaphoresAsync_v2)
// clang-format on

#undef X

// A closed library does nothing on a GPU before one of these has given the program a handle.
#define X(name) \
  WARPSIM_API [[gnu::weak]] Status name() { return refuse_closed_library(#name); }

    // clang-format off
X(cublasCreate_v2) X(cublasInit) X(cublasLtCreate) X(cublasXtCreate) X(cudnnCreate) X(cufftCreate)
X(cufftPlan1d) X(cufftPlan2d) X(cufftPlan3d) X(cufftPlanMany) X(curandCreateGenerator)
X(cusolverDnCreate) X(cusolverMgCreate) X(cusolverRfCreate) X(cusolverSpCreate) X(cusparseCreate)
X(ncclCommInitAll) X(ncclCommInitRank) X(ncclCommInitRankConfig) X(ncclCommInitRankScalable)
X(ncclGetUniqueId)
// clang-format on

#undef X

}  // namespace warpsim::cuda
