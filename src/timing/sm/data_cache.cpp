#include "timing/sm/data_cache.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {
namespace {

/// Set in a token that holds a ticket. Other tokens hold the way that is being filled.
constexpr uint32_t kTicket = 1U << 31;

/// In place of a warp's slot, for the lines of stores.
constexpr uint16_t kNoOwner = UINT16_MAX;

AtomicWork atomic_work(const LineAccess& access, uint8_t float_bytes) {
  using enum AtomicWork::Operands;
  return {.updates = access.updates,
          .chain = access.longest_chain,
          .operands = !access.fills_passes            ? parts_of_sectors
                      : float_bytes == sizeof(double) ? sectors_of_doubles
                                                      : whole_sectors,
          .fits_in_header = access.updates == 1 && std::popcount(access.filled) <= 2,
          .adds_floats = float_bytes != 0};
}

}  // namespace

void DataCache::reset(int64_t bytes) {
  const config::Profile::L1& l1 = sm_.layout.profile.l1;
  const CacheShape shape(bytes, l1.ways);
  if (!cache_ || cache_->shape() != shape) {
    cache_.emplace(shape, "l1.replacement", l1.replacement);
    if (tells_schedulers_) owners_.resize(shape.bytes() / kLineBytes + 1);
  }
  invalidate();
}

void DataCache::invalidate() {
  cache_->invalidate();
  if (observer_ != nullptr) observer_->stack.clear();
}

DataCache::Cache::Way DataCache::find_room(const Cache::Lookup& lookup, uint16_t slot) {
  if (lookup.way == 0) {
    return tells_schedulers_ ? insert_and_tell(lookup, slot)
                             : cache_->insert(lookup, [](const CacheLine&) {});
  }
  cache_->touch(lookup.way);
  return lookup.way;
}

[[gnu::noinline]] DataCache::Cache::Way DataCache::insert_and_tell(const Cache::Lookup& absent,
                                                                   uint16_t slot) {
  if (slot != kNoOwner) sm_.warp(slot).core->watcher().on_miss(sm_.warp(slot).index, absent.line);
  std::optional<Line> evicted;
  const Cache::Way way =
      cache_->insert(absent, [&](const CacheLine& victim) { evicted = victim.line; });
  const uint16_t owner = std::exchange(owners_[way], slot);
  if (evicted && owner != kNoOwner)
    sm_.warp(owner).core->watcher().on_eviction(sm_.warp(owner).index, *evicted);
  return way;
}

void DataCache::request(uint32_t slice, Message message, Ticket ticket, Cycle now) {
  sm_.expect(ticket);
  message.token = kTicket | std::bit_cast<uint32_t>(ticket);
  sm_.port.request(slice, message, now);
}

bool DataCache::load(const LineAccess& access, bool keeps, Ticket ticket, Cycle now) {
  const Cache::Lookup lookup = keeps ? cache_->find(access.line, access.line) : Cache::Lookup{};
  static constexpr CacheLine kAbsent{};
  const CacheLine& known = lookup.way != 0 ? (*cache_)[lookup.way] : kAbsent;
  const SectorMask missing = access.sectors & ~known.valid;
  const SectorMask to_fetch = missing & ~known.pending;
  const uint32_t slice = to_fetch != 0 ? sm_.port.slice_for(access.line, false) : 0;
  if (to_fetch != 0 && !sm_.port.can_request(slice)) return false;

  sm_.counters[Counter::l1_load_sectors] += std::popcount(access.sectors);
  sm_.counters[Counter::l1_load_hits] += std::popcount(access.sectors) - std::popcount(to_fetch);
  if (observer_ != nullptr) [[unlikely]]
    observer_->load(access, keeps);
  const Cache::Way way = keeps ? find_room(lookup, ticket.slot) : 0;
  if (missing == 0) return true;
  const Message fetch{.line = access.line, .token = way, .sectors = to_fetch, .is_data = true};
  if (way == 0) {
    request(slice, fetch, ticket, now);
    return true;
  }
  sm_.expect(ticket);
  cache_->wait(way, missing, ticket);
  (*cache_)[way].pending |= missing;
  if (to_fetch != 0) sm_.port.request(slice, fetch, now);
  return true;
}

bool DataCache::write(const LineAccess& access, Message::Kind kind, bool keeps, uint8_t float_bytes,
                      Ticket ticket, Cycle now) {
  const uint32_t slice = sm_.port.slice_for(access.line, true);
  if (!sm_.port.can_request(slice)) return false;
  const bool is_store = kind == Message::Kind::write;
  if (kind != Message::Kind::atomic) ++sm_.kernel(ticket).unanswered_stores;
  const Cache::Lookup lookup = cache_->find(access.line, access.line);
  if (observer_ != nullptr) [[unlikely]]
    observer_->write(access, is_store && keeps);
  if (is_store && keeps) {
    if (const Cache::Way way = find_room(lookup, kNoOwner); way != 0)
      (*cache_)[way].valid |= full_sectors(access.filled);
  } else if (lookup.way != 0) {
    (*cache_)[lookup.way].valid &= ~access.sectors;
  }
  request(slice,
          {.line = access.line,
           .value =
               is_store ? access.filled : std::bit_cast<uint32_t>(atomic_work(access, float_bytes)),
           .kind = kind,
           .sectors = access.sectors,
           .is_data = true},
          ticket, now);
  return true;
}

void DataCache::receive(const Message& answer, Cycle ready) {
  if ((answer.token & kTicket) != 0) {
    const auto ticket = std::bit_cast<Ticket>(answer.token & ~kTicket);
    if (answer.kind == Message::Kind::done) --sm_.kernel(ticket).unanswered_stores;
    return sm_.resolve(ticket, ready);
  }
  cache_->fill(answer.token, answer.sectors, [&](Ticket ticket) { sm_.resolve(ticket, ready); });
}

}  // namespace warpsim::timing
