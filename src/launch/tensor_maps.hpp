#pragma once

#include "exec/tensor_map.hpp"
#include "launch/buffers.hpp"

namespace warpsim::launch {

/// One entry of a launch file's `tensor_maps`.
exec::TensorMap read_tensor_map(const Yaml& description, const Buffers& buffers);

}  // namespace warpsim::launch
