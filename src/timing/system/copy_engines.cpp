#include "timing/system/copy_engines.hpp"

namespace warpsim::timing {

using trace::kHost;

/// A copy by way of the driver's two pinned buffers: one is filled while the other is emptied.
class CopyEngines::Staging : public std::enable_shared_from_this<Staging> {
 public:
  Staging(CopyEngines& engines, const trace::Transfer& transfer, Callback done)
      : engines_(engines), transfer_(transfer), done_(std::move(done)) {}

  void go_on() {
    if (out_.finished == pieces()) return done_();
    if (in_.started < std::min(pieces(), out_.finished + kBuffers))
      step(in_, transfer_.from_device, kHost);
    if (out_.started < in_.finished) step(out_, kHost, transfer_.to_device);
  }

 private:
  /// In Pearson's measurements, the two steps begin to overlap above this size.
  static constexpr uint64_t kBufferBytes = 1 << 20;
  static constexpr uint64_t kBuffers = 2;

  struct Leg {
    uint64_t started = 0, finished = 0;
  };

  uint64_t pieces() const { return ceil_div(transfer_.bytes, kBufferBytes); }

  void step(Leg& leg, int from, int to) {
    if (leg.started > leg.finished) return;
    const uint64_t bytes = std::min(transfer_.bytes - leg.started++ * kBufferBytes, kBufferBytes);
    engines_.move_piece(from, to, bytes, [self = shared_from_this(), &leg] {
      ++leg.finished;
      self->go_on();
    });
  }

  CopyEngines& engines_;
  trace::Transfer transfer_;
  Callback done_;
  Leg in_, out_;
};

bool CopyEngines::is_staged(const trace::Transfer& transfer) const {
  const int from = transfer.from_device;
  const int to = transfer.to_device;
  return from != to && (transfer.is_staged ||
                        (from != kHost && to != kHost && !fabric_.network().connects(from, to)));
}

void CopyEngines::add(const trace::Command& command, std::function<void(Cycle)> done) {
  const trace::Transfer& transfer = command.transfer;
  const bool fills = command.kind == trace::Command::Kind::fill;
  Queue& queue = queues_[{fills ? transfer.to_device : transfer.from_device, transfer.to_device}];
  queue.push_back({&command, std::move(done)});
  if (queue.size() == 1) start_next(queue);
}

void CopyEngines::start_next(Queue& queue) {
  const trace::Command& command = *queue.front().command;
  const Callback finish = [this, &queue, start = engine_.now()] {
    const Copy copy = std::move(queue.front());
    queue.pop_front();
    if (!queue.empty()) start_next(queue);
    copy.done(start);
  };
  // The fixed cost includes the report at the end.
  const Cycle setup =
      std::max<Cycle>(layout_.cycles_in(fixed_cost(command)) - Layout::kReportCycles, 0);
  engine_.after(setup, [this, &command, finish] { move(command, finish); });
}

int64_t CopyEngines::fixed_cost(const trace::Command& command) const {
  const config::Profile& profile = layout_.profile;
  const trace::Transfer& transfer = command.transfer;
  if (command.kind == trace::Command::Kind::fill || transfer.from_device == transfer.to_device)
    return profile.pcie.latency;
  if (transfer.from_device == kHost || transfer.to_device == kHost)
    return profile.pcie.latency + profile.copy.host_latency;
  return profile.pcie.latency +
         (is_staged(transfer) ? profile.copy.staged_latency : profile.copy.peer_latency);
}

void CopyEngines::move(const trace::Command& command, Callback done) {
  const trace::Transfer& transfer = command.transfer;
  if (command.kind == trace::Command::Kind::fill && transfer.to_device != kHost) {
    return engine_.after(
        Layout::kReportCycles + cycles_for(transfer.bytes, layout_.profile.peak_dram_bandwidth()),
        std::move(done));
  }
  if (is_staged(transfer))
    return std::make_shared<Staging>(*this, transfer, std::move(done))->go_on();
  if (transfer.from_device != kHost && transfer.to_device != kHost)
    return fabric_.move(transfer, true, std::move(done));
  move_piece(transfer.from_device, transfer.to_device, transfer.bytes, std::move(done));
}

void CopyEngines::move_piece(int from, int to, uint64_t bytes, Callback done) {
  if (from != to)
    return fabric_.move({.from_device = from, .to_device = to, .bytes = bytes}, false,
                        std::move(done));
  engine_.after(cycles_for(bytes, static_cast<double>(layout_.profile.host.staging_bandwidth)),
                std::move(done));
}

Cycle CopyEngines::cycles_for(uint64_t bytes, double rate) const {
  return to_cycle(layout_.transfer_time(static_cast<double>(bytes), rate));
}

}  // namespace warpsim::timing
