// CUDA's error state, and the names of its errors.

#include <algorithm>

#include "cuda/runtime/api.hpp"

namespace warpsim::cuda {
namespace {

struct Description {
  Status status;
  const char* name;
  const char* text;
};

// Programs print these, so they are spelt as CUDA spells them.
constexpr auto kDescriptions = std::to_array<Description>({
    {Status::success, "cudaSuccess", "no error"},
    {Status::invalid_value, "cudaErrorInvalidValue", "invalid argument"},
    {Status::out_of_memory, "cudaErrorMemoryAllocation", "out of memory"},
    {Status::invalid_configuration, "cudaErrorInvalidConfiguration",
     "invalid configuration argument"},
    {Status::invalid_pitch, "cudaErrorInvalidPitchValue", "invalid pitch argument"},
    {Status::invalid_symbol, "cudaErrorInvalidSymbol", "invalid device symbol"},
    {Status::invalid_channel_descriptor, "cudaErrorInvalidChannelDescriptor",
     "invalid channel descriptor"},
    {Status::invalid_copy_direction, "cudaErrorInvalidMemcpyDirection",
     "invalid copy direction for memcpy"},
    {Status::invalid_function, "cudaErrorInvalidDeviceFunction", "invalid device function"},
    {Status::invalid_device, "cudaErrorInvalidDevice", "invalid device ordinal"},
    {Status::peer_access_unsupported, "cudaErrorPeerAccessUnsupported",
     "peer access is not supported between these two devices"},
    {Status::invalid_handle, "cudaErrorInvalidResourceHandle", "invalid resource handle"},
    {Status::illegal_state, "cudaErrorIllegalState",
     "the operation cannot be performed in the present state"},
    {Status::not_found, "cudaErrorSymbolNotFound", "named symbol not found"},
    {Status::out_of_resources, "cudaErrorLaunchOutOfResources",
     "too many resources requested for launch"},
    {Status::peer_access_already_enabled, "cudaErrorPeerAccessAlreadyEnabled",
     "peer access is already enabled"},
    {Status::peer_access_not_enabled, "cudaErrorPeerAccessNotEnabled",
     "peer access has not been enabled"},
    {Status::already_registered, "cudaErrorHostMemoryAlreadyRegistered",
     "part or all of the requested memory range is already mapped"},
    {Status::not_registered, "cudaErrorHostMemoryNotRegistered",
     "pointer does not correspond to a registered memory region"},
    {Status::cooperative_launch_too_large, "cudaErrorCooperativeLaunchTooLarge",
     "too many blocks in cooperative launch"},
    {Status::capture_unsupported, "cudaErrorStreamCaptureUnsupported",
     "operation not permitted when stream is capturing"},
    {Status::invalid_cluster_size, "cudaErrorInvalidClusterSize",
     "a kernel launch error has occurred due to cluster misconfiguration"},
});

Description describe(Status status) {
  const auto* found = std::ranges::find(kDescriptions, status, &Description::status);
  return found != kDescriptions.end()
             ? *found
             : Description{status, "unrecognized error code", "unrecognized error code"};
}

}  // namespace

WARPSIM_API const char* cudaGetErrorName(Status status) { return describe(status).name; }
WARPSIM_API const char* cudaGetErrorString(Status status) { return describe(status).text; }

WARPSIM_API Status cudaPeekAtLastError() {
  if (last_error() != Status::success) call([](Runtime& runtime) { runtime.notice_error(); });
  return last_error();
}

WARPSIM_API Status cudaGetLastError() {
  cudaPeekAtLastError();
  return std::exchange(last_error(), Status::success);
}

}  // namespace warpsim::cuda
