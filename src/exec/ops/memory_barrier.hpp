#pragma once

#include "exec/decoder.hpp"
#include "exec/ops/edges.hpp"

namespace warpsim::exec {

/// Tells the mbarrier at `barrier` that a transfer of `bytes` is done.
void complete_transfer(std::byte* barrier, uint32_t bytes, Edges& edges);

/// Emits the op that does so for each lane of st.async or red.async, whose last source it is.
void emit_completion(Decoder& d);

}  // namespace warpsim::exec
