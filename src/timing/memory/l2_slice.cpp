#include "timing/memory/l2_slice.hpp"

#include <utility>

#include "base/instruction_set.hpp"

namespace warpsim::timing {
namespace {

using Kind = Message::Kind;

/// Set in the token of a request that has no way, whose token names an entry of `passing_`.
constexpr uint32_t kPassing = 1U << 31;

int count(SectorMask sectors) { return std::popcount(sectors); }
bool is_atomic(Kind kind) { return kind == Kind::atomic || kind == Kind::reduction; }

AtomicWork work_of(const Message& request) {
  return std::bit_cast<AtomicWork>(is_atomic(request.kind) ? request.value : 0);
}

/// As measured on an H100, the header of anything but a read takes a cycle and a half.
Tick input_time(const Message& request) {
  const bool has_long_header = request.kind != Kind::read && !request.is_combined;
  return to_ticks(flits_of(request)) + (has_long_header ? kTicksPerCycle / 2 : 0);
}

}  // namespace

L2Slice::L2Slice(const Layout& layout, uint32_t index, L2Observer* observer)
    : Component(layout.slice(index)),
      layout_(layout),
      observer_(observer),
      partition_(index / layout.slices_per_partition()),
      twin_(layout.slice((index + layout.slices_per_partition()) % layout.profile.l2.slices)),
      cache_(shape_of(layout.profile), "l2.replacement", layout.profile.l2.replacement),
      written_(cache_.shape().bytes() / kLineBytes + 1),
      dram_credits_(layout.profile.l2.pending_requests),
      period_(layout.period(layout.profile.clock.l2)),
      sector_time_(period_ * kSectorBytes / layout.profile.l2.bytes_per_cycle),
      far_sector_time_(period_ * kSectorBytes / layout.profile.l2.far_bytes_per_cycle) {}

void L2Slice::prepare(std::span<const Message> arrivals) const {
  passing_.prepare(arrivals.size());
  if (cache_.prepare_all(arrivals.size())) return;
  size_t answers = 0;
  for (const Message& message : arrivals) {
    answers += message.kind >= Kind::data ? 1 : 0;
    if (message.kind == Kind::data && (message.token & kPassing) == 0 && message.token != 0)
      cache_.prepare_fill(message.token);
  }
  // Each answer lets about one blocked request go on, and new ones queue behind the rest.
  const auto for_each_served = [&](auto prepare_one) {
    std::for_each_n(blocked_.begin(), std::min(answers, blocked_.size()), prepare_one);
    if (blocked_.size() > answers) return;
    for (const Message& message : arrivals) {
      if (message.kind < Kind::data) prepare_one(message);
    }
  };
  for_each_served(
      [&](const Message& request) { cache_.prepare_prints(layout_.rank_in_slice(request.line)); });
  for_each_served([&](const Message& request) {
    cache_.prepare_way(request.line, layout_.rank_in_slice(request.line));
  });
}

Cycle L2Slice::advance(std::span<const Message> arrivals, Cycle /*end*/) {
  run_natively([&] { handle(arrivals); });
  return kNever;
}

void L2Slice::handle(std::span<const Message> arrivals) {
  prepare(arrivals);
  for (const Message& message : arrivals) {
    const Cycle now = message.arrives;
    if (message.kind == Kind::invalidate) {
      drop(message.line);
    } else if (message.kind == Kind::data || message.kind == Kind::done) {
      receive_answer(message, now);
      while (!blocked_.empty() && serve(blocked_.front(), now)) blocked_.pop_front();
    } else if (!blocked_.empty() || !serve(message, now)) {
      blocked_.push_back(message);
    }
  }
}

bool L2Slice::serve(const Message& request, Cycle now) {
  const uint64_t rank = layout_.rank_in_slice(request.line);
  const Cache::Lookup lookup = cache_.find(request.line, rank);
  const SectorMask present = lookup.way != 0 ? cache_[lookup.way].valid : 0;
  const bool hits = (request.sectors & ~present) == 0;
  if (!hits && dram_credits_ <= 0) return false;

  if (request.is_data)
    footprint_.touch(rank, request.sectors, request.kind == Kind::write ? 0 : present);
  if (request.from != twin_) {
    count_request(request, now);
    now = to_cycle(input_.reserve(to_ticks(now), input_time(request)));
  }
  const bool is_home =
      twin_ == id() || (hits && request.kind == Kind::read) ||
      layout_.partition_of_controller(layout_.dram_spot(request.line).place) == partition_;
  if (request.kind != Kind::read && !is_home) {
    pass_to_home(request, lookup, now);
  } else if (request.kind == Kind::write) {
    write(request, lookup, now);
  } else {
    read(request, lookup, is_home, now);
  }
  return true;
}

void L2Slice::count_request(const Message& request, Cycle now) {
  const int sectors = !request.is_data || request.is_combined ? 0
                      : is_atomic(request.kind)               ? work_of(request).updates
                                                              : count(request.sectors);
  counters[Counter::l2_sectors] += sectors;
  note(&ActivitySample::l2_sectors, now, sectors);
  if (request.kind == Kind::write) counters[Counter::l2_write_sectors] += sectors;
  if (is_atomic(request.kind)) counters[Counter::l2_atomic_sectors] += sectors;
  if (observer_ != nullptr) [[unlikely]]
    observer_->request(request, sectors, now);
}

void L2Slice::pass_to_home(const Message& request, const Cache::Lookup& lookup, Cycle now) {
  // A write leaves a copy in this partition, but only the home knows an atomic's result.
  if (is_atomic(request.kind)) {
    if (lookup.way != 0) cache_[lookup.way].valid &= ~request.sectors;
  } else if (const Cache::Way way = find_room(lookup, now); way != 0) {
    cache_[way].valid |= full_sectors(request.value);
  }
  Message forwarded = request;
  const Kind reply_as = request.kind == Kind::atomic ? Kind::read : Kind::write;
  forwarded.token = kPassing | passing_.add({request.token, request.from, reply_as, request.sectors,
                                             work_of(request)});
  send_to_twin(forwarded, request.is_combined ? 0 : request.sectors, layout_.far.out, now);
}

void L2Slice::write(const Message& request, const Cache::Lookup& lookup, Cycle now) {
  if (!request.is_combined) now = access(request.sectors, now);
  // A miss takes a line without fetching it.
  if (const Cache::Way way = find_room(lookup, now); way != 0) {
    CacheLine& line = cache_[way];
    line.valid |= full_sectors(request.value);
    if ((request.sectors & ~line.valid) != 0) {
      written_[way] = (line.has_written ? written_[way] : 0) | request.value;
      line.has_written = true;
      line.valid |= full_sectors(written_[way]);
    }
    mark_dirty(line, request.sectors, request.from, now);
    line.copied |= request.from == twin_;
  } else {
    send_to_dram({.line = request.line, .kind = Kind::write, .sectors = request.sectors}, now);
  }
  answer(request.line, 0, {request.token, request.from, Kind::write, request.sectors}, now);
}

void L2Slice::read(const Message& request, const Cache::Lookup& lookup, bool is_home, Cycle now) {
  const Waiter waiter{request.token, request.from, request.kind, request.sectors, work_of(request)};
  const Cache::Way way = find_room(lookup, now);
  Message fetch{
      .line = request.line, .token = way, .sectors = request.sectors, .is_data = request.is_data};
  if (way == 0) {
    fetch.token = kPassing | passing_.add(waiter);
  } else {
    CacheLine& line = cache_[way];
    if (request.from == twin_ && request.kind == Kind::read) line.copied = true;
    const SectorMask missing = request.sectors & ~line.valid;
    if (missing == 0) return answer(request.line, way, waiter, now);
    cache_.wait(way, missing, waiter);
    fetch.sectors = missing & ~line.pending;
    if (is_home) fetch.sectors = widened_for_fetch(fetch.sectors) & ~(line.valid | line.pending);
    line.pending |= fetch.sectors;
  }
  if (fetch.sectors == 0) return;
  if (!is_home) return send_to_twin(fetch, 0, layout_.far.out, now);
  if (request.is_data) counters[Counter::l2_misses] += count(fetch.sectors & request.sectors);
  send_to_dram(fetch, now);
}

void L2Slice::receive_answer(const Message& message, Cycle now) {
  if (message.from != twin_) ++dram_credits_;
  if ((message.token & kPassing) != 0) {
    answer(message.line, 0, passing_.take(message.token & ~kPassing), now);
  } else if (message.kind == Kind::data && message.token != 0) {
    cache_.fill(message.token, message.sectors,
                [&](const Waiter& waiter) { answer(message.line, message.token, waiter, now); });
  }
}

void L2Slice::answer(Line line, Cache::Way way, const Waiter& waiter, Cycle now) {
  if (waiter.kind == Kind::read) now = read_out(line, waiter.sectors, now);
  if (is_atomic(waiter.kind)) {
    now = update_atomically(line, waiter, now);
    if (way != 0) {
      mark_dirty(cache_[way], waiter.sectors, waiter.requester, now);
    } else {
      send_to_dram({.line = line, .kind = Kind::write, .sectors = waiter.sectors}, now);
    }
  }
  const bool has_data = waiter.kind == Kind::read || waiter.kind == Kind::atomic;
  const Message reply{.line = line,
                      .token = waiter.token,
                      .value = std::bit_cast<uint32_t>(waiter.work),
                      .kind = has_data ? Kind::data : Kind::done,
                      .sectors = waiter.sectors};
  if (waiter.requester == twin_)
    return send_to_twin(reply, has_data ? waiter.sectors : 0, layout_.far.back, now);
  send(waiter.requester, now + layout_.crossbar.back, reply);
}

L2Slice::Cache::Way L2Slice::find_room(const Cache::Lookup& lookup, Cycle now) {
  if (lookup.way != 0) {
    cache_.touch(lookup.way);
    return lookup.way;
  }
  return cache_.insert(lookup, [&](const CacheLine& victim) {
    if (victim.dirty == 0) return;
    // DRAM takes whole sectors, so it is first asked for the rest of one that is partly written.
    if (const SectorMask partial = victim.dirty & ~victim.valid; partial != 0)
      send_to_dram({.line = victim.line, .sectors = partial}, now);
    send_to_dram({.line = victim.line, .kind = Kind::write, .sectors = victim.dirty}, now);
  });
}

void L2Slice::mark_dirty(CacheLine& line, SectorMask sectors, ComponentId writer, Cycle now) {
  line.dirty |= sectors;
  if (!line.copied || writer == twin_) return;
  line.copied = false;
  send_to_twin({.line = line.line, .kind = Kind::invalidate}, 0, layout_.far.out, now);
}

Cycle L2Slice::access(SectorMask sectors, Cycle now) {
  const Tick duration = std::max(period_, count(sectors) * sector_time_);
  busy_ += duration;
  return to_cycle(port_.reserve(to_ticks(now), duration));
}

Cycle L2Slice::read_out(Line line, SectorMask sectors, Cycle now) {
  Read& latest = reads_[layout_.rank_in_slice(line) % reads_.size()];
  const bool joins = latest.line == line && latest.begins >= now &&
                     (sectors & ~latest.sectors) == 0 &&
                     latest.served < layout_.profile.l2.merged_reads;
  if (!joins) latest = {line, access(sectors, now), sectors};
  ++latest.served;
  return latest.begins;
}

/// Returns when the update is done.
Cycle L2Slice::update_atomically(Line line, const Waiter& waiter, Cycle now) {
  // As measured on an H100: quarter cycles per update, by AtomicWork::Operands.
  constexpr std::array<int64_t, 3> kQuarters{4, 5, 8};
  const AtomicWork& work = waiter.work;
  const Tick chain = work.adds_floats ? work.chain * layout_.profile.l2.atomic_cycles * period_ : 0;
  // The chains of two sectors can overlap.
  const Tick duration =
      std::max(work.updates * kQuarters[std::to_underlying(work.operands)] * period_ / 4,
               work.chain > 1 ? chain / 2 : 0);
  Tick start = atomic_unit_.reserve(to_ticks(access(waiter.sectors, now)), duration);
  if (!work.adds_floats) return to_cycle(start + duration);
  if (float_update_.line == line && (float_update_.sectors & waiter.sectors) != 0)
    start = std::max(start, float_update_.done);
  float_update_ = {line, waiter.sectors, start + chain};
  return to_cycle(start + std::max(duration, chain));
}

SectorMask L2Slice::widened_for_fetch(SectorMask sectors) const {
  const int64_t bytes = layout_.profile.l2.fetch_size;
  if (bytes > kSectorBytes) sectors |= (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1;
  return bytes == kLineBytes && sectors != 0 ? kAllSectors : sectors;
}

void L2Slice::send_to_dram(const Message& message, Cycle now) {
  --dram_credits_;
  send(layout_.controller(layout_.dram_spot(message.line).place), now + layout_.dram.out, message);
}

void L2Slice::send_to_twin(const Message& message, SectorMask carried, Cycle latency, Cycle now) {
  counters[Counter::l2_far_sectors] += count(carried);
  if (carried != 0)
    now = to_cycle(far_port_.reserve(to_ticks(now), count(carried) * far_sector_time_));
  send(twin_, now + latency, message);
}

void L2Slice::preload(Line line, SectorMask sectors) {
  const Cache::Lookup lookup = cache_.find(line, layout_.rank_in_slice(line));
  if (lookup.way != 0) cache_.touch(lookup.way);
  const Cache::Way way =
      lookup.way != 0 ? lookup.way : cache_.insert(lookup, [](const CacheLine&) {});
  if (way != 0) cache_[way].valid |= sectors;
}

void L2Slice::drop(Line line) {
  const Cache::Way way = cache_.find(line, layout_.rank_in_slice(line)).way;
  if (way != 0) cache_[way].valid = 0;
}

void L2Slice::collect(stats::Counters& total) {
  counters[Counter::busy_l2] = to_cycle(std::exchange(busy_, 0));
  footprint_.collect(counters);
  cache_.policy().collect(total.of_policies);
  Component::collect(total);
}

}  // namespace warpsim::timing
