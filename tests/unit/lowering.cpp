// The rules by which lowering imitates ptxas, each on the smallest kernel that shows it.

#include <catch2/catch.hpp>
#include <set>

#include "lower/opcodes.hpp"
#include "support/lowering.hpp"

namespace warpsim::test {
namespace {

TEST_CASE("Loads start as early as the register budget allows, and share four scoreboards") {
  const std::string sums = repeat(kSum, 60);
  CHECK(loads_before_first_sum(code_of(lowered(sums))) < 32);
  const Program roomy = lowered(sums, "h100", 80);
  CHECK(loads_before_first_sum(code_of(roomy)) == 60);
  std::set<int> scoreboards;
  for (const lower::Op& op : roomy.ops) {
    if (op.action == lower::Action::load) scoreboards.insert(op.scoreboard);
  }
  CHECK(scoreboards.size() == 4);
}

TEST_CASE("A load passes a store only if that is known to go elsewhere, and never a slow path") {
  const auto early_loads = [](const std::string& between) {
    return loads_before_first_sum(code_of(lowered(repeat(kSum + between, 4))));
  };
  CHECK(early_loads("st.global.f32 [%rd1+{1}], %f1;") == 4);
  CHECK(early_loads("st.global.f32 [%rd0], %f1;") == 1);
  CHECK(early_loads("div.rn.f32 %f1, %f1, %f{0};") == 1);
}

TEST_CASE("Short arms are predicated, longer ones where the warp may split") {
  CHECK(count(lowered(guarded(repeat(kSquare, 8))), "BRA") == 0);
  CHECK(count(lowered(guarded(repeat(kSquare, 9))), "BSSY") == 1);
  CHECK(count(lowered(guarded(repeat(kSquare, 6), "%r1")), "BRA") == 0);
  const Program uniform = lowered(guarded(repeat(kSquare, 8), "%r1"));
  CHECK(count(uniform, "BRA") == 1);
  CHECK(count(uniform, "BSSY") == 0);
  CHECK(count(lowered(guarded(repeat(kSum, 8))), "BRA") == 0);
  CHECK(count(lowered(guarded("red.global.add.f32 [%rd1], %f1;")), "BRA") == 1);
  const std::string inner = "setp.lt.s32 %p3, %r0, 9; @%p3 bra JOIN;" + kSquare;
  CHECK(count(lowered(guarded(kSquare + inner)), "BRA") == 0);
}

TEST_CASE("A branch to the end is an exit") {
  const Program program = lower_text(kernel_with(guarded("st.shared.u32 [tile], %r0;")));
  CHECK(count(program, "EXIT") == 2);
  CHECK(count(program, "BRA") + count(program, "BSSY") == 0);
}

TEST_CASE("Pairs and trees of instructions fuse") {
  const auto added_ops = [](const std::string& body) {
    const std::string inputs = "brev.b32 %r2, %r0; popc.b32 %r3, %r0;";
    const std::string stores = "st.shared.u32 [tile], %r2; st.shared.u32 [tile+32], %r9;";
    return lowered(inputs + body + stores).ops.size() -
           lowered(inputs + "mov.b32 %r9, %r3;" + stores).ops.size();
  };
  CHECK(added_ops("shr.u32 %r4, %r2, 5; add.s32 %r9, %r4, %r3;") == 1);
  CHECK(added_ops("and.b32 %r4, %r2, %r0; not.b32 %r5, %r2; and.b32 %r6, %r5, %r3;"
                  "or.b32 %r9, %r4, %r6;") == 1);
  CHECK(added_ops("and.b32 %r4, %r2, 8; setp.eq.s32 %p1, %r4, 0; add.s32 %r5, %r3, 1;"
                  "selp.b32 %r9, %r5, %r3, %p1;") == 2);
  CHECK(added_ops("mov.b64 %rd3, {%r2, %r3}; st.shared.u64 [tile+64], %rd3; mov.b32 %r9, %r3;") ==
        1);
}

TEST_CASE("Constants that do not fit an instruction cost moves") {
  const std::string doubles =
      "cvt.f64.f32 %fd1, %f1; mul.f64 %fd2, %fd1, 0d3FD3333333333333; cvt.rn.f32.f64 %f1, %fd2;";
  CHECK(count(lowered(doubles), "UMOV") == 2);
  CHECK(count(lowered(doubles, "a100"), "UMOV") == 0);
  CHECK(count(lowered("fma.rn.f32 %f1, %f1, 0f40400000, 0f40A00000;"), "MOV") ==
        count(lowered(kSquare), "MOV") + 1);
}

TEST_CASE("Before Hopper, a constant at a fixed address is an operand") {
  const std::string scaled = "ld.const.f32 %f2, [table+8]; mul.f32 %f1, %f1, %f2;";
  CHECK(lowered(scaled, "v100").ops.size() == lowered(kSquare, "v100").ops.size());
  CHECK(lowered(scaled).ops.size() == lowered(kSquare).ops.size() + 1);
}

TEST_CASE("Stall counts include the wait for a narrow pipeline") {
  const Program program = lowered(
      repeat("shr.u32 %r{0}, %r0, {0};", 6) +
      "lop3.b32 %r8, %r2, %r3, %r4, 1; lop3.b32 %r9, %r5, %r6, %r7, 1; xor.b32 %f1, %r8, %r9;");
  const Mnemonics code = code_of(program);
  const auto pair = std::search_n(code.begin(), code.end(), 2, "SHF");
  REQUIRE(pair != code.end());
  CHECK(program.ops[pair - code.begin()].stall == 2);
}

TEST_CASE("Neighbouring shared stores and constant loads are joined") {
  const Program program = lowered(
      "ld.const.f32 %f2, [table]; ld.const.f32 %f3, [table+4]; st.shared.f32 [tile], %f2;"
      "st.shared.f32 [tile+4], %f3;");
  CHECK(count(program, "ULDC.64") == 1);
  CHECK(count(program, "STS.64") == 1);
}

TEST_CASE("Atomics to one address are aggregated, and shared ones on floats are loops") {
  const std::string use = "mov.b32 %f1, %r2;";
  CHECK(count(lowered("atom.global.add.u32 %r2, [%rd0], 1;" + use), "SHFL") == 1);
  CHECK(count(lowered("atom.global.add.u32 %r2, [%rd1], 1;" + use), "SHFL") == 0);
  CHECK(count(lowered("red.global.max.u32 [%rd0], %r0;"), "REDUX") == 1);
  CHECK(count(lowered("red.global.max.u32 [%rd0], %r0;", "v100"), "SHFL") == 5);
  CHECK(count(lowered("red.shared.add.f32 [tile], %f1;"), "LDS") == 2);
  CHECK(count(lowered("red.shared.add.u32 [tile], %r0;"), "LDS") == 0);
}

TEST_CASE("An array's address or its element's size needs a register") {
  CHECK(count(lowered(""), "LDC.64") == 1);
  CHECK(count(lowered("", "a100"), "MOV") == count(lowered(""), "MOV") + 1);
}

TEST_CASE("Values are computed late where that saves registers") {
  const Program program = lowered(repeat("add.s32 %r{0}, %r0, {1};", 60) +
                                  repeat("st.global.u32 [%rd1+{1}], %r{0};", 60));
  CHECK(program.registers <= 32);
}

TEST_CASE("Before Volta, every multiplication is made of XMADs") {
  const Program program = lowered("rem.u32 %r2, %r0, %r1; mov.b32 %f1, %r2;", "p100");
  CHECK(count(program, "IMAD") + count(program, "IMAD.HI") == 0);
  CHECK(count(program, "XMAD") == 14);
}

TEST_CASE("Predicates beyond the seventh are tested again") {
  const auto extra_tests = [](int predicates) {
    const std::string body = ".reg .pred %q<16>;" +
                             repeat("setp.lt.u32 %q{0}, %r0, {0};", predicates) + "bar.sync 0;" +
                             repeat("@%q{0} st.global.u32 [%rd1+{1}], %r0;", predicates);
    return count(lowered(body), "ISETP") - predicates;
  };
  CHECK(extra_tests(7) == 0);
  CHECK(extra_tests(9) == 7);
}

TEST_CASE("Values beyond the launch bounds spill to local memory") {
  std::string text = kernel_around(repeat("ld.global.f32 %f{0}, [%rd1+{1}];", 50) + "bar.sync 0;" +
                                   repeat("add.f32 %f1, %f1, %f{0};", 50));
  CHECK(count(lower_text(text), "STL") == 0);
  const auto accesses = [&] {
    Bench bench(text, small_gpu());
    return bench.run("k", {1}, {32}, {bench.allocate(1 << 20)}).counters[l1_accesses];
  };
  const auto without_spills = static_cast<int64_t>(accesses());
  text.insert(text.find('{'), ".maxnreg 32 ");
  const Program program = lower_text(text, "a100");
  CHECK(program.registers <= 32);
  CHECK(count(program, "STL") >= 50 - 32);
  CHECK(count(program, "LDL") >= count(program, "STL"));
  CHECK(static_cast<int64_t>(accesses()) ==
        without_spills + count(program, "STL") + count(program, "LDL"));
}

TEST_CASE("A 64-bit value with a half that is zero or unused costs one instruction") {
  const auto added_ops = [](const std::string& body) {
    const std::string inputs = "ld.global.u64 %rd3, [%rd1];";
    const std::string store = "st.global.u64 [%rd1], %rd9;";
    return lowered(inputs + body + store).ops.size() -
           lowered(inputs + "mov.b64 %rd9, %rd3;" + store).ops.size();
  };
  CHECK(added_ops("shr.u64 %rd9, %rd3, 8;") == 2);
  CHECK(added_ops("shr.u64 %rd9, %rd3, 40;") == 1);
  CHECK(added_ops("shr.u64 %rd9, %rd3, 32;") == 0);
  CHECK(added_ops("shr.u64 %rd4, %rd3, 8; and.b64 %rd9, %rd4, 255;") == 2);
  CHECK(added_ops("mul.lo.s64 %rd9, %rd3, %rd3;") == 4);
  CHECK(added_ops("and.b64 %rd4, %rd3, 4294967295; mul.lo.s64 %rd9, %rd4, %rd4;") == 1);
  CHECK(added_ops("shr.u64 %rd4, %rd3, 8; add.s64 %rd9, %rd4, %rd3;") == 3);
}

TEST_CASE("Idioms have code of their own") {
  const auto with_result = [](const std::string& body, const std::string& gpu = "h100") {
    return lowered(body + "mov.b32 %f1, %r9;", gpu);
  };
  const std::string clamp = "min.s32 %r2, %r0, %r1; max.s32 %r9, %r2, 0;";
  CHECK(count(with_result(clamp), "IMNMX") == 1);
  CHECK(count(with_result(clamp, "a100"), "IMNMX") == 2);
  CHECK(
      count(with_result("setp.lt.s32 %p1, %r0, 7; selp.u32 %r2, 1, 0, %p1; add.s32 %r9, %r0, %r2;"),
            "SEL") == 0);
  CHECK(count(with_result("mov.u32 %r9, %tid.x;"), "S2R") == 1);
  CHECK(count(lowered("mov.b32 %f2, %r0; sin.approx.f32 %f3, %f2; cos.approx.f32 %f4, %f2; add.f32 "
                      "%f1, %f3, %f4;"),
              "FMUL") == 1);
  CHECK(count(lowered("div.rn.f32 %f1, %f1, 0f40400000;"), "MUFU") == 0);
  CHECK(count(lowered("mov.f32 %f1, 0f00000000; mov.f32 %f2, 0f00000000;" +
                      guarded(kSquare + "add.f32 %f2, %f2, %f1;") + "add.f32 %f1, %f1, %f2;"),
              "CS2R") == 1);
}

TEST_CASE("A double literal stays in uniform registers until the next, or a slow path") {
  const auto moves = [](const std::string& between) {
    const std::string scale = "mul.f64 %fd1, %fd1, 0d3FD3333333333333;";
    return count(
        lowered("cvt.f64.f32 %fd1, %f1;" + scale + between + scale + "cvt.rn.f32.f64 %f1, %fd1;"),
        "UMOV");
  };
  CHECK(moves("") == 2);
  CHECK(moves("sqrt.rn.f64 %fd1, %fd1;") == 4);
}

TEST_CASE("On Hopper, the base of shared memory is worked out only on paths that use it") {
  const Program program = lowered(guarded(repeat(kSquare, 9) + "st.shared.f32 [tile], %f1;"));
  CHECK(count(program, "S2UR") == 1);
  CHECK(count(code_of(program, program.regions.data()), "S2UR") == 0);
}

TEST_CASE("Arms are not predicated if they choose between accesses") {
  const std::string load = "ld.global.f32 %f1, [%rd1];";
  CHECK(count(lowered("setp.lt.s32 %p2, %r0, 7; @%p2 bra ELSE;" + load +
                      "bra JOIN; ELSE:" + kSquare + "JOIN:"),
              "BSSY") == 1);
  CHECK(count(lowered(guarded(kSquare + "setp.lt.s32 %p3, %r0, 9; @%p3 bra JOIN;" + load)),
              "BSSY") == 1);
}

TEST_CASE("Volta clears a barrier before it notes the lanes") {
  CHECK(count(lowered(guarded(repeat(kSquare, 9)), "v100"), "BMOV") == 1);
  CHECK(count(lowered(guarded(repeat(kSquare, 9)), "a100"), "BMOV") == 0);
}

TEST_CASE("An indirect branch reads its table from the constant bank") {
  CHECK(
      count(lowered("TABLE: .branchtargets A, B; brx.idx %r0, TABLE; A:" + kSquare + "B:", "a100"),
            "LDC") == 1);
}

TEST_CASE("Lanes with one address take turns at a compare-and-swap") {
  const auto add_at = [](int mask) {
    const std::string add = "red.shared.add.f32 [%r3], %f1;";
    return executed(fmt::format("and.b32 %r2, %r0, {}; shl.b32 %r3, %r2, 2;", mask) + add + add);
  };
  constexpr int kRoundOfBoth = 2 * 5;
  CHECK(add_at(7) == add_at(31) + 3 * kRoundOfBoth);
  CHECK(add_at(0) == add_at(31) + 31 * kRoundOfBoth);
}

TEST_CASE("A local array with few varying indices lives in registers") {
  const auto program = [](int lookups, const std::string& more = "") {
    return lowered(".local .align 4 .b8 depot[32]; mov.u64 %rd3, depot; add.s64 %rd4, %rd3, %rd2;" +
                   repeat("st.local.f32 [%rd3+4], %f1;", 8) +
                   repeat("ld.local.f32 %f{0}, [%rd4]; add.f32 %f1, %f1, %f{0};", lookups) + more);
  };
  CHECK(count(program(1), "LDL") + count(program(1), "STL") == 0);
  CHECK(count(program(1), "ISETP") == 8);
  CHECK(count(program(8), "LDL") == 8);
  CHECK(count(program(1, "cvta.local.u64 %rd5, %rd3; st.global.u64 [%rd0], %rd5;"), "LDL") == 1);
}

TEST_CASE("Operands of mma are moved if they were loaded in another order") {
  const auto moves = [](const std::string& b) {
    return count(lowered("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r2, %r3, %r4, %r5}, [%r0];"
                         "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%f1, %f2, %f3, %f4}, "
                         "{%r2, %r3, %r4, %r5}, " +
                         b + ", {%f1, %f2, %f3, %f4};"),
                 "MOV");
  };
  CHECK(moves("{%r2, %r4}") == moves("{%r4, %r5}") + 2);
}

TEST_CASE("A block's atomics share the choice of a lane, and equal operands their sum") {
  const Program program =
      lowered(repeat("red.global.max.u32 [%rd0+{1}], %r0;", 3) + "red.global.min.u32 [%rd0], %r0;");
  CHECK(count(program, "VOTE") == 1);
  CHECK(count(program, "REDUX") == 2);
}

TEST_CASE("A reciprocal serves later blocks too") {
  const std::string division = "div.u32 %r2, %r0, %r1; st.shared.u32 [tile], %r2;";
  CHECK(count(lowered(division + "bar.sync 0;" + division), "MUFU") == 1);
}

TEST_CASE("Each byte of a vector is picked from one register") {
  CHECK(count(lowered("ld.global.v4.u8 {%r2, %r3, %r4, %r5}, [%rd1]; xor.b32 %f1, %r2, %r5;"),
              "PRMT") == 2);
}

TEST_CASE("A slow path's subroutine needs registers of its own") {
  CHECK(lowered("div.rn.f32 %f1, %f1, %f1;").registers > lowered(kSquare).registers);
}

TEST_CASE("Other warps add to the retries of a shared atomic only if all name one address") {
  const std::string own_word = "and.b32 %r2, %r0, 0xE0; add.u32 %r2, %r2, %r63;";
  const std::string add = "red.shared.add.f32 [%r2], %f1;";
  CHECK(executed(own_word + add, 96) == executed(own_word + add, 32));
  constexpr int kRound = 5;
  const std::string one_word = "red.shared.add.f32 [tile], %f1;";
  CHECK(executed(one_word, 96) - executed(one_word, 32) == 32 * kRound);
}

TEST_CASE("Only the P100 has a fence before each barrier") {
  CHECK(count(lowered("bar.sync 0;", "p100"), "MEMBAR.CTA") == 1);
  CHECK(count(lowered("bar.sync 0;", "gtx1080"), "MEMBAR.CTA") == 0);
}

TEST_CASE("Pascal shifts at half the rate at which it adds") {
  const auto slots = [](std::string_view mnemonic) {
    const config::Profile gpu = profile_of("p100");
    return lower::cost_of(lower::family_of(mnemonic, gpu), gpu).occupancy;
  };
  CHECK(slots("IADD") == slots("FFMA"));
  CHECK(slots("LOP3") == slots("FFMA"));
  CHECK(slots("SHL") == 2 * slots("FFMA"));
  CHECK(slots("ISETP") == 2 * slots("FFMA"));
}

TEST_CASE("A block loads or computes a value once, unless it may have changed") {
  const auto twice = [](const std::string& step, const std::string& between = "") {
    return lowered(repeat(step, 1) + between + fmt::format(fmt::runtime(step), 3) +
                   "add.f32 %f1, %f2, %f3;");
  };
  const std::string load = "ld.shared.f32 %f{0}, [%r0];";
  CHECK(count(twice(load), "LDS") == 1);
  CHECK(count(twice(load, "st.global.u32 [%rd1], %r1;"), "LDS") == 1);
  for (const std::string change : {"st.shared.u32 [%r1], %r1;", "st.u32 [%rd1], %r1;",
                                   "bar.warp.sync -1;", "add.u32 %r0, %r0, %r1;"})
    CHECK(count(twice(load, change), "LDS") == 2);
  CHECK(count(twice("ld.volatile.shared.f32 %f{0}, [%r0];"), "LDS") == 2);
  CHECK(count(twice("tanh.approx.f32 %f{0}, %f1;"), "MUFU") == 1);
  CHECK(count(twice("mul.rn.f32 %f{0}, %f1, {0}.0;"), "FMUL") == 2);
}

TEST_CASE("Products of FP8 share the conversion of a fragment") {
  const std::string product =
      "mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 {{%f1,%f2,%f3,%f4}}, "
      "{{%r4,%r5,%r6,%r7}},"
      "{{%r8,%r9}}, {{%f1,%f2,%f3,%f4}};";
  const std::string loads =
      "ld.shared.v4.u32 {%r4,%r5,%r6,%r7}, [%r0]; ld.shared.v2.u32 {%r8,%r9}, [%r1];";
  CHECK(count(lowered(loads + repeat(product, 3)), "F2FP") == 2 * (4 + 2));
}

TEST_CASE("Hopper takes the least of three at once, and converts quickly only in two roundings") {
  const std::string least =
      "brev.b32 %r2, %r0; min.s32 %r3, %r0, %r2; min.s32 %r4, %r3, %r1; mov.b32 %f1, %r4;";
  CHECK(count(lowered(least), "IMNMX") == 1);
  CHECK(count(lowered(least, "a100"), "IMNMX") == 2);
  CHECK(count(lowered("cvt.rz.f32.s32 %f1, %r0;"), "I2FP") == 1);
  CHECK(count(lowered("cvt.rm.f32.s32 %f1, %r0;"), "I2F") == 1);
}

}  // namespace
}  // namespace warpsim::test
