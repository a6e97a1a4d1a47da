// Moving matrices between memory and a warp's registers.

#include "exec/ops/matrix.hpp"

#include <cstring>

#include "exec/ops/access.hpp"

namespace warpsim::exec {
namespace {

Type register_type(const ptx::Fragment& fragment) {
  return ptx::bits_of(fragment.type) >= 32 ? fragment.type : Type::b32;
}

/// `Piece` is as much of a register as is contiguous in memory.
template <typename Piece, bool kStores>
void transfer_tile(const Op& op, Warp& warp) {
  const MatrixOp& matrix = large_op<MatrixOp>(op, warp);
  const ptx::MatrixTransfer& tile = matrix.transfer;
  if (warp.active == 0) return warp.trace.pattern(matrix.site.space, 0, {});

  const int lane0 = std::countr_zero(warp.active);
  const uint32_t bits = ptx::bits_of(tile.fragment.type);
  const uint64_t address = Lanes<uint64_t>(warp, op.sources[0])[lane0] + matrix.site.offset;
  const uint32_t stride = Lanes<uint32_t>(warp, op.sources[1])[lane0] * bits / 8;
  std::byte* data = locate_lane(warp, lane0, matrix.site, address,
                                uint64_t{stride} * (tile.lines - 1) + tile.line_bytes);
  const Located at = resolve_generic(matrix.site.space, address);
  warp.trace.pattern(at.space, warp.active, {at.address, 0, static_cast<int32_t>(stride), 0});

  const FragmentSlots& fragment = matrix.d;
  const int per_register = tile.fragment.elements_per_register();
  const int distinct = tile.fragment.distinct_registers();
  // NOLINTNEXTLINE(bugprone-sizeof-expression): for wide pieces, the two types are the same.
  constexpr int kPieces = sizeof(Stored<Piece>) / sizeof(Piece);
  for (int reg = 0; reg < tile.fragment.registers; ++reg) {
    const auto place = [&](int piece, int lane) {
      const int element = reg * per_register + piece;
      const uint32_t line = (tile.by_rows ? fragment.rows : fragment.columns)[element][lane];
      const uint32_t index = (tile.by_rows ? fragment.columns : fragment.rows)[element][lane];
      return data + uint64_t{line} * stride + index * bits / 8;
    };
    auto* values = warp.at<Stored<Piece>>(fragment.slots[reg]);
    if (reg >= distinct) {
      std::memmove(values, warp.at<std::byte>(fragment.slots[reg - distinct]),
                   kWarpSize * sizeof *values);
      continue;
    }
    for (int lane = 0; lane < kWarpSize; ++lane) {
      std::array<Piece, kPieces> pieces = std::bit_cast<decltype(pieces)>(values[lane]);
      for (int piece = 0; piece < kPieces; ++piece) {
        kStores ? std::memcpy(place(piece, lane), &pieces[piece], sizeof(Piece))
                : std::memcpy(&pieces[piece], place(piece, lane), sizeof(Piece));
      }
      if (!kStores) values[lane] = std::bit_cast<Stored<Piece>>(pieces);
    }
  }
  warp.side_effects += kStores ? 1 : 0;
}

template <bool kStores>
Handler tile_handler(const ptx::MatrixTransfer& tile) {
  switch (tile.packed ? tile.fragment.register_bits() : ptx::bits_of(tile.fragment.type)) {
    case 8: return transfer_tile<uint8_t, kStores>;
    case 16: return transfer_tile<uint16_t, kStores>;
    case 32: return transfer_tile<uint32_t, kStores>;
    default: return transfer_tile<uint64_t, kStores>;
  }
}

void decode_tile_transfer(Decoder& d) {
  const ptx::Instruction& instruction = d.instruction();
  const std::optional<ptx::MatrixTransfer> tile = ptx::matrix_transfer(instruction);
  if (!tile) d.refuse();
  const bool stores = d.choice({"load", "store"}) == 1;
  const AddressOperand address = decode_address(d, 0);
  const size_t stride = 1 + (stores ? tile->fragment.registers : 0);
  const Sources sources{address.is_wide
                            ? address.slot
                            : d.compute([](uint32_t a) { return uint64_t{a}; }, {address.slot}),
                        stride < instruction.src.size()
                            ? d.source(stride, Type::u32)
                            : d.constant(tile->line_bytes * 8 / ptx::bits_of(tile->fragment.type))};
  MatrixOp op;
  op.transfer = *tile;
  op.site = {&instruction, instruction.space, address.offset, 4, stores};
  op.d = stores ? FragmentSlots::read(d, tile->fragment, 1)
                : FragmentSlots::written(d, tile->fragment);
  d.emit(stores ? tile_handler<true>(*tile) : tile_handler<false>(*tile), 0, sources,
         d.keep(std::move(op)));
}

/// Lanes beyond the argument's count give no address.
void keep_row_lanes(const Op& op, Warp& warp) { warp.active &= low_bits(op.argument); }

/// Moves the 8 x 8 matrix whose rows are at the addresses of the eight lanes from the argument on.
template <bool kStores>
void move_rows(const Op& op, Warp& warp) {
  if ((warp.active >> op.argument & 0xFF) != 0xFF) return;
  for (size_t row = 0; row < 8; ++row) {
    uint32_t* lanes = warp.at<uint32_t>(op.result) + 4 * row;
    std::byte* memory = warp.launch->access.pointer(static_cast<int>(op.argument + row));
    kStores ? std::memcpy(memory, lanes, 16) : std::memcpy(lanes, memory, 16);
  }
  warp.side_effects += kStores ? 1 : 0;
}

void transpose(const Op& op, Warp& warp) {
  if (warp.active != 0)
    transpose_halves(warp.at<std::byte>(op.result), warp.at<std::byte>(op.sources[0]));
}

void restore_lanes(const Op& /*op*/, Warp& warp) { warp.active = warp.current.lanes; }

void decode_row_transfer(Decoder& d) {
  const uint32_t matrices = 1U << d.choice({"x1", "x2", "x4"});
  const bool stores = d.instruction().opcode == Opcode::stmatrix;
  d.expect_operands(stores ? 0 : matrices, 1 + (stores ? matrices : 0));
  if (d.type() != Type::b16) d.refuse();
  d.emit(keep_row_lanes, 0, {}, 8 * matrices);
  emit_locate(d, 0, d.instruction().space, 16, stores);
  for (uint32_t i = 0; i < matrices; ++i) {
    Slot rows = stores ? d.source(1 + i, Type::b32) : d.result(i, Type::b32);
    if (stores && d.has("trans")) {
      const Slot columns = std::exchange(rows, d.temporary(Width::word));
      d.emit(vectorised<transpose>(), rows, {columns});
    }
    d.emit(stores ? move_rows<true> : move_rows<false>, rows, {}, 8 * i);
    if (!stores && d.has("trans")) d.emit(vectorised<transpose>(), rows, {rows});
  }
  d.emit(restore_lanes);
}

}  // namespace

FragmentSlots::FragmentSlots(const ptx::Fragment& fragment) : shape(fragment) {
  for (int reg = 0; reg < fragment.distinct_registers(); ++reg) {
    for (int element = 0; element < fragment.elements_per_register(); ++element) {
      LaneTable& row = rows.emplace_back();
      LaneTable& column = columns.emplace_back();
      for (int lane = 0; lane < kWarpSize; ++lane) {
        const ptx::Fragment::Position position = fragment.position(lane, reg, element);
        row[lane] = position.row;
        column[lane] = position.column;
      }
    }
  }
}

FragmentSlots FragmentSlots::read(Decoder& d, const ptx::Fragment& fragment, size_t first) {
  FragmentSlots bound(fragment);
  for (int i = 0; i < fragment.registers; ++i) {
    bound.slots.push_back(d.source(first + i, register_type(fragment)));
  }
  return bound;
}

FragmentSlots FragmentSlots::written(Decoder& d, const ptx::Fragment& fragment, size_t first) {
  FragmentSlots bound(fragment);
  for (int i = 0; i < fragment.registers; ++i)
    bound.slots.push_back(d.result(first + i, register_type(fragment)));
  return bound;
}

FragmentSlots FragmentSlots::temporary(Decoder& d, const ptx::Fragment& fragment) {
  FragmentSlots bound(fragment);
  for (int i = 0; i < fragment.registers; ++i) bound.slots.push_back(d.temporary(Width::word));
  return bound;
}

void decode_matrix(Decoder& d) {
  const Opcode opcode = d.instruction().opcode;
  if (opcode == Opcode::ldmatrix || opcode == Opcode::stmatrix) return decode_row_transfer(d);
  if (opcode == Opcode::wgmma) return decode_warpgroup(d);
  if (opcode == Opcode::movmatrix) {
    return d.emit(vectorised<transpose>(), d.result(0, Type::b32), {d.source(0, Type::b32)});
  }
  opcode == Opcode::mma || d.has("mma") ? decode_matrix_product(d) : decode_tile_transfer(d);
}

}  // namespace warpsim::exec
