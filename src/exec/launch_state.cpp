#include "exec/launch_state.hpp"

#include <cstring>

#include "base/error.hpp"

namespace warpsim::exec {
namespace {

using ptx::Special;

uint64_t special_constant(const LaunchState& launch, Special special, int axis) {
  switch (special) {
    case Special::ntid: return launch.shape.block[axis];
    case Special::nctaid: return launch.shape.grid[axis];
    case Special::nclusterid: return launch.shape.clusters()[axis];
    case Special::cluster_nctaid: return launch.shape.cluster[axis];
    case Special::cluster_nctarank: return launch.shape.cluster.volume();
    case Special::is_explicit_cluster: return launch.shape.is_clustered ? kAllLanes : 0;
    case Special::aggr_smem_size:
      return launch.shared_bytes + launch.machine->reserved_shared_bytes;
    case Special::nwarpid: return launch.machine->max_warps_per_sm;
    case Special::nsmid: return launch.machine->sm_count;
    case Special::gridid: return launch.grid_id;
    case Special::dynamic_smem_size: return launch.shape.dynamic_shared_bytes;
    case Special::total_smem_size: return launch.shared_bytes;
    // Cooperative groups find the words of their grid barrier through these two.
    case Special::envreg1: return launch.grid_workspace >> 32;
    default: return launch.grid_workspace & 0xFFFFFFFF;
  }
}

uint64_t parameter_constant(const LaunchState& launch, ptx::Type type, int64_t offset) {
  uint64_t bits = 0;
  std::memcpy(&bits, launch.parameters.data() + offset, ptx::bytes_of(type));
  const int spare = 64 - ptx::bits_of(type);
  return ptx::is_signed(type) ? static_cast<int64_t>(bits << spare) >> spare : bits;
}

uint64_t value_of(const Constant& constant, const LaunchState& launch,
                  std::span<const uint64_t> variables) {
  switch (constant.kind) {
    case Constant::Kind::parameter:
      return parameter_constant(launch, static_cast<ptx::Type>(constant.id), constant.value);
    case Constant::Kind::variable: return variables[constant.id] + constant.value;
    case Constant::Kind::special:
      return special_constant(launch, static_cast<Special>(constant.id),
                              static_cast<int>(constant.value));
    default: return constant.value;
  }
}

std::vector<CacheLine> aligned_bytes(uint64_t bytes) {
  return std::vector<CacheLine>(bytes / sizeof(CacheLine) + 1);
}

void make_block(LaunchState& launch, ThreadBlock& block) {
  const uint32_t warps = launch.shape.warps_per_block();
  const size_t register_bytes = launch.program->register_bytes;
  const size_t local_bytes = launch.program->kernel->local_bytes * kWarpSize;
  block.registers = aligned_bytes(register_bytes * warps);
  block.shared = aligned_bytes(launch.shared_bytes);
  block.local = ZeroedArray<std::byte>(local_bytes * warps);
  block.warps.resize(warps);
  for (uint32_t index = 0; index < warps; ++index) {
    Warp& warp = block.warps[index];
    warp.files = {block.registers.data()->bytes.data() + register_bytes * index,
                  launch.constants.data()->bytes.data()};
    warp.local = &block.local[local_bytes * index];
    warp.launch = &launch;
    warp.block = &block;
    warp.index = index;
  }
}

void start_block(const LaunchState& launch, ThreadBlock& block, uint64_t index) {
  block.index = index;
  block.position = launch.shape.block_position(index);
  block.live_warps = block.warps.size();
  block.barriers = {};
  for (Warp& warp : block.warps) {
    const uint64_t threads = launch.shape.block.volume() - uint64_t{warp.index} * kWarpSize;
    warp.current = {launch.program->entry, static_cast<LaneMask>(low_bits(threads))};
    warp.instructions = 0;
    warp.cluster_arrivals = warp.cluster_waits = 0;
    warp.trace.rewind();
    warp.snapshot.group = {};
    warp.lanes_hold_lock = false;
  }
}

}  // namespace

void prepare_launch(LaunchState& launch, std::span<const uint64_t> variables) {
  const Program& program = *launch.program;
  const ptx::Kernel& kernel = *program.kernel;
  launch.shared_bytes = kernel.shared_bytes(launch.shape.dynamic_shared_bytes);
  launch.history.resize(program.sites.size());

  launch.constants = aligned_bytes(program.constants.size() * slot_bytes(Width::wide));
  std::byte* slot = launch.constants.data()->bytes.data();
  for (const Constant& constant : program.constants) {
    const uint64_t value = value_of(constant, launch, variables);
    if (constant.width == Width::wide) {
      std::fill_n(reinterpret_cast<uint64_t*>(slot), kWarpSize, value);
    } else {
      std::fill_n(reinterpret_cast<uint32_t*>(slot), kWarpSize, static_cast<uint32_t>(value));
    }
    slot += slot_bytes(Width::wide);
  }

  launch.thread_ids.resize(launch.shape.warps_per_block());
  for (uint32_t thread = 0; thread < launch.shape.block.volume(); ++thread) {
    const Dim3 position = launch.shape.block.position(thread);
    for (int axis = 0; axis < 3; ++axis) {
      launch.thread_ids[thread / kWarpSize][axis][thread % kWarpSize] = position[axis];
    }
  }
}

std::unique_ptr<Cluster> make_cluster(LaunchState& launch) {
  auto cluster = std::make_unique<Cluster>();
  cluster->blocks.resize(launch.shape.cluster.volume());
  for (ThreadBlock& block : cluster->blocks) {
    make_block(launch, block);
    block.cluster = cluster.get();
    block.rank = &block - cluster->blocks.data();
    block.tag = cluster->blocks.size() > 1 ? (block.rank + 1) << trace::kRankShift : 0;
  }
  return cluster;
}

void start_cluster(const LaunchState& launch, Cluster& cluster, uint64_t first_block) {
  for (ThreadBlock& block : cluster.blocks) start_block(launch, block, first_block + block.rank);
  cluster.signals.clear();
  cluster.phases = 0;
  cluster.missing_warps = cluster.live_warps =
      cluster.blocks.size() * launch.shape.warps_per_block();
}

std::string place_of(const Warp& warp, int lane, const ptx::Instruction& instruction) {
  const ptx::Kernel& kernel = *warp.launch->program->kernel;
  return fmt::format("{}: kernel {}, block {}, thread {}", kernel.place_of(instruction),
                     kernel.name, warp.block->position.text(),
                     warp.launch->shape.block.position(warp.index * kWarpSize + lane).text());
}

}  // namespace warpsim::exec
