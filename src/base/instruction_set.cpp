#include "base/instruction_set.hpp"

#include <cstdlib>
#include <string_view>

namespace warpsim {

InstructionSet host_instruction_set() {
  static const InstructionSet chosen = [] {
#if defined(__x86_64__)
    const char* variable = std::getenv("WARPSIM_VECTORS");
    const std::string_view limit = variable == nullptr ? "" : variable;
    __builtin_cpu_init();
    if (limit != "portable" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
      const bool wide = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq");
      return wide && limit != "avx2" ? InstructionSet::avx512 : InstructionSet::avx2;
    }
#endif
    return InstructionSet::portable;
  }();
  return chosen;
}

}  // namespace warpsim
