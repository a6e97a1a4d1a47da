// The opcodes are those of the instruction set reference in NVIDIA's CUDA Binary Utilities manual.

#include "sass/opcodes.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace warpsim::sass {
namespace {

using enum Role;
using ptx::Space;

struct Row {
  std::string_view names;
  Opcode opcode;  ///< Without `timed_as`, each is timed as itself.
  int first = 50, last = 90;
};

// clang-format off
constexpr auto kRows = std::to_array<Row>({
    {"FADD FMUL FFMA FMNMX DADD DMUL DFMA MUFU I2F F2I F2F POPC FLO MOV IADD SHL IADD3 LEA LOP3 SHF IMNMX PRMT", {}},
    {"IMAD IDP VABSDIFF VOTE CS2R S2R NOP", {}},
    {"FADD32I FSWZADD", {"FADD"}}, {"FMUL32I", {"FMUL"}}, {"FFMA32I", {"FFMA"}}, {"DMNMX DSET", {"DSETP"}},
    {"MOV32I IADD32I", {"MOV"}}, {"LOP LOP32I", {"LOP3"}}, {"IMUL IMUL32I IMAD32I", {"IMAD"}},
    {"SHR ISCADD ISCADD32I FSET I2I P2R VABSDIFF4", {"SHF"}}, {"B2R LEPC", {"S2R"}}, {"BPT CCTL CCTLL CCTLT", {"NOP"}},
    {"ISETP FSETP DSETP FCHK", {"", compares}}, {"PSETP R2P", {"PLOP3", compares}}, {"SEL", {"", selects}},
    {"HADD2 HMUL2 HFMA2", {}, 53}, {"HSETP2", {"", compares}, 53}, {"HSET2", {"HMNMX2"}, 53},
    {"HADD2_32I", {"HADD2"}, 53}, {"HMUL2_32I", {"HMUL2"}, 53}, {"HFMA2_32I", {"HFMA2"}, 53},

    {"LD", {"", loads}}, {"LDG", {"", loads, Space::global}}, {"LDS", {"", loads, Space::shared}}, {"LDL", {"", loads, Space::local}},
    {"ST", {"", stores}}, {"STG", {"", stores, Space::global}}, {"STS", {"", stores, Space::shared}}, {"STL", {"", stores, Space::local}},
    {"ATOM RED", {"", updates}}, {"ATOMS", {"", updates, Space::shared}}, {"LDC", {"", loads_constant}},
    {"TEX TLD TLD4 TXD TXQ TMML SULD SUST SUATOM SURED", {"TEX", samples, Space::global}},
    {"SHFL", {"", shuffles}}, {"MEMBAR", {"", fences}}, {"DEPBAR", {"", awaits_copies}},
    {"BRA JMP", {"BRA", jumps}}, {"BRX JMX", {"BRX", jumps}}, {"EXIT RET", {"", jumps}}, {"BAR", {"", synchronises}},

    {"XMAD BFE BFI", {}, 50, 62}, {"IMADSP", {"XMAD"}, 50, 62}, {"RRO", {"MUFU"}, 50, 62},
    {"ISET ICMP FCMP PSET CSET VADD VMAD VMNMX VSET VSHL VSHR", {"SHF"}, 50, 62},
    {"CSETP VSETP", {"ISETP", compares}, 50, 62}, {"TEXS TLDS TLD4S", {"TEX", samples, Space::global}, 50, 62},
    {"SSY PBK PCNT PRET PEXIT", {"BSSY"}, 50, 62}, {"SYNC BRK CONT", {"BSYNC", jumps}, 50, 62}, {"CAL JCAL", {"CALL", jumps}, 50, 62},

    {"IABS SGXT BMSK BREV FRND BMOV BSSY", {}, 70}, {"PLOP3", {"", compares}, 70}, {"FSEL", {"", selects}, 70},
    {"I2IP QSPC", {"SHF"}, 70}, {"IDP4A", {"IDP"}, 70}, {"YIELD BREAK ERRBAR NANOSLEEP RPCMOV PMTRIG", {"NOP"}, 70},
    {"BSYNC WARPSYNC CALL", {"", jumps}, 70}, {"ATOMG", {"", updates, Space::global}, 70}, {"MATCH", {"", shuffles}, 70},
    {"HMMA", {"", tensor}, 70}, {"IMMA", {"", tensor}, 72},

    {"F2FP", {}, 75}, {"BMMA", {"", tensor}, 75}, {"LDSM", {"", loads, Space::shared}, 75}, {"MOVM", {"", shuffles}, 75},
    {"BRXU JMXU", {"BRX", jumps}, 75}, {"S2UR", {}, 75},
    {"R2UR UBMSK UBREV UCLEA UFLO UIADD3 UIMAD UISETP ULDC ULEA ULOP ULOP3 ULOP32I UMOV UP2UR UPLOP3", {"UMOV", uniform}, 75},
    {"UPOPC UPRMT UPSETP UR2UP USEL USGXT USHF USHL USHR VOTEU UF2FP", {"UMOV", uniform}, 75},

    {"I2FP HMNMX2", {}, 80}, {"F2IP", {"F2FP"}, 80}, {"DMMA", {"", tensor}, 80}, {"REDUX", {"", shuffles}, 80},
    {"LDGSTS", {"", copies, Space::global}, 80}, {"LDGDEPBAR", {"", commits_copies}, 80},

    {"VIADD", {"IMAD"}, 90}, {"VIMNMX VIMNMX3 VIADDMNMX", {"IMNMX"}, 90}, {"VHMNMX", {"HMNMX2"}, 90}, {"ENDCOLLECTIVE", {"NOP"}, 90},
    {"REDG", {"RED", updates, Space::global}, 90}, {"STSM", {"STS", stores, Space::shared}, 90},
});
// clang-format on

}  // namespace

Opcode find_opcode(std::string_view mnemonic, int version) {
  const std::string_view stem = mnemonic.substr(0, mnemonic.find('.'));
  for (const Row& row : kRows) {
    const std::vector<std::string_view> names = words_of(row.names);
    const auto name = std::ranges::find(names, stem);
    if (name == names.end() || version < row.first || version > row.last) continue;
    return {row.opcode.timed_as.empty() ? *name : row.opcode.timed_as, row.opcode.role,
            row.opcode.space};
  }
  fail("the opcode '{}' is unknown or not supported for sm_{}", mnemonic.substr(0, 64), version);
}

}  // namespace warpsim::sass
