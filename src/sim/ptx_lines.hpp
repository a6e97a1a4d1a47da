#pragma once

#include "lower/machine.hpp"
#include "ptx/kernel.hpp"
#include "stats/details.hpp"

namespace warpsim::sim {

/// Puts the counters of a kernel's operations down to the PTX lines that caused them. `with_text`
/// also lists the lines that cost nothing.
std::vector<stats::PtxLine> ptx_lines(const ptx::Kernel& kernel, const lower::Program& program,
                                      const std::vector<stats::OpCounters>& by_op, bool with_text);

}  // namespace warpsim::sim
