#include "timing/system/dispatcher.hpp"

#include <utility>

#include "base/plugins.hpp"

namespace warpsim::timing {

using Kind = Message::Kind;

/// The clusters of SMs (GPCs) take their first blocks side by side.
constexpr int kClusters = 8;

Dispatcher::Dispatcher(const Layout& layout, RunningKernel& kernel,
                       std::function<void(Cycle)> on_finished)
    : Component(layout.dispatcher()),
      layout_(layout),
      kernel_(kernel),
      on_finished_(std::move(on_finished)),
      placement_(BlockPlacements::make("launch.placement", layout.profile.launch.placement)),
      interval_(layout.ticks_in(layout.profile.launch.block_interval)) {}

Cycle Dispatcher::advance(std::span<const Message> arrivals, Cycle end) {
  const auto next_block = [&] {
    return total_room_ > 0 && dispatched_ < blocks_ ? to_cycle(can_dispatch_) : kNever;
  };
  return interleave(
      arrivals, end, next_block, [&](const Message& message) { receive(message); },
      [&](Cycle now) { dispatch(now); });
}

void Dispatcher::receive(const Message& message) {
  can_dispatch_ = std::max(can_dispatch_, to_ticks(message.arrives));
  if (message.kind == Kind::begin) {
    room_.assign(layout_.profile.sm.count,
                 static_cast<int16_t>(kernel_.plan.occupancy.blocks_per_sm));
    first_wave_ = total_room_ = layout_.profile.sm.count * kernel_.plan.occupancy.blocks_per_sm;
    blocks_ = kernel_.blocks;
    dispatched_ = finished_ = drained_ = 0;
  } else if (message.kind == Kind::block_done) {
    kernel_.traces.take(message.token);
    ++room_[message.from - layout_.sm(0)];
    ++total_room_;
    ++finished_;
    flushed_ =
        to_cycle(returns_.reserve(to_ticks(message.arrives), interval_)) + layout_.final_flush;
  } else if ((drained_ += message.value) == blocks_) {
    on_finished_(std::max(message.arrives, flushed_));
  }
}

void Dispatcher::dispatch(Cycle now) {
  const size_t sm = placement_->pick(room_);
  if (sm >= room_.size() || room_[sm] == 0)
    fail_bad_choice("launch.placement", "pick", static_cast<long>(sm));
  --room_[sm];
  --total_room_;
  const uint32_t token =
      kernel_.traces.add(kernel_.source->take_block(kernel_.command, dispatched_));
  send(layout_.sm(sm), now + layout_.dispatch.out,
       {.line = dispatched_++, .token = token, .kind = Kind::start_block});
  can_dispatch_ += std::cmp_less(dispatched_, first_wave_) ? interval_ / kClusters : interval_;
}

}  // namespace warpsim::timing
