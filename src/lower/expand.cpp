// The machine code of arithmetic. The longer recipes give the number, kind and order of the
// instructions that ptxas 13.0 emits for sm_80.

#include <bit>

#include "base/text.hpp"
#include "lower/selector.hpp"

namespace warpsim::lower {
namespace {

using ptx::Opcode;
using ptx::Type;

constexpr std::string_view kReciprocal = "I2F MUFU IADD F2I MOV IADD IMAD IMAD.HI";
constexpr std::string_view kSignedReciprocal = "IABS I2F MUFU IADD F2I MOV IADD IMAD IMAD.HI";
constexpr std::string_view kDivide32 =
    "IMAD.HI IADD IMAD ISETP ~ISETP @IADD ~IADD ISETP @IADD LOP3";
constexpr std::string_view kRemainder32 = "IMAD.HI IADD IMAD ISETP ~ISETP @IADD ISETP @IADD LOP3";
constexpr std::string_view kSignedDivide32 =
    "~IABS ~LOP3 ~ISETP IMAD.HI IADD IMAD ISETP @IADD ~IADD ~ISETP ISETP @IADD IADD LOP3";
constexpr std::string_view kSignedRemainder32 =
    "~IABS ~ISETP IMAD.HI IADD IMAD ISETP @IADD ~ISETP ISETP @IADD IADD LOP3";
// Large operands take this instead of the 32-bit code, so it is only what they take beyond that.
constexpr std::string_view kDivide64 =
    "~MOV CALL I2F.64 MUFU IADD F2I.64 IMAD.WIDE ~IMAD ~IADD ~IMAD ~IMAD.WIDE IADD ~MOV ~MOV "
    "IMAD.WIDE ~IMAD.WIDE ~IMAD.WIDE ~IMAD ~IADD IADD ~IMAD.WIDE ~IADD ~IADD ~IMAD ~IMAD.WIDE IMAD "
    "~IADD ~MOV ~IMAD.WIDE ~IMAD ~IMAD.WIDE ~IMAD.WIDE ~IADD IADD ~IMAD.HI ~IADD IMAD.WIDE ~IMAD "
    "IMAD.HI ~IMAD.HI ~IADD ~IMAD IMAD.WIDE ~IMAD ~IADD ~IMAD ~ISETP ~IADD ~SEL ~SEL ~ISETP ~IADD "
    "~ISETP ~SEL ~SEL RET";
// A slow path is given as the way that an operand of zero takes, which is the usual reason for it.
constexpr std::string_view kSlowRoot = "MOV MOV CALL LOP3 MOV BRA MOV MOV MOV RET BRA";
constexpr std::string_view kSlowSingle =
    "MOV MOV CALL SHF BSSY SHF MOV LOP3 LOP3 IADD IADD ISETP ISETP MOV BRA FSETP FSETP PLOP3 BRA "
    "LOP3 BRA FSETP FSETP FSETP BRA LOP3 PLOP3 BRA LOP3 BRA BSYNC MOV MOV RET MOV";
constexpr std::string_view kSlowDouble =
    "MOV CALL FSETP LOP3 FSETP LOP3 LOP3 LOP3 DMUL ISETP MUFU SEL SEL LOP3 LOP3 DFMA DFMA DFMA "
    "DFMA DFMA IADD ISETP DMUL DFMA DFMA BRA DSETP BRA DSETP BRA ISETP BRA LOP3 MOV MOV RET";
constexpr std::string_view kSlowDoubleDivision =
    "MOV MOV MOV CALL FSETP MOV LOP3 MOV LOP3 LOP3 MOV LOP3 ISETP DMUL MOV MUFU DFMA DFMA DFMA SEL "
    "MOV FSETP LOP3 DFMA DFMA BRA LOP3 MOV ISETP SEL LOP3 LOP3 DFMA LOP3 MOV LOP3 IADD DMUL IADD "
    "ISETP ISETP DFMA DFMA BRA DSETP BRA DSETP BRA ISETP MOV MOV BRA ISETP LOP3 ISETP LOP3 MOV MOV "
    "MOV BRA MOV MOV RET MOV MOV";

Recipe single_recipe(const ptx::Instruction& instruction) {
  const bool exact = instruction.has_slow_path();
  // Without .ftz, subnormal operands are scaled on the way in and out.
  const std::string_view function = instruction.has("ftz") ? "MUFU" : "FSETP FMUL MUFU FMUL";
  switch (instruction.opcode) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::neg:
    case Opcode::abs: return {"FADD"};
    case Opcode::mul: return {"FMUL"};
    case Opcode::mad:
    case Opcode::fma: return {"FFMA"};
    case Opcode::min:
    case Opcode::max: return {"FMNMX"};
    case Opcode::div:
      // A literal's reciprocal is one too.
      if (exact && instruction.src[1].is_literal())
        return {"~MOV MOV ~FCHK FFMA FFMA FFMA FFMA FFMA", kSlowSingle};
      if (exact) return {"MUFU ~FCHK FFMA FFMA FFMA FFMA FFMA", kSlowSingle};
      return {instruction.has("ftz") && instruction.has("approx") ? "MUFU FMUL"
                                                                  : "FSETP FMUL ~FMUL MUFU FMUL"};
    case Opcode::rcp:
      return exact ? Recipe{"~IADD ~LOP3 ~ISETP MUFU FFMA FADD FFMA", kSlowSingle}
                   : Recipe{function};
    case Opcode::sqrt:
      return exact ? Recipe{"~IADD ~ISETP MUFU ~FMUL FMUL FFMA FFMA", kSlowRoot} : Recipe{function};
    case Opcode::sin:
    case Opcode::cos: return {"MUFU", {}, "FMUL"};
    case Opcode::tanh: return {"MUFU"};
    case Opcode::copysign: return {"LOP3"};
    case Opcode::testp: return {"FSETP"};
    default: return {function};
  }
}

Recipe double_recipe(const ptx::Instruction& instruction) {
  switch (instruction.opcode) {
    case Opcode::add:
    case Opcode::sub:
    case Opcode::neg:
    case Opcode::abs: return {"DADD"};
    case Opcode::mul: return {"DMUL"};
    case Opcode::mad:
    case Opcode::fma: return {"DFMA"};
    case Opcode::min:
    case Opcode::max: return {"DSETP ~MOV ~MOV ~MOV ~FSEL ~LOP3 SEL"};
    case Opcode::copysign: return {"LOP3"};
    case Opcode::testp: return {"DSETP"};
    default: break;
  }
  if (!instruction.has_slow_path()) {
    return {instruction.has("ftz") ? "MUFU" : "MUFU ~IADD ~ISETP DMUL DFMA DFMA DMUL DFMA"};
  }
  if (instruction.opcode == Opcode::sqrt) {
    return {"~MOV ~MOV ~IADD ~ISETP MUFU DMUL DFMA DFMA ~DMUL DFMA DMUL ~IADD DFMA DFMA",
            kSlowDouble};
  }
  if (instruction.opcode == Opcode::rcp)
    return {"MUFU ~IADD ~FSETP DFMA DFMA DFMA DFMA DFMA", kSlowDouble};
  return {"~MOV ~FSETP MUFU DFMA DFMA DFMA DFMA DFMA DMUL DFMA DFMA FFMA FSETP",
          kSlowDoubleDivision};
}

Recipe half_recipe(const ptx::Instruction& instruction) {
  const bool pair = instruction.type() != ptx::element_of(instruction.type());
  switch (instruction.opcode) {
    case Opcode::mul: return {"HMUL2"};
    case Opcode::fma: return {"HFMA2"};
    case Opcode::min:
    case Opcode::max: return {"HMNMX2"};
    case Opcode::ex2:
    case Opcode::tanh: return {pair ? "MUFU ~MUFU PRMT" : "MUFU"};
    default: return {"HADD2"};
  }
}

Recipe division_recipe(const ptx::Instruction& instruction, const Ir& ir) {
  const bool is_signed = ptx::is_signed(instruction.type());
  const bool remainder = instruction.opcode == Opcode::rem;
  if (instruction.has_slow_path()) return {kDivide32, kDivide64, kReciprocal};
  if (const std::optional<int64_t> divisor = ptx::constant_value(instruction.src[1], ir.uses)) {
    return {remainder ? "IMAD.HI SHF LEA IMAD" : is_signed ? "IMAD.HI SHF LEA" : "IMAD.HI SHF"};
  }
  if (is_signed) return {remainder ? kSignedRemainder32 : kSignedDivide32, {}, kSignedReciprocal};
  return {remainder ? kRemainder32 : kDivide32, {}, kReciprocal};
}

/// Before Volta, the multiplier is 16 bits wide.
Recipe product_recipe(const ptx::Instruction& instruction, const Ir& ir) {
  const bool is_wide = ir.is_wide(instruction);
  const int bits =
      std::min(ptx::bits_of(instruction.type()), is_wide || instruction.has("hi") ? 64 : 32);
  const bool has_imad = ir.profile.architecture >= 70;
  const std::optional<int64_t> factor = ptx::constant_value(instruction.src[1], ir.uses);
  if (bits == 16 || instruction.opcode == Opcode::mul24 || instruction.opcode == Opcode::mad24)
    return {has_imad ? "IMAD" : "XMAD"};
  if (bits == 64 && instruction.has("hi"))
    return {"IMAD.WIDE IMAD.WIDE ~IMAD.WIDE ~MOV IADD3 IMAD.WIDE"};
  const int small_factors = bits < 64
                                ? 2
                                : std::ranges::count_if(
                                      std::span(instruction.src).first(2),
                                      [&](const auto& operand) { return ir.is_small(operand); });
  if (small_factors == 1) return {"~IMAD.WIDE IMAD IADD"};
  if (small_factors == 0)
    return {has_imad ? "IMAD ~IMAD.WIDE IMAD IADD"
                     : "XMAD ~XMAD ~XMAD XMAD ~XMAD ~XMAD XMAD ~XMAD ~XMAD ~XMAD IADD3 IADD3"};
  if (!is_wide && !instruction.has("hi"))
    return {has_imad ? "IMAD" : factor ? "XMAD XMAD" : "XMAD ~XMAD XMAD"};
  if (has_imad) return {instruction.has("hi") ? "IMAD.HI" : "IMAD.WIDE"};
  if (factor && instruction.has("wide") && std::has_single_bit(static_cast<uint64_t>(*factor))) {
    return {"~SHF SHL"};
  }
  return {"XMAD ~XMAD ~XMAD XMAD IADD3"};
}

Recipe integer_recipe(const ptx::Instruction& instruction, const Ir& ir) {
  const bool counts_bits =
      instruction.opcode >= Opcode::popc && instruction.opcode <= Opcode::bfind;
  const bool wide = counts_bits ? ptx::bits_of(instruction.type()) == 64 : ir.is_wide(instruction);
  const auto by_width = [&](std::string_view narrow, std::string_view doubled) {
    return Recipe{wide ? doubled : narrow};
  };
  const Opcode opcode = instruction.opcode;
  if (opcode <= Opcode::subc || opcode == Opcode::neg) return by_width("IADD", "~IADD3 IADD.X");
  if (opcode <= Opcode::mad24) return product_recipe(instruction, ir);
  switch (opcode) {
    case Opcode::div:
    case Opcode::rem: return division_recipe(instruction, ir);
    case Opcode::sad: return {"VABSDIFF"};
    case Opcode::abs: return by_width("IABS", "~IADD3 ~ISETP IADD.X ~SEL SEL");
    case Opcode::min:
    case Opcode::max: return by_width("IMNMX", "ISETP ISETP ~SEL SEL");
    case Opcode::dp4a:
    case Opcode::dp2a: return {"IDP"};
    case Opcode::cnot: return {"ISETP SEL"};
    case Opcode::shl: return by_width("SHL", "~SHF SHL");
    case Opcode::shr:
    case Opcode::shf: return by_width("SHF", "~SHF SHF");
    case Opcode::popc: return by_width("POPC", "POPC ~POPC IADD");
    case Opcode::clz: return by_width("FLO IADD", "ISETP SEL FLO IADD ~IADD IADD");
    case Opcode::bfind: return by_width("FLO", "ISETP SEL FLO IADD");
    case Opcode::brev: return by_width("BREV", "~BREV BREV");
    case Opcode::fns:
      return {"SHF LOP3 POPC ISETP SEL POPC ISETP SEL POPC ISETP SEL POPC ISETP SEL IADD"};
    case Opcode::bfe:
      return ir.profile.architecture < 70 ? Recipe{"BFE"}
                                          : by_width("SHF SGXT", "~SHF SHF ~LOP3 LOP3");
    case Opcode::bfi:
      return ir.profile.architecture < 70 ? Recipe{"BFI"}
                                          : by_width("SHL LOP3", "~SHF SHL ~LOP3 LOP3");
    case Opcode::bmsk: return {"BMSK"};
    case Opcode::szext: return {"SGXT"};
    case Opcode::prmt: return {"PRMT"};
    default:
      return instruction.type() == Type::pred ? Recipe{"PLOP3"} : by_width("LOP3", "~LOP3 LOP3");
  }
}

/// From Volta on, only absolute differences of words and bytes have hardware.
Recipe video_recipe(Opcode opcode) {
  if (opcode == Opcode::vabsdiff || opcode == Opcode::vabsdiff4) return {"VABSDIFF"};
  if (opcode <= Opcode::vset) return {"PRMT ~PRMT IADD"};
  return {opcode <= Opcode::vset2 ? "PRMT ~PRMT ~PRMT ~PRMT ~IADD IADD PRMT"
                                  : "LOP3 ~LOP3 ~LOP3 IADD LOP3 PRMT LOP3"};
}

Recipe comparison_recipe(Type type, bool yields_number) {
  if (type == Type::f64) return {yields_number ? "DSETP SEL" : "DSETP"};
  if (ptx::is_half(type)) return {"HSETP2"};
  if (type == Type::f32) return {"FSETP"};
  if (ptx::bits_of(type) == 64) return {yields_number ? "ISETP ISETP SEL" : "ISETP ISETP"};
  return {yields_number ? "ISETP SEL" : "ISETP"};
}

Recipe conversion_recipe(const ptx::Instruction& instruction, const Ir& ir) {
  const Type to = instruction.types[0];
  const Type from = instruction.types[1];
  const bool wide = ptx::bits_of(to) == 64 || ptx::bits_of(from) == 64;
  if (ptx::bits_of(from) <= 32 && !ptx::is_float(from) && to == Type::f32 &&
      ir.profile.architecture >= 86 && !instruction.has_any({"rm", "rp"}))
    return {"I2FP"};
  if (!ptx::is_float(from) && !ptx::is_float(to) && wide) return {"SHF"};
  if (!ptx::is_float(from)) return {!ptx::is_float(to) ? "PRMT" : wide ? "I2F.64" : "I2F"};
  if (!ptx::is_float(to)) return {wide ? "F2I.64" : "F2I"};
  if (instruction.has_any({"rni", "rzi", "rmi", "rpi"})) return {wide ? "FRND.64" : "FRND"};
  if (wide) return {"F2F.64"};
  if (to == from) return {"FADD"};
  if (to == Type::f32) return {from == Type::f16 ? "HADD2" : "PRMT"};
  return {ir.profile.architecture >= 80 ? "F2FP" : "F2F"};
}

}  // namespace

std::vector<std::string_view> steps_of(std::string_view code, const config::Profile& profile) {
  std::vector<std::string_view> steps;
  for (const std::string_view step : words_of(code)) {
    const bool is_missing = profile.architecture < 70 && step.starts_with("IMAD");
    const std::string_view replacement = !is_missing      ? step
                                         : step == "IMAD" ? "XMAD ~XMAD XMAD"
                                                          : "XMAD ~XMAD ~XMAD XMAD IADD3";
    steps.append_range(words_of(replacement));
  }
  return steps;
}

Recipe recipe_for(const ptx::Instruction& instruction, const Ir& ir) {
  const Type type = instruction.type();
  const bool wide = ir.is_wide(instruction);
  switch (instruction.opcode) {
    case Opcode::set: return comparison_recipe(instruction.types[1], true);
    case Opcode::setp: return comparison_recipe(type, false);
    case Opcode::selp: return {wide ? "~SEL SEL" : "SEL"};
    case Opcode::slct: return {wide ? "ISETP ~SEL SEL" : "ISETP SEL"};
    case Opcode::cvt: return conversion_recipe(instruction, ir);
    case Opcode::cvta: return {"~IADD3 IADD.X"};
    case Opcode::isspacep: return {"ISETP"};
    case Opcode::mapa: return {"PRMT"};
    case Opcode::getctarank: return {"SHF"};
    case Opcode::elect: return {"ELECT"};
    case Opcode::setmaxnreg: return {"USETMAXREG"};
    case Opcode::griddepcontrol: return {"NOP"};
    case Opcode::vote:
    case Opcode::activemask: return {"VOTE"};
    case Opcode::mov:
      if (instruction.src[0].is_special()) return {"S2R"};
      if (wide && instruction.src[0].is_literal() && instruction.src[0].value == 0 &&
          ir.profile.architecture >= 70)
        return {"CS2R"};
      return {type == Type::pred                                         ? "PLOP3"
              : wide && instruction.src.size() == instruction.dst.size() ? "~MOV MOV"
                                                                         : "MOV"};
    default: break;
  }
  if (ptx::is_video(instruction.opcode)) return video_recipe(instruction.opcode);
  if (instruction.opcode > Opcode::prmt) return {"MOV"};
  if (!ptx::is_float(type)) return integer_recipe(instruction, ir);
  return type == Type::f32   ? single_recipe(instruction)
         : type == Type::f64 ? double_recipe(instruction)
                             : half_recipe(instruction);
}

}  // namespace warpsim::lower
