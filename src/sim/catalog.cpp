#include "sim/catalog.hpp"

#include "base/text.hpp"
#include "lower/lower.hpp"
#include "lower/machine_code.hpp"
#include "trace/addresses.hpp"

namespace warpsim::sim {
namespace {

constexpr Dim3 kLargestGrid{0x7FFFFFFF, 65535, 65535};
constexpr Dim3 kLargestBlock{1024, 1024, 64};

bool fits(const Dim3& size, const Dim3& limit) {
  return std::min({size.x, size.y, size.z}) > 0 && size.x <= limit.x && size.y <= limit.y &&
         size.z <= limit.z;
}

}  // namespace

CatalogEntry::CatalogEntry(std::shared_ptr<const ptx::Kernel> linked,
                           const config::Profile& profile, int machine_registers)
    : kernel(std::move(linked)), profile_(profile), machine_registers_(machine_registers) {
  kernel->require_architecture(profile.architecture, profile.name);
}

CatalogEntry::CatalogEntry(std::shared_ptr<const sass::Listing> listing,
                           const config::Profile& profile)
    : kernel(listing->outline),
      profile_(profile),
      machine_registers_(std::max(listing->registers, 1)),
      listing_(std::move(listing)) {}

const lower::Program& CatalogEntry::lowered() {
  if (!lowered_ && listing_) lowered_ = lower::lower(*listing_, profile_, substitutes_);
  if (!lowered_) lowered_ = lower::lower(*kernel, profile_, machine_registers_);
  return *lowered_;
}

int CatalogEntry::registers(int64_t threads) {
  if (!registers_are_estimated()) return machine_registers_;
  return static_cast<int>(
      std::min<int64_t>(lowered().registers, config::register_budget(profile_, threads, 1)));
}

config::Occupancy CatalogEntry::occupancy(int64_t threads, uint64_t dynamic_shared_bytes,
                                          bool is_clustered) {
  return config::occupancy(
      profile_, {threads, registers(threads),
                 static_cast<int64_t>(kernel->shared_bytes(dynamic_shared_bytes)), is_clustered});
}

config::Occupancy CatalogEntry::occupancy(const trace::Launch& launch) {
  return occupancy(static_cast<int64_t>(launch.block.volume()), launch.dynamic_shared_bytes,
                   launch.is_clustered || kernel->function->bounds.required_cluster);
}

Dim3 CatalogEntry::cluster_of(const trace::Launch& launch) const {
  return launch.is_clustered ? launch.cluster
                             : kernel->function->bounds.required_cluster.value_or(Dim3());
}

uint64_t CatalogEntry::wave(const trace::Launch& launch) {
  const auto size = static_cast<int64_t>(cluster_of(launch).volume());
  return size * config::resident_clusters(profile_, occupancy(launch).blocks_per_sm, size);
}

std::string CatalogEntry::cluster_problem(const trace::Launch& launch) {
  constexpr uint32_t kMost = trace::kMostClusterBlocks;
  const ptx::LaunchBounds& bounds = kernel->function->bounds;
  if (!launch.is_clustered && !bounds.required_cluster)
    return bounds.needs_cluster ? "it was compiled to be launched in clusters" : "";
  const Dim3 cluster = cluster_of(launch);
  const uint64_t most =
      bounds.max_cluster_blocks != 0 ? std::min(bounds.max_cluster_blocks, kMost) : kMost;
  if (profile_.architecture < 90) return "clusters came with Hopper";
  if (cluster != bounds.required_cluster.value_or(cluster))
    return "it was compiled for clusters of " + bounds.required_cluster->text();
  if (!fits(cluster, {kMost, kMost, kMost}) || cluster.volume() > most)
    return fmt::format("a cluster must have 1 to {} blocks, not {}", most, cluster.text());
  if (launch.grid.x % cluster.x != 0 || launch.grid.y % cluster.y != 0 ||
      launch.grid.z % cluster.z != 0)
    return "the grid is not made of whole clusters of " + cluster.text();
  return wave(launch) > 0
             ? ""
             : fmt::format("no group of SMs has room for a cluster of {} blocks", cluster.volume());
}

void CatalogEntry::check(const trace::Launch& launch, bool cooperative) {
  using Cause = LaunchError::Cause;
  const auto refuse = [&](Cause cause, const std::string& reason) {
    throw LaunchError(
        cause, fmt::format("cannot launch {} with grid {} and block {} on {}: {}", kernel->name,
                           launch.grid.text(), launch.block.text(), profile_.name, reason));
  };
  const auto threads = static_cast<int64_t>(launch.block.volume());
  const ptx::LaunchBounds& bounds = kernel->function->bounds;
  if (!fits(launch.grid, kLargestGrid))
    refuse(Cause::shape, "a grid must be from (1,1,1) to " + kLargestGrid.text());
  if (!fits(launch.block, kLargestBlock) || threads > config::kMaxThreadsPerBlock) {
    refuse(Cause::shape, fmt::format("a block must have 1 to {} threads, within {}",
                                     config::kMaxThreadsPerBlock, kLargestBlock.text()));
  }
  if (bounds.max_threads && launch.block.volume() > bounds.max_threads->volume()) {
    refuse(Cause::shape,
           fmt::format("its launch bounds allow {} threads", bounds.max_threads->volume()));
  }
  if (bounds.required_threads && launch.block != *bounds.required_threads) {
    refuse(Cause::shape, "it was compiled for blocks of " + bounds.required_threads->text());
  }

  const uint64_t shared =
      kernel->shared_bytes(std::min(launch.dynamic_shared_bytes, uint64_t{1} << 48));
  const config::Occupancy room =
      config::occupancy(profile_, {threads, machine_registers_, static_cast<int64_t>(shared)});
  if (room.blocks_per_sm > 0) {
    if (const std::string problem = cluster_problem(launch); !problem.empty())
      refuse(Cause::cluster, problem);
    if (!cooperative || launch.grid.volume() <= wave(launch)) return;
    refuse(Cause::not_resident,
           fmt::format("a cooperative grid must be resident at once, and {} blocks fit",
                       wave(launch)));
  }
  if (room.limit == "shared memory") {
    refuse(
        Cause::shared_memory,
        fmt::format("a block needs {} of shared memory, and can have {}", readable_bytes(shared),
                    readable_bytes(std::max<int64_t>(
                        0, std::min(profile_.shared.max_per_block,
                                    profile_.shared.size - profile_.shared.reserved_per_block)))));
  }
  refuse(Cause::registers, room.limit == "warps"
                               ? fmt::format("an SM holds only {} warps", profile_.sm.max_warps)
                               : fmt::format("its threads need more than an SM's {} registers",
                                             profile_.sm.registers));
}

uint32_t Catalog::add(trace::ModuleText text) {
  if (sass::Listing::recognises(text.ptx)) {
    const auto listing = sass::Listing::parse(std::move(text.file), std::move(text.ptx));
    modules_.push_back({listing->outline->module});
    modules_.back().kernels.try_emplace(std::string(listing->outline->function->name), listing,
                                        profile_);
    return modules_.size() - 1;
  }
  modules_.push_back(
      {ptx::Module::parse(std::move(text.file), std::move(text.ptx)), std::move(text.registers)});
  return modules_.size() - 1;
}

std::vector<trace::ModuleText> Catalog::texts() const {
  std::vector<trace::ModuleText> texts;
  for (const Loaded& module : modules_)
    texts.push_back({module.parsed->file, module.parsed->source, module.registers});
  return texts;
}

CatalogEntry& Catalog::kernel(uint32_t module, const std::string& name) {
  Loaded& loaded = modules_[module];
  if (const auto known = loaded.kernels.find(name); known != loaded.kernels.end())
    return known->second;
  const ptx::Function& function = loaded.parsed->find_kernel(name);
  const std::string symbol(function.name);
  if (symbol != name) return kernel(module, symbol);
  int registers = 0;
  if (const auto built = loaded.registers.find(static_cast<int>(profile_.architecture));
      built != loaded.registers.end()) {
    registers = built->second.contains(symbol) ? built->second.at(symbol) : 0;
  }
  return loaded.kernels
      .try_emplace(symbol, ptx::Kernel::build(loaded.parsed, function), profile_, registers)
      .first->second;
}

}  // namespace warpsim::sim
