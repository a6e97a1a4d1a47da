#pragma once

#include "cuda/runtime/runtime.hpp"

namespace warpsim::cuda {

// Each tells the user of a hint that would change a card's timing, but is not modelled.
void note_cache_preference(Runtime& runtime);
void note_l2_policy(Runtime& runtime);
/// The same, if `attribute` is such a hint.
void note_hint(Runtime& runtime, const LaunchAttribute& attribute);

}  // namespace warpsim::cuda
