// Moves, special registers and address conversions.

#include "exec/decoder.hpp"

namespace warpsim::exec {
namespace {

using ptx::Special;

uint64_t nanoseconds(const Warp& warp) {
  return static_cast<uint64_t>(static_cast<double>(warp.clock) * 1e9 /
                               static_cast<double>(warp.launch->machine->core_hertz));
}

template <Special kSpecial>
uint64_t special_value(const Warp& warp, uint32_t axis, int lane) {
  const uint32_t own = kLaneBit<uint32_t>[lane];
  switch (kSpecial) {
    case Special::tid: return warp.launch->thread_ids[warp.index][axis][lane];
    case Special::ctaid: return warp.block->position[static_cast<int>(axis)];
    case Special::clusterid:
      return warp.block->position[static_cast<int>(axis)] /
             warp.launch->shape.cluster[static_cast<int>(axis)];
    case Special::cluster_ctaid:
      return warp.block->position[static_cast<int>(axis)] %
             warp.launch->shape.cluster[static_cast<int>(axis)];
    case Special::cluster_ctarank: return warp.block->rank;
    case Special::laneid: return lane;
    case Special::warpid: return warp.index;
    // Execution does not know where timing puts a block. This is where its first wave goes.
    case Special::smid: return warp.block->index % warp.launch->machine->sm_count;
    case Special::lanemask_eq: return own;
    case Special::lanemask_le: return own | (own - 1);
    case Special::lanemask_lt: return own - 1;
    case Special::lanemask_ge: return ~(own - 1);
    case Special::lanemask_gt: return ~(own | (own - 1));
    case Special::clock64: return warp.clock;
    case Special::clock_hi: return warp.clock >> 32;
    case Special::globaltimer: return nanoseconds(warp);
    default: return nanoseconds(warp) >> 32;
  }
}

template <Special kSpecial, typename T>
void read_special(const Op& op, Warp& warp) {
  write_lanes(warp, op.result, [&](int lane) {
    return static_cast<T>(special_value<kSpecial>(warp, op.argument, lane));
  });
}

template <Special kSpecial>
Handler special_reader(Width width) {
  return width == Width::wide ? read_special<kSpecial, uint64_t>
                              : vectorised<read_special<kSpecial, uint32_t>>();
}

/// mov between one register and a vector of narrower ones.
void decode_packing(Decoder& d) {
  const ptx::Instruction& move = d.instruction();
  const size_t count = std::max(move.dst.size(), move.src.size());
  const size_t bits = ptx::bits_of(d.type()) / count;
  if (std::min(move.dst.size(), move.src.size()) != 1 || bits < 8) d.refuse();
  d.with_bits(d.type(), [&]<typename T>(T) {
    constexpr uint32_t kShiftMask = 8 * sizeof(T) - 1;
    if (move.src.size() == 1) {
      const Slot whole = d.source(0, d.type());
      for (size_t i = 0; i < count; ++i) {
        d.emit(
            lanewise([](T a, uint32_t n) { return static_cast<uint32_t>(a >> (n & kShiftMask)); }),
            d.result(i, Type::b32), {whole, d.constant(i * bits)});
      }
      return;
    }
    const auto append = [](T high, uint32_t low, uint32_t n) {
      return high << (n & kShiftMask) | (low & ((T{1} << (n & kShiftMask)) - 1));
    };
    Slot packed = d.constant(0, kWidthOf<T>);
    for (size_t i = count; i-- > 0;) {
      const Slot next = i == 0 ? d.result(0, d.type()) : d.temporary(kWidthOf<T>);
      d.emit(lanewise(append), next, {packed, d.source(i, Type::b32), d.constant(bits)});
      packed = next;
    }
  });
}

/// The two vectors may name the same registers in another order.
void decode_vector_move(Decoder& d) {
  const Width width = width_of(d.type());
  std::vector<Slot> values;
  for (size_t i = 0; i < d.instruction().src.size(); ++i)
    d.copy(values.emplace_back(d.temporary(width)), d.source(i, d.type()), width);
  for (size_t i = 0; i < values.size(); ++i) d.copy(d.result(i, d.type()), values[i], width);
}

void decode_plain_move(Decoder& d) {
  const ptx::Instruction& move = d.instruction();
  if (move.dst.size() != move.src.size()) return decode_packing(d);
  if (move.dst.size() > 1) return decode_vector_move(d);
  const size_t first_op = d.program().ops.size();
  const Slot from = d.source(0, d.type());
  if (move.src[0].is_special() && d.program().ops.size() > first_op) {
    d.program().ops.back().result = d.result(0, d.type());  // Read it straight into place.
  } else {
    d.copy(d.result(0, d.type()), from, width_of(d.type()));
  }
}

void decode_address_conversion(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  if (width_of(d.type()) != Width::wide) d.refuse("needs 64-bit addresses");
  ptx::Operand address = instruction.src[0];
  const uint64_t offset = address.is_reg() ? std::exchange(address.value, 0) : 0;
  const uint64_t base = generic_base(instruction.space);
  d.emit(lanewise([](uint64_t a, uint64_t b) { return a + b; }), d.result(0, d.type()),
         {d.source(address, d.type()),
          d.constant(offset + (d.has("to") ? -base : base), Width::wide)});
}

Slot special_slot(Decoder& d, Special special) {
  return d.source({ptx::Operand::Kind::special, false, static_cast<uint32_t>(special)}, Type::u32);
}

/// These work alike on shared and on generic addresses, whose low words are the same.
void decode_rank_operation(Decoder& d) {
  d.with_bits(d.type(), [&]<typename T>(T) {
    if (d.instruction().opcode == Opcode::getctarank) {
      return d.emit(lanewise([](T address, uint32_t self) -> uint32_t {
                      return trace::rank_of(static_cast<uint32_t>(address), self);
                    }),
                    d.result(0, Type::u32),
                    {d.source(0, d.type()), special_slot(d, Special::cluster_ctarank)});
    }
    d.emit(lanewise([](T address, uint32_t rank, uint32_t blocks) -> T {
             const uint32_t tag = blocks == 1 && rank == 0 ? 0 : std::min(rank, 254U) + 1;
             return (address & ~(T{0xFF} << trace::kRankShift)) | tag << trace::kRankShift;
           }),
           d.result(0, d.type()),
           {d.source(0, d.type()), d.source(1, Type::u32),
            special_slot(d, Special::cluster_nctarank)});
  });
}

void decode_space_test(Decoder& d) {
  const ptx::Instruction& test = d.instruction();
  if (test.space == Space::constant) d.refuse();
  const bool only_own_block = test.space == Space::shared && !test.names_cluster_memory;
  d.emit(lanewise([](uint64_t address, uint32_t space, bool only_own, uint32_t self) {
           return space_of(address) == static_cast<Space>(space) &&
                  !(only_own && trace::rank_of(static_cast<uint32_t>(address), self) != self);
         }),
         d.result(0, Type::pred),
         {d.source(0, Type::u64), d.constant(static_cast<uint64_t>(test.space)),
          d.constant(only_own_block, Width::predicate), special_slot(d, Special::cluster_ctarank)});
}

}  // namespace

Handler special_register_handler(Special special, Width width) {
  switch (special) {
    case Special::tid: return special_reader<Special::tid>(width);
    case Special::ctaid: return special_reader<Special::ctaid>(width);
    case Special::clusterid: return special_reader<Special::clusterid>(width);
    case Special::cluster_ctaid: return special_reader<Special::cluster_ctaid>(width);
    case Special::cluster_ctarank: return special_reader<Special::cluster_ctarank>(width);
    case Special::laneid: return special_reader<Special::laneid>(width);
    case Special::warpid: return special_reader<Special::warpid>(width);
    case Special::smid: return special_reader<Special::smid>(width);
    case Special::lanemask_eq: return special_reader<Special::lanemask_eq>(width);
    case Special::lanemask_le: return special_reader<Special::lanemask_le>(width);
    case Special::lanemask_lt: return special_reader<Special::lanemask_lt>(width);
    case Special::lanemask_ge: return special_reader<Special::lanemask_ge>(width);
    case Special::lanemask_gt: return special_reader<Special::lanemask_gt>(width);
    case Special::clock:
    case Special::clock64: return special_reader<Special::clock64>(width);
    case Special::clock_hi: return special_reader<Special::clock_hi>(width);
    case Special::globaltimer:
    case Special::globaltimer_lo: return special_reader<Special::globaltimer>(width);
    case Special::globaltimer_hi: return special_reader<Special::globaltimer_hi>(width);
    default: return nullptr;
  }
}

void decode_move(Decoder& d) {
  switch (d.instruction().opcode) {
    case Opcode::mov: return decode_plain_move(d);
    case Opcode::cvta: return decode_address_conversion(d);
    case Opcode::isspacep: return decode_space_test(d);
    case Opcode::mapa:
    case Opcode::getctarank: return decode_rank_operation(d);
    case Opcode::createpolicy:
      return d.copy(d.result(0, Type::b64), d.constant(0, Width::wide), Width::wide);
    // Hints change no value, and a kernel starts only when the one that it depends on has ended.
    default: return;
  }
}

}  // namespace warpsim::exec
