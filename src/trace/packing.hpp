#pragma once

#include <string>
#include <vector>

#include "trace/items.hpp"

namespace warpsim::trace {

// A chunk is a run of whole items, each coded by how it differs from what the same instruction left
// last time. In a loop over regular data, that takes a byte an item. Chunks stand alone.

void pack_chunk(std::span<const Word> items, std::string& out);

/// Takes one chunk off `packed`, and appends its items. Returns false if it is malformed.
[[nodiscard]] bool unpack_chunk(std::string_view& packed, std::vector<Word>& items);

}  // namespace warpsim::trace
