#include "timing/fabric/hub.hpp"

#include "base/error.hpp"

namespace warpsim::timing {
namespace {

using Kind = Message::Kind;

/// A flow sends runs of packets. Longer ones take fewer events, but hold up the SMs' requests.
constexpr uint64_t kRunThroughMemory = 8 << 10, kRunOverLinks = 16 << 10;
/// What a busy L2 and DRAM can take to read and then to write.
constexpr Cycle kMemoryRoundTrips = 4000;

}  // namespace

Hub::Hub(const Layout& layout, Links& links, const PageTable& pages, Callback wake_gpu)
    : Node(layout.hub(), links),
      faults(layout.profile.host.page_size),
      layout_(layout),
      pages_(pages),
      wake_gpu_(std::move(wake_gpu)),
      lanes_(1 + links.network.gpus()) {
  for (int place = trace::kHost; place < links.network.gpus(); ++place)
    lanes_[place - trace::kHost].credit = window_of(route_to(place));
}

const config::Network::Route& Hub::route_to(int place) const {
  static const config::Network::Route kNowhere;
  return place == layout_.device ? kNowhere : links_.network.route(layout_.device, place);
}

Tick Hub::window_of(const config::Network::Route& route) const {
  Cycle round_trip = kMemoryRoundTrips;
  for (const int channel : route) round_trip += 2 * links_.wires[channel].latency();
  return to_ticks(round_trip);
}

Tick Hub::cost_of(const Packet& packet) const {
  Tick cost = layout_.transfer_time(2.0 * packet.load.bytes, layout_.profile.peak_dram_bandwidth());
  if (!packet.route->empty()) cost /= 2;
  for (const int channel : *packet.route) {
    cost = std::max({cost, links_.wires[channel].duration(packet.load, false),
                     links_.wires[channel ^ 1].duration(packet.load, true)});
  }
  // Even runs that last longer than the window have to overlap.
  return std::min(cost, to_ticks(kMemoryRoundTrips) / 4);
}

void Hub::start(Flow flow) {
  wake_soon();
  new_flows_.push_back(std::make_shared<Flow>(std::move(flow)));
}

void Hub::replay(uint64_t page) {
  for (const Message& request : faults.release(page)) {
    wake_soon();
    replayed_.emplace_back(request,
                           pages_.locate(request.line, layout_.device, request.kind != Kind::read));
  }
}

void Hub::wake_soon() {
  if (new_flows_.empty() && replayed_.empty())
    links_.engine.post({.arrives = links_.engine.now(), .to = id(), .kind = Kind::begin});
}

void Hub::receive(const Message& message) {
  const Cycle now = message.arrives;
  if (message.kind == Kind::packet) return pass_on(message.token, now);
  if (message.kind == Kind::data || message.kind == Kind::done) return take_answer(message);
  if (message.kind != Kind::begin)
    return take_request(
        message, pages_.locate(message.line, layout_.device, message.kind != Kind::read), now);
  for (const auto& [request, place] : std::exchange(replayed_, {}))
    take_request(request, place, now);
  for (const std::shared_ptr<Flow>& flow : std::exchange(new_flows_, {})) {
    const trace::Transfer& transfer = flow->transfer;
    flow->credit = window_of(
        route_to(transfer.from_device == trace::kHost ? trace::kHost : transfer.to_device));
    pump(flow, now);
  }
}

void Hub::take_request(const Message& request, int place, Cycle now) {
  if (place == PageTable::kUnmapped) return hold(request, now);
  const uint32_t bytes = request.is_combined ? 0 : std::popcount(request.sectors) * kSectorBytes;
  const uint32_t id = links_.packets.add(
      {.route = &route_to(place),
       .load = {.bytes = bytes,
                .reads = request.kind == Kind::read || request.kind == Kind::atomic,
                .writes = request.kind != Kind::read},
       .request = request,
       .place = place});
  if (place == layout_.device) return serve(id, now);
  if (route_to(place).empty()) {
    fail("a kernel on GPU {} uses the memory of GPU {}, which it cannot reach in this system",
         layout_.device, place);
  }
  counters[place == trace::kHost ? Counter::host_bytes : Counter::peer_bytes] += bytes;
  Lane& lane = lanes_[place - trace::kHost];
  lane.waiting.push_back(id);
  drain(lane, now);
}

void Hub::hold(const Message& request, Cycle now) {
  faults.hold(request);
  if (on_fault_) links_.engine.at(now + Layout::kReportCycles, std::exchange(on_fault_, {}), id());
}

void Hub::drain(Lane& lane, Cycle now) {
  for (; !lane.waiting.empty() && lane.credit > 0; lane.waiting.pop_front()) {
    lane.credit -= cost_of(links_.packets[lane.waiting.front()]);
    pass_on(lane.waiting.front(), now);
  }
}

void Hub::pump(const std::shared_ptr<Flow>& flow, Cycle now) {
  const trace::Transfer& transfer = flow->transfer;
  const bool pulls = transfer.from_device == trace::kHost;
  while (flow->sent < transfer.bytes && flow->credit > 0) {
    const auto bytes = static_cast<uint32_t>(std::min(
        transfer.bytes - flow->sent, flow->uses_memory ? kRunThroughMemory : kRunOverLinks));
    const uint64_t offset = std::exchange(flow->sent, flow->sent + bytes);
    const uint32_t id =
        links_.packets.add({.route = &route_to(pulls ? trace::kHost : transfer.to_device),
                            .load = {bytes, true, pulls, !pulls},
                            .flow = flow,
                            .offset = offset});
    flow->credit -= cost_of(links_.packets[id]);
    flow->uses_memory ? access_lines(id, Kind::read, transfer.from + offset, now)
                      : pass_on(id, now);
  }
}

void Hub::access_lines(uint32_t id, Kind kind, uint64_t address, Cycle now) {
  wake_gpu_();
  Packet& packet = links_.packets[id];
  packet.awaited_lines = ceil_div(packet.load.bytes, kLineBytes);
  for (Line line = address / kLineBytes; line < address / kLineBytes + packet.awaited_lines;
       ++line) {
    send(layout_.slice(layout_.home_slice(line)), now + layout_.crossbar.out,
         {.line = line, .token = id, .value = ~WordMask{0}, .kind = kind, .sectors = kAllSectors});
  }
}

void Hub::serve(uint32_t id, Cycle now) {
  const Packet& packet = links_.packets[id];
  if (packet.flow && packet.flow->uses_memory)
    return access_lines(id, Kind::write, packet.flow->transfer.to + packet.offset, now);
  if (packet.flow) {
    deliver(packet, now);
    return answer(id, now);
  }
  wake_gpu_();
  Message request = packet.request;
  request.token = id;
  request.is_data = request.is_data && packet.route->empty();
  send(layout_.slice(layout_.home_slice(request.line)), now + layout_.crossbar.out, request);
}

void Hub::take_answer(const Message& answer) {
  Packet& packet = links_.packets[answer.token];
  if (packet.flow) {
    if (--packet.awaited_lines > 0) return;
    if (answer.kind == Kind::data) return pass_on(answer.token, answer.arrives);
    deliver(packet, answer.arrives);
  }
  Node::answer(answer.token, answer.arrives);
}

void Hub::complete(uint32_t id, Cycle now) {
  const Packet packet = links_.packets.take(id);
  if (packet.flow) {
    if (packet.load.reads) deliver(packet, now);
    packet.flow->credit += cost_of(packet);
    return pump(packet.flow, now);
  }
  const Message& request = packet.request;
  send(request.from, now + layout_.crossbar.back,
       {.line = request.line,
        .token = request.token,
        .value = request.kind >= Kind::atomic ? request.value : 0,
        .kind = packet.load.reads ? Kind::data : Kind::done,
        .sectors = request.sectors});
  if (packet.route->empty()) return;
  Lane& lane = lanes_[packet.place - trace::kHost];
  lane.credit += cost_of(packet);
  drain(lane, now);
}

}  // namespace warpsim::timing
