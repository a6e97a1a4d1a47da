#include "timing/sm/bulk_copier.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {
namespace {

/// An estimate.
constexpr size_t kCachedMaps = 32;
/// A multicast's other receivers hear of its data in pieces of this size.
constexpr uint32_t kForwardedBytes = 1024;

}  // namespace

bool BulkCopier::push(Warp& warp, const lower::Op& op, Cycle now) {
  Copy copy;
  uint32_t last = 0;
  warp.cursor.for_each_part(op, [&](trace::Item part) {
    if (part.kind() == trace::ItemKind::box) return copy.boxes.push_back(part.box());
    copy.direction = static_cast<Direction>(op.detail);
    copy.reduces = op.action == lower::Action::bulk_reduction;
    copy.owner = {warp.slot, 0, warp.kernel->index};
    copy.ready = now + sm_.layout.profile.bulk.latency;
    copy.place = sm_.async->cluster.place_of(warp);
    for (const trace::Word key : part.signals())
      copy.signals.push_back(sm_.load_store.handshakes.address(warp, key, Message::Kind::signal));
    if (copy.direction == Direction::store)
      copy.group = sm_.async->groups(warp.slot, lower::Awaited::copies).add();
    ++warp.kernel->unanswered_stores;
    queue_.push_back(last = copies_.add(std::exchange(copy, {})));
    if (queue_.size() == 1) schedule(now);
  });
  if (last == 0 || std::ssize(queue_) <= sm_.layout.profile.bulk.queue) return true;
  copies_[last].holds_warp = true;
  return false;
}

void BulkCopier::schedule(Cycle earliest) {
  next_event_ = std::max({earliest, free_at_, copies_[queue_.front()].ready});
  sm_.async->wake_at(next_event_);
}

void BulkCopier::step(Cycle now) {
  next_event_ = kNever;
  const Copy& copy = copies_[queue_.front()];
  for (bool has_requested = false; !has_requested;) {
    if (walk_.is_done()) {
      if (next_box_ == copy.boxes.size()) break;
      walk_ = BoxWalk(copy.boxes[next_box_++]);
    } else if (walk_.box().is_map) {
      if (!look_up_map(copy, now)) return;
      walk_ = {};
    } else {
      if (!request(queue_.front(), now)) return;
      walk_.advance();
      has_requested = true;
    }
  }
  if (walk_.is_done() && next_box_ == copy.boxes.size()) end_requests(now);
  if (!queue_.empty()) schedule(now + 1);
}

bool BulkCopier::look_up_map(const Copy& copy, Cycle now) {
  const Line line = walk_.line();
  const bool only_fetches = copy.direction == Direction::prefetch_map;
  if (const auto known = std::ranges::find(maps_, line, &CachedMap::line); known != maps_.end())
    return known->has_arrived || only_fetches;
  const uint32_t slice = sm_.port.slice_for(line, false);
  if (!sm_.port.can_request(slice)) return false;
  if (maps_.size() == kCachedMaps) maps_.pop_front();
  maps_.push_back({line, false});
  sm_.port.request(slice, {.line = line, .token = CrossbarPort::kBulk, .sectors = kAllSectors},
                   now);
  return only_fetches;
}

bool BulkCopier::request(uint32_t id, Cycle now) {
  using Kind = Message::Kind;
  const config::Profile& profile = sm_.layout.profile;
  Copy& copy = copies_[id];
  copy.receivers = walk_.box().receivers;
  const SectorMask sectors = touched_sectors(walk_.words());
  const auto count = static_cast<uint8_t>(std::popcount(sectors));
  if (copy.direction == Direction::to_peer) {
    sm_.async->cluster.send_to(copy.place.sm_of(std::countr_zero(copy.receivers)),
                               {.value = walk_.bytes(), .kind = Kind::peer_copy}, now);
    free_at_ =
        now + std::max(profile.bulk.row_interval, walk_.bytes() / profile.cluster.bytes_per_cycle);
  } else {
    const bool writes = copy.direction == Direction::store;
    const uint32_t slice = sm_.port.slice_for(walk_.line(), writes);
    if (!sm_.port.can_request(slice)) return false;
    const AtomicWork work{count, 1, AtomicWork::Operands::whole_sectors, false, false};
    sm_.port.request(slice,
                     {.line = walk_.line(),
                      .token = CrossbarPort::kBulk | id,
                      .value = copy.reduces ? std::bit_cast<uint32_t>(work)
                               : writes     ? walk_.words()
                                            : 0,
                      .kind = copy.reduces ? Kind::reduction
                              : writes     ? Kind::write
                                           : Kind::read,
                      .sectors = sectors,
                      .is_data = true},
                     now);
    ++copy.unfinished;
    // It takes turns at the crossbar with the load/store unit.
    free_at_ = std::max(now + profile.bulk.row_interval, sm_.port.free_at());
  }
  sm_.counters[Counter::bulk_bytes] += int64_t{count} * kSectorBytes;
  return true;
}

void BulkCopier::end_requests(Cycle now) {
  const uint32_t id = queue_.front();
  queue_.pop_front();
  next_box_ = 0;
  // A wait for a store ends once it is on its way.
  if (const Copy& copy = copies_[id]; copy.direction == Direction::store)
    sm_.async->finish(copy.owner.slot, lower::Awaited::copies, copy.group);
  end_part(id, now);
  const int64_t room = sm_.layout.profile.bulk.queue;
  if (std::ssize(queue_) < room) return;
  if (const Copy& admitted = copies_[queue_[room - 1]]; admitted.holds_warp) {
    Warp& warp = sm_.warp(admitted.owner.slot);
    warp.core->resume(warp, now, Counter::stall_memory_queue);
  }
}

[[gnu::noinline]] void BulkCopier::receive(const Message& answer) {
  const uint32_t id = answer.token & ~CrossbarPort::kBulk;
  if (id == 0) {
    const auto map = std::ranges::find(maps_, answer.line, &CachedMap::line);
    if (map != maps_.end()) map->has_arrived = true;
    return;
  }
  Cycle complete = answer.arrives;
  if (Copy& copy = copies_[id]; copy.direction == Direction::load) {
    const uint32_t bytes = std::popcount(answer.sectors) * kSectorBytes;
    complete = take_in(bytes, answer.arrives);
    copy.bytes_to_forward += bytes;
    if (copy.bytes_to_forward >= kForwardedBytes) forward(copy, answer.arrives);
  }
  end_part(id, complete);
}

Cycle BulkCopier::take_in(uint32_t bytes, Cycle now) {
  const Tick duration = to_ticks(bytes) / sm_.layout.profile.bulk.bytes_per_cycle;
  return to_cycle(intake_.reserve(to_ticks(now), duration) + duration - 1);
}

void BulkCopier::forward(Copy& copy, Cycle now) {
  const uint32_t bytes = std::exchange(copy.bytes_to_forward, 0);
  for (const uint32_t rank : SetBits(copy.receivers & low_bits(copy.place.size))) {
    if (rank != copy.place.rank && bytes > 0)
      sm_.async->cluster.send_to(copy.place.sm_of(rank),
                                 {.value = bytes, .kind = Message::Kind::multicast}, now);
  }
}

void BulkCopier::end_part(uint32_t id, Cycle complete) {
  Copy& copy = copies_[id];
  copy.complete = std::max(copy.complete, complete);
  if (--copy.unfinished == 0) sm_.async->at(copy.complete + 1, [this, id] { finish(id); });
}

void BulkCopier::finish(uint32_t id) {
  Copy copy = copies_.take(id);
  forward(copy, sm_.now());
  for (const Message& signal : copy.signals) sm_.load_store.handshakes.signal(signal, sm_.now());
  --sm_.kernel(copy.owner).unanswered_stores;
}

}  // namespace warpsim::timing
