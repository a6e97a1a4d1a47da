#include "timing/sm/coalescer.hpp"

#include <algorithm>
#include <memory>

#include "timing/sm/pattern_memo.hpp"

namespace warpsim::timing {
namespace {

void count_atomic_updates(const WarpAccess& access, const trace::Addresses& addresses,
                          LineAccess& line) {
  std::array<uint8_t, kLineBytes / 4> updates{};
  std::array<uint8_t, kSectorsPerLine> most{};
  for (const int lane : SetBits(access.lanes)) {
    if (addresses[lane] / kLineBytes != line.line) continue;
    const size_t word = addresses[lane] % kLineBytes / 4;
    most[word / 8] = std::max(most[word / 8], ++updates[word]);
  }
  for (const uint32_t count : most) {
    const uint8_t passes = ceil_div(count, access.merged_lanes);
    line.updates += passes;
    line.longest_chain = std::max(line.longest_chain, passes);
  }
}

Coalesced merge_lanes(const WarpAccess& access, const trace::Addresses& addresses, uint32_t bytes,
                      LineAccess* const out) {
  const auto words = static_cast<WordMask>(low_bits(ceil_div(bytes, 4)));
  // Where the line with each hash was last put. Only a clash needs a search.
  std::array<uint8_t, 256> place_of{};
  std::array<uint8_t, kWarpSize> lanes_in;
  std::array<uint8_t, kLineBytes / 4> lines_in_bank{};
  size_t count = 0;
  for (const int lane : SetBits(access.lanes)) {
    const Line line = addresses[lane] / kLineBytes;
    uint8_t& known = place_of[line * 0x9E3779B97F4A7C15 >> 56];
    size_t place = known != 0 ? known - 1 : count;
    if (place < count && out[place].line != line) {
      place = std::find_if(out, out + count,
                           [&](const LineAccess& other) { return other.line == line; }) -
              out;
    }
    if (place == count) {
      lanes_in[count] = 0;
      out[count++] = {line};
    }
    known = place + 1;
    ++lanes_in[place];
    const size_t word = addresses[lane] % kLineBytes / 4;
    lines_in_bank[word] += ~out[place].filled >> word & 1;
    out[place].filled |= words << word;
  }
  for (size_t i = 0; i < count; ++i) {
    LineAccess& line = out[i];
    line.sectors = touched_sectors(line.filled);
    if (bytes < 4 && lanes_in[i] * bytes < 4U * std::popcount(line.filled)) line.filled = 0;
    if (access.merged_lanes == 0) continue;
    count_atomic_updates(access, addresses, line);
    line.fills_passes = lanes_in[i] * bytes == line.updates * uint32_t{kSectorBytes} &&
                        full_sectors(line.filled) == line.sectors;
  }
  uint8_t passes = 0;
  for (const uint8_t lines : lines_in_bank) passes = std::max(passes, lines);
  return {out + count, passes};
}

Coalesced coalesce_each_lane(const WarpAccess& access, LineAccess* out) {
  trace::Addresses addresses;
  access.expand(addresses);
  return merge_lanes(access, addresses, access.bytes, out);
}

}  // namespace

WarpAccess::WarpAccess(const lower::Program& program, const lower::Op& op, trace::Item traced)
    : item(traced), lanes(traced.lanes()), bytes(op.bytes) {
  if (op.action == lower::Action::atomic || op.action == lower::Action::reduction) {
    merged_lanes = op.flags.merges_lanes ? kWarpSize : 1;
  }
  if (item.kind() != trace::ItemKind::pattern) return;
  pattern = item.pattern();
  if (!op.flags.is_tile_part) return;
  const lower::TilePart& part = program.tile_parts[op.detail];
  const auto distance = [line_stride =
                             int64_t{pattern->row_stride}](const lower::TilePart::Step& step) {
    return step.lines * line_stride + step.bytes;
  };
  pattern = {pattern->base + distance(part.start), static_cast<int32_t>(distance(part.per_lane)),
             static_cast<int32_t>(distance(part.per_row)), part.log2_row};
}

void WarpAccess::expand(trace::Addresses& addresses) const {
  pattern ? pattern->expand(addresses) : item.expand(addresses);
}

Coalesced coalesce(const WarpAccess& access, LineAccess* out) {
  if (!access.pattern) return coalesce_each_lane(access, out);
  struct Lines {
    uint32_t count, bank_passes;
    std::array<LineAccess, kWarpSize> from_base;
  };
  thread_local const auto memo = std::make_unique<PatternMemo<Lines>>();
  const Line base = access.pattern->base / kLineBytes;
  const Lines& lines =
      memo->get(access, *access.pattern, access.pattern->base % kLineBytes, [&](Lines& found) {
        const Coalesced all = coalesce_each_lane(access, found.from_base.data());
        found.count = all.end - found.from_base.data();
        found.bank_passes = all.bank_passes;
        for (LineAccess& line : std::span(found.from_base).first(found.count)) line.line -= base;
      });
  for (size_t i = 0; i < lines.count; ++i) {
    out[i] = lines.from_base[i];
    out[i].line += base;
  }
  return {out + lines.count, lines.bank_passes};
}

Coalesced coalesce_local(const WarpAccess& access, uint64_t base, LineAccess* out) {
  if (access.item.is_uniform() && access.merged_lanes == 0) {
    // The usual case: each of the variable's words is one line, with a word for each lane.
    const Line first = base / kLineBytes + access.item.base() / 4;
    for (uint32_t word = 0; word < ceil_div(access.bytes, 4); ++word)
      *out++ = {first + word, access.bytes < 4 ? 0 : access.lanes, touched_sectors(access.lanes)};
    return {out, ceil_div(access.bytes, 4)};
  }
  trace::Addresses offsets, addresses;
  access.expand(offsets);
  for (uint32_t word = 0; word < ceil_div(access.bytes, 4); ++word) {
    for (const int lane : SetBits(access.lanes)) {
      addresses[lane] = base + (offsets[lane] / 4 + word) * kLineBytes + uint64_t{4} * lane;
    }
    out = merge_lanes(access, addresses, std::min(access.bytes, 4U), out).end;
  }
  return {out, ceil_div(access.bytes, 4)};
}

}  // namespace warpsim::timing
