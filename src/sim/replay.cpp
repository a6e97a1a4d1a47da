#include "sim/replay.hpp"

#include "base/text.hpp"
#include "config/schema.hpp"
#include "sim/timer.hpp"

namespace warpsim::sim {
namespace {

/// Cuts `batch` after its `allowed`th launch, and takes its launches off `allowed`.
void keep_launches(trace::Batch& batch, uint64_t& allowed) {
  size_t kept = 0;
  for (; kept < batch.size() && allowed > 0; ++kept)
    allowed -= batch[kept].kind == trace::Command::Kind::launch ? 1 : 0;
  batch.resize(kept);
}

}  // namespace

std::vector<std::string> changed_observations(const trace::Observations& observed,
                                              const config::Profile& profile) {
  std::vector<std::string> changes;
  for (const auto& [key, recorded] : observed.values) {
    const std::string now = config::find_key(key).get(profile);
    if (now != recorded) changes.push_back(fmt::format("{} = {} (now {})", key, recorded, now));
  }
  return changes;
}

stats::Results replay(const trace::TraceReader& reader, Options options) {
  const trace::Manifest& manifest = reader.manifest();
  if (manifest.gpus < 1 || manifest.gpus > config::kMaxGpus)
    fail("the trace names {} GPUs", manifest.gpus);
  options.gpus = manifest.gpus;
  Catalog catalog(options.profile);
  for (const trace::ModuleText& module : manifest.modules) catalog.add(module);

  stats::Results results;
  results.notes = manifest.observed.notes;
  if (manifest.observed.clocks) results.notes.emplace_back(kCountedClocksNote);
  if (const auto changes = changed_observations(manifest.observed, options.profile);
      !changes.empty()) {
    results.notes.push_back(
        fmt::format("the trace was recorded on {}, and its execution saw {}; the program might run "
                    "differently here.",
                    manifest.gpu, join(changes)));
  }
  if (manifest.system != options.topology.name && !manifest.system.empty())
    results.notes.push_back(
        fmt::format("the trace was recorded with --system {}.", manifest.system));
  Timer timer(options, catalog, results);
  for (size_t index = 0; index < manifest.batches.size(); ++index) {
    trace::Batch batch = manifest.batches[index];
    keep_launches(batch, options.stop_after);
    const bool is_cut = batch.size() < manifest.batches[index].size();
    timer.run(std::move(batch), reader.open_batch(index));
    if (is_cut) break;
  }
  timer.finish();
  return results;
}

}  // namespace warpsim::sim
