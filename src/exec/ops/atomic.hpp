#pragma once

#include "exec/decoder.hpp"

namespace warpsim::exec {

/// Combines each element of a range of memory with its operand.
using RangeUpdate = void (*)(std::byte* memory, const std::byte* operands, size_t bytes);

/// The instruction's operation on elements of `type`; null if there is no such thing. `flushes`
/// concerns subnormal f32 values.
RangeUpdate range_update(const Decoder& d, Type type, bool flushes);

}  // namespace warpsim::exec
