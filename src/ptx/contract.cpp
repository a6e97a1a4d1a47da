// A `mul` and an `add` without a rounding modifier may be fused, and ptxas fuses them. That changes
// values, so it happens before execution. The `mul` stays, unused, so that PTX counts hold.

#include "ptx/kernel.hpp"

namespace warpsim::ptx {
namespace {

bool may_fuse(const Instruction& instruction) {
  return is_float(instruction.type()) && !instruction.has_any({"rn", "rz", "rm", "rp"});
}

class Contraction {
 public:
  explicit Contraction(Kernel& kernel) : kernel_(kernel), uses_(count_uses(kernel)) {}

  void run() {
    for (Instruction& instruction : kernel_.instructions) absorb_negation(instruction);
    std::vector<uint32_t> sums_reading(kernel_.registers.size());
    for (const Instruction& sum : kernel_.instructions) {
      for (size_t side = 0; side < 2; ++side) {
        if (product_for(sum, side) != nullptr) ++sums_reading[sum.src[side].id];
      }
    }
    for (Instruction& sum : kernel_.instructions) {
      for (size_t side = 0; side < 2; ++side) {
        const Instruction* product = product_for(sum, side);
        // A product that is needed anyway is not computed twice.
        if (product == nullptr || sums_reading[sum.src[side].id] != uses_[sum.src[side].id].reads) {
          continue;
        }
        fuse(sum, side, *product);
      }
    }
  }

 private:
  /// The negation of a product is a product too.
  void absorb_negation(Instruction& negation) const {
    if (negation.opcode != Opcode::neg || !is_float(negation.type())) return;
    const Instruction* product = product_in(negation, 0);
    if (product == nullptr || uses_[negation.src[0].id].reads != 1) return;
    negation.opcode = Opcode::mul;
    negation.src = product->src;
    negation.src[0].negated ^= true;
  }

  const Instruction* product_for(const Instruction& sum, size_t side) const {
    const bool is_sum = sum.opcode == Opcode::add || sum.opcode == Opcode::sub;
    return is_sum && may_fuse(sum) ? product_in(sum, side) : nullptr;
  }

  const Instruction* product_in(const Instruction& sum, size_t side) const {
    if (!sum.src[side].is_reg()) return nullptr;
    const Instruction* product = uses_[sum.src[side].id].only_writer();
    if (product == nullptr || product->opcode != Opcode::mul || !may_fuse(*product) ||
        product->type() != sum.type() || product->has("sat") || product->guard.is_reg() ||
        product->has("ftz") != sum.has("ftz") || !factors_last(*product, sum)) {
      return nullptr;
    }
    return product;
  }

  /// Whether the factors still hold their values when the sum is reached.
  bool factors_last(const Instruction& product, const Instruction& sum) const {
    const Instruction* first = kernel_.instructions.data();
    if (&product > &sum || kernel_.block_of[&product - first] != kernel_.block_of[&sum - first]) {
      return false;
    }
    bool overwritten = false;
    for (const Operand& factor : product.src) {
      if (!factor.is_reg() || uses_[factor.id].writes == 1) continue;
      for (const Instruction* between = &product; between != &sum; ++between) {
        between->for_each_write([&](uint32_t reg) { overwritten |= reg == factor.id; });
      }
    }
    return !overwritten;
  }

  static void fuse(Instruction& sum, size_t side, const Instruction& product) {
    std::vector<Operand> operands{product.src[0], product.src[1], sum.src[1 - side]};
    if (sum.opcode == Opcode::sub) operands[side == 0 ? 2 : 0].negated ^= true;
    sum.opcode = Opcode::fma;
    sum.src = std::move(operands);
  }

  Kernel& kernel_;
  const std::vector<RegisterUse> uses_;
};

}  // namespace

void contract_multiply_add(Kernel& kernel) { Contraction(kernel).run(); }

}  // namespace warpsim::ptx
