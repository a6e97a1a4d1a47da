// Loops of independent arithmetic on each shipped profile, against the rates in NVIDIA's
// whitepapers. On H100, mma is held to the rate measured on the card.

#include <catch2/catch.hpp>

#include "support/bench.hpp"

namespace warpsim::test {
namespace {

constexpr uint32_t kThreads = 512;
constexpr int kRepeats = 16;

/// Cycles that one SM takes for each warp's `step`.
double cycles_per_step(const std::string& gpu, const std::string& before, const std::string& step,
                       const std::string& after) {
  const auto cycles = [&](int trips) {
    std::string body = before + "mov.u32 %r1, 0; top: .pragma \"nounroll\";";
    for (int i = 0; i < kRepeats; ++i) body += step;
    body += fmt::format("add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, {}; @%p1 bra top;", trips);
    Bench bench(kernel_with(body + after), profile_of(gpu));
    return static_cast<double>(bench.run("k", {1}, {kThreads}, {bench.allocate(4096)}).cycles);
  };
  return (cycles(60) - cycles(20)) / (40.0 * kRepeats * kThreads / kWarpSize);
}

TEST_CASE("An FMA loop comes close to the card's peak") {
  const auto [gpu, peak] =
      GENERATE(table<std::string, int>({{"p100", 64}, {"v100", 64}, {"a100", 64}, {"h100", 128}}));
  std::string before = "ld.global.f32 %f9, [%rd0];", step, after;
  for (int i = 1; i <= 8; ++i) {
    before += fmt::format("ld.global.f32 %f{}, [%rd0+{}];", i, 4 * i);
    step += fmt::format("fma.rn.f32 %f{0}, %f{0}, %f9, %f9;", i);
    after += fmt::format("st.global.f32 [%rd0+{}], %f{};", 4 * i, i);
  }
  const double rate = 8 * kWarpSize / cycles_per_step(gpu, before, step, after);
  CAPTURE(gpu);
  CHECK(rate >= 0.96 * peak);
  CHECK(rate <= 1.005 * peak);
}

TEST_CASE("A Tensor Core loop comes close to the card's peak") {
  const auto [gpu, peak] =
      GENERATE(table<std::string, int>({{"v100", 512}, {"a100", 1024}, {"h100", 1369}}));
  const std::string operand = "{%r8,%r9,%r10,%r11,%r12,%r13,%r14,%r15}";
  const std::string sum = "{%f0,%f1,%f2,%f3,%f4,%f5,%f6,%f7}";
  const std::string other_sum = "{%f8,%f9,%f10,%f11,%f12,%f13,%f14,%f15}";
  const auto for_both = [&](const std::string& code) {
    return fmt::format(fmt::runtime(code), sum, operand) +
           fmt::format(fmt::runtime(code), other_sum, operand);
  };
  const double cycles = cycles_per_step(
      gpu,
      "wmma.load.a.sync.aligned.row.m16n16k16.f16 " + operand + ", [%rd0];" +
          for_both("wmma.load.c.sync.aligned.row.m16n16k16.f32 {0}, [%rd0];"),
      for_both("wmma.mma.sync.aligned.row.col.m16n16k16.f32.f32 {0}, {1}, {1}, {0};"),
      for_both("wmma.store.d.sync.aligned.row.m16n16k16.f32 [%rd0], {0};"));
  CAPTURE(gpu);
  CHECK(2 * 4096 / cycles >= 0.96 * peak);
  CHECK(2 * 4096 / cycles <= 1.005 * peak);
}

}  // namespace
}  // namespace warpsim::test
