// Loads, stores and asynchronous copies, which take effect at once.

#include <cstring>

#include "exec/ops/access.hpp"
#include "exec/ops/memory_barrier.hpp"

namespace warpsim::exec {
namespace {

template <typename T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// The sources of these ops are the registers that they fill or store.

template <typename T>
void load(const Op& op, Warp& warp) {
  const Access& access = warp.launch->access;
  const Slot result = op.sources[0];
  auto* out = warp.at<Stored<T>>(result);
  if (access.shape == Access::Shape::scattered) {
    for (const int lane : SetBits(warp.active))
      out[lane] = to_stored(read<T>(access.pointers[lane]));
    return;
  }
  const std::byte* data = access.data;
  const LaneOffsets& offsets = *access.offsets;
  if (access.shape == Access::Shape::gathered)
    return write_lanes(warp, result, [&](int lane) { return read<T>(data + offsets[lane]); });
  // These shapes have all lanes active.
  const bool repeats = access.shape == Access::Shape::repeats;
  for (int first = 0; first < kWarpSize; first += Access::kRun) {
    const std::byte* from = data + offsets[first];
    std::array<T, Access::kRun> run;
    repeats ? run.fill(read<T>(from)) : void(run = read<decltype(run)>(from));
    for (int i = 0; i < Access::kRun; ++i) out[first + i] = to_stored(run[i]);
  }
}

template <typename T, int kCount>
void store(const Op& op, Warp& warp) {
  Access& access = warp.launch->access;
  alignas(64) std::array<std::array<T, kCount>, kWarpSize> vectors;
  std::array<const Stored<T>*, kCount> elements;
  for (int i = 0; i < kCount; ++i) elements[i] = warp.at<Stored<T>>(op.sources[i]);
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < kCount; ++i) vectors[lane][i] = static_cast<T>(elements[i][lane]);
  }
  constexpr size_t kBytes = sizeof vectors[0];
  const LaneMask active = warp.active;
  if (access.shape == Access::Shape::runs) {
    for (int first = 0; first < kWarpSize; first += Access::kRun)
      std::memcpy(access.data + (*access.offsets)[first], &vectors[first], Access::kRun * kBytes);
  } else {
    // Of lanes that write one address, an H100 keeps the lowest of the last pass of 128 bytes.
    constexpr int kPass = kWarpSize / ceil_div(kBytes, 4);
    const Access::View memory = access.view();
    for (int first = 0; first < kWarpSize; first += kPass) {
      for (auto lanes = static_cast<LaneMask>(active & low_bits(kPass) << first); lanes != 0;) {
        const int lane = std::bit_width(lanes) - 1;
        lanes ^= LaneMask{1} << lane;
        std::memcpy(memory[lane], &vectors[lane], kBytes);
      }
    }
  }
  access.changed = active;
  // Passing arguments is not an effect that keeps a polling loop from being idle.
  warp.side_effects += access.space != Space::frame && active != 0 ? 1 : 0;
}

/// Reads each lane's whole vector at once, and then deals the elements out.
template <typename Word, int kCount>
void load_vector(const Op& op, Warp& warp) {
  const Access& access = warp.launch->access;
  alignas(64) std::array<std::array<Word, kCount>, kWarpSize> vectors;
  if (access.shape == Access::Shape::scattered) {
    vectors = {};
    for (const int lane : SetBits(warp.active))
      std::memcpy(&vectors[lane], access.pointers[lane], sizeof vectors[0]);
  } else {
    for (int lane = 0; lane < kWarpSize; ++lane)
      std::memcpy(&vectors[lane], access.data + (*access.offsets)[lane], sizeof vectors[0]);
  }
  alignas(64) std::array<std::array<Stored<Word>, kWarpSize>, kCount> elements;
  for (int lane = 0; lane < kWarpSize; ++lane) {
    for (int i = 0; i < kCount; ++i) elements[i][lane] = to_stored(vectors[lane][i]);
  }
  for (int i = 0; i < kCount; ++i)
    write_lanes(warp, op.sources[i], [&](int lane) { return elements[i][lane]; });
}

template <typename T>
Handler transfer_handler(const Decoder& d) {
  using Bits = std::make_unsigned_t<T>;
  const bool stores = d.instruction().writes_memory();
  switch (d.instruction().vector_size()) {
    case 1: return stores ? vectorised<store<Bits, 1>>() : vectorised<load<T>>();
    case 2: return stores ? vectorised<store<Bits, 2>>() : vectorised<load_vector<T, 2>>();
    default: return stores ? vectorised<store<Bits, 4>>() : vectorised<load_vector<T, 4>>();
  }
}

Handler transfer_handler(const Decoder& d) {
  const bool is_signed = ptx::is_signed(d.type());
  switch (ptx::bits_of(d.type())) {
    case 8: return is_signed ? transfer_handler<int8_t>(d) : transfer_handler<uint8_t>(d);
    case 16: return is_signed ? transfer_handler<int16_t>(d) : transfer_handler<uint16_t>(d);
    case 32: return transfer_handler<uint32_t>(d);
    case 64: return transfer_handler<uint64_t>(d);
    default: d.refuse();
  }
}

/// A kernel parameter at a fixed place is a constant of the launch.
void decode_parameter_load(Decoder& d) {
  const ptx::Instruction& load = d.instruction();
  const int bytes = ptx::bytes_of(d.type());
  const Width width = width_of(d.type());
  const uint64_t size = ptx::lay_out(d.program().kernel->function->parameters).back();
  for (size_t i = 0; i < load.dst.size(); ++i) {
    const uint64_t offset = load.src[0].value + i * bytes;
    if (offset >= size || offset + bytes > size) d.refuse("reads past the kernel's parameters");
    d.copy(d.result(i, d.type()),
           d.constant({Constant::Kind::parameter, width, static_cast<uint32_t>(d.type()),
                       static_cast<int64_t>(offset)}),
           width);
  }
}

void decode_transfer(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const bool stores = instruction.writes_memory();
  const bool completes = instruction.opcode == Opcode::st_async;
  const size_t count = instruction.vector_size();
  const size_t extras = d.has("L2::cache_hint") || completes ? 1 : 0;
  d.expect_operands(stores ? 0 : count, 1 + extras + (stores ? count : 0));
  const Handler handler = transfer_handler(d);
  if (instruction.space == Space::param && instruction.src[0].is_literal() && !stores) {
    return decode_parameter_load(d);
  }
  const uint32_t bytes = ptx::bytes_of(d.type());
  emit_locate(d, 0, instruction.space, bytes * count, stores);
  Sources registers{};
  for (size_t i = 0; i < count; ++i)
    registers[i] = stores ? d.source(1 + i, d.type()) : d.result(i, d.type());
  d.emit(handler, 0, registers);
  completes ? emit_completion(d) : emit_edges(d);
}

/// A prefetch never faults, so it is only recorded.
template <typename Address>
void prefetch(const Op& op, Warp& warp) {
  const Lanes<Address> registers(warp, op.sources[0]);
  const Lanes<int64_t> offset(warp, op.sources[1]);
  trace::Addresses addresses{};
  LaneMask lanes = 0;
  for (const int lane : SetBits(warp.active)) {
    addresses[lane] = registers[lane] + offset[lane];
    if (warp.launch->memory->find(addresses[lane]) != nullptr) lanes |= kLaneBit<LaneMask>[lane];
  }
  warp.trace.addresses(Space::global, lanes, addresses);
}

/// Zeroes the destination just located, keeps it, and drops the lanes that read nothing.
void begin_async_copy(const Op& op, Warp& warp) {
  LaunchState& launch = *warp.launch;
  const Lanes<uint32_t> bytes(warp, op.sources[0]);
  for (const int lane : SetBits(warp.active)) {
    launch.copy_targets[lane] = launch.access.pointer(lane);
    if (bytes[lane] < op.argument) std::memset(launch.copy_targets[lane], 0, op.argument);
  }
  ++warp.side_effects;
  warp.active &= lanes_where([&](int lane) { return bytes[lane] != 0; });
}

void finish_async_copy(const Op& op, Warp& warp) {
  const LaunchState& launch = *warp.launch;
  const Lanes<uint32_t> bytes(warp, op.sources[0]);
  for (const int lane : SetBits(warp.active)) {
    std::memcpy(launch.copy_targets[lane], launch.access.pointer(lane),
                std::min(bytes[lane], op.argument));
  }
  warp.active = warp.current.lanes;
}

void decode_async_copy(Decoder& d) {
  const std::vector<ptx::Operand>& operands = d.instruction().src;
  if (d.choice({"ca", "cg", "commit_group", "wait_all", "wait_group"}) >= 2) {
    return d.expect_operands(0, d.has("wait_group") ? 1 : 0);
  }
  if (operands.size() < 3 || !operands[2].is_literal()) d.refuse("lacks a size");
  const auto size = static_cast<uint32_t>(operands[2].value);
  Slot bytes = d.constant(size);
  if (operands.size() > (d.has("L2::cache_hint") ? 4 : 3)) {
    bytes = d.register_type(operands[3]) != Type::pred
                ? d.source(3, Type::u32)
                : d.compute([](bool skips, uint32_t all) { return skips ? 0 : all; },
                            {d.source(3, Type::pred), bytes});
  }
  emit_locate(d, 0, Space::shared, size, true);
  d.emit(begin_async_copy, 0, {bytes}, size);
  emit_locate(d, 1, Space::global, size, false);
  d.emit(finish_async_copy, 0, {bytes}, size);
}

}  // namespace

void decode_load_store(Decoder& d) {
  if (d.instruction().opcode == Opcode::cp) return decode_async_copy(d);
  if (d.instruction().opcode != Opcode::prefetch) return decode_transfer(d);
  const AddressOperand address = decode_address(d, 0);
  if (d.instruction().space >= Space::param) d.refuse();
  d.emit(address.is_wide ? prefetch<uint64_t> : prefetch<uint32_t>, 0,
         {address.slot, d.constant(address.offset, Width::wide)});
}

}  // namespace warpsim::exec
