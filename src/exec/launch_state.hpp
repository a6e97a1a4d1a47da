#pragma once

#include "exec/state.hpp"

namespace warpsim::exec {

/// Fills in the launch's constants and tables. `variables` holds the address of each of the
/// module's variables on the launch's GPU.
void prepare_launch(LaunchState& launch, std::span<const uint64_t> variables);

std::unique_ptr<Cluster> make_cluster(LaunchState& launch);

/// Readies `cluster` to run as the launch's blocks from `first_block` on.
void start_cluster(const LaunchState& launch, Cluster& cluster, uint64_t first_block);

}  // namespace warpsim::exec
