#include "lower/opcodes.hpp"

#include <stdexcept>
#include <unordered_map>

#include "base/bits.hpp"
#include "base/text.hpp"

namespace warpsim::lower {

Family family_of(std::string_view mnemonic, const config::Profile& profile) {
  using enum Family;
  // Maxwell and Pascal add, move and do logic at the FP32 rate, and shift at the integer rate.
  if (profile.integer.shares_fp32 && mnemonic == "LOP3") return flexible;
  if (profile.integer.shares_fp32 && mnemonic == "SHL") return integer;
  static const auto families = [] {
    std::unordered_map<std::string_view, Family> table;
    const auto add = [&](Family family, std::string_view names) {
      for (const std::string_view name : words_of(names)) table[name] = family;
    };
    add(fp32, "FADD FMUL FFMA");
    add(integer, "IADD3 LEA LOP3 PLOP3 SHF SEL ISETP FSETP FSEL FMNMX IMNMX IABS PRMT SGXT BMSK");
    add(integer, "BFE BFI F2FP I2FP VOTE VABSDIFF CS2R ELECT R2UR");
    add(flexible, "MOV IADD SHL");
    add(multiply, "IMAD XMAD IDP");
    add(wide_multiply, "IMAD.WIDE IMAD.HI");
    add(fp64, "DADD DMUL DFMA DSETP");
    add(half, "HADD2 HMUL2 HFMA2 HSETP2 HMNMX2");
    add(sfu, "MUFU FCHK I2F F2I F2F FRND POPC FLO BREV");
    add(wide_conversion, "I2F.64 F2I.64 F2F.64 FRND.64");
    add(tensor, "HMMA IMMA BMMA DMMA");
    add(memory, "LD LDG LDS LDL LDSM LDGSTS ST STG STS STL ATOM ATOMG ATOMS RED CCTL");
    add(memory, "TEX TLD4 SULD SUST SHFL MOVM MATCH REDUX MEMBAR.CTA");
    add(memory, "STSM STAS REDAS SYNCS");
    add(special_register, "S2R S2UR LDC");
    add(uniform, "ULDC UMOV UIADD3 UIMAD ULEA ULOP3 USHF VOTEU");
    add(control, "BRA BRX CALL RET EXIT BSSY BSYNC WARPSYNC BAR MEMBAR NANOSLEEP LDGDEPBAR DEPBAR");
    add(control, "BMOV NOP FENCE USETMAXREG UCGABAR_ARV UCGABAR_WAIT WARPGROUP");
    add(control, "HGMMA QGMMA IGMMA BGMMA UBLKCP UBLKRED UBLKPF UTMALDG UTMASTG UTMAREDG UTMAPF");
    add(control, "UTMACCTL UTMACMDFLUSH");
    return table;
  }();
  auto found = families.find(mnemonic);
  if (found == families.end()) found = families.find(mnemonic.substr(0, mnemonic.find('.')));
  if (found == families.end()) throw std::logic_error("no family for " + std::string(mnemonic));
  return found->second;
}

uint32_t flops_of(std::string_view mnemonic) {
  const std::string_view stem = mnemonic.substr(1, 3);
  const uint32_t per_value = stem == "FMA" ? 2 : stem == "ADD" || stem == "MUL" ? 1 : 0;
  return mnemonic[0] == 'H' ? 2 * per_value : mnemonic[0] == 'I' ? 0 : per_value;
}

Cost cost_of(Family family, const config::Profile& profile, int work) {
  // An SM's lanes are shared evenly by its sub-cores.
  const auto slots = [&](int64_t results, int64_t per_cycle) {
    return static_cast<int>(std::min<int64_t>(
        ceil_div(results * profile.sm.sub_cores * kSlotsPerCycle, per_cycle), UINT16_MAX));
  };
  const auto pipeline = [&](Unit unit, int64_t lanes, int64_t latency, int passes = 1) {
    return Cost{unit, slots(int64_t{kWarpSize} * passes, lanes), static_cast<int>(latency),
                unit == Unit::sfu};
  };
  const auto& integer = profile.integer;
  switch (family) {
    case Family::fp32: return pipeline(Unit::fp32, profile.fp32.lanes, profile.fp32.latency);
    case Family::flexible:
      if (integer.shares_fp32) return pipeline(Unit::fp32, profile.fp32.lanes, integer.latency);
      [[fallthrough]];
    case Family::integer:
      return pipeline(integer.shares_fp32 ? Unit::fp32 : Unit::integer, integer.lanes,
                      integer.latency);
    case Family::multiply: return pipeline(Unit::fp32, integer.multiply_lanes, integer.latency);
    case Family::wide_multiply:
      return pipeline(Unit::fp32, integer.multiply_lanes, integer.latency, 2);
    case Family::fp64: return pipeline(Unit::fp64, profile.fp64.lanes, profile.fp64.latency);
    case Family::half: return pipeline(Unit::half, profile.half.lanes, profile.half.latency);
    case Family::sfu: return pipeline(Unit::sfu, profile.sfu.lanes, profile.sfu.latency);
    case Family::wide_conversion:
      return pipeline(Unit::sfu, std::min(profile.sfu.lanes, profile.fp64.lanes),
                      profile.sfu.latency);
    case Family::tensor: {
      const int occupancy = slots(work, profile.sm.tensor_cores * profile.tensor.fma_per_core);
      return {Unit::tensor, occupancy,
              ceil_div(occupancy, kSlotsPerCycle) + static_cast<int>(profile.tensor.latency)};
    }
    case Family::memory:
      return {Unit::memory, kSlotsPerCycle, static_cast<int>(profile.shared.latency), true};
    case Family::special_register:
      return {Unit::other, kSlotsPerCycle, static_cast<int>(profile.sm.special_register_latency),
              true};
    default: return {};
  }
}

}  // namespace warpsim::lower
