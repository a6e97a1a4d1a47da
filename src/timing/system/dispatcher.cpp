#include "timing/system/dispatcher.hpp"

#include <numeric>
#include <utility>

#include "base/plugins.hpp"

namespace warpsim::timing {
namespace {

using Kind = Message::Kind;

/// The groups of SMs (GPCs) take their first blocks side by side.
constexpr int kSideBySide = 8;

uint64_t state_bytes(const config::Resources& blocks) {
  return blocks.registers * kWarpSize * sizeof(uint32_t) + blocks.shared_bytes;
}

}  // namespace

Dispatcher::Dispatcher(const Layout& layout, RunningKernels& kernels,
                       std::function<void(size_t, Cycle)> on_finished)
    : Component(layout.dispatcher()),
      layout_(layout),
      kernels_(kernels),
      on_finished_(std::move(on_finished)),
      placement_(BlockPlacements::make("launch.placement", layout.profile.launch.placement)),
      progress_(kMostKernels),
      sms_(layout.profile.sm.count),
      room_(sms_.size()),
      interval_(layout.ticks_in(layout.profile.launch.block_interval)) {}

Cycle Dispatcher::advance(std::span<const Message> arrivals, Cycle end) {
  return interleave(
      arrivals, end, [&] { return has_room() ? to_cycle(can_dispatch_) : kNever; },
      [&](const Message& message) {
        receive(message);
        preempt(message.arrives);
      },
      [&](Cycle now) {
        dispatch(now);
        preempt(now);
      });
}

void Dispatcher::receive(const Message& message) {
  can_dispatch_ = std::max(can_dispatch_, to_ticks(message.arrives));
  if (message.kind == Kind::begin) return enqueue(message.value);
  const size_t sm = message.from - layout_.sm(0);
  if (message.kind == Kind::block_done) return take_back(message, sm);
  if (message.kind == Kind::blocks_saved) return note_saved(sm);
  Progress& progress = progress_[message.value];
  progress.drained += message.token;
  if (progress.drained < kernels_[message.value].blocks) return;
  std::erase(active_, message.value);
  on_finished_(message.value, std::max(message.arrives, progress.flushed));
  progress.dispatched = progress.finished = progress.drained = 0;
}

uint64_t Dispatcher::first_wave(uint32_t kernel) const {
  return sms_.size() * kernels_[kernel].plan.occupancy.blocks_per_sm;
}

void Dispatcher::enqueue(uint32_t kernel) {
  progress_[kernel].resident.resize(sms_.size());
  progress_[kernel].saved.resize(sms_.size());
  active_.push_back(kernel);
  // Half a wave of blocks that wait for each other would hold their SMs for ever.
  const auto stays_ahead = [&](uint32_t other) {
    const uint64_t dispatched = progress_[other].dispatched;
    return kernels_[other].priority <= kernels_[kernel].priority ||
           (kernels_[other].plan.polls && dispatched > 0 && dispatched < first_wave(other));
  };
  queue_.insert(std::ranges::find_if_not(queue_, stays_ahead), kernel);
  if (queue_.front() == kernel) update_all_room();
}

void Dispatcher::take_back(const Message& block_done, size_t sm) {
  RunningKernel& kernel = kernels_[block_done.value];
  Progress& progress = progress_[block_done.value];
  kernel.traces.take(block_done.token);
  --progress.resident[sm];
  ++progress.finished;
  progress.flushed =
      to_cycle(returns_.reserve(to_ticks(block_done.arrives), interval_)) + layout_.final_flush;
  sms_[sm].used.add(kernel.plan.occupancy.block, -1);
  update_room(sm);
}

int64_t Dispatcher::room_on(size_t index) const {
  const Sm& sm = sms_[index];
  if (queue_.empty() || sm.state == Sm::State::saving) return 0;
  const RunningKernel& kernel = kernels_[queue_.front()];
  if (sm.state == Sm::State::has_saved && kernel.priority >= sm.saved_priority) return 0;
  const config::Occupancy& occupancy = kernel.plan.occupancy;
  const int64_t own = progress_[queue_.front()].resident[index];
  if (own == sm.used.blocks) return occupancy.blocks_per_sm - own;
  const auto fitting = [&](int64_t config::Resources::* resource, int64_t all) {
    const int64_t each = occupancy.block.*resource;
    return each == 0 ? INT64_MAX : std::max<int64_t>(all - sm.used.*resource, 0) / each;
  };
  using Resources = config::Resources;
  return std::min({occupancy.blocks_per_sm - own, fitting(&Resources::warps, occupancy.sm.warps),
                   fitting(&Resources::blocks, occupancy.sm.blocks),
                   fitting(&Resources::registers, occupancy.sm.registers),
                   fitting(&Resources::shared_bytes, sm.shared_bytes)});
}

void Dispatcher::update_room(size_t sm) {
  total_room_ -= room_[sm];
  room_[sm] = static_cast<int16_t>(room_on(sm));
  total_room_ += room_[sm];
}

void Dispatcher::update_all_room() {
  for (size_t sm = 0; sm < sms_.size(); ++sm) update_room(sm);
}

std::span<const int16_t> Dispatcher::room_in(size_t group) const {
  return {&room_[layout_.first_sm_of(group)], room_.data() + layout_.first_sm_of(group + 1)};
}

/// By the room of an average SM, so that small groups get their share.
std::optional<size_t> Dispatcher::roomiest_group() const {
  std::optional<size_t> best;
  double most = 0;
  for (size_t group = 0; group < layout_.groups(); ++group) {
    const std::span<const int16_t> room = room_in(group);
    if (std::ssize(room) - std::ranges::count(room, 0) < cluster_size()) continue;
    const double mean =
        std::reduce(room.begin(), room.end(), 0.0) / static_cast<double>(room.size());
    if (mean > most) std::tie(best, most) = std::pair(group, mean);
  }
  return best;
}

size_t Dispatcher::claim_sm(std::span<const int16_t> room) {
  const size_t sm = placement_->pick(room);
  if (sm >= room.size() || room[sm] == 0)
    fail_bad_choice("launch.placement", "pick", static_cast<long>(sm));
  const config::Occupancy& occupancy = kernels_[queue_.front()].plan.occupancy;
  if (progress_[queue_.front()].resident[sm]++ == sms_[sm].used.blocks)
    sms_[sm].shared_bytes = occupancy.sm.shared_bytes;
  sms_[sm].used.add(occupancy.block, 1);
  update_room(sm);
  return sm;
}

ClusterSms Dispatcher::claim_cluster() {
  if (cluster_size() == 1) return {static_cast<uint16_t>(claim_sm(room_))};
  const size_t group = roomiest_group().value_or(0);
  std::vector<int16_t> room(room_.size());
  std::ranges::copy(room_in(group), &room[layout_.first_sm_of(group)]);
  ClusterSms claimed{};
  for (uint16_t& sm : std::span(claimed).first(cluster_size())) room[sm = claim_sm(room)] = 0;
  return claimed;
}

void Dispatcher::dispatch(Cycle now) {
  const uint32_t index = queue_.front();
  RunningKernel& kernel = kernels_[index];
  Progress& progress = progress_[index];
  const ClusterSms claimed = claim_cluster();
  // As measured on an H200, a cluster takes about two of its barriers to start.
  const Cycle arrives = now + layout_.dispatch.out +
                        (kernel.cluster_size > 1 ? 2 * layout_.profile.cluster.barrier_latency : 0);
  for (const uint16_t sm : std::span(claimed).first(kernel.cluster_size)) {
    const uint32_t token =
        kernel.traces.add(kernel.source->take_block(kernel.command, progress.dispatched));
    if (kernel.cluster_size > 1) {
      kernel.cluster_sms.resize(std::max<size_t>(kernel.cluster_sms.size(), token + 1));
      kernel.cluster_sms[token] = claimed;
    }
    send(
        layout_.sm(sm), arrives,
        {.line = progress.dispatched++, .token = token, .value = index, .kind = Kind::start_block});
    can_dispatch_ += progress.dispatched < first_wave(index) ? interval_ / kSideBySide : interval_;
  }
  if (progress.dispatched < kernel.blocks) return;
  queue_.erase(queue_.begin());
  update_all_room();
}

/// Stops as many SMs as the next kernel needs, of those that run only kernels of lower priority.
void Dispatcher::preempt(Cycle now) {
  if (!layout_.profile.interrupts_blocks()) return;
  if (preempted_sms_ > 0) restore(now);
  if (queue_.empty() || total_room_ > 0) return;
  const RunningKernel& urgent = kernels_[queue_.front()];
  // Half a cluster would wait for the rest.
  if (std::ranges::any_of(active_, [&](uint32_t any) { return kernels_[any].cluster_size > 1; }))
    return;
  if (std::ranges::none_of(
          active_, [&](uint32_t other) { return kernels_[other].priority > urgent.priority; }))
    return;
  const auto blocks = static_cast<int64_t>(urgent.blocks - progress_[queue_.front()].dispatched);
  int64_t wanted = ceil_div(blocks, urgent.plan.occupancy.blocks_per_sm) -
                   std::ranges::count(sms_, Sm::State::saving, &Sm::state);
  for (size_t index = 0; index < sms_.size() && wanted > 0; ++index) {
    Sm& sm = sms_[index];
    if (sm.state != Sm::State::running) continue;
    sm.saved_priority = INT32_MAX;
    for (const uint32_t other : active_) {
      if (progress_[other].resident[index] > 0)
        sm.saved_priority = std::min(sm.saved_priority, kernels_[other].priority);
    }
    if (sm.saved_priority <= urgent.priority) continue;
    sm.state = Sm::State::saving;
    ++preempted_sms_;
    --wanted;
    send(layout_.sm(index), now + layout_.dispatch.out,
         {.line = state_bytes(sm.used), .kind = Kind::save_blocks});
  }
}

void Dispatcher::note_saved(size_t index) {
  Sm& sm = sms_[index];
  sm.state = Sm::State::has_saved;
  sm.saved = std::exchange(sm.used, {});
  sm.saved_shared_bytes = sm.shared_bytes;
  for (const uint32_t kernel : active_)
    std::swap(progress_[kernel].saved[index], progress_[kernel].resident[index]);
  update_room(index);
}

void Dispatcher::restore(Cycle now) {
  for (size_t index = 0; index < sms_.size(); ++index) {
    Sm& sm = sms_[index];
    if (sm.state != Sm::State::has_saved || sm.used.blocks > 0 || room_[index] > 0) continue;
    sm = {.used = sm.saved, .shared_bytes = sm.saved_shared_bytes};
    --preempted_sms_;
    for (const uint32_t kernel : active_)
      std::swap(progress_[kernel].saved[index], progress_[kernel].resident[index]);
    update_room(index);
    send(layout_.sm(index), now + layout_.dispatch.out,
         {.line = state_bytes(sm.used), .kind = Kind::restore_blocks});
  }
}

}  // namespace warpsim::timing
