#pragma once

#include "lower/lower.hpp"
#include "support/bench.hpp"

// Small kernels for the tests of lowering, and ways to look at their code.

namespace warpsim::test {

using lower::Program;
using Mnemonics = std::vector<std::string_view>;

/// %rd1 points at the thread's own word, %r1 is a parameter, and %f1 is stored at the end.
inline std::string kernel_around(const std::string& body) {
  return kernel_with(
      "mul.wide.u32 %rd2, %r0, 4; add.s64 %rd1, %rd0, %rd2; ld.param.u32 %r1, [argument];"
      "mov.b32 %f1, %r0;" +
      body + "st.global.f32 [%rd1], %f1;");
}

inline Program lower_text(const std::string& text, const std::string& gpu = "h100",
                          int registers = 0) {
  const auto module = ptx::Module::parse("test.ptx", text);
  return lower::lower(*ptx::Kernel::build(module, module->find_kernel("k")), profile_of(gpu),
                      registers);
}

inline Program lowered(const std::string& body, const std::string& gpu = "h100",
                       int registers = 0) {
  return lower_text(kernel_around(body), gpu, registers);
}

/// The instructions that an A100 executes for each warp of one block.
inline int64_t executed(const std::string& body, uint32_t threads = 32) {
  Bench bench(kernel_around(body), small_gpu());
  const auto total =
      bench.run("k", {1}, {threads}, {bench.allocate(1 << 20)}).counters[warp_instructions];
  return static_cast<int64_t>(total) * 32 / threads;
}

/// Of the whole program, or of one region.
inline Mnemonics code_of(const Program& program, const lower::Region* region = nullptr) {
  Mnemonics code;
  for (size_t i = 0; i < program.ops.size(); ++i) {
    if (region == nullptr || (i >= region->first_op && i < region->end_op))
      code.push_back(program.notes[i].mnemonic);
  }
  return code;
}

inline int64_t count(const Mnemonics& code, std::string_view mnemonic) {
  return std::ranges::count(code, mnemonic);
}
inline int64_t count(const Program& program, std::string_view mnemonic) {
  return count(code_of(program), mnemonic);
}

/// The largest version of the loop that starts at the second block.
inline Mnemonics loop_of(const Program& program) {
  return code_of(program, &program.regions[program.region_at[1]]);
}

/// `step` may use {0} for its index and {1} for a distinct offset.
inline std::string repeat(const std::string& step, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += fmt::format(fmt::runtime(step), i + 2, 512 * i);
  return text;
}

inline std::string counted_loop(const std::string& body, const std::string& bound = "%r1") {
  return "mov.u32 %r2, 0; LOOP:" + body +
         "add.s64 %rd1, %rd1, 128; add.s32 %r2, %r2, 1; setp.lt.s32 %p1, %r2, " + bound +
         "; @%p1 bra LOOP;";
}

inline std::string guarded(const std::string& arm, const std::string& tested = "%r0") {
  return "setp.lt.s32 %p2, " + tested + ", 7; @%p2 bra JOIN;" + arm + "JOIN:";
}

inline int64_t loads_before_first_sum(const Mnemonics& code) {
  return std::count(code.begin(), std::ranges::find(code, "FADD"), "LDG");
}

inline const std::string kSquare = "fma.rn.f32 %f1, %f1, %f1, %f1;";
inline const std::string kSum = "ld.global.f32 %f{0}, [%rd1+{1}]; add.f32 %f1, %f1, %f{0};";

}  // namespace warpsim::test
