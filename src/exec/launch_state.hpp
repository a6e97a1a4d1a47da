#pragma once

#include "exec/state.hpp"

namespace warpsim::exec {

/// Fills in the launch's constants and tables. `variables` holds the address of each of the
/// module's variables on the launch's GPU.
void prepare_launch(LaunchState& launch, std::span<const uint64_t> variables);

std::unique_ptr<ThreadBlock> make_block(LaunchState& launch);

/// Readies `block` to run as the launch's block `index`.
void start_block(const LaunchState& launch, ThreadBlock& block, uint64_t index);

}  // namespace warpsim::exec
