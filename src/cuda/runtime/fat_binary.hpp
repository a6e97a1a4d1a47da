#pragma once

#include <optional>

#include "trace/commands.hpp"

namespace warpsim::cuda {

bool is_fat_binary(const void* image);

/// Takes from a fat binary, or from the wrapper that nvcc puts round one, the PTX that suits
/// `architecture` and the register counts of all its machine code. Returns nothing if it has no
/// PTX.
std::optional<trace::ModuleText> unpack_fat_binary(const void* image, int64_t architecture);

}  // namespace warpsim::cuda
