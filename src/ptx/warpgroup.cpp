#include "ptx/warpgroup.hpp"

#include "ptx/kernel.hpp"

namespace warpsim::ptx {
namespace {

bool types_fit(Type sums, Type a, Type b) {
  using enum Type;
  const auto both = [&](Type one, Type other) {
    return (a == one || a == other) && (b == one || b == other);
  };
  if (sums == s32) return both(s8, u8) || both(b1, b1);
  if (sums == f32 && (both(bf16, bf16) || both(tf32, tf32))) return true;
  return (sums == f32 || sums == f16) && (both(f16, f16) || both(e4m3, e5m2));
}

/// A register that is only ever set to false, directly or by comparing two constants.
bool is_false(const Operand& operand, const std::vector<RegisterUse>& uses) {
  if (operand.negated) return false;
  const Instruction* test = operand.is_reg() ? uses[operand.id].only_writer() : nullptr;
  if (test == nullptr || test->opcode != Opcode::setp) return constant_value(operand, uses) == 0;
  const std::optional<int64_t> value = constant_value(test->src[0], uses);
  return test->has("ne") && test->src.size() == 2 && test->dst.size() == 1 && value &&
         value == constant_value(test->src[1], uses);
}

}  // namespace

std::optional<WarpgroupProduct> warpgroup_product(const Instruction& instruction) {
  constexpr int kRowBits = 256;
  const auto [m, n, k] = instruction.shape;
  const auto [sums, a, b, none] = instruction.types;
  const bool is_sparse = instruction.is_sparse();
  if (!types_fit(sums, a, b) || m != 64 || n < 8 || n > 256 || n % 8 != 0 ||
      k * bits_of(a) != (is_sparse ? 2 : 1) * kRowBits || (is_sparse && a == Type::b1)) {
    return std::nullopt;
  }
  WarpgroupProduct product{.a = {Fragment::Role::a, a, 16, kRowBits / bits_of(a), 4},
                           .tile = {Fragment::Role::accumulator, sums, 16, 8, bits_of(sums) / 8},
                           .b_type = b,
                           .columns = n,
                           .depth = k,
                           .is_sparse = is_sparse};
  const std::span<const Operand> operands = instruction.src;
  const size_t transposes = bits_of(a) == 16 ? 2 : 0;
  const size_t signs = is_float(a) ? 2 : 0;
  const size_t with_descriptor = (is_sparse ? 5 : 3) + signs + transposes;
  product.a_in_registers = operands.size() != with_descriptor;
  if (std::ssize(instruction.dst) != n / 8 * product.tile.registers ||
      (product.a_in_registers && operands.size() != with_descriptor + 3 - transposes / 2)) {
    return std::nullopt;
  }
  product.b_descriptor = product.a_in_registers ? 4 : 1;
  product.keeps_sums = product.b_descriptor + (is_sparse ? 3 : 1);
  const std::span<const Operand> options = operands.subspan(product.keeps_sums + 1);
  if (!std::ranges::all_of(options, &Operand::is_literal)) return std::nullopt;
  product.negates_a = signs > 0 && options[0].value < 0;
  product.negates_b = signs > 0 && options[1].value < 0;
  product.a_transposed = transposes > 0 && !product.a_in_registers && options[2].value != 0;
  product.b_transposed = transposes > 0 && options.back().value != 0;
  return product;
}

/// Sums that a wgmma overwrites need no registers before it.
void find_fresh_sums(Kernel& kernel) {
  if (std::ranges::none_of(kernel.instructions, &Instruction::reads_results)) return;
  const std::vector<RegisterUse> uses = count_uses(kernel);
  for (Instruction& instruction : kernel.instructions) {
    if (!instruction.reads_results) continue;
    const std::optional<WarpgroupProduct> product = warpgroup_product(instruction);
    instruction.reads_results = !product || !is_false(instruction.src[product->keeps_sums], uses);
  }
}

}  // namespace warpsim::ptx
