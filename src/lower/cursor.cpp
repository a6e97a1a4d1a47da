#include "lower/cursor.hpp"

#include "base/error.hpp"

namespace warpsim::lower {

using trace::Item;
using trace::ItemKind;
using trace::Word;

namespace {

int most_lanes_with_one_address(Item access) {
  if (!access) return 0;
  trace::Addresses addresses;
  access.expand(addresses);
  int most = 0;
  for (LaneMask left = access.lanes(); std::popcount(left) > most;) {
    const uint64_t address = addresses[std::countr_zero(left)];
    LaneMask same = 0;
    for (const int lane : SetBits(left)) same |= LaneMask{addresses[lane] == address} << lane;
    most = std::max(most, std::popcount(same));
    left &= ~same;
  }
  return most;
}

}  // namespace

void Cursor::start(const Program& program, const trace::BlockTrace& block, size_t warp) {
  program_ = &program;
  // A short warp has only a tail, and needs no reader.
  has_all_ = block.is_complete() && block.segments(warp).empty();
  if (!has_all_) stream_->start(block, warp);
  const std::span<const Word> words = has_all_ ? block.tail(warp) : std::span<const Word>();
  position_ = words.data();
  end_ = position_ + words.size();
  region_ = nullptr;
  ptx_instructions_ = 0;
  latest_ = 0;
  block_warps_ = block.warps();
  items_.resize(program.most_items);
}

void Cursor::fail_mismatch() { fail("the trace does not match its PTX"); }

void Cursor::load_more() {
  const std::span<const Word> words = stream_->next({position_, end_});
  position_ = words.data();
  end_ = position_ + words.size();
}

Cursor::Match Cursor::match(const Region& region) {
  prefetch(position_, std::min<size_t>(end_ - position_, 2 * latest_ + 32) * sizeof(Word));
  const Word* at = position_;
  const LaneMask lanes = Item(at).lanes();
  uint32_t* slot = items_.data();
  uint64_t instructions = 0;
  for (const Region::Member& member : region.members) {
    if (at == end_ && !has_all_ && stream_->has_more()) return Match::needs_more;
    const Item step(at);
    if (at == end_ || step.kind() != ItemKind::step || step.block() != member.block) {
      if (!member.optional) return Match::no;
      slot = std::fill_n(slot, member.items, 0);
      continue;
    }
    if (!member.optional && step.lanes() != lanes && !region.has_fallback) return Match::no;
    at += step.size();
    instructions += member.ptx_instructions;
    for (const uint32_t* end = slot + member.items; slot != end; ++slot) {
      if (at == end_) return Match::no;
      *slot = at - position_;
      at += Item(at).size();
      while (belongs_to_previous(at)) at += Item(at).size();
    }
  }
  latest_ = at - position_;
  latest_item_ = 0;
  for (uint32_t& item : std::span(items_.data(), slot)) item = item == 0 ? 0 : latest_ - item;
  position_ = at;
  region_ = &region;
  lanes_ = lanes;
  ptx_instructions_ += instructions;
  return Match::yes;
}

/// Of the lanes with one address, one succeeds in each round. If the block's other warps
/// want that address too, on average half of them win first.
void Cursor::continue_swap() {
  const Region* retry = &program_->regions[region_->retry_region];
  if (region_ != retry) {
    const Op& swap = program_->ops[retry[1].first_op];
    const int lanes = most_lanes_with_one_address(access(swap));
    retries_ = lanes > 1 ? lanes * ((swap.detail != 0 ? block_warps_ : 1) + 1) / 2 - 1 : 0;
  } else {
    --retries_;
  }
  region_ = retries_ > 0 ? retry : retry + 1;
}

Cursor::Status Cursor::advance() {
  if (region_ != nullptr && region_->retry_region != 0) [[unlikely]] {
    continue_swap();
    return Status::entered;
  }
  for (;;) {
    if (position_ == end_) {
      region_ = nullptr;
      if (has_all_) return Status::finished;
      if (!stream_->has_more()) return stream_->is_complete() ? Status::finished : Status::starved;
      load_more();
      continue;
    }
    const Word block = Item(position_).block();
    if (block >= program_->region_at.size() || program_->region_at[block] == kNoItem)
      fail_mismatch();
    const Region* region = &program_->regions[program_->region_at[block]];
    Match outcome = match(*region);
    while (outcome == Match::no && region->has_fallback) outcome = match(*++region);
    if (outcome == Match::no) fail_mismatch();
    if (outcome == Match::needs_more) {
      load_more();
    } else if (region->first_op != region->end_op) {
      return Status::entered;
    }
  }
}

}  // namespace warpsim::lower
