#pragma once

#include <string>

#include "base/files.hpp"

namespace warpsim::cuda {

/// The table of CUDA calls in docs/support.md, from what the stand-in runtime in that folder
/// exports.
std::string call_reference(const Path& runtime_folder);

}  // namespace warpsim::cuda
