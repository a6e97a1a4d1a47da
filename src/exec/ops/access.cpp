// From the addresses in a warp's registers to host memory, and into the trace.

#include "exec/ops/access.hpp"

#include "base/error.hpp"
#include "exec/ops/edges.hpp"

namespace warpsim::exec {
namespace {

constexpr uint64_t kMaxWindowBytes = uint64_t{1} << 30;
constexpr uint64_t kSharedPadding = 1024;

/// The window of a space other than global memory. Local memory's is lane 0's.
Window private_window(const Warp& warp, const Located& at) {
  LaunchState& launch = *warp.launch;
  const Space space = at.space;
  if (space == Space::shared) {
    const auto bytes = static_cast<uint32_t>(launch.shared_bytes);
    const uint64_t tag = at.address >> trace::kRankShift;
    if (tag == 0 || tag > warp.block->cluster->blocks.size()) [[likely]]
      return {0, bytes, warp.block->shared_memory()};
    return {tag << trace::kRankShift, bytes, warp.block->cluster->blocks[tag - 1].shared_memory()};
  }
  if (space == Space::param) {
    return {0, static_cast<uint32_t>(launch.parameters.size()),
            reinterpret_cast<std::byte*>(launch.parameters.data())};
  }
  return {0, static_cast<uint32_t>(launch.program->kernel->local_bytes), warp.local};
}

/// The part of an allocation around `address`; empty if there is none that this GPU can reach.
[[gnu::noinline]] Window global_window(const LaunchState& launch, uint64_t address) {
  const Allocation* allocation = launch.memory->find(address);
  if (allocation == nullptr || !launch.memory->can_reach(launch.device, *allocation)) return {};
  const uint64_t skipped = (address - allocation->address) / kMaxWindowBytes * kMaxWindowBytes;
  return {allocation->address + skipped,
          static_cast<uint32_t>(std::min(allocation->size - skipped, kMaxWindowBytes)),
          allocation->data + skipped};
}

bool is_global(Space space) { return space == Space::global || space == Space::constant; }
bool is_per_lane(Space space) { return space == Space::local || space == Space::frame; }
bool is_traced(const AccessSite& site) { return site.space < Space::param; }

std::string describe_global(const Memory& memory, uint64_t address) {
  const Allocation* nearest = memory.nearest(address);
  const uint64_t distance = nearest == nullptr ? ~0ULL
                                               : std::max(address, nearest->address) -
                                                     std::min(address, nearest->address);
  if (nearest == nullptr || distance > nearest->size + kMaxWindowBytes) {
    return "is in no allocation; is it a null or a host pointer?";
  }
  const std::string allocation =
      fmt::format("{} ({} bytes at {:#x})", nearest->name.empty() ? "an allocation" : nearest->name,
                  nearest->size, nearest->address);
  if (address < nearest->address) return fmt::format("is {} bytes before {}", distance, allocation);
  if (distance >= nearest->size) {
    return fmt::format("is {} bytes past the end of {}", distance - nearest->size, allocation);
  }
  return "runs past the end of " + allocation;
}

std::string describe(const Warp& warp, int lane, const AccessSite& site, const Located& at,
                     uint64_t bytes, std::string_view problem) {
  return fmt::format("{}: '{}' of {} bytes at {} address {:#x} {}",
                     place_of(warp, lane, *site.instruction), site.instruction->mnemonic, bytes,
                     ptx::name_of(at.space), at.address, problem);
}

/// Where a load that a card would let pass gets its value from: what is inside, then zeros.
std::byte* stray_load(Warp& warp, int lane, const std::string& problem, const std::byte* inside,
                      uint64_t bytes_inside) {
  LaunchState& launch = *warp.launch;
  if (!std::exchange(launch.warned_of_padding, true)) {
    launch.machine->warn(problem + "; a card lets this pass, and it reads zero here");
  }
  auto& bytes = launch.access.strays[lane];
  bytes = {};
  std::copy_n(inside, std::min(bytes_inside, bytes.size()), bytes.begin());
  return bytes.data();
}

template <typename Address>
[[gnu::noinline]] void locate_each_lane(const Op& op, Warp& warp) {
  const AccessSite& site = warp.launch->program->sites[op.argument];
  Access& access = warp.launch->access;
  const Lanes<Address> registers(warp, op.sources[0]);
  trace::Addresses addresses{};
  std::optional<Space> common;
  for (const int lane : SetBits(warp.active)) {
    const uint64_t address = static_cast<Address>(registers[lane] + site.offset);
    const Located at = resolve_generic(site.space, address);
    access.pointers[lane] = locate_lane(warp, lane, site, address, site.bytes);
    addresses[lane] = at.address;
    common = !common || common == at.space ? at.space : Space::generic;
  }
  access.shape = Access::Shape::scattered;
  access.space = common.value_or(site.space);
  if (is_traced(site)) warp.trace.addresses(access.space, warp.active, addresses);
}

/// Looks for a Pattern that gives the offsets of the active lanes, the first of which is 0.
std::optional<trace::Pattern> find_pattern(const LaneOffsets& offsets, LaneMask active) {
  const int first = std::countr_zero(active);
  const int32_t stride = (active >> first & 2) != 0 ? offsets[first + 1] : 0;
  const auto small = [](int32_t step) { return std::abs(step) < 1 << 24; };
  if (!small(stride)) return std::nullopt;
  const int32_t origin = -first * stride;
  const LaneMask off_line =
      active & lanes_where([&](int lane) { return offsets[lane] != origin + lane * stride; });
  if (off_line == 0) return trace::Pattern{static_cast<uint64_t>(origin), stride};

  const int row = std::countr_zero(off_line);
  const int32_t row_stride = offsets[row] - origin;
  if (!std::has_single_bit(static_cast<uint32_t>(row)) || !small(row_stride)) return std::nullopt;
  const int shift = std::countr_zero(static_cast<uint32_t>(row));
  const LaneMask off_grid = lanes_where([&](int lane) {
    return offsets[lane] != origin + (lane & (row - 1)) * stride + (lane >> shift) * row_stride;
  });
  if ((off_grid & active) != 0) return std::nullopt;
  return trace::Pattern{static_cast<uint64_t>(origin), stride, row_stride,
                        static_cast<uint32_t>(shift)};
}

/// Works out how the lanes' addresses lie relative to the first's. Returns false if they are
/// misaligned to each other, or too far apart for one window.
template <typename Address>
bool study_lanes(SiteHistory& history, const Lanes<Address>& registers, LaneMask active,
                 int32_t bytes) {
  const Address first = registers[std::countr_zero(active)];
  alignas(64) LaneOffsets offsets;
  Address unusual = 0;
  int32_t lowest = 0;
  int32_t highest = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    const Address offset = (registers[lane] - first) & lane_fill<Address>(active, lane);
    unusual |= (static_cast<Address>(offset + kMaxWindowBytes) / (2 * kMaxWindowBytes)) |
               (offset & (bytes - 1));
    offsets[lane] = static_cast<int32_t>(offset);
  }
  if (unusual != 0) return false;
  for (const int32_t offset : offsets) {
    lowest = std::min(lowest, offset);
    highest = std::max(highest, offset);
  }
  history.offsets = offsets;
  history.lanes = active;
  history.lowest = lowest;
  history.highest = highest;
  history.pattern = find_pattern(offsets, active);
  history.shape = Access::Shape::gathered;
  if (active == kAllLanes && history.pattern && 1 << history.pattern->log2_row >= Access::kRun) {
    if (history.pattern->stride == bytes) history.shape = Access::Shape::runs;
    if (history.pattern->stride == 0) history.shape = Access::Shape::repeats;
  }
  return true;
}

template <typename Address>
bool repeats_history(const SiteHistory& history, const Lanes<Address>& registers, LaneMask active) {
  if (history.lanes != active || !history.pattern) return false;
  const Address first = registers[std::countr_zero(active)];
  Address differences = 0;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    differences |= (registers[lane] - first - static_cast<Address>(history.offsets[lane])) &
                   lane_fill<Address>(active, lane);
  }
  return differences == 0;
}

void record(Warp& warp, const SiteHistory& history, const Located& first) {
  if (history.pattern) {
    trace::Pattern pattern = *history.pattern;
    pattern.base += first.address;
    return warp.trace.pattern(first.space, warp.active, pattern);
  }
  alignas(64) std::array<trace::Word, kWarpSize> from_lowest;
  for (int lane = 0; lane < kWarpSize; ++lane)
    from_lowest[lane] = history.offsets[lane] - history.lowest;
  warp.trace.offsets(first.space, warp.active, first.address + history.lowest, from_lowest.data());
}

/// The usual case is that all lanes fall inside one window, which a few vector instructions check.
template <typename Address>
void locate(const Op& op, Warp& warp) {
  LaunchState& launch = *warp.launch;
  const AccessSite& site = launch.program->sites[op.argument];
  SiteHistory& history = launch.history[op.argument];
  const LaneMask active = warp.active;
  const Lanes<Address> registers(warp, op.sources[0]);
  if (active == 0 || (!repeats_history(history, registers, active) &&
                      !study_lanes(history, registers, active, site.bytes))) {
    return locate_each_lane<Address>(op, warp);
  }

  const Located first = resolve_generic(
      site.space, static_cast<Address>(registers[std::countr_zero(active)] + site.offset));
  if (is_global(first.space) && first.address - history.window.begin >= history.window.size) {
    history.window = global_window(launch, first.address);
  }
  const Window window = is_global(first.space) ? history.window : private_window(warp, first);
  const uint64_t inside = first.address - window.begin;
  if (inside >= window.size || inside + history.lowest > inside ||
      inside + history.highest + site.bytes > window.size || (inside & (site.bytes - 1)) != 0) {
    return locate_each_lane<Address>(op, warp);
  }

  if (is_traced(site)) record(warp, history, first);
  Access& access = launch.access;
  access.data = window.data + inside;
  access.offsets = &history.offsets;
  access.shape = history.shape;
  access.space = first.space;
  if (!is_per_lane(first.space)) return;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    launch.scratch_offsets[lane] = history.offsets[lane] + lane * static_cast<int32_t>(window.size);
  }
  access.offsets = &launch.scratch_offsets;
  access.shape = Access::Shape::gathered;
}

/// The argument has bit 0 set for an access that polls, and bit 1 for one that signals.
void note_edges(const Op& op, Warp& warp) {
  const Access& access = warp.launch->access;
  if (warp.launch->signals == nullptr ||
      (access.space != Space::global && access.space != Space::shared))
    return;
  Edges edges(warp, access.space);
  for (const int lane : SetBits((op.argument & 1) != 0 ? warp.active : 0))
    edges.wait(access.pointer(lane));
  for (const int lane : SetBits((op.argument & 2) != 0 ? warp.active & access.changed : 0))
    edges.signal(access.pointer(lane));
  if (!edges.empty()) edges.write();
}

}  // namespace

Located resolve_generic(Space space, uint64_t address) {
  if (space != Space::generic) return {space, address};
  space = space_of(address);
  return {space, address - generic_base(space)};
}

std::byte* locate_lane(Warp& warp, int lane, const AccessSite& site, uint64_t address,
                       uint64_t bytes) {
  const Located at = resolve_generic(site.space, address);
  const auto problem = [&](std::string_view text) {
    return describe(warp, lane, site, at, bytes, text);
  };
  if (at.address % site.bytes != 0) throw Error(problem("is misaligned"));

  if (!is_global(at.space)) {
    const Window window = private_window(warp, at);
    if (const uint64_t inside = at.address - window.begin;
        inside < window.size && bytes <= window.size - inside) {
      return window.data + inside + (is_per_lane(at.space) ? size_t{window.size} * lane : 0);
    }
    const size_t blocks = warp.block->cluster->blocks.size();
    const std::string text = problem(fmt::format(
        "is outside the {} bytes that there are{}", window.size,
        at.space == Space::shared && blocks > 1 ? fmt::format(" in each of {} blocks", blocks)
                                                : ""));
    // Shared memory is handed out in larger pieces than a kernel asks for.
    if (site.writes || at.space != Space::shared || bytes != site.bytes ||
        at.address >= round_up(window.size, kSharedPadding)) {
      throw Error(text);
    }
    return stray_load(warp, lane, text, window.data + std::min<uint64_t>(at.address, window.size),
                      window.size - std::min<uint64_t>(at.address, window.size));
  }

  const Memory& memory = *warp.launch->memory;
  const Allocation* allocation = memory.find(address);
  if (allocation != nullptr && !memory.can_reach(warp.launch->device, *allocation)) {
    throw Error(
        problem(fmt::format("is on GPU {}, and peer access is not enabled", allocation->device)));
  }
  if (allocation != nullptr && allocation->holds(address, bytes)) return allocation->at(address);
  if (site.writes || bytes != site.bytes || !memory.is_padding(address)) {
    throw Error(problem(describe_global(memory, address)));
  }
  const std::string text =
      warp.launch->warned_of_padding ? "" : problem(describe_global(memory, address));
  if (allocation == nullptr) return stray_load(warp, lane, text, nullptr, 0);
  return stray_load(warp, lane, text, allocation->at(address),
                    allocation->address + allocation->size - address);
}

AddressOperand decode_address(Decoder& d, size_t index) {
  if (index >= d.instruction().src.size()) d.refuse("lacks an address");
  ptx::Operand operand = d.instruction().src[index];
  const int64_t offset = std::exchange(operand.value, 0);
  if (operand.is_literal()) operand = ptx::Operand::integer(0);
  const bool is_wide = operand.is_reg()
                           ? width_of(d.register_type(operand)) == Width::wide
                           : operand.kind == ptx::Operand::Kind::variable || offset >> 31 != 0;
  return {d.source(operand, is_wide ? Type::u64 : Type::u32), offset, is_wide};
}

LaneAddress::LaneAddress(Decoder& d, size_t index, Space space, uint32_t alignment, bool writes)
    : operand_(decode_address(d, index)), site_{&d.instruction(), space, 0, alignment, writes} {}

uint64_t LaneAddress::of(const Warp& warp, int lane) const {
  if (operand_.is_wide) return Lanes<uint64_t>(warp, operand_.slot)[lane] + operand_.offset;
  return static_cast<uint32_t>(Lanes<uint32_t>(warp, operand_.slot)[lane] + operand_.offset);
}

void emit_locate(Decoder& d, size_t index, Space space, uint32_t bytes, bool writes) {
  if (!std::has_single_bit(bytes) || bytes > sizeof(Access::strays[0])) d.refuse();
  if (writes && (space == Space::constant || space == Space::param))
    d.refuse("writes to read-only memory");
  const AddressOperand address = decode_address(d, index);
  std::vector<AccessSite>& sites = d.program().sites;
  d.emit(address.is_wide ? vectorised<locate<uint64_t>>() : vectorised<locate<uint32_t>>(), 0,
         {address.slot}, sites.size());
  sites.push_back({&d.instruction(), space, address.offset, bytes, writes});
}

void emit_edges(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const bool polls = instruction.sync == ptx::SyncRole::polls;
  const bool signals = instruction.writes_memory() &&
                       (instruction.opcode != Opcode::st ||
                        instruction.has_any({"volatile", "relaxed", "release", "cg", "wt"}));
  if (polls || signals) d.emit(note_edges, 0, {}, (polls ? 1 : 0) | (signals ? 2 : 0));
}

}  // namespace warpsim::exec
