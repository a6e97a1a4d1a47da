// The runtime calls that are not supported. A program may refer to them; calling one ends the run.

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

Status refuse(const char* name) {
  return call([&](Runtime&) {
    fail("the program calls {}, which warpsim does not support; docs/support.md lists what it does",
         name);
  });
}

}  // namespace

#define X(name) \
  WARPSIM_API Status cuda##name() { return refuse("cuda" #name); }

// clang-format off
X(ArrayGetMemoryRequirements) X(ArrayGetPlane) X(ArrayGetSparseProperties)
X(CtxResetPersistingL2Cache) X(DestroyExternalMemory) X(DestroyExternalSemaphore)
X(DeviceFlushGPUDirectRDMAWrites) X(DeviceGetByPCIBusId) X(DeviceGetCacheConfig)
X(DeviceGetDefaultMemPool) X(DeviceGetGraphMemAttribute) X(DeviceGetHostAtomicCapabilities)
X(DeviceGetMemPool) X(DeviceGetNvSciSyncAttributes) X(DeviceGetP2PAtomicCapabilities)
X(DeviceGetP2PAttribute) X(DeviceGetPCIBusId) X(DeviceGetSharedMemConfig)
X(DeviceGetTexture1DLinearMaxWidth) X(DeviceGraphMemTrim) X(DeviceRegisterAsyncNotification)
X(DeviceSetGraphMemAttribute) X(DeviceSetMemPool) X(DeviceUnregisterAsyncNotification)
X(ExternalMemoryGetMappedBuffer) X(ExternalMemoryGetMappedMipmappedArray) X(FreeMipmappedArray)
X(FuncGetName) X(FuncGetParamInfo) X(GLGetDevices) X(GLMapBufferObject) X(GLMapBufferObjectAsync)
X(GLRegisterBufferObject) X(GLSetBufferObjectMapFlags) X(GLSetGLDevice) X(GLUnmapBufferObject)
X(GLUnmapBufferObjectAsync) X(GLUnregisterBufferObject) X(GetDriverEntryPoint)
X(GetDriverEntryPointByVersion) X(GetExportTable) X(GetMipmappedArrayLevel)
X(GetSurfaceObjectResourceDesc) X(GetTextureObjectResourceDesc) X(GetTextureObjectResourceViewDesc)
X(GetTextureObjectTextureDesc) X(GraphAddDependencies_v2) X(GraphAddEventRecordNode)
X(GraphAddEventWaitNode) X(GraphAddExternalSemaphoresSignalNode)
X(GraphAddExternalSemaphoresWaitNode) X(GraphAddMemAllocNode) X(GraphAddMemFreeNode)
X(GraphAddMemcpyNodeFromSymbol) X(GraphAddMemcpyNodeToSymbol) X(GraphAddNode) X(GraphAddNode_v2)
X(GraphChildGraphNodeGetGraph) X(GraphConditionalHandleCreate) X(GraphDebugDotPrint)
X(GraphDestroyNode) X(GraphEventRecordNodeGetEvent) X(GraphEventRecordNodeSetEvent)
X(GraphEventWaitNodeGetEvent) X(GraphEventWaitNodeSetEvent) X(GraphExecChildGraphNodeSetParams)
X(GraphExecEventRecordNodeSetEvent) X(GraphExecEventWaitNodeSetEvent)
X(GraphExecExternalSemaphoresSignalNodeSetParams) X(GraphExecExternalSemaphoresWaitNodeSetParams)
X(GraphExecGetFlags) X(GraphExecHostNodeSetParams) X(GraphExecMemcpyNodeSetParams)
X(GraphExecMemcpyNodeSetParams1D) X(GraphExecMemcpyNodeSetParamsFromSymbol)
X(GraphExecMemcpyNodeSetParamsToSymbol) X(GraphExecMemsetNodeSetParams) X(GraphExecNodeSetParams)
X(GraphExternalSemaphoresSignalNodeGetParams) X(GraphExternalSemaphoresSignalNodeSetParams)
X(GraphExternalSemaphoresWaitNodeGetParams) X(GraphExternalSemaphoresWaitNodeSetParams)
X(GraphGetEdges) X(GraphGetEdges_v2) X(GraphGetRootNodes) X(GraphHostNodeGetParams)
X(GraphHostNodeSetParams) X(GraphInstantiateWithParams) X(GraphKernelNodeCopyAttributes)
X(GraphKernelNodeGetAttribute) X(GraphKernelNodeGetParams) X(GraphKernelNodeSetAttribute)
X(GraphMemAllocNodeGetParams) X(GraphMemFreeNodeGetParams) X(GraphMemcpyNodeGetParams)
X(GraphMemcpyNodeSetParams) X(GraphMemcpyNodeSetParams1D) X(GraphMemcpyNodeSetParamsFromSymbol)
X(GraphMemcpyNodeSetParamsToSymbol) X(GraphMemsetNodeGetParams) X(GraphMemsetNodeSetParams)
X(GraphNodeFindInClone) X(GraphNodeGetDependencies) X(GraphNodeGetDependencies_v2)
X(GraphNodeGetDependentNodes) X(GraphNodeGetDependentNodes_v2) X(GraphNodeGetEnabled)
X(GraphNodeGetType) X(GraphNodeSetEnabled) X(GraphNodeSetParams) X(GraphReleaseUserObject)
X(GraphRemoveDependencies) X(GraphRemoveDependencies_v2) X(GraphRetainUserObject)
X(GraphicsGLRegisterBuffer) X(GraphicsGLRegisterImage) X(GraphicsMapResources)
X(GraphicsResourceGetMappedEglFrame) X(GraphicsResourceGetMappedMipmappedArray)
X(GraphicsResourceGetMappedPointer) X(GraphicsResourceSetMapFlags)
X(GraphicsSubResourceGetMappedArray) X(GraphicsUnmapResources) X(GraphicsUnregisterResource)
X(HostGetFlags) X(ImportExternalMemory) X(ImportExternalSemaphore) X(IpcCloseMemHandle)
X(IpcGetEventHandle) X(IpcGetMemHandle) X(IpcOpenEventHandle) X(IpcOpenMemHandle)
X(KernelSetAttributeForDevice) X(LaunchCooperativeKernelMultiDevice) X(LibraryEnumerateKernels)
X(LibraryGetGlobal) X(LibraryGetKernel) X(LibraryGetKernelCount) X(LibraryGetManaged)
X(LibraryGetUnifiedFunction) X(LibraryLoadData) X(LibraryLoadFromFile) X(LibraryUnload)
X(LogsCurrent) X(LogsDumpToFile) X(LogsDumpToMemory) X(LogsRegisterCallback)
X(LogsUnregisterCallback) X(MallocFromPoolAsync) X(MallocMipmappedArray)
X(MemDiscardAndPrefetchBatchAsync) X(MemDiscardBatchAsync) X(MemGetDefaultMemPool) X(MemGetMemPool)
X(MemPoolCreate) X(MemPoolDestroy) X(MemPoolExportPointer) X(MemPoolExportToShareableHandle)
X(MemPoolGetAccess) X(MemPoolGetAttribute) X(MemPoolImportFromShareableHandle)
X(MemPoolImportPointer) X(MemPoolSetAccess) X(MemPoolSetAttribute) X(MemPoolTrimTo)
X(MemPrefetchBatchAsync) X(MemRangeGetAttribute) X(MemRangeGetAttributes) X(MemSetMemPool)
X(Memcpy2DArrayToArray) X(Memcpy2DFromArrayAsync) X(Memcpy3DBatchAsync) X(Memcpy3DPeer)
X(Memcpy3DPeerAsync) X(MemcpyArrayToArray) X(MemcpyBatchAsync) X(MemcpyFromArrayAsync)
X(MemcpyToArrayAsync) X(MipmappedArrayGetMemoryRequirements) X(MipmappedArrayGetSparseProperties)
X(OccupancyAvailableDynamicSMemPerBlock) X(OccupancyMaxActiveClusters)
X(OccupancyMaxPotentialClusterSize) X(SetDoubleForDevice) X(SetDoubleForHost) X(SetValidDevices)
X(SignalExternalSemaphoresAsync) X(SignalExternalSemaphoresAsync_v2) X(StreamBeginCaptureToGraph)
X(StreamCopyAttributes) X(StreamGetAttribute) X(StreamGetCaptureInfo) X(StreamGetCaptureInfo_v2)
X(StreamGetCaptureInfo_v3) X(StreamGetId) X(StreamSetAttribute) X(StreamUpdateCaptureDependencies)
X(StreamUpdateCaptureDependencies_v2) X(ThreadExit) X(ThreadGetCacheConfig) X(ThreadGetLimit)
X(ThreadSetCacheConfig) X(ThreadSetLimit) X(UserObjectCreate) X(UserObjectRelease)
X(UserObjectRetain) X(WaitExternalSemaphoresAsync) X(WaitExternalSemaphoresAsync_v2)
// clang-format on

#undef X

}  // namespace warpsim::cuda
