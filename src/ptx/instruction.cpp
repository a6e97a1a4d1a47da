#include "ptx/instruction.hpp"

#include <bit>

namespace warpsim::ptx {

uint64_t Operand::bits_as(Type type) const {
  if (kind == Kind::float64 && bits_of(type) == 32) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(value)));
  }
  if (kind == Kind::float32 && type == Type::f64) {
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(value))});
  }
  if (kind == Kind::integer && type == Type::f32) {
    return std::bit_cast<uint32_t>(static_cast<float>(value));
  }
  if (kind == Kind::integer && type == Type::f64) {
    return std::bit_cast<uint64_t>(static_cast<double>(value));
  }
  return value;
}

bool Instruction::reads_clock() const {
  return !src.empty() && src[0].is_special() && is_clock(src[0].special());
}

bool Instruction::accesses_memory() const {
  using enum Opcode;
  switch (opcode) {
    case ld:
    case ldu:
    case st:
    case prefetch:
    case tex:
    case tld4:
    case suld:
    case sust:
    case atom:
    case red:
    case st_async:
    case red_async:
    case tensormap:
    case stmatrix:
    case ldmatrix: return true;
    case wmma: return !has("mma");
    case mbarrier: return !has("pending_count");
    case cp: return has_any({"ca", "cg", "mbarrier"});
    default: return false;
  }
}

bool Instruction::writes_memory() const {
  using enum Opcode;
  if (!accesses_memory()) return false;
  if (opcode == wmma) return has("store");
  if (opcode == mbarrier) return !tests_mbarrier();
  return opcode == st || opcode == stmatrix || (opcode >= sust && opcode <= tensormap);
}

bool Instruction::needs_converged_warp() const {
  using enum Opcode;
  return (opcode >= shfl && opcode <= movmatrix && opcode != activemask) ||
         (opcode == bar && has("warp"));
}

bool Instruction::has_slow_path() const {
  using enum Opcode;
  if (opcode != div && opcode != rem && opcode != sqrt && opcode != rcp) return false;
  return is_float(type()) ? !has_any({"approx", "full"}) : bits_of(type()) == 64;
}

int first_architecture(const Instruction& instruction) {
  using enum Type;
  const Opcode opcode = instruction.opcode;
  int first = info_of(opcode).architecture;
  const auto needs = [&](bool condition, int architecture) {
    if (condition) first = std::max(first, architecture);
  };
  const bool matrix = opcode == Opcode::mma || opcode == Opcode::wmma;
  const bool atomic = opcode == Opcode::atom || opcode == Opcode::red;
  for (const Type type : instruction.types) {
    const Type element = element_of(type);
    needs(element == f16 && opcode != Opcode::cvt, 53);
    needs(element == f16 && (opcode == Opcode::min || opcode == Opcode::max), 80);
    needs(element == bf16 || element == tf32, 80);
    needs(element == e4m3 || element == e5m2, 89);
    needs(type == u16x2 || type == s16x2, 90);
    needs(type == f16x2 && opcode == Opcode::cvt, 80);
    needs(matrix && type == s32, 72);
    needs(matrix && type == f64, 80);
    needs(atomic && type == f64, 60);
    needs(atomic && bits_of(type) == 16, 70);
  }
  needs(atomic && instruction.vector_size() > 1, 90);
  needs(instruction.has("relu") && !is_float(instruction.type()), 90);
  needs(instruction.names_cluster_memory || instruction.has_any({"cluster", "oob"}), 90);
  needs(instruction.has_any({"try_wait", "expect_tx", "complete_tx"}), 90);
  needs(opcode == Opcode::fence && instruction.has_any({"async", "tensormap::generic"}), 90);
  for (const Operand& operand : instruction.src)
    needs(operand.is_special() && concerns_cluster(operand.special()), 90);
  needs(instruction.has_any({"relu", "NaN"}), 80);
  needs(instruction.has("xorsign"), 86);
  if (opcode == Opcode::mma) {
    const MatrixShape& shape = instruction.shape;
    needs(shape != MatrixShape{8, 8, 4}, 75);
    needs(shape.m == 16 && shape.k > 8, 80);
    needs(instruction.is_sparse(), 80);
    needs(shape.m == 16 && instruction.type() == f64, 90);
  }
  return first;
}

}  // namespace warpsim::ptx
