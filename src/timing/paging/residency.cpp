#include "timing/paging/residency.hpp"

namespace warpsim::timing {
namespace {

using trace::kManagedPageBytes;

constexpr uint64_t kPagesPerBlock = 32;

uint64_t page_at(uint64_t address) { return PageTable::page_of(address / kLineBytes); }

SetBits<Places> gpus_among(Places places) { return SetBits(places / bit_of(0)); }

}  // namespace

Residency::Residency(const config::Profile& profile, PageTable& table, Fabric& fabric)
    : profile_(profile), pages_(table.pages), fabric_(fabric), gpus_(fabric.network().gpus()) {}

template <typename Test>
PageMask Residency::select(uint64_t block, PageMask pages, Test test) const {
  PageMask selected = 0;
  for (const int index : SetBits(pages)) selected |= (test(block + index) ? 1U : 0U) << index;
  return selected;
}

void Residency::allocate(uint64_t address, uint64_t bytes) {
  const uint64_t first = page_at(address);
  const uint64_t count = ceil_div(bytes, kManagedPageBytes);
  pages_.resize(std::max(pages_.size(), first + count));
  notes_.resize(pages_.size());
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t used = std::min(bytes - i * kManagedPageBytes, kManagedPageBytes);
    pages_[first + i].is_allocated = true;
    notes_[first + i] = {first + i - i % kPagesPerBlock,
                         static_cast<uint32_t>(round_up(used, profile_.host.page_size))};
  }
}

void Residency::release(uint64_t address, uint64_t bytes) {
  for (const Move& part : moves_for(address, bytes, trace::kHost, true)) {
    for (const int index : SetBits(part.pages)) {
      set_copies(part.block + index, 0);
      pages_[part.block + index].is_allocated = false;
      publish(part.block + index);
    }
    for (int device = 0; device < std::ssize(gpus_); ++device) forget_if_gone(device, part.block);
  }
}

void Residency::advise(const trace::Transfer& range, trace::Advice advice) {
  for (const Move& part : moves_for(range.to, range.bytes, range.to_device, false)) {
    for (const int index : SetBits(part.pages)) {
      const uint64_t page = part.block + index;
      Notes& notes = notes_[page];
      switch (advice) {
        using enum trace::Advice;
        case read_mostly: notes.is_read_mostly = true; break;
        case not_read_mostly:
          notes.is_read_mostly = false;
          set_copies(page, pages_[page].copies & -pages_[page].copies);
          break;
        case preferred_location: notes.preferred = part.to; break;
        case no_preferred_location: notes.preferred.reset(); break;
        case accessed_by: notes.accessed_by |= bit_of(part.to); break;
        case not_accessed_by: notes.accessed_by &= ~bit_of(part.to);
      }
      pages_[page].mapped = 0;
      publish(page);
    }
  }
}

void Residency::set_fixed_bytes(int device, uint64_t bytes) {
  Gpu& gpu = gpus_[device];
  gpu.fixed_bytes = bytes;
  gpu.peak_bytes = std::clamp<uint64_t>(
      bytes + gpu.managed_bytes, gpu.peak_bytes,
      std::max<uint64_t>({gpu.peak_bytes, bytes, static_cast<uint64_t>(profile_.dram.size)}));
}

std::vector<Move> Residency::moves_for(uint64_t address, uint64_t bytes, int to,
                                       bool writes) const {
  std::vector<Move> moves;
  if (bytes == 0 || !trace::is_managed_address(address)) return moves;
  const uint64_t end = std::min<uint64_t>(page_at(address + bytes - 1) + 1, pages_.size());
  for (uint64_t page = page_at(address); page < end; ++page) {
    if (!pages_[page].is_allocated) continue;
    if (moves.empty() || moves.back().block != block_of(page))
      moves.push_back({block_of(page), 0, to, writes ? ~PageMask{0} : 0});
    moves.back().pages |= PageMask{1} << (page - block_of(page));
  }
  return moves;
}

PageMask Residency::pages_in(uint64_t block) const {
  return select(
      block, low_bits(std::min(pages_.size() - block, kPagesPerBlock)),
      [&](uint64_t page) { return pages_[page].is_allocated && block_of(page) == block; });
}

PageMask Residency::untouched(uint64_t block) const {
  return select(block, pages_in(block), [&](uint64_t page) { return pages_[page].copies == 0; });
}

PageMask Residency::held_by(int place, uint64_t block) const {
  return select(block, pages_in(block),
                [&](uint64_t page) { return (pages_[page].copies & bit_of(place)) != 0; });
}

PageMask Residency::needed(const Move& move) const {
  return select(move.block, move.pages & pages_in(move.block), [&](uint64_t page) {
    const Places copies = pages_[page].copies;
    return !pages_[page].is_moving &&
           ((move.written >> (page - move.block) & 1) != 0 ? copies != bit_of(move.to)
                                                           : (copies & bit_of(move.to)) == 0);
  });
}

bool Residency::can_reach(int device, int place) const {
  return place == trace::kHost || fabric_.network().connects(device, place);
}

bool Residency::prefers_elsewhere(uint64_t page, int device) const {
  const Notes& notes = notes_[page];
  return (pages_[page].mapped & bit_of(device)) != 0 ||
         (!notes.is_read_mostly && notes.preferred && can_reach(device, *notes.preferred) &&
          (pages_[page].copies & ~bit_of(*notes.preferred)) == 0);
}

bool Residency::map_remotely(uint64_t page, int device, bool writes) {
  PageTable::Page& entry = pages_[page];
  if (!prefers_elsewhere(page, device) || (writes && std::popcount(entry.copies) > 1)) return false;
  if (entry.copies == 0) {
    const Move populate{block_of(page), PageMask{1} << (page - block_of(page)),
                        notes_[page].preferred.value_or(trace::kHost)};
    if (!has_room(populate)) return false;
    depart(populate);
    arrive(populate);
  }
  entry.mapped |= bit_of(device);
  publish(page);
  return true;
}

bool Residency::has_room(const Move& move) const {
  if (move.to == trace::kHost) return true;
  const Gpu& gpu = gpus_[move.to];
  uint64_t bytes = gpu.fixed_bytes + gpu.managed_bytes;
  const PageMask coming = move.pages & ~held_by(move.to, move.block);
  for (const int index : SetBits(coming)) bytes += notes_[move.block + index].bytes;
  return coming == 0 || std::cmp_less_equal(bytes, profile_.dram.size);
}

std::optional<Move> Residency::victim_for(const Move& move) const {
  std::optional<Move> own;
  for (const auto& entry : gpus_[move.to].block_by_age) {
    const uint64_t block = entry.second;
    const PageMask pages = select(block, held_by(move.to, block),
                                  [&](uint64_t page) { return !pages_[page].is_moving; });
    if (pages != 0 && block != move.block) return Move{block, pages};
    if (pages != 0) own = {block, pages};
  }
  return own;
}

void Residency::set_copies(uint64_t page, Places copies) {
  const Places before = std::exchange(pages_[page].copies, copies);
  pages_[page].mapped = 0;
  for (const int device : gpus_among(before & ~copies))
    gpus_[device].managed_bytes -= notes_[page].bytes;
  for (const int device : gpus_among(copies & ~before))
    gpus_[device].managed_bytes += notes_[page].bytes;
}

void Residency::forget_if_gone(int device, uint64_t block) {
  Gpu& gpu = gpus_[device];
  if (!gpu.age_of_block.contains(block) || held_by(device, block) != 0) return;
  gpu.block_by_age.erase(gpu.age_of_block.extract(block).mapped());
}

Residency::Sources Residency::depart(const Move& move) {
  Sources sources;
  Places left = 0;
  for (const int index : SetBits(move.pages)) {
    PageTable::Page& page = pages_[move.block + index];
    const Notes& notes = notes_[move.block + index];
    if (page.copies != 0 && (page.copies & bit_of(move.to)) == 0) {
      int source = page.first_holder();
      for (const int peer : gpus_among(page.copies)) {
        if (move.to != trace::kHost && fabric_.network().uses_nvlink(peer, move.to)) source = peer;
      }
      sources[source] += notes.bytes;
    }
    left |= page.copies;
    set_copies(move.block + index,
               bit_of(move.to) |
                   (notes.is_read_mostly && (move.written >> index & 1) == 0 ? page.copies : 0));
    page.is_moving = true;
    ++moving_pages_;
  }
  for (const int device : gpus_among(left)) forget_if_gone(device, move.block);
  for (const auto& [source, bytes] : sources) {
    if (source != trace::kHost)
      fabric_.hub(source).counters[Counter::migrated_out_bytes] += static_cast<int64_t>(bytes);
    if (move.to != trace::kHost)
      fabric_.hub(move.to).counters[Counter::migrated_in_bytes] += static_cast<int64_t>(bytes);
  }
  if (move.to == trace::kHost) return sources;
  Gpu& gpu = gpus_[move.to];
  gpu.block_by_age.erase(std::exchange(gpu.age_of_block[move.block], ++arrivals_));
  gpu.block_by_age[arrivals_] = move.block;
  set_fixed_bytes(move.to, gpu.fixed_bytes);
  return sources;
}

Residency::Sources Residency::evict(const Move& victim, int device) {
  uint64_t travelling = 0;
  stats::Counters& counters = fabric_.hub(device).counters;
  for (const int index : SetBits(victim.pages)) {
    PageTable::Page& page = pages_[victim.block + index];
    const uint32_t bytes = notes_[victim.block + index].bytes;
    const Places others = page.copies & ~bit_of(device);
    counters[Counter::evicted_bytes] += bytes;
    travelling += others == 0 ? bytes : 0;
    set_copies(victim.block + index, others != 0 ? others : bit_of(trace::kHost));
    page.is_moving = true;
    ++moving_pages_;
  }
  forget_if_gone(device, victim.block);
  counters[Counter::migrated_out_bytes] += static_cast<int64_t>(travelling);
  return travelling == 0 ? Sources{} : Sources{{device, travelling}};
}

void Residency::arrive(const Move& move) {
  for (const int index : SetBits(move.pages)) {
    pages_[move.block + index].is_moving = false;
    --moving_pages_;
    publish(move.block + index);
  }
}

/// Maps a page for the GPUs that it is accessed by, and lets every request for it try again.
void Residency::publish(uint64_t page) {
  PageTable::Page& entry = pages_[page];
  if (entry.is_moving) return;
  for (const int device : gpus_among(entry.copies != 0 ? notes_[page].accessed_by : 0))
    entry.mapped |= can_reach(device, entry.first_holder()) ? bit_of(device) : 0;
  for (int device = 0; device < std::ssize(gpus_); ++device) fabric_.hub(device).replay(page);
}

}  // namespace warpsim::timing
