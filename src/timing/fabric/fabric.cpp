#include "timing/fabric/fabric.hpp"

namespace warpsim::timing {

Fabric::Fabric(const config::Network& network, const std::deque<Layout>& layouts, Engine& engine,
               const PageTable& pages, const std::function<void(int)>& wake_gpu,
               bool records_bursts)
    : links_{engine, network} {
  for (const config::Network::Channel& channel : network.channels()) {
    const Wire& wire = links_.wires.emplace_back(channel, layouts[0], records_bursts);
    engine.link(Tier::fabric, Tier::fabric, wire.latency());
  }
  const auto add = [&](Node& node) {
    links_.node_ids.push_back(node.id());
    engine.add(node, sizeof node, Tier::fabric, true);
  };
  for (const Layout& layout : layouts)
    add(hubs_.emplace_back(layout, links_, pages,
                           [wake_gpu, &layout] { wake_gpu(layout.device); }));
  for (int node = network.gpus(); node < std::ssize(network.nodes()); ++node) {
    const auto id = static_cast<ComponentId>(layouts.back().end() + others_.size());
    add(*others_.emplace_back(network.is_cpu(node) ? std::make_unique<Cpu>(id, links_, layouts[0])
                                                   : std::make_unique<Node>(id, links_)));
  }
}

void Fabric::move(const trace::Transfer& transfer, bool uses_memory, Callback done) {
  const int from = transfer.from_device;
  const int to = transfer.to_device;
  if (from == to || from == trace::kHost || to == trace::kHost || network().connects(from, to))
    return hubs_[from == trace::kHost ? to : from].start({transfer, uses_memory, std::move(done)});
  move({.from_device = from, .bytes = transfer.bytes}, false,
       [this, to, bytes = transfer.bytes, then = std::move(done)] {
         move({.to_device = to, .bytes = bytes}, false, then);
       });
}

void Fabric::report(stats::Results& results) const {
  for (size_t index = 0; index < links_.wires.size(); ++index) {
    const config::Network::Channel& channel = network().channels()[index];
    stats::LinkResult link = links_.wires[index].result();
    if (link.bytes == 0) continue;
    link.from = network().nodes()[channel.from];
    link.to = network().nodes()[channel.to];
    for (const int end : {channel.from, channel.to}) {
      if (end < std::ssize(results.devices)) results.devices[end].link_bytes += link.bytes;
    }
    results.links.push_back(std::move(link));
  }
}

}  // namespace warpsim::timing
