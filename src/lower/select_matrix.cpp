// Splits matrix instructions into the sizes that each generation's Tensor Cores and loads have.

#include "base/bits.hpp"
#include "base/error.hpp"
#include "lower/selector.hpp"
#include "ptx/matrix.hpp"

namespace warpsim::lower {
namespace {

using ptx::Type;

/// The `part`th of `parts` equal shares of `regs`.
Regs share_of(const Regs& regs, size_t part, size_t parts) {
  const size_t begin = regs.size() * part / parts;
  const size_t end = std::min(regs.size(), std::max(regs.size() * (part + 1) / parts, begin + 1));
  return {regs.begin() + static_cast<ptrdiff_t>(begin), regs.begin() + static_cast<ptrdiff_t>(end)};
}

struct TileSplit {
  std::string_view mnemonic;
  int bytes;
  std::vector<TilePart> parts;
};

TileSplit split_tile(const ptx::MatrixTransfer& tile, const ptx::Instruction& instruction,
                     int64_t architecture) {
  const bool is_input = tile.fragment.role != ptx::Fragment::Role::accumulator;
  const bool in_shared = instruction.space == ptx::Space::shared;
  TileSplit split{
      instruction.has("store") ? (in_shared ? "STS" : "STG") : (in_shared ? "LDS" : "LDG"), 16, {}};
  const auto cover = [&](int lines, int bytes, TilePart part) {
    for (int byte = 0; byte < tile.line_bytes; byte += bytes) {
      for (int line = 0; line < tile.lines; line += lines) {
        part.start = {line, byte};
        split.parts.push_back(part);
      }
    }
  };
  const bool is_square = tile.lines == 16 && tile.line_bytes == 32;
  if (is_input && is_square && architecture < 75) {
    cover(16, 16, {{}, {0, 0}, {1, 0}, 1});  // Two lanes read each line.
  } else if (is_input && is_square && in_shared) {
    split.mnemonic = "LDSM";
    cover(16, 32, {{}, {1, 0}, {0, 16}, 4});
  } else {
    split.bytes = std::min(tile.line_bytes / 4,
                           std::max(4, ptx::bytes_of(tile.fragment.type) * (is_input ? 1 : 2)));
    cover(8, 4 * split.bytes, {{}, {0, split.bytes}, {1, 0}, 2});
  }
  return split;
}

}  // namespace

void Selector::select_tile_transfer() {
  const std::optional<ptx::MatrixTransfer> tile = ptx::matrix_transfer(*source_);
  if (!tile) fail("{}: '{}' is not supported", ir_.kernel.place_of(*source_), source_->mnemonic);
  const bool stores = source_->has("store");
  const TileSplit split = split_tile(*tile, *source_, ir_.profile.architecture);
  const std::span<const ptx::Operand> operands =
      stores ? std::span(source_->src).subspan(1) : source_->dst;
  const int distinct = tile->fragment.distinct_registers();
  const Regs data =
      holders(operands.first(ir_.profile.architecture < 75 ? tile->fragment.registers : distinct));
  const bool transposes =
      !tile->packed && !stores && split.bytes == 4 && ptx::bits_of(tile->fragment.type) == 16;

  // Each lane adds its own offset to the tile's address, and again for each further eight lines.
  Regs address = holders(std::span(source_->src).first(1));
  address =
      emit("IADD.X", {ir_.add_register(2)}, emit("IADD3", {ir_.add_register(1)}, address).writes)
          .writes;
  for (size_t i = 0; i < split.parts.size(); ++i) {
    const TilePart& part = split.parts[i];
    if (part.start.lines > 0 && part.start.bytes == 0)
      address = emit("IMAD.WIDE", {ir_.add_register(2)}, address).writes;
    Regs share = share_of(data, i, split.parts.size());
    Regs reads = address;
    if (stores) reads.insert(reads.end(), share.begin(), share.end());
    Op& op = emit_access(split.mnemonic, stores ? Action::store : Action::load, split.bytes,
                         stores ? Regs{} : share, reads)
                 .op;
    op.flags.is_tile_part = true;
    auto& known = ir_.program.tile_parts;
    op.detail = std::ranges::find(known, part) - known.begin();
    if (op.detail == known.size()) known.push_back(part);
    if (transposes) emit_access("MOVM", Action::shuffle, 4, share, share).op.item = kNoItem;
  }
}

/// An operand of `mma` lies in neighbouring registers, as do the results of a vector load. Where
/// the two orders differ, each register is moved.
Regs Selector::gather(std::span<const ptx::Operand> vector) {
  Regs regs = holders(vector);
  if (source_->opcode != ptx::Opcode::mma || regs.size() != vector.size()) return regs;
  const ptx::Instruction* load = ir_.uses[vector[0].id].only_writer();
  if (load == nullptr || !load->accesses_memory() || load->dst.size() < vector.size()) return regs;
  for (size_t at = 0; at + vector.size() <= load->dst.size(); at += vector.size()) {
    if (holders(std::span(load->dst).subspan(at, vector.size())) == regs) return regs;
  }
  for (Reg& reg : regs) reg = emit("MOV", {ir_.add_register(1)}, {reg}).writes[0];
  return regs;
}

/// Hopper's mma has no FP8, so each register of it becomes two of FP16.
Regs Selector::widen_bytes(const Regs& packed) {
  for (const Reg reg : packed) {
    if (widened_.contains(reg)) continue;
    for (Reg& half : widened_[reg]) half = emit("F2FP", {ir_.add_register(1)}, {reg}).writes[0];
  }
  Regs widened;
  for (int half = 0; half < 2; ++half) {
    for (const Reg reg : packed) widened.push_back(widened_[reg][half]);
  }
  return widened;
}

void Selector::select_matrix_product() {
  const config::Profile& profile = ir_.profile;
  const std::optional<ptx::MatrixProduct> product = ptx::matrix_product(*source_);
  if (!product || profile.sm.tensor_cores == 0) {
    fail("{}: '{}' {}", ir_.kernel.place_of(*source_), source_->mnemonic,
         product ? "needs Tensor Cores, and sm.tensor_cores is 0" : "is not supported");
  }
  // Sizes are in FP16 multiply-adds: narrower types go faster in proportion.
  const Type type = product->a.type;
  const int m = product->a.rows;
  const int n = product->b.columns;
  const int k = product->a.columns;
  const bool is_widened = ptx::is_float(type) && ptx::bits_of(type) == 8;
  const int total = m * n * k *
                    (type == Type::f64 ? 256
                     : is_widened      ? 16
                                       : ptx::bits_of(type)) /
                    16;
  const bool is_volta = profile.architecture < 75;
  const int size = std::min(total, type == Type::f64           ? 4096
                                   : is_volta                  ? 256
                                   : profile.architecture < 80 ? 1024
                                                               : 2048);
  const size_t count = total / size;
  const size_t chains = std::clamp<size_t>(is_volta ? 4 : m * n / 128, 1, count);

  const std::span<const ptx::Operand> operands = source_->src;
  const auto inputs = [&](const ptx::Fragment& fragment, size_t first) {
    const auto part =
        operands.subspan(first, is_volta ? fragment.registers : fragment.distinct_registers());
    return is_widened ? widen_bytes(holders(part)) : gather(part);
  };
  const Regs a = inputs(product->a, 0);
  const Regs b = inputs(product->b, product->a.registers);
  const Regs c = holders(operands.subspan(product->a.registers + product->b.registers));
  const std::string_view mnemonic = type == Type::f64     ? "DMMA"
                                    : ptx::is_float(type) ? "HMMA"
                                    : type == Type::b1    ? "BMMA"
                                                          : "IMMA";
  Regs products = results();
  for (Reg& reg : products) reg = is_widened ? ir_.add_register(1) : reg;
  for (size_t i = 0; i < count; ++i) {
    const Regs sums = share_of(products, i % chains, chains);
    Regs reads = share_of(a, i / chains, count / chains);
    for (const Regs& more : {share_of(b, i, count), i >= chains  ? sums
                                                    : is_widened ? Regs()
                                                                 : share_of(c, i, chains)}) {
      reads.insert(reads.end(), more.begin(), more.end());
    }
    Instruction& step = emit(mnemonic, sums, reads);
    step.cost = cost_of(Family::tensor, profile, size);
    step.tensor_flops = 2 * m * n * k / count / kWarpSize;
  }
  for (size_t i = 0; is_widened && i < products.size(); ++i) {
    Regs terms = share_of(c, i, products.size());
    terms.push_back(products[i]);
    emit(product->d.type == Type::f16 ? "HADD2" : "FADD", {results()[i]}, terms);
  }
}

}  // namespace warpsim::lower
