#include "timing/paging/migrator.hpp"

#include "base/error.hpp"

namespace warpsim::timing {
namespace {

/// How often a thread that needs room looks whether pages have arrived, which it can then evict.
constexpr Cycle kRetryCycles = 4096;

}  // namespace

void Migrator::add(Job job) {
  jobs_.push_back(std::move(job));
  if (jobs_.size() == 1) start_job();
}

void Migrator::start_job() {
  engine_.after(jobs_.front().delay, [this] {
    plan_ = jobs_.front().plan();
    std::ranges::reverse(plan_.moves);
    engine_.after(plan_.delay, [this] { next_move(); });
  });
}

void Migrator::next_move() {
  for (; !plan_.moves.empty(); plan_.moves.pop_back()) {
    Move move = plan_.moves.back();
    move.pages = residency_.needed(move);
    if (move.pages == 0) continue;
    if (!residency_.has_room(move)) return make_room(move);
    plan_.moves.pop_back();
    const Residency::Sources sources = residency_.depart(move);
    return engine_.after(work_on(move, sources), [this, move, sources] {
      queue({move, sources});
      next_move();
    });
  }
  const Job job = std::move(jobs_.front());
  jobs_.pop_front();
  queue({.then = job.done});
  if (!jobs_.empty()) start_job();
  if (job.then) job.then();
}

void Migrator::make_room(const Move& move) {
  const std::optional<Move> victim = residency_.victim_for(move);
  if (!victim && residency_.has_moving_pages())
    return engine_.after(kRetryCycles, [this] { next_move(); });
  if (!victim) fail("GPU {} has no memory left for managed pages; raise dram.size", move.to);
  if (!layout_.profile.paging.on_demand) {
    fail("the managed memory does not fit on {}, which cannot page on demand",
         layout_.profile.name);
  }
  const Residency::Sources sources = residency_.evict(*victim, move.to);
  const Callback go_on = [this, evicted = *victim] {
    residency_.arrive(evicted);
    next_move();
  };
  if (sources.empty()) return engine_.after(0, go_on);
  fabric_.move({.from_device = move.to, .bytes = sources.at(move.to)}, false, go_on);
}

Cycle Migrator::work_on(const Move& move, const Residency::Sources& sources) const {
  const config::Profile& profile = layout_.profile;
  int64_t time = plan_.block_time;
  for (const auto& [source, bytes] : sources) {
    const int64_t pages = static_cast<int64_t>(bytes) / profile.host.page_size;
    const bool is_peer = source != trace::kHost && move.to != trace::kHost;
    time +=
        is_peer ? profile.paging.peer_time : pages * (profile.paging.page_time + plan_.page_time);
  }
  return layout_.cycles_in(time);
}

void Migrator::queue(Transfer transfer) {
  transfers_.push_back(std::move(transfer));
  if (transfers_.size() == 1) engine_.after(0, [this] { start_transfer(); });
}

void Migrator::start_transfer() {
  Transfer& transfer = transfers_.front();
  if (!transfer.sources.empty()) {
    const auto source = transfer.sources.extract(transfer.sources.begin());
    return fabric_.move(
        {.from_device = source.key(), .to_device = transfer.move.to, .bytes = source.mapped()},
        false, [this] { start_transfer(); });
  }
  residency_.arrive(transfer.move);
  const Callback then = std::move(transfer.then);
  transfers_.pop_front();
  if (!transfers_.empty()) engine_.after(0, [this] { start_transfer(); });
  if (then) then();
}

}  // namespace warpsim::timing
