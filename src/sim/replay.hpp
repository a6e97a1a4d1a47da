#pragma once

#include "sim/options.hpp"
#include "trace/trace_file.hpp"

namespace warpsim::sim {

/// Times a recorded trace.
stats::Results replay(const trace::TraceReader& reader, Options options);

/// The keys that the recorded program saw and that have another value in `profile`.
std::vector<std::string> changed_observations(const trace::Observations& observed,
                                              const config::Profile& profile);

/// The note for results of a program whose clocks were not modelled.
constexpr std::string_view kCountedClocksNote =
    "the program read clocks or timed events, which counted instructions when it was executed; "
    "`warpsim run` on the program itself gives them modelled time.";

}  // namespace warpsim::sim
