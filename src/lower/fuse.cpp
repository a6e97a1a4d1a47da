// Pairs of PTX instructions that are one machine instruction. The first of the pair is selected as
// well, and removed later if nothing else reads it.

#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;

bool is_logic(Opcode opcode) { return opcode >= Opcode::and_ && opcode <= Opcode::not_; }

bool is_plain_integer(const ptx::Instruction& instruction) {
  return !ptx::is_float(instruction.type()) && !instruction.has_any({"cc", "sat", "hi"});
}

/// Whether it turns a predicate into 1 or 0.
bool is_flag(const ptx::Instruction& instruction) {
  const auto is = [&](size_t i, int64_t value) {
    return instruction.src[i].is_literal() && instruction.src[i].value == value;
  };
  return instruction.opcode == Opcode::selp && is(0, 1) && is(1, 0);
}

}  // namespace

const ptx::Instruction* Selector::producer(const ptx::Operand& operand, bool may_be_shared) const {
  if (!copies_.holder(operand)) return nullptr;
  const ptx::RegisterUse& use = ir_.uses[operand.id];
  const ptx::Instruction* writer = use.only_writer();
  if (writer == nullptr || writer->guard.is_reg() || copies_.is_free(*writer)) return nullptr;
  const bool is_sole = use.reads == 1 && ir_.block_of(*writer) == ir_.block_of(*source_);
  return may_be_shared || is_sole ? writer : nullptr;
}

bool Selector::emit_fused(std::string_view code, const ptx::Instruction& first,
                          std::span<const ptx::Operand> others) {
  if (ir_.is_fused[&first - ir_.kernel.instructions.data()]) return false;
  std::vector<ptx::Operand> operands = first.src;
  operands.insert(operands.end(), others.begin(), others.end());
  emit_recipe({code}, operands);
  ir_.is_fused[source_ - ir_.kernel.instructions.data()] = true;
  return true;
}

/// An addition takes in a product, a shift or another addition.
bool Selector::fuse_addition() {
  const std::span<const ptx::Operand> in = source_->src;
  const bool wide = ir_.is_wide(*source_);
  const bool has_imad = ir_.profile.architecture >= 70;
  for (size_t side = 0; side < 2; ++side) {
    // Scaling costs nothing extra, so it is worth repeating for each user.
    const ptx::Instruction* first = producer(in[side], true);
    if (first == nullptr || !is_plain_integer(*first) || (wide && source_->opcode == Opcode::sub))
      continue;
    std::string_view code;
    if (first->opcode == Opcode::mul && first->has("wide")) {
      const bool is_same_block = ir_.block_of(*first) == ir_.block_of(*source_);
      if (!is_same_block && !(has_imad && first->src[1].is_literal())) continue;
      code = has_imad ? (wide ? "IMAD.WIDE" : "IMAD") : (wide ? "~SHF ~LEA IADD3.X" : "XMAD");
    } else if (first->opcode == Opcode::shl && first->src[1].is_literal()) {
      code = wide ? "~LEA LEA.HI.X" : "LEA";
      const ptx::Instruction* index = producer(first->src[0], true);
      if (wide && has_imad && index != nullptr && index->opcode == Opcode::cvt &&
          is_plain_integer(*index) && ptx::bits_of(index->types[1]) == 32 &&
          !ptx::is_float(index->types[1]) && producer(in[side], false) == nullptr) {
        code = "IMAD.WIDE";
        first = index;
      } else if (wide && ir_.uses[in[side].id].reads > 2) {
        continue;
      }
    } else if ((first->opcode == Opcode::shr || first->opcode == Opcode::shf) &&
               first->src.back().is_literal() && (!wide || first->src.back().value > 1) &&
               producer(in[side], false) != nullptr) {
      code = wide ? "SHF ~IADD3 LEA.HI.X" : "LEA.HI";
    } else if (!wide && is_flag(*first) && producer(in[side], false) != nullptr) {
      // ptxas adds one, and takes the old value back under the predicate.
      code = results() == holders(in.subspan(1 - side, 1)) ? "IADD MOV MOV" : "IADD MOV";
    }
    if (!code.empty() && emit_fused(code, *first, in.subspan(1 - side, 1))) return true;
  }
  for (size_t side = 0; side < 2; ++side) {
    const ptx::Instruction* first = producer(in[side], false);
    if (first == nullptr || !is_plain_integer(*first)) continue;
    std::string_view code;
    if (first->opcode == Opcode::add || first->opcode == Opcode::sub ||
        first->opcode == Opcode::neg)
      code = wide ? "~IADD3 IADD3.X" : "IADD3";
    if (first->opcode == Opcode::mul && (has_imad || !wide)) code = recipe_for(*first, ir_).code;
    if (!code.empty() && emit_fused(code, *first, in.subspan(1 - side, 1))) return true;
  }
  return false;
}

/// One LOP3 computes any function of three values, and a comparison can take in a predicate.
bool Selector::fuse_logic() {
  std::vector<ptx::Operand> leaves = source_->src;
  if (source_->type() == ptx::Type::pred) {
    for (size_t side = 0; side < 2 && leaves.size() == 2; ++side) {
      const ptx::Instruction* first = producer(leaves[side], false);
      if (first != nullptr && first->opcode == Opcode::setp && first->src.size() == 2 &&
          emit_fused(recipe_for(*first, ir_).code, *first, {&leaves[1 - side], 1})) {
        return true;
      }
    }
  }
  constexpr int kMostAbsorbed = 4;
  int absorbed = 0;
  for (size_t next = 0; next < leaves.size() && absorbed < kMostAbsorbed;) {
    const size_t i = next++;
    const ptx::Instruction* first = producer(leaves[i], false);
    if (first == nullptr || !is_logic(first->opcode)) continue;
    std::vector<ptx::Operand> grown = leaves;
    grown.erase(grown.begin() + static_cast<ptrdiff_t>(i));
    for (ptx::Operand operand : first->src) {
      const ptx::Instruction* inner = producer(operand, true);
      if (inner != nullptr && inner->opcode == Opcode::not_) operand = inner->src[0];
      const auto is_same = [&](const ptx::Operand& leaf) {
        return leaf.kind == operand.kind && leaf.id == operand.id && leaf.value == operand.value;
      };
      if (std::ranges::none_of(grown, is_same)) grown.push_back(operand);
    }
    if (grown.size() > 3) continue;
    leaves = std::move(grown);
    ++absorbed;
    next = 0;
  }
  if (absorbed > 0) emit_recipe(recipe_for(*source_, ir_), leaves);
  return absorbed > 0;
}

/// LOP3 also says whether its result is zero.
bool Selector::fuse_comparison() {
  const ptx::Instruction* first = producer(source_->src[0], false);
  return first != nullptr && is_logic(first->opcode) && source_->src.size() == 2 &&
         source_->has_any({"eq", "ne"}) && ptx::bits_of(source_->type()) <= 32 &&
         ptx::constant_value(source_->src[1], ir_.uses) == 0 && emit_fused("LOP3", *first, {});
}

/// A choice between a new value and one that it may overwrite is a predicated instruction.
bool Selector::fuse_selection() {
  const std::span<const ptx::Operand> in = source_->src;
  for (size_t side = 0; side < 2; ++side) {
    const ptx::Instruction* first = producer(in[side], false);
    const ptx::Operand& other = in[1 - side];
    if (first == nullptr || first->opcode > Opcode::prmt || !copies_.holder(other)) continue;
    const Recipe recipe = recipe_for(*first, ir_);
    const auto is_other = [&](const ptx::Operand& operand) {
      return operand.is_reg() && operand.id == other.id;
    };
    const auto own_reads = static_cast<uint32_t>(std::ranges::count_if(first->src, is_other));
    const bool may_overwrite =
        is_other(source_->dst[0]) || ir_.uses[other.id].reads <= 1 + own_reads;
    if (may_overwrite && !recipe.code.contains(' ') &&
        emit_fused(recipe.code, *first, std::array{other, in[2]})) {
      return true;
    }
  }
  return false;
}

/// Hopper's minimum and maximum can add first, take three values, and clamp at zero afterwards.
bool Selector::fuse_extremum() {
  const std::span<const ptx::Operand> in = source_->src;
  const ptx::Instruction* first = producer(in[0], false);
  if (ir_.profile.architecture < 90 || first == nullptr || ptx::bits_of(source_->type()) != 32)
    return false;
  const bool clamps = first->opcode == Opcode::min && source_->opcode == Opcode::max &&
                      ptx::constant_value(in[1], ir_.uses) == 0;
  return (clamps || first->opcode <= Opcode::sub || first->opcode == source_->opcode) &&
         emit_fused("IMNMX", *first, in.subspan(1));
}

bool Selector::fuse() {
  const Opcode opcode = source_->opcode;
  if (opcode == Opcode::selp) return fuse_selection();
  if (!is_plain_integer(*source_)) return false;
  if (opcode == Opcode::add || opcode == Opcode::sub) return fuse_addition();
  if (opcode == Opcode::setp) return fuse_comparison();
  if (opcode == Opcode::min || opcode == Opcode::max) return fuse_extremum();
  return is_logic(opcode) && fuse_logic();
}

}  // namespace warpsim::lower
