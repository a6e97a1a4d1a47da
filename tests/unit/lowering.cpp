// The rules by which lowering imitates ptxas, each on the smallest kernel that shows it.

#include <catch2/catch.hpp>
#include <set>

#include "lower/lower.hpp"
#include "support/bench.hpp"

namespace warpsim::test {
namespace {

using lower::Program;
using Mnemonics = std::vector<std::string_view>;

/// %rd1 points at the thread's own word, %r1 is a parameter, and %f1 is stored at the end.
std::string kernel_around(const std::string& body) {
  return kernel_with(
      "mul.wide.u32 %rd2, %r0, 4; add.s64 %rd1, %rd0, %rd2; ld.param.u32 %r1, [argument];"
      "mov.b32 %f1, %r0;" +
      body + "st.global.f32 [%rd1], %f1;");
}

Program lower_text(const std::string& text, const std::string& gpu = "h100", int registers = 0) {
  const auto module = ptx::Module::parse("test.ptx", text);
  return lower::lower(*ptx::Kernel::build(module, module->find_kernel("k")), profile_of(gpu),
                      registers);
}

Program lowered(const std::string& body, const std::string& gpu = "h100", int registers = 0) {
  return lower_text(kernel_around(body), gpu, registers);
}

/// Of the whole program, or of one region.
Mnemonics code_of(const Program& program, const lower::Region* region = nullptr) {
  Mnemonics code;
  for (size_t i = 0; i < program.ops.size(); ++i) {
    if (region == nullptr || (i >= region->first_op && i < region->end_op))
      code.push_back(program.notes[i].mnemonic);
  }
  return code;
}

int64_t count(const Mnemonics& code, std::string_view mnemonic) {
  return std::ranges::count(code, mnemonic);
}
int64_t count(const Program& program, std::string_view mnemonic) {
  return count(code_of(program), mnemonic);
}

/// The largest version of the loop that starts at the second block.
Mnemonics loop_of(const Program& program) {
  return code_of(program, &program.regions[program.region_at[1]]);
}

/// `step` may use {0} for its index and {1} for a distinct offset.
std::string repeat(const std::string& step, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += fmt::format(fmt::runtime(step), i + 2, 512 * i);
  return text;
}

std::string counted_loop(const std::string& body, const std::string& bound = "%r1") {
  return "mov.u32 %r2, 0; LOOP:" + body +
         "add.s64 %rd1, %rd1, 128; add.s32 %r2, %r2, 1; setp.lt.s32 %p1, %r2, " + bound +
         "; @%p1 bra LOOP;";
}

std::string guarded(const std::string& arm, const std::string& tested = "%r0") {
  return "setp.lt.s32 %p2, " + tested + ", 7; @%p2 bra JOIN;" + arm + "JOIN:";
}

int64_t loads_before_first_sum(const Mnemonics& code) {
  return std::count(code.begin(), std::ranges::find(code, "FADD"), "LDG");
}

const std::string kSquare = "fma.rn.f32 %f1, %f1, %f1, %f1;";
const std::string kSum = "ld.global.f32 %f{0}, [%rd1+{1}]; add.f32 %f1, %f1, %f{0};";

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

TEST_CASE("Invariants leave a loop, and divisions share a reciprocal") {
  const Program program =
      lowered(counted_loop("brev.b32 %r3, %r0; rem.u32 %r4, %r2, %r3; div.u32 %r5, %r4, %r3; "
                           "st.shared.u32 [tile], %r5;"));
  CHECK(count(program, "MUFU") == 1);
  CHECK(count(loop_of(program), "MUFU") + count(loop_of(program), "BREV") == 0);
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

TEST_CASE("A counter is uniform from Turing on, unless lanes may leave its loop") {
  CHECK(count(loop_of(lowered(counted_loop(kSquare))), "UIADD3") == 1);
  CHECK(count(lowered(counted_loop(kSquare), "v100"), "UIADD3") == 0);
  CHECK(count(lowered(counted_loop(kSquare, "%r0")), "UIADD3") == 0);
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
  CHECK(count(lowered("red.shared.add.f32 [tile], %f1;"), "LDS") == 1);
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

}  // namespace
}  // namespace warpsim::test
