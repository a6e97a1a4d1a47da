#include "timing/memory/dram_controller.hpp"

#include "base/plugins.hpp"

namespace warpsim::timing {

DramController::DramController(const Layout& layout, int index)
    : Component(layout.controller(index)),
      layout_(layout),
      device_(layout),
      bank_of_row_(device_.banks()),
      lines_per_row_(layout.profile.dram.row_size / kLineBytes),
      scheduler_(DramSchedulers::make("dram.scheduler", layout.profile.dram.scheduler)),
      chosen_(device_.banks()) {
  device_.stagger_refresh(index, layout.controllers());
  queues_[0].capacity = layout.profile.dram.read_queue;
  queues_[1].capacity = layout.profile.dram.write_queue;
  for (Queue& queue : queues_) queue.by_bank.resize(device_.banks());
}

Cycle DramController::advance(std::span<const Message> arrivals, Cycle end) {
  for (auto next = arrivals.begin();;) {
    const bool receives = next != arrivals.end() && to_ticks(next->arrives) <= next_start_;
    if (!receives && next_start_ >= to_ticks(end)) return to_cycle(next_start_);
    if (receives) {
      now_ = std::max(now_, device_.next_edge(to_ticks(next->arrives)));
      accept(*next++);
    } else {
      now_ = std::max(now_, next_start_);
    }
    // A refresh waits for a row that was opened before it fell due to be used, so that even the
    // slowest banks get something done between refreshes.
    const bool was_idle = next_start_ == to_ticks(kNever);
    if (!receives) start_access();
    if ((!receives || was_idle) && now_ >= device_.next_refresh()) {
      counters[Counter::dram_refreshes] += receives ? 0 : 1;
      device_.refresh(receives ? now_ : device_.next_refresh());
      prepared_ = 0;
    }
    plan();
  }
}

void DramController::accept(const Message& request) {
  Queue& queue = queues_[request.kind == Message::Kind::write ? 1 : 0];
  if (queue.size == queue.capacity) return queue.overflow.push_back(request);
  const Interleave::Spot spot = bank_of_row_(layout_.dram_spot(request.line).rank / lines_per_row_);
  queue.by_bank[spot.place].push_back({request, spot.rank, arrivals_++});
  queue.banks |= BankMask{1} << spot.place;
  ++queue.size;
}

void DramController::choose_direction() {
  const Queue& reads = queues_[0];
  const Queue& writes = queues_[1];
  if (reads_before_drain_ == 0 && writes_to_drain_ == 0 && writes.size == writes.capacity) {
    writes_to_drain_ = writes.size;
  }
  const bool writing = writes.size > 0 && (reads.size == 0 || writes_to_drain_ > 0);
  if (writing != writing_) prepared_ = 0;
  writing_ = writing;
}

void DramController::plan() {
  choose_direction();
  const Queue& queue = queues_[writing_ ? 1 : 0];
  for (const int bank : SetBits(queue.banks & ~prepared_)) {
    chosen_[bank] = scheduler_->pick(queue.by_bank[bank], device_.open_row(bank));
    if (chosen_[bank] >= queue.by_bank[bank].size())
      fail_bad_choice("dram.scheduler", "pick", static_cast<int>(chosen_[bank]));
    const uint64_t row = queue.by_bank[bank][chosen_[bank]].row;
    if (row == device_.open_row(bank)) continue;
    device_.activate(bank, row, now_);
    ++counters[Counter::dram_activates];
  }
  prepared_ = queue.banks;

  const Tick earliest = std::max(now_, device_.bus_ready(writing_));
  std::pair<Tick, uint64_t> best{to_ticks(kNever), 0};
  for (const int bank : SetBits(prepared_)) {
    const std::pair candidate{std::max(earliest, device_.bank_ready(bank)),
                              queue.by_bank[bank][chosen_[bank]].age};
    if (candidate < best) {
      best = candidate;
      next_bank_ = bank;
    }
  }
  next_start_ = best.first;
}

void DramController::start_access() {
  Queue& queue = queues_[writing_ ? 1 : 0];
  std::vector<DramRequest>& waiting = queue.by_bank[next_bank_];
  Message reply = waiting[chosen_[next_bank_]].message;
  waiting.erase(waiting.begin() + chosen_[next_bank_]);
  prepared_ &= ~(BankMask{1} << next_bank_);
  if (waiting.empty()) queue.banks &= ~(BankMask{1} << next_bank_);
  --queue.size;
  if (!queue.overflow.empty()) {
    accept(queue.overflow.front());
    queue.overflow.pop_front();
  }

  const int bursts = std::popcount(reply.sectors);
  const Tick done = device_.access(next_bank_, writing_, bursts, now_);
  if (!writing_ && reads_before_drain_ > 0) --reads_before_drain_;
  if (writing_ && writes_to_drain_ > 0) {
    if (--writes_to_drain_ == 0) reads_before_drain_ = queues_[0].size;
  }
  ++counters[Counter::dram_requests];
  counters[writing_ ? Counter::dram_write_bytes : Counter::dram_read_bytes] +=
      int64_t{bursts} * kSectorBytes;
  note(&ActivitySample::dram_bytes, to_cycle(now_), int64_t{bursts} * kSectorBytes);
  reply.kind = writing_ ? Message::Kind::done : Message::Kind::data;
  send(reply.from, to_cycle(done) + layout_.dram.back, reply);
}

}  // namespace warpsim::timing
