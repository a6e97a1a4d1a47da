// The rules by which lowering imitates what ptxas does to loops.

#include <catch2/catch.hpp>

#include "support/lowering.hpp"

namespace warpsim::test {
namespace {

TEST_CASE("Short counted loops are unrolled, and constant ones further") {
  CHECK(count(loop_of(lowered(counted_loop(repeat(kSum, 14)))), "LDG") == 4 * 14);
  CHECK(count(loop_of(lowered(counted_loop(repeat(kSum, 16)))), "LDG") == 16);
  CHECK(count(loop_of(lowered(counted_loop(repeat(kSquare, 14)))), "FFMA") == 4 * 14);
  CHECK(count(loop_of(lowered(counted_loop(repeat(kSquare, 24)))), "FFMA") == 24);
  const Mnemonics whole = loop_of(lowered(counted_loop(repeat(kSum, 1), "20")));
  CHECK(count(whole, "LDG") == 20);
  CHECK(count(whole, "BRA") + count(whole, "ISETP") == 0);
  CHECK(count(loop_of(lowered(counted_loop(repeat(kSum, 16), "1024"))), "LDG") == 4 * 16);
}

TEST_CASE("Unrolled copies share an address") {
  const Mnemonics loop = loop_of(lowered(
      counted_loop("add.s64 %rd3, %rd1, %rd0; ld.global.f32 %f2, [%rd3]; add.f32 %f1, %f1, %f2;")));
  CHECK(count(loop, "IADD.X") == 2);
}

TEST_CASE("Invariants leave a loop, and divisions share a reciprocal") {
  const Program program =
      lowered(counted_loop("brev.b32 %r3, %r0; rem.u32 %r4, %r2, %r3; div.u32 %r5, %r4, %r3; "
                           "st.shared.u32 [tile], %r5;"));
  CHECK(count(program, "MUFU") == 1);
  CHECK(count(loop_of(program), "MUFU") + count(loop_of(program), "BREV") == 0);
}

TEST_CASE("A counter is uniform from Turing on, unless lanes may leave its loop") {
  CHECK(count(loop_of(lowered(counted_loop(kSquare))), "UIADD3") == 1);
  CHECK(count(lowered(counted_loop(kSquare), "v100"), "UIADD3") == 0);
  CHECK(count(lowered(counted_loop(kSquare, "%r0")), "UIADD3") == 0);
}

TEST_CASE("Shared loads weigh nothing, and a division weighs much") {
  const std::string shared_sum = "ld.volatile.shared.f32 %f{0}, [tile]; add.f32 %f1, %f1, %f{0};";
  CHECK(count(loop_of(lowered(counted_loop(repeat(shared_sum, 20)))), "LDS") == 4 * 20);
  const std::string division = "rem.u32 %r3, %r2, %r1; st.shared.u32 [tile], %r3;";
  CHECK(count(loop_of(lowered(counted_loop(division))), "STS") == 4);
  CHECK(count(loop_of(lowered(counted_loop(repeat(division, 4)))), "STS") == 4);
}

TEST_CASE("A loop that tests its counter before the step is not unrolled") {
  const std::string loop = "mov.u32 %r2, 0; LOOP:" + kSquare +
                           "setp.lt.s32 %p1, %r2, %r1; add.s32 %r2, %r2, 1; @%p1 bra LOOP;";
  CHECK(count(lowered(loop), "FFMA") == 1);
}

TEST_CASE("A long body with a constant trip count is left alone") {
  CHECK(count(lowered(counted_loop(repeat(kSquare, 80), "64")), "FFMA") == 80);
}

TEST_CASE("Unrolled copies share a shared address that is linear in the counter") {
  const Mnemonics loop = loop_of(
      lowered(counted_loop("add.s32 %r3, %r2, %r0; shl.b32 %r4, %r3, 2; ld.shared.f32 %f2, [%r4];"
                           "add.f32 %f1, %f1, %f2;")));
  CHECK(count(loop, "LDS") == 4);
  CHECK(count(loop, "SHL") == 1);
}

TEST_CASE("A constant loop is unrolled completely up to an exit in its middle") {
  const std::string loop = "mov.u32 %r2, 0; LOOP:" + kSquare +
                           "setp.eq.s32 %p1, %r2, 12; @%p1 bra DONE;"
                           "add.f32 %f1, %f1, %f1; add.s32 %r2, %r2, 4; bra LOOP; DONE:";
  const Mnemonics whole = loop_of(lowered(loop));
  CHECK(count(whole, "FFMA") == 4);
  CHECK(count(whole, "FADD") == 3);
  CHECK(whole.size() == 7);
  CHECK(executed(loop) == executed("") + 7 + 2);  // The first values are still set.
}

TEST_CASE("A short constant loop round a barrier sheds its counter") {
  const auto branches = [](const std::string& bound) {
    return count(lowered(counted_loop(kSquare + "bar.sync 0;", bound)), "BRA");
  };
  CHECK(branches("8") == 0);
  CHECK(branches("%r1") == 1);
}

TEST_CASE("What a completely unrolled loop no longer changes leaves the loop round it") {
  const std::string inner = counted_loop(
      "add.s32 %r3, %r2, %r0; brev.b32 %r4, %r3; xor.b32 %r6, %r4, %r5; st.shared.u32 [tile], %r6;",
      "4");
  const Program program =
      lowered("mov.u32 %r5, 0; OUTER:" + inner +
              "add.s32 %r5, %r5, 1; setp.lt.s32 %p2, %r5, %r1; @%p2 bra OUTER;");
  CHECK(count(code_of(program, program.regions.data()), "BREV") == 3);  // The last keeps its name.
}

TEST_CASE("Floating-point invariants stay where nvcc left them") {
  const std::string body = "mov.b32 %f3, %r0; max.f32 %f2, %f3, 0f40400000; add.f32 %f1, %f1, %f2;";
  CHECK(count(loop_of(lowered(counted_loop(body))), "FMNMX") == 4);
}

TEST_CASE("On Hopper, a parameter is loaded before an innermost loop, but inside an outer one") {
  const std::string use = "ld.param.f32 %f2, [argument+4]; mul.f32 %f1, %f1, %f2;";
  CHECK(count(loop_of(lowered(counted_loop(use))), "ULDC") == 0);
  const std::string inner =
      "INNER:" + kSquare + "setp.lt.f32 %p2, %f1, 0f40400000; @%p2 bra INNER;";
  CHECK(count(loop_of(lowered(counted_loop(use + inner))), "ULDC") == 1);
}

TEST_CASE("A stepped pointer is copied if it serves one load") {
  const auto moves = [](int loads) {
    const std::string sum = "ld.global.f32 %f{0}, [%rd3+{1}]; add.f32 %f1, %f1, %f{0};";
    const std::string body = repeat(sum, loads) + "add.s64 %rd3, %rd3, 4;";
    return count(loop_of(lowered("ld.global.u64 %rd3, [%rd1];" + counted_loop(body))), "MOV");
  };
  CHECK(moves(1) == moves(2) + 2);
}

TEST_CASE("A loop's variable is copied if its old value outlives the first use of the new") {
  const auto moves = [](const std::string& tested) {
    return count(lowered("mov.u32 %r2, %r1; LOOP: shr.u32 %r3, %r2, 1; st.shared.u32 [tile], %r3;"
                         "setp.gt.u32 %p1, " +
                             tested + ", 3; mov.u32 %r2, %r3; @%p1 bra LOOP;",
                         "p100"),
                 "MOV");
  };
  CHECK(moves("%r2") == moves("%r3") + 1);
}

TEST_CASE("A branch past a final loop is an exit") {
  const Program program = lower_text(kernel_with(
      "setp.lt.s32 %p2, %r0, 7; @%p2 bra END; mov.u32 %r2, %r0; LOOP: ld.shared.u32 %r2, [%r2];"
      "setp.ne.s32 %p1, %r2, 0; @%p1 bra LOOP; END:"));
  CHECK(count(program, "BRA") == 1);
}

TEST_CASE("A loop that loads and stores at an index of its thread's own is not unrolled") {
  const auto loads = [](const std::string& start, const std::string& store) {
    return count(
        loop_of(lowered("mov.u32 %r2, " + start +
                        "; LOOP: mul.wide.s32 %rd3, %r2, 4; add.s64 %rd4, %rd0, %rd3;"
                        "ld.global.f32 %f1, [%rd4];" +
                        store + "add.s32 %r2, %r2, 32; setp.lt.s32 %p1, %r2, %r1; @%p1 bra LOOP;")),
        "LDG");
  };
  CHECK(loads("%r0", "st.global.f32 [%rd4+4096], %f1;") == 1);
  CHECK(loads("%r0", "st.shared.f32 [%rd3], %f1;") == 4);
  CHECK(loads("0", "st.global.f32 [%rd4+4096], %f1;") == 4);
}

TEST_CASE("A loop's test goes above its last branch, unless it needs what follows that") {
  const auto ends_with_test = [](const std::string& last) {
    const Program program = lowered(counted_loop(guarded(repeat(kSquare, 30) + last)));
    const Mnemonics code = code_of(program);
    return std::ranges::contains(std::ranges::find(code, "BSYNC"), code.end(), "ISETP");
  };
  CHECK_FALSE(ends_with_test(""));
  CHECK(ends_with_test("st.shared.u32 [tile], %r2;"));

  const auto tests_before_division = [](const std::string& operand) {
    const Mnemonics loop =
        loop_of(lowered("mov.b32 %f2, " + operand + ";" +
                        counted_loop("div.rn.f32 %f2, %f2, %f2;") + "st.shared.f32 [tile], %f2;"));
    return std::ranges::find(loop, "ISETP") < std::ranges::find(loop, "BRA");
  };
  CHECK(tests_before_division("%r1"));
  CHECK_FALSE(tests_before_division("%r0"));
}

}  // namespace
}  // namespace warpsim::test
