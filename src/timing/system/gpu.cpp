#include "timing/system/gpu.hpp"

namespace warpsim::timing {

static_assert(Layout::kReportCycles >= Engine::kLongestWindow);

/// Between times that the L2's logs for miss curves are worked through.
constexpr Cycle kCyclesPerLog = 16384;

namespace {

Tier tier_of_partition(int64_t partition) {
  return partition == 0 ? Tier::first_l2 : Tier::second_l2;
}

}  // namespace

Gpu::Gpu(const Layout& layout, Engine& engine, const PageTable& pages, Component& hub,
         bool records_curves)
    : layout_(layout),
      engine_(engine),
      pages_(pages),
      hub_(hub),
      dispatcher_(layout_, kernels_, [this](size_t place, Cycle cycle) {
        engine_.at(
            cycle + Layout::kReportCycles, [this, place] { finish(place); }, dispatcher_.id());
      }) {
  const config::Profile& profile = layout.profile;
  const auto add = [&](auto& component, Tier tier, bool serial = false) {
    engine.add(component, sizeof component, tier, serial);
  };
  if (records_curves) curves_.emplace(layout_);
  add(dispatcher_, Tier::first_l2, true);
  for (int i = 0; i < profile.sm.count; ++i) {
    add(sms_.emplace_back(layout_, i, kernels_, pages), Tier::sms);
    if (curves_) sms_.back().load_store.l1.report_to(curves_->l1(i));
  }
  for (int i = 0; i < profile.l2.slices; ++i) {
    add(slices_.emplace_back(layout_, i, curves_ ? curves_->l2(i) : nullptr),
        tier_of_partition(i / layout_.slices_per_partition()));
  }
  for (int i = 0; i < layout_.controllers(); ++i)
    add(controllers_.emplace_back(layout_, i), Tier::dram);
}

void Gpu::declare_links(const Layout& layout, Engine& engine) {
  const auto link = [&](Tier from, Tier to, const Layout::Link& latency) {
    engine.link(from, to, latency.out);
    engine.link(to, from, latency.back);
  };
  link(Tier::first_l2, Tier::sms, layout.dispatch);
  link(Tier::sms, Tier::fabric, layout.crossbar);
  for (int partition = 0; partition < layout.profile.l2.partitions; ++partition) {
    link(Tier::sms, tier_of_partition(partition), layout.crossbar);
    link(Tier::fabric, tier_of_partition(partition), layout.crossbar);
    link(tier_of_partition(partition), Tier::dram, layout.dram);
  }
  if (layout.profile.l2.partitions > 1)
    link(Tier::first_l2, Tier::second_l2, {layout.far.out, layout.far.out});
}

/// Their short links shorten the SMs' windows, so they wait until a launch has clusters.
void Gpu::add_cluster_networks() {
  for (size_t group = 0; group < layout_.groups(); ++group)
    engine_.add(cluster_networks_.emplace_back(layout_, group), sizeof(ClusterNetwork),
                Tier::clusters);
  engine_.link(Tier::sms, Tier::clusters, layout_.cluster.out);
  engine_.link(Tier::clusters, Tier::sms, layout_.cluster.back);
}

void Gpu::launch(RunningKernel kernel, const trace::Launch& launch, Cycle head_start,
                 std::function<void(LaunchRecord)> done) {
  collect();
  if (kernel.cluster_size > 1 && cluster_networks_.empty()) add_cluster_networks();
  uint32_t place = 0;
  while (std::ranges::contains(running_, place)) ++place;
  if (place == kernels_.size()) {
    kernels_.emplace_back();
    launches_.emplace_back();
  }
  if (running_.empty()) busy_since_ = engine_.now();
  running_.push_back(place);

  const lower::Program* program = kernel.plan.program;
  const auto [code, is_new] = code_lines_.emplace(program, next_code_line_);
  if (is_new) next_code_line_ += program->code_lines;
  kernel.first_code_line = code->second;
  launches_[place].counters.begin(engine_.workers(), *program);
  launches_[place].done = std::move(done);
  kernel.op_tables = &launches_[place].counters.tables();
  kernels_[place] = std::move(kernel);
  engine_.post({.arrives = engine_.now() + layout_.launch_setup() - head_start,
                .value = place,
                .to = dispatcher_.id(),
                .kind = Message::Kind::begin});
  if (observed_ == nullptr && (curves_ || kernels_[place].plan.is_charted))
    observe(kernels_[place], launch, engine_.now() - head_start);
}

void Gpu::finish(uint32_t place) {
  collect();
  std::erase(running_, place);
  if (running_.empty()) busy_cycles_ += engine_.now() - busy_since_;
  CounterShare& counters = launches_[place].counters;
  LaunchRecord record{.counters = counters.end(totals_),
                      .by_op = counters.tables().sum().by_op,
                      .shared_gpu = counters.was_shared()};
  if (observed_ == &kernels_[place]) stop_observing(record);
  std::exchange(launches_[place].done, {})(std::move(record));
}

void Gpu::report(stats::DeviceResult& result) {
  collect();
  result.counters += totals_;
  result.kernel_cycles = busy_cycles_;
}

void Gpu::observe(RunningKernel& kernel, const trace::Launch& launch, Cycle start) {
  observed_ = &kernel;
  if (curves_) {
    curves_->begin_launch(launch.buffers);
    keep_logs_short();
  }
  if (!kernel.plan.is_charted) return;
  kernel.chart = &warp_chart_.emplace(start);
  activity_.assign(engine_.workers(), ActivityBins(start));
  report_activity_to(activity_.data());
}

void Gpu::stop_observing(LaunchRecord& record) {
  if (curves_) record.curves = curves_->end_launch();
  if (!std::exchange(observed_, nullptr)->plan.is_charted) return;
  report_activity_to(nullptr);
  for (Sm& sm : sms_) sm.report_to(nullptr);
  record.charts = {.activity = ActivityBins::samples(activity_, engine_.now()),
                   .spans = warp_chart_->spans()};
}

void Gpu::keep_logs_short() {
  engine_.watch(engine_.now() + kCyclesPerLog, [this, serial = observed_->serial] {
    if (observed_ == nullptr || observed_->serial != serial) return;
    curves_->catch_up();
    keep_logs_short();
  });
}

void Gpu::report_activity_to(ActivityBins* activity) {
  for (Sm& sm : sms_) sm.report_activity_to(activity);
  for (L2Slice& slice : slices_) slice.report_activity_to(activity);
  for (DramController& controller : controllers_) controller.report_activity_to(activity);
}

void Gpu::collect() {
  const size_t twins = slices_.size() - layout_.slices_per_partition();
  for (size_t i = 0; i < twins; ++i) slices_[i].footprint().absorb(slices_[i + twins].footprint());
  stats::Counters counted;
  const auto add = [&](auto& components, bool always) {
    for (Component& component : components) {
      if (engine_.take_was_active(component.id()) || always) component.collect(counted);
    }
  };
  dispatcher_.collect(counted);
  hub_.collect(counted);
  add(sms_, false);
  add(slices_, twins > 0);
  add(controllers_, false);
  add(cluster_networks_, false);
  totals_ += counted;
  std::vector<CounterShare*> kernels;
  kernels.reserve(running_.size());
  for (const uint32_t place : running_) kernels.push_back(&launches_[place].counters);
  CounterShare::divide(counted, kernels);
}

void Gpu::flush_caches() {
  for (Sm& sm : sms_) sm.read_only.clear();
  for (L2Slice& slice : slices_) slice.flush();
  if (curves_) curves_->flush();
}

void Gpu::preload(uint64_t address, uint64_t bytes) {
  const Line end = ceil_div(address + bytes, kLineBytes);
  const Line capacity = layout_.profile.l2.size / kLineBytes;
  if (curves_) curves_->catch_up();
  for (Line line = address / kLineBytes; curves_ && line < end; ++line)
    curves_->preload(line, kAllSectors, layout_.home_slice(line) / layout_.slices_per_partition());
  // Twice the capacity pushes out whatever came before it.
  for (Line line = std::max(address / kLineBytes, end - std::min(end, 2 * capacity)); line < end;
       ++line) {
    const uint32_t home = layout_.home_slice(line);
    slices_[home].preload(line, kAllSectors);
    const size_t twin = (home + layout_.slices_per_partition()) % slices_.size();
    if (twin != home) slices_[twin].drop(line);
  }
}

void Gpu::warm_line(Line line, SectorMask sectors, bool writes, bool keeps_copy, uint32_t partition,
                    const std::function<void(Line, bool)>& fetch) {
  if (pages_.locate(line, layout_.device, writes) == PageTable::kUnmapped) fetch(line, writes);
  if (pages_.locate(line, layout_.device, writes) != layout_.device) return;
  slices_[layout_.home_slice(line)].preload(line, sectors);
  if (curves_) curves_->preload(line, sectors, partition);
  if (keeps_copy) slices_[layout_.slice_for(line, partition)].preload(line, sectors);
}

void Gpu::warm(const RunningKernel& kernel, const std::function<void(Line, bool)>& fetch) {
  using lower::Action;
  const lower::Program& program = *kernel.plan.program;
  if (curves_) curves_->catch_up();
  lower::Cursor cursor;
  uint32_t partition = 0;
  const auto warm_access = [&](const lower::Op& op) {
    const trace::Item item = cursor.access(op);
    if (!item || item.space() != ptx::Space::global) return;
    std::array<LineAccess, kWarpSize> lines;
    const bool reads = op.action == Action::load;
    for (const LineAccess& line :
         std::span(lines.data(), coalesce(WarpAccess(program, op, item), lines.data()).end))
      warm_line(line.line, line.sectors, !reads && op.action != Action::async_copy, reads,
                partition, fetch);
    const trace::Item edges = cursor.edges(op);
    for (const trace::Word key : edges ? edges.signals() : std::span<const trace::Word>()) {
      engine_.post({.arrives = engine_.now(),
                    .line = kernel.key_base + key,
                    .to = Layout::kSignalBoard,
                    .kind = Message::Kind::signal});
    }
  };
  const auto warm_copy = [&](const lower::Op& op) {
    const auto direction = static_cast<ptx::BulkCopy::Direction>(op.detail);
    const bool writes = direction == ptx::BulkCopy::Direction::store;
    cursor.for_each_part(op, [&](trace::Item part) {
      if (part.kind() != trace::ItemKind::box || direction == ptx::BulkCopy::Direction::to_peer)
        return;
      for (BoxWalk walk(part.box()); !walk.is_done(); walk.advance())
        warm_line(walk.line(), touched_sectors(walk.words()), writes && !part.box().is_map, !writes,
                  partition, fetch);
    });
  };
  for (uint64_t block = 0; block < kernel.blocks; ++block) {
    const auto trace = kernel.source->take_block(kernel.command, block);
    partition = layout_.partition_of_sm(block);
    for (size_t warp = 0; warp < trace->warps(); ++warp) {
      for (cursor.start(program, *trace, warp);
           cursor.advance() == lower::Cursor::Status::entered;) {
        for (uint32_t i = cursor.region().first_op; i < cursor.region().end_op; ++i) {
          const lower::Op& op = program.ops[i];
          if (op.action == Action::bulk_copy || op.action == Action::bulk_reduction) warm_copy(op);
          if (lower::uses_load_store_unit(op.action) && op.item != lower::kNoItem) warm_access(op);
        }
      }
    }
  }
}

}  // namespace warpsim::timing
