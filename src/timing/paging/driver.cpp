#include "timing/paging/driver.hpp"

namespace warpsim::timing {

PagingDriver::PagingDriver(const Layout& layout, Engine& engine, Fabric& fabric, PageTable& table,
                           std::vector<stats::Span>* spans)
    : residency(layout.profile, table, fabric),
      layout_(layout),
      engine_(engine),
      fabric_(fabric),
      table_(table),
      spans_(spans),
      prefetcher_(PagePrefetchers::make("paging.prefetcher", layout.profile.paging.prefetcher,
                                        layout.profile)) {
  for (int device = 0; device < fabric.network().gpus(); ++device) await_faults(device);
}

Migrator& PagingDriver::thread(int place, bool serves_faults) {
  return threads_.try_emplace({place, serves_faults}, layout_, engine_, fabric_, residency)
      .first->second;
}

void PagingDriver::record(stats::Span span) {
  span.end_cycle = engine_.now();
  if (spans_ != nullptr) spans_->push_back(std::move(span));
}

Move PagingDriver::widened(Move faulted) {
  const PageMask all = residency.pages_in(faulted.block);
  PageMask more =
      all & prefetcher_->choose(faulted.pages, residency.held_by(faulted.to, faulted.block), all);
  for (const int index : SetBits(faulted.to == trace::kHost ? 0 : more)) {
    if (residency.prefers_elsewhere(faulted.block + index, faulted.to))
      more &= ~(PageMask{1} << index);
  }
  faulted.pages |= more;
  return faulted;
}

void PagingDriver::await_faults(int device) {
  Hub& hub = fabric_.hub(device);
  if (hub.faults.has_fault(table_)) return serve_batch(device);
  hub.call_on_fault([this, device] { await_faults(device); });
}

void PagingDriver::serve_batch(int device) {
  const config::Profile::Paging& paging = layout_.profile.paging;
  const bool was_asleep = (std::exchange(awake_, awake_ | bit_of(device)) & bit_of(device)) == 0;
  const auto span = std::make_shared<stats::Span>(
      stats::Span{device, "Page faults", "Batch of faults", engine_.now()});
  thread(device, true)
      .add({layout_.cycles_in(paging.batch_latency + (was_asleep ? paging.wake_latency : 0)),
            [=, this] { return plan_batch(device, *span); },
            [=, this] {
              if (!span->figures.empty()) record(*span);
            },
            [=, this] { await_faults(device); }});
}

Migrator::Plan PagingDriver::plan_batch(int device, stats::Span& span) {
  const config::Profile::Paging& paging = layout_.profile.paging;
  Hub& hub = fabric_.hub(device);
  std::map<uint64_t, Move> by_block;
  int64_t faults = 0;
  for (; faults < paging.batch_size && hub.faults.has_fault(table_); ++faults) {
    const auto [page, writes] = hub.faults.take();
    if (residency.map_remotely(page, device, writes)) continue;
    const uint64_t block = residency.block_of(page);
    Move& move = by_block.try_emplace(block, Move{block, 0, device}).first->second;
    move.pages |= PageMask{1} << (page - block);
    move.written |= (writes ? 1U : 0U) << (page - block);
  }
  Migrator::Plan plan{layout_.cycles_in(faults * paging.fault_time), {}, paging.block_time};
  for (const auto& entry : by_block) plan.moves.push_back(widened(entry.second));
  if (faults == 0) return plan;
  hub.counters[Counter::page_faults] += faults;
  ++hub.counters[Counter::fault_batches];
  span.figures = {{"faults", faults}};
  return plan;
}

void PagingDriver::bring(std::vector<Move> moves, int64_t latency, Callback done) {
  if (moves.empty()) return done();
  const int to = moves[0].to;
  thread(to, false).add({layout_.cycles_in(latency),
                         [plan = Migrator::Plan{0, std::move(moves)}] { return plan; },
                         std::move(done)});
}

void PagingDriver::prefetch(const trace::Transfer& range, int64_t latency, Callback done) {
  bring(residency.moves_for(range.to, range.bytes, range.to_device, false), latency,
        std::move(done));
}

void PagingDriver::prepare_launch(int device, Callback done) {
  awake_ &= ~bit_of(device);
  if (layout_.profile.paging.on_demand) return done();
  std::vector<Move> moves =
      residency.moves_for(trace::kManagedBase, trace::kWindowBytes, device, true);
  std::erase_if(moves, [&](const Move& move) { return residency.needed(move) == 0; });
  if (moves.empty()) return done();
  bring(
      std::move(moves), layout_.profile.paging.prefetch_latency,
      [this, span = stats::Span{device, "Page faults", "Migration before a launch", engine_.now()},
       then = std::move(done)] {
        record(span);
        then();
      });
}

void PagingDriver::touch(const trace::Transfer& range, bool writes, const Callback& done) {
  const auto left = std::make_shared<std::vector<Move>>(
      residency.moves_for(range.to, range.bytes, trace::kHost, writes));
  std::ranges::reverse(*left);
  touch_next(left, done);
}

void PagingDriver::touch_next(const std::shared_ptr<std::vector<Move>>& left,
                              const Callback& done) {
  const config::Profile::Paging& paging = layout_.profile.paging;
  for (; !left->empty(); left->pop_back()) {
    Move& rest = left->back();
    // A page that nobody has touched costs what any of the host's would, which is not timed.
    Move fresh = rest;
    fresh.pages = residency.needed(rest) & residency.untouched(rest.block);
    residency.depart(fresh);
    residency.arrive(fresh);
    rest.pages = residency.needed(rest);
    if (rest.pages == 0) continue;
    const PageMask first = rest.pages & -rest.pages;
    rest.pages &= ~first;
    const Move fault = widened({rest.block, first, trace::kHost, rest.written & first});
    return thread(trace::kHost, true)
        .add({layout_.cycles_in(paging.host_fault_latency),
              [=, &paging] { return Migrator::Plan{0, {fault}, 0, paging.host_page_time}; },
              [=, this] { touch_next(left, done); }});
  }
  done();
}

void PagingDriver::settle(int device, uint64_t address, uint64_t bytes, bool writes) {
  for (Move move : residency.moves_for(address, bytes, device, writes)) {
    move.pages = residency.needed(move);
    for (std::optional<Move> victim;
         !residency.has_room(move) && (victim = residency.victim_for(move));) {
      residency.evict(*victim, device);
      residency.arrive(*victim);
    }
    if (move.pages == 0 || !residency.has_room(move)) continue;
    residency.depart(move);
    residency.arrive(move);
  }
}

}  // namespace warpsim::timing
