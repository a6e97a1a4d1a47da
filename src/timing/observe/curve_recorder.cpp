#include "timing/observe/curve_recorder.hpp"

namespace warpsim::timing {

CurveRecorder::CurveRecorder(const Layout& layout) : layout_(layout) {
  for (int64_t sm = 0; sm < layout.profile.sm.count; sm += kSmsPerFollowed)
    l1_.push_back({MissTally(buffers_)});
  for (int64_t slice = 0; slice < layout.profile.l2.slices; ++slice)
    l2_.push_back(
        {MissTally(buffers_), slice % layout.slices_per_partition() % kSlicesPerFollowed == 0});
}

void CurveRecorder::begin_launch(const std::vector<trace::Buffer>& buffers) {
  catch_up();
  buffers_ = buffers;
}

stats::MissCurves CurveRecorder::end_launch() {
  catch_up();
  stats::MissCurves curves;
  for (L1Observer& cache : l1_) cache.tally.collect(curves.l1, kLineBytes, 1);
  const auto followed = std::ranges::count(l2_, true, &L2Observer::is_followed);
  const double weight = static_cast<double>(l2_.size()) / static_cast<double>(followed);
  for (L2Observer& slice : l2_)
    slice.tally.collect(curves.l2, kLineBytes * std::ssize(l2_), weight);
  return curves;
}

void CurveRecorder::catch_up() {
  for (size_t own = 0; own < layout_.slices_per_partition(); own += kSlicesPerFollowed) {
    const size_t twin = (own + layout_.slices_per_partition()) % l2_.size();
    const std::span twin_log(l2_[twin].log.data(), twin == own ? 0 : l2_[twin].log.size());
    auto next = twin_log.begin();
    for (const L2Observer::Request& request : l2_[own].log) {
      for (; next != twin_log.end() && next->cycle < request.cycle; ++next) apply(*next, twin);
      apply(request, own);
    }
    for (; next != twin_log.end(); ++next) apply(*next, twin);
    l2_[own].log.clear();
    l2_[twin].log.clear();
  }
}

/// A sector hits if either its home has it, or the slice that was asked has a copy.
void CurveRecorder::apply(const L2Observer::Request& request, size_t slice) {
  using Kind = Message::Kind;
  const size_t home = layout_.home_slice(request.line);
  LruStack::Needs& at_home = l2_[home].stack.use(request.line);
  const bool copies = slice != home && request.kind <= Kind::write;
  LruStack::Needs& near = copies ? l2_[slice].stack.use(request.line) : at_home;
  const bool can_miss = request.kind != Kind::write;
  const int fetched_together = static_cast<int>(layout_.profile.l2.fetch_size / kSectorBytes);
  const LruStack::Needs before = at_home;
  const LruStack::Needs near_before = near;
  for (const int sector : SetBits(request.sectors)) {
    if (can_miss && request.is_counted)
      l2_[slice].tally.of(request.line).add_need(std::min(before[sector], near_before[sector]));
    at_home[sector] = near[sector] = 0;
    // Wherever this sector misses, its neighbours are fetched too.
    for (int other = 0; other < kSectorsPerLine && can_miss; ++other) {
      if ((other ^ sector) < fetched_together && before[other] <= before[sector])
        at_home[other] = 0;
    }
  }
}

void CurveRecorder::flush() {
  for (L2Observer& slice : l2_) {
    slice.log.clear();
    slice.stack.clear();
  }
}

void CurveRecorder::preload(Line line, SectorMask sectors, uint32_t partition) {
  const size_t slice = layout_.slice_for(line, partition);
  if (l2_[slice].is_followed) apply({0, line, Message::Kind::write, sectors, false}, slice);
}

}  // namespace warpsim::timing
