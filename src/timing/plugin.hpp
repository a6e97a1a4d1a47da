#pragma once

// All that a plug-in needs. docs/plugins.md says how to build one.

#include "base/bits.hpp"
#include "timing/memory/dram_scheduler.hpp"
#include "timing/memory/replacement.hpp"
#include "timing/paging/page_prefetcher.hpp"
#include "timing/sm/warp_scheduler.hpp"
#include "timing/system/block_placement.hpp"
