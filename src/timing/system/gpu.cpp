#include "timing/system/gpu.hpp"

namespace warpsim::timing {

static_assert(Layout::kReportCycles >= Engine::kLongestWindow);

/// Between times that the L2's logs for miss curves are worked through.
constexpr Cycle kCyclesPerLog = 16384;

Gpu::Gpu(const config::Profile& profile, int device, Engine& engine, bool records_curves)
    : layout_(profile, device),
      engine_(engine),
      op_tables_(engine.workers()),
      dispatcher_(layout_, kernel_, [this](Cycle cycle) { finish_at(cycle); }),
      copy_engine_(layout_, [this](Cycle cycle) { finish_at(cycle); }) {
  const auto add = [&](auto& component, Tier tier, bool serial = false) {
    engine.add(component, sizeof component, tier, serial);
  };
  const auto link = [&](Tier from, Tier to, const Layout::Link& latency) {
    engine.link(from, to, latency.out);
    engine.link(to, from, latency.back);
  };
  const auto tier_of_partition = [](uint32_t partition) {
    return partition == 0 ? Tier::first_l2 : Tier::second_l2;
  };
  if (records_curves) curves_.emplace(layout_);
  add(dispatcher_, Tier::first_l2, true);
  add(copy_engine_, Tier::sms, true);
  for (int i = 0; i < profile.sm.count; ++i) {
    add(sms_.emplace_back(layout_, i, kernel_), Tier::sms);
    if (curves_) sms_.back().load_store.l1.report_to(curves_->l1(i));
  }
  for (int i = 0; i < profile.l2.slices; ++i) {
    add(slices_.emplace_back(layout_, i, curves_ ? curves_->l2(i) : nullptr),
        tier_of_partition(i / layout_.slices_per_partition()));
  }
  for (int i = 0; i < layout_.controllers(); ++i)
    add(controllers_.emplace_back(layout_, i), Tier::dram);

  link(Tier::first_l2, Tier::sms, layout_.dispatch);
  link(Tier::sms, Tier::sms, {layout_.nvlink, layout_.nvlink});
  for (int partition = 0; partition < profile.l2.partitions; ++partition) {
    link(Tier::sms, tier_of_partition(partition), layout_.crossbar);
    link(tier_of_partition(partition), Tier::dram, layout_.dram);
  }
  if (profile.l2.partitions > 1)
    link(Tier::first_l2, Tier::second_l2, {layout_.far.out, layout_.far.out});
}

void Gpu::finish_at(Cycle cycle) { engine_.at(cycle + Layout::kReportCycles, std::move(done_)); }

void Gpu::launch(RunningKernel kernel, const trace::Launch& launch, std::function<void()> done) {
  collect();  // What copies and late write-backs did is no part of this kernel.
  is_running_ = true;
  kernel_ = std::move(kernel);
  done_ = std::move(done);
  const lower::Program* program = kernel_.plan.program;
  const auto [code, is_new] = code_lines_.emplace(program, next_code_line_);
  if (is_new) next_code_line_ += program->code_lines;
  kernel_.first_code_line = code->second;
  op_tables_.begin(program->ops.size());
  kernel_.op_tables = &op_tables_;
  engine_.post({.arrives = engine_.now() + layout_.profile.launch.latency - layout_.final_flush -
                           Layout::kReportCycles,
                .to = dispatcher_.id(),
                .kind = Message::Kind::begin});
  if (curves_) {
    curves_->begin_launch(launch.buffers);
    keep_logs_short();
  }
  if (kernel_.plan.is_charted) {
    kernel_.chart = &warp_chart_.emplace(engine_.now());
    activity_.assign(engine_.workers(), ActivityBins(engine_.now()));
    report_activity_to(activity_.data());
  }
}

void Gpu::keep_logs_short() {
  // Going on alone would hide a deadlock from the engine.
  if (!engine_.has_events()) return;
  engine_.at(engine_.now() + kCyclesPerLog, [this, serial = kernel_.serial] {
    if (!is_running_ || kernel_.serial != serial) return;
    curves_->catch_up();
    keep_logs_short();
  });
}

void Gpu::report_activity_to(ActivityBins* activity) {
  for (Sm& sm : sms_) sm.report_activity_to(activity);
  for (L2Slice& slice : slices_) slice.report_activity_to(activity);
  for (DramController& controller : controllers_) controller.report_activity_to(activity);
}

LaunchRecord Gpu::take_record() {
  is_running_ = false;
  LaunchRecord record{.by_op = op_tables_.end()};
  if (curves_) record.curves = curves_->end_launch();
  if (kernel_.plan.is_charted) {
    report_activity_to(nullptr);
    record.charts = {.activity = ActivityBins::samples(activity_, engine_.now()),
                     .spans = warp_chart_->spans()};
  }
  record.counters = collect();
  stats::OpCounters all_ops;
  for (const stats::OpCounters& op : record.by_op) all_ops += op;
  for (const Counter counter : stats::kOpCounters) record.counters[counter] = all_ops[counter];
  return record;
}

void Gpu::copy(const trace::Transfer& transfer, const Gpu& destination,
               std::function<void()> done) {
  done_ = std::move(done);
  copy_engine_.prepare(transfer, destination.copy_engine_.id());
  engine_.post({.arrives = engine_.now() + layout_.cycles_in(layout_.profile.pcie.latency),
                .to = copy_engine_.id(),
                .kind = Message::Kind::begin});
}

stats::Counters Gpu::collect() {
  const size_t twins = slices_.size() - layout_.slices_per_partition();
  for (size_t i = 0; i < twins; ++i) slices_[i].footprint().absorb(slices_[i + twins].footprint());
  stats::Counters total;
  const auto add = [&](auto& components, bool always) {
    for (Component& component : components) {
      if (engine_.take_was_active(component.id()) || always) component.collect(total);
    }
  };
  dispatcher_.collect(total);
  add(sms_, false);
  add(slices_, twins > 0);
  add(controllers_, false);
  return total;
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

void Gpu::warm(const RunningKernel& kernel) {
  const lower::Program& program = *kernel.plan.program;
  if (curves_) curves_->catch_up();
  lower::Cursor cursor;
  std::array<LineAccess, kWarpSize> lines;
  for (uint64_t block = 0; block < kernel.blocks; ++block) {
    const auto trace = kernel.source->take_block(kernel.command, block);
    const uint32_t partition = layout_.partition_of_sm(block);
    for (size_t warp = 0; warp < trace->warps(); ++warp) {
      for (cursor.start(program, *trace, warp);
           cursor.advance() == lower::Cursor::Status::entered;) {
        for (uint32_t i = cursor.region().first_op; i < cursor.region().end_op; ++i) {
          const lower::Op& op = program.ops[i];
          if (!lower::uses_load_store_unit(op.action) || op.item == lower::kNoItem) continue;
          const trace::Item item = cursor.access(op);
          if (!item || item.space() != ptx::Space::global) continue;
          for (const LineAccess& line :
               std::span(lines.data(), coalesce(WarpAccess(program, op, item), lines.data()).end)) {
            slices_[layout_.home_slice(line.line)].preload(line.line, line.sectors);
            if (curves_) curves_->preload(line.line, line.sectors, partition);
            if (op.action == lower::Action::load) {
              slices_[layout_.slice_for(line.line, partition)].preload(line.line, line.sectors);
            }
          }
          const trace::Item edges = cursor.edges(op);
          for (const trace::Word key : edges ? edges.signals() : std::span<const trace::Word>()) {
            engine_.post({.arrives = engine_.now(),
                          .line = kernel.key_base + key,
                          .to = Layout::kSignalBoard,
                          .kind = Message::Kind::signal});
          }
        }
      }
    }
  }
}

}  // namespace warpsim::timing
