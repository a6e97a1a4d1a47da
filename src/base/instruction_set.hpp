#pragma once

#include <cstdint>

// Hot code is compiled once per instruction set, with all that it calls inlined into it.

#if defined(__x86_64__)
#define WARPSIM_FOR_AVX2 [[gnu::target("avx2,fma,bmi,bmi2,lzcnt"), gnu::flatten]]
#define WARPSIM_FOR_AVX512 \
  [[gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512cd,fma,bmi,bmi2,lzcnt"), gnu::flatten]]
#else
#define WARPSIM_FOR_AVX2
#define WARPSIM_FOR_AVX512
#endif

namespace warpsim {

enum class InstructionSet : uint8_t { portable, avx2, avx512 };

/// The widest that the host has, or a narrower one named by the variable WARPSIM_VECTORS.
InstructionSet host_instruction_set();

template <typename Work>
WARPSIM_FOR_AVX2 auto run_with_avx2(Work work) {
  return work();
}

/// Runs scalar code with the bit instructions and 256-bit vectors of AVX2, if the host has them.
template <typename Work>
auto run_natively(Work work) {
  return host_instruction_set() == InstructionSet::portable ? work() : run_with_avx2(work);
}

}  // namespace warpsim
