#pragma once

#include <cstdint>

namespace warpsim::cuda {

/// Takes freed memory off its pool's account, if it came from one.
void return_to_pool(uint64_t address);

}  // namespace warpsim::cuda
