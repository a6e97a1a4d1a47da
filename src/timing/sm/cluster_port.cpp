#include "timing/sm/cluster_port.hpp"

#include "timing/sm/sm.hpp"

namespace warpsim::timing {

ClusterPort::ClusterPort(Sm& sm)
    : sm_(sm),
      network_(sm.layout.cluster_network(sm.layout.group_of_sm(sm.id() - sm.layout.sm(0)))) {}

void ClusterPort::start_block(size_t place, const RunningKernel& kernel, const Message& start) {
  if (place >= blocks_.size()) blocks_.resize(place + 1);
  Block& block = blocks_[place];
  const uint32_t size = kernel.cluster_size;
  block = {.cluster = kernel.serial << 40 ^ start.line / size,
           .live = static_cast<uint32_t>(low_bits(kernel.warps_per_block))};
  if (size > 1)
    block.place = {static_cast<uint32_t>(start.line % size), size, kernel.cluster_sms[start.token]};
}

void ClusterPort::finish(const Warp& warp, Cycle now) {
  blocks_[warp.block].live &= ~(1U << warp.index_in_block);
  report(warp.block, now);
}

bool ClusterPort::reach_barrier(Warp& warp, const lower::Op& op) {
  if (std::bit_cast<trace::Barrier>(warp.cursor.value(op).value()).arrives == 0) return true;
  Block& block = blocks_[warp.block];
  const uint32_t bit = 1U << warp.index_in_block;
  if (op.detail == 0) {
    block.arrived |= bit;
    report(warp.block, sm_.count_arrival());
    return true;
  }
  // What follows has to see the other blocks' stores.
  sm_.load_store.l1.invalidate();
  if ((block.arrived & bit) != 0) {
    block.waiting.push_back(&warp);
  } else {
    warp.core->resume(warp, block.released, Counter::stall_barrier);
  }
  return false;
}

/// Tells the network when all of a block's warps have arrived or ended.
void ClusterPort::report(size_t place, Cycle now) {
  Block& block = blocks_[place];
  // Its leaving must not overtake its last arrival.
  now = block.latest_report = std::max(block.latest_report, now);
  if (block.live != 0 &&
      ((block.live & ~block.arrived) != 0 || std::exchange(block.has_reported, true)))
    return;
  if (block.place.size == 1)
    return release(block, now + sm_.layout.profile.cluster.barrier_latency);
  sm_.send(
      network_, now + sm_.layout.cluster.out,
      {.line = block.cluster,
       .token = static_cast<uint32_t>(place),
       .value = block.place.size,
       .kind = block.live != 0 ? Message::Kind::cluster_arrive : Message::Kind::cluster_leave});
}

void ClusterPort::release(Block& block, Cycle now) {
  block.arrived = 0;
  block.has_reported = false;
  block.released = now;
  for (Warp* warp : std::exchange(block.waiting, {}))
    warp->core->resume(*warp, now, Counter::stall_barrier);
}

[[gnu::noinline]] LineAccess* ClusterPort::split(const Warp& warp, const WarpAccess& access,
                                                 lower::Action action, LineAccess* out) const {
  trace::Addresses addresses;
  access.expand(addresses);
  std::array<PeerBytes, trace::kMostClusterBlocks> bytes{};
  const ClusterPlace& place = place_of(warp);
  uint64_t previous = ~uint64_t{0};
  // Packets are as large as a sector. Neighbouring lanes share them, and a load asks for a line.
  for (const int lane : SetBits(access.lanes)) {
    const uint64_t distance = std::exchange(previous, addresses[lane]) ^ addresses[lane];
    if (distance < kSectorBytes) continue;
    PeerBytes& peer = bytes[trace::rank_of(addresses[lane], place.rank) % place.size];
    if (action != lower::Action::load || distance >= kLineBytes) peer.out += kSectorBytes;
    if (action != lower::Action::store) peer.back += kSectorBytes;
  }
  for (uint32_t rank = 0; rank < place.size; ++rank) {
    if (rank != place.rank && bytes[rank].out > 0)
      *out++ = {.line = place.sm_of(rank), .filled = std::bit_cast<uint32_t>(bytes[rank])};
  }
  return out;
}

[[gnu::noinline]] bool ClusterPort::request(const LineAccess& part, Ticket ticket, Cycle now) {
  if (unanswered_ >= sm_.layout.profile.l1.pending_requests) return false;
  ++unanswered_;
  ++sm_.kernel(ticket).unanswered_stores;
  sm_.expect(ticket);
  send_to(part.line,
          {.line = std::bit_cast<uint32_t>(ticket),
           .value = part.filled,
           .kind = Message::Kind::peer_access},
          now);
  return true;
}

void ClusterPort::send_to(uint32_t peer, Message message, Cycle now) {
  message.token |= peer << kPeerShift;
  sm_.send(network_, now + sm_.layout.cluster.out, message);
}

[[gnu::noinline]] void ClusterPort::receive(const Message& message) {
  const Cycle now = message.arrives;
  if (message.kind == Message::Kind::multicast) {
    sm_.async->copier.take_in(message.value, now);
  } else if (message.kind == Message::Kind::peer_answer) {
    const auto ticket = std::bit_cast<Ticket>(static_cast<uint32_t>(message.line));
    --unanswered_;
    --sm_.kernel(ticket).unanswered_stores;
    sm_.resolve(ticket, now + sm_.layout.profile.shared.latency - 1);
    sm_.load_store.unblock(now);
  } else if (blocks_[message.token].cluster == message.line) {
    release(blocks_[message.token], now);
  }
}

}  // namespace warpsim::timing
