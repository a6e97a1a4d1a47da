#pragma once

namespace warpsim::cuda {

/// The values of cudaError_t that the stand-in can return.
enum class Status : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  invalid_configuration = 9,
  invalid_pitch = 12,
  invalid_symbol = 13,
  invalid_channel_descriptor = 20,
  invalid_copy_direction = 21,
  invalid_function = 98,
  invalid_device = 101,
  peer_access_unsupported = 217,
  invalid_handle = 400,
  illegal_state = 401,
  not_found = 500,
  out_of_resources = 701,
  peer_access_already_enabled = 704,
  peer_access_not_enabled = 705,
  already_registered = 712,
  not_registered = 713,
  cooperative_launch_too_large = 720,
  capture_unsupported = 900,
  invalid_cluster_size = 912,
};

/// Thrown inside an API call to make it return an error to the program.
struct Refusal {
  Status status;
};

}  // namespace warpsim::cuda
