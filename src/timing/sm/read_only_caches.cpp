#include "timing/sm/read_only_caches.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {
namespace {

constexpr uint64_t kConstantLineBytes = 64;

}  // namespace

ReadOnlyCaches::ReadOnlyCaches(Sm& sm)
    : sm_(sm),
      profile_(sm.layout.profile),
      l0_(profile_.sm.sub_cores, LineBuffer(profile_.icache.l0_size / kLineBytes)),
      constants_(profile_.constant.size / static_cast<int64_t>(kConstantLineBytes)),
      shared_(profile_.icache.size / kLineBytes),
      l0_ports_(profile_.sm.sub_cores) {}

[[gnu::noinline]] Cycle ReadOnlyCaches::request(Line line, Cycle now) {
  LineBuffer::Entry& entry = shared_.place_of(line);
  if (entry.number != line) {
    entry = {line, kNever};
    sm_.port.request_read_only(line, now);
  }
  return std::max(entry.ready, now);
}

Cycle ReadOnlyCaches::bring_to_l0(size_t sub_core, const ResidentKernel& kernel, Line line,
                                  Cycle now) {
  LineBuffer::Entry& entry = l0_[sub_core].place_of(line);
  if (entry.number == line) return entry.ready;
  const auto offset = static_cast<int64_t>(line - kernel.first_code_line) * kLineBytes;
  const bool is_preloaded = offset < std::min(profile_.icache.preloaded, profile_.icache.size);
  if (!is_preloaded && shared_.place_of(line).number != line)
    ++sm_.counters[Counter::instruction_misses];
  const Cycle available = is_preloaded ? now : request(line, now);
  if (available == kNever) return kNever;
  const Cycle sent =
      std::max(available, l0_ports_[sub_core].reserve(now, profile_.icache.interval));
  entry = {line, sent + profile_.icache.latency};
  return entry.ready;
}

Cycle ReadOnlyCaches::fetch(size_t sub_core, const Warp& warp, Line line, Cycle now) {
  LineBuffer& l0 = l0_[sub_core];
  const bool misses = l0.place_of(line).number != line;
  const Cycle ready = bring_to_l0(sub_core, *warp.kernel, line, now);
  // A miss starts the stream of lines ahead, and each hit keeps its far end moving.
  const Line furthest = line + profile_.icache.prefetch;
  for (Line next = misses ? line + 1 : furthest; next <= furthest && next < warp.kernel->code_end;
       ++next) {
    bring_to_l0(sub_core, *warp.kernel, next, now);
  }
  if (ready == kNever) waiters_.push_back({line, {warp.slot, 0}, true});
  return ready;
}

Cycle ReadOnlyCaches::load_constant(uint64_t address, Ticket ticket, Cycle now) {
  ++sm_.counters[Counter::constant_accesses];
  LineBuffer::Entry& entry = constants_.place_of(address / kConstantLineBytes);
  if (entry.number == address / kConstantLineBytes)
    return std::max(entry.ready, now + profile_.constant.latency);
  ++sm_.counters[Counter::constant_misses];
  const Cycle available = request(address / kLineBytes, now);
  // As measured on an H100, constants come from L2 in pairs of lines.
  request(address / kLineBytes ^ 1, now);
  if (available == kNever) {
    waiters_.push_back({address / kLineBytes, ticket, false});
    return kNever;
  }
  entry = {address / kConstantLineBytes, available + profile_.constant.miss_latency};
  return entry.ready;
}

[[gnu::noinline]] void ReadOnlyCaches::fill(Line line, Cycle now) {
  if (LineBuffer::Entry& entry = shared_.place_of(line); entry.number == line) entry.ready = now;
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (waiter.line != line) return false;
    if (waiter.wants_code) {
      Warp& warp = sm_.warp(waiter.ticket.slot);
      warp.core->code_arrived(warp, now + profile_.icache.latency);
    } else {
      sm_.resolve(waiter.ticket, now + profile_.constant.miss_latency);
    }
    return true;
  });
}

void ReadOnlyCaches::clear() {
  for (LineBuffer& l0 : l0_) l0.clear();
  constants_.clear();
  shared_.clear();
}

}  // namespace warpsim::timing
