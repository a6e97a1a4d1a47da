// Chooses machine instructions for Hopper's asynchronous units, which take their operands from
// uniform registers.

#include "base/bits.hpp"
#include "base/error.hpp"
#include "lower/selector.hpp"
#include "ptx/bulk_copy.hpp"
#include "ptx/warpgroup.hpp"

namespace warpsim::lower {
namespace {

using Direction = ptx::BulkCopy::Direction;
using ptx::Type;

/// A pass through the banks of shared memory.
constexpr int kPassBits = 1024;

std::string_view copy_mnemonic(const ptx::BulkCopy& copy, bool reduces) {
  if (copy.direction == Direction::prefetch_map) return "UTMACCTL";
  if (copy.direction == Direction::prefetch) return copy.rank > 0 ? "UTMAPF" : "UBLKPF";
  if (reduces) return copy.rank > 0 ? "UTMAREDG" : "UBLKRED";
  if (copy.rank == 0) return "UBLKCP";
  return copy.direction == Direction::load ? "UTMALDG" : "UTMASTG";
}

std::string_view product_mnemonic(Type input) {
  if (ptx::is_float(input)) return ptx::bits_of(input) == 8 ? "QGMMA" : "HGMMA";
  return input == Type::b1 ? "BGMMA" : "IGMMA";
}

}  // namespace

Regs Selector::in_uniform_registers(std::span<const ptx::Operand> operands) {
  Regs moved;
  for (const ptx::Operand& operand : operands) {
    const Regs held = holders({&operand, 1});
    const bool varies = std::ranges::any_of(held, [&](Reg reg) { return ir_.varies[reg]; });
    moved.push_back(emit(varies ? "R2UR" : "UMOV", {ir_.add_register(0)}, held).writes[0]);
  }
  return moved;
}

void Selector::select_group_operation(Awaited awaited) {
  const bool waits = source_->has("wait_group");
  const bool of_products = awaited == Awaited::products;
  if (!waits && of_products) {
    const auto last =
        std::ranges::find_if(region_.code.rbegin(), region_.code.rend(), &Instruction::has_effect);
    if (last != region_.code.rend() && last->op.action == Action::warpgroup_product &&
        (last->op.detail & kCommitsGroup) == 0) {
      last->op.detail |= kCommitsGroup;
      return;
    }
  }
  Op& op = emit_action(of_products ? "WARPGROUP.DEPBAR"
                       : waits     ? "DEPBAR"
                                   : "UTMACMDFLUSH",
                       waits ? Action::wait_group : Action::commit_group)
               .op;
  op.bytes = static_cast<uint8_t>(awaited);
  op.detail = waits && !source_->src.empty()
                  ? std::clamp<int64_t>(source_->src[0].value, 0, UINT16_MAX)
                  : 0;
}

void Selector::select_warpgroup() {
  const ptx::Instruction& instruction = *source_;
  if (instruction.has("fence")) return void(emit("WARPGROUP.ARRIVE"));
  if (!instruction.has("mma_async")) return select_group_operation(Awaited::products);
  const config::Profile& profile = ir_.profile;
  const std::optional<ptx::WarpgroupProduct> product = ptx::warpgroup_product(instruction);
  if (!product || profile.sm.tensor_cores == 0) {
    fail("{}: '{}' {}", ir_.kernel.place_of(instruction), instruction.mnemonic,
         product ? "needs Tensor Cores, and sm.tensor_cores is 0" : "is not supported");
  }
  const std::span<const ptx::Operand> operands = instruction.src;
  const size_t first_descriptor = product->a_in_registers ? product->b_descriptor : 0;
  Regs reads = in_uniform_registers(
      operands.subspan(first_descriptor, product->b_descriptor + 1 - first_descriptor));
  for (const Regs& more : {holders(operands.first(first_descriptor)),
                           holders(operands.subspan(product->b_descriptor + 1)),
                           instruction.reads_results ? results() : Regs()}) {
    reads.insert(reads.end(), more.begin(), more.end());
  }
  Instruction& step =
      emit_action(product_mnemonic(product->a.type), Action::warpgroup_product, results(), reads);

  // A row of A has as many bits as 16 FP16 elements, whatever its type.
  const int64_t work = int64_t{product->a.rows} * product->columns * 16;
  const int64_t cycles = ceil_div(work * profile.sm.sub_cores,
                                  profile.sm.tensor_cores * profile.warpgroup.fma_per_core);
  step.op.detail = std::min<int64_t>(cycles, kCommitsGroup - 1);
  // The four warps read B together.
  const int elements =
      product->depth * product->columns + (product->a_in_registers ? 0 : 64 * product->a.columns);
  step.op.bytes = elements * ptx::bits_of(product->a.type) / kPassBits;
  step.tensor_flops = 2 * product->a.rows * product->columns * product->a.columns / kWarpSize;
}

void Selector::select_bulk_copy() {
  const ptx::Instruction& instruction = *source_;
  if (!instruction.starts_bulk_copy()) return select_group_operation(Awaited::copies);
  const std::optional<ptx::BulkCopy> copy = ptx::bulk_copy(instruction);
  if (!copy)
    fail("{}: '{}' is not supported", ir_.kernel.place_of(instruction), instruction.mnemonic);
  const bool reduces = instruction.opcode == ptx::Opcode::bulk_reduce;
  emit_action(copy_mnemonic(*copy, reduces), reduces ? Action::bulk_reduction : Action::bulk_copy,
              {}, in_uniform_registers(instruction.src))
      .op.detail = static_cast<uint16_t>(copy->direction);
}

void Selector::select_cluster_barrier() {
  const bool waits = source_->has("wait");
  if (!waits && !source_->has("relaxed")) emit_fence(true);
  emit_action(waits ? "UCGABAR_WAIT" : "UCGABAR_ARV", Action::cluster_barrier).op.detail =
      waits ? 1 : 0;
}

}  // namespace warpsim::lower
