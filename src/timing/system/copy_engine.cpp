#include "timing/system/copy_engine.hpp"

namespace warpsim::timing {
namespace {

using Kind = Message::Kind;

// Enough lines in flight to cover the latency of DRAM, and that of a link.
constexpr uint64_t kMostReads = 8192;
constexpr uint64_t kMostUnwritten = 65536;

}  // namespace

CopyEngine::CopyEngine(const Layout& layout, std::function<void(Cycle)> on_finished)
    : Component(layout.copy_engine()), layout_(layout), on_finished_(std::move(on_finished)) {
  const config::Profile& profile = layout.profile;
  packet_time_ = profile.nvlink.links == 0
                     ? layout.transfer_time(kLineBytes, static_cast<double>(profile.pcie.bandwidth))
                     : layout.transfer_time(
                           static_cast<double>(kLineBytes + profile.nvlink.header_size),
                           static_cast<double>(profile.nvlink.links * profile.nvlink.bandwidth));
}

void CopyEngine::prepare(const trace::Transfer& transfer, ComponentId destination_engine) {
  from_ = transfer.from / kLineBytes;
  to_ = transfer.to / kLineBytes;
  lines_ = ceil_div(transfer.from % kLineBytes + transfer.bytes, kLineBytes);
  destination_ = destination_engine;
  requested_ = read_ = written_ = 0;
}

Cycle CopyEngine::advance(std::span<const Message> arrivals, Cycle end) {
  const auto next_read = [&] {
    const bool can_read = running_ && requested_ < lines_ && requested_ - read_ < kMostReads &&
                          requested_ - written_ < kMostUnwritten;
    return can_read ? to_cycle(can_read_) : kNever;
  };
  return interleave(
      arrivals, end, next_read, [&](const Message& message) { receive(message); },
      [&](Cycle now) { read_next(now); });
}

void CopyEngine::read_next(Cycle now) {
  request(Kind::read, from_ + requested_++, 0, now);
  if (destination_ != id()) can_read_ += packet_time_;
}

void CopyEngine::request(Kind kind, Line line, uint32_t token, Cycle now) {
  send(layout_.slice(layout_.home_slice(line)), now + layout_.crossbar.out,
       {.line = line, .token = token, .value = ~WordMask{0}, .kind = kind, .sectors = kAllSectors});
}

void CopyEngine::receive(const Message& message) {
  const Cycle now = message.arrives;
  can_read_ = std::max(can_read_, to_ticks(now));
  switch (message.kind) {
    case Kind::begin: running_ = true; break;
    case Kind::data: {
      ++read_;
      const Line line = message.line - from_ + to_;
      if (destination_ == id()) return request(Kind::write, line, id(), now);
      const Tick sent = link_.reserve(to_ticks(now), packet_time_) + packet_time_;
      return send(destination_, to_cycle(sent) + layout_.nvlink,
                  {.line = line, .kind = Kind::link_data});
    }
    case Kind::link_data: return request(Kind::write, message.line, message.from, now);
    case Kind::done:
      if (message.token == id()) return count_written(now);
      return send(message.token, now + layout_.nvlink, {.kind = Kind::link_done});
    default: count_written(now);
  }
}

void CopyEngine::count_written(Cycle now) {
  if (++written_ < lines_) return;
  running_ = false;
  on_finished_(now);
}

}  // namespace warpsim::timing
