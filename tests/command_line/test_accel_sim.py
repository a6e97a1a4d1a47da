"""Accel-Sim's SASS traces as an input."""

import lzma
import re

from harness import SHARED, Case, needs_shared

HEADER = """-kernel name = _Z4workPf
-kernel id = 1
-grid dim = (1,1,1)
-block dim = (64,1,1)
-shmem = 256
-nregs = 32
-binary version = {sm}
-shmem base_addr = 0x00007f0001000000
-local mem base_addr = 0x00007f0002000000
-accelsim tracer version = {tracer}
-enable lineinfo = {lines}

#traces format = ...
"""
LOAD = "ffffffff 1 R4 LDG.E 1 R2 4 "


def kernel(*instructions, sm=80, tracer=3, lines=0, warps=(0,)):
    """Each instruction is given from its mask on."""
    listed = [*instructions, "ffffffff 0 EXIT 0 0"]
    body = "".join(
        f"{'7 ' * lines}{16 * i:04x} {text}{' 0' * (tracer == 5)} \n"
        for i, text in enumerate(listed)
    )
    block = "".join(f"warp = {warp}\ninsts = {len(listed)}\n{body}\n" for warp in warps)
    header = HEADER.format(sm=sm, tracer=tracer, lines=lines)
    return f"{header}\n#BEGIN_TB\n\nthread block = 0,0,0\n\n{block}#END_TB\n"


class AccelSim(Case):
    def launch(self, text, *options):
        return self.results(self.write("kernel-1.traceg", text), *options)["kernels"][0]

    @needs_shared
    def test_the_samples_replay_with_the_counts_in_their_files(self):
        for name in "vectoradd-v5", "bfs-v3":
            folder = SHARED / "accel-sim-traces" / name
            files = re.findall(r"kernel-\d+\.traceg", (folder / "kernelslist.g").read_text())
            counts = [
                sum(map(int, re.findall(r"insts = (\d+)", (folder / file).read_text())))
                for file in files
            ]
            for gpu in "a100", "v100":
                with self.subTest(name=name, gpu=gpu):
                    results = self.results(folder / "kernelslist.g", "--gpu", gpu)
                    self.assertEqual([k["warp_instructions"] for k in results["kernels"]], counts)
                    self.assertEqual(any("uniform" in n for n in results["notes"]), gpu == "v100")

    def test_every_tracer_and_way_of_saving_gives_the_same_result(self):
        code = LOAD + "1 0x7e0000000000 4", "ffffffff 1 R5 FADD 2 R4 R4 0"
        plain = self.launch(kernel(*code))
        self.assertEqual((plain["name"], plain["registers_per_thread"]), ("work", 32))
        self.assertEqual(self.launch(kernel(*code, tracer=4, lines=1)), plain)
        self.assertEqual(self.launch(kernel(*code, tracer=5)), plain)
        self.assertEqual(self.launch("\ufeff" + kernel(*code).replace("\n", "\r\n")), plain)
        self.write("k.traceg.xz", lzma.compress(kernel(*code).encode()))
        listed = self.write("kernelslist.g", "k.traceg\r\n")
        self.assertEqual(self.results(listed)["kernels"], [plain])
        self.assertIn("Worst lines 0x0000 LDG.E ", self.warpsim("run", listed, "--html=p.html"))
        self.warpsim("trace", listed, "-o", "t.wtrace")
        self.assertEqual(self.results("t.wtrace")["kernels"], [plain])
        self.warpsim("sweep", listed, "--vary=l2.latency=200,400", "--out=o")
        near, far = (int(row["cycles"]) for row in self.rows("o/results.csv"))
        self.assertGreater(far, near)

    def test_the_three_forms_of_addresses_agree(self):
        for form in [
            "0 0x7e0000000000 0x7e0000000080 0x7e0000000100",
            "1 0x7e0000000000 128",
            "2 0x7e0000000000 128 128",
            "2 0x7e0000000100 -256 128",
        ]:
            launch = self.launch(kernel("00000070 1 R4 LDG.E 1 R2 4 " + form))
            self.assertEqual(launch["counters"]["footprint_bytes"], 96, form)

    def test_a_copy_warms_the_l2(self):
        self.write("k.traceg", kernel(LOAD + "1 0x7e0000000000 4"))
        listed = self.write("kernelslist.g", "MemcpyHtoD,0x00007e0000000000,128\nk.traceg\n")
        self.assertEqual(self.results(listed)["kernels"][0]["counters"]["warm_bytes"], 128)

    def test_dependences_and_banks_take_their_cycles(self):
        def cycles(instruction):
            return self.launch(kernel(*[instruction] * 6), "--set=fp32.latency=9")["cycles"]

        independent = cycles("ffffffff 1 R0 FADD 2 R2 R3 0")
        self.assertEqual(cycles("ffffffff 1 R0 FADD 2 R0 R3 0") - independent, 5 * (9 - 2))
        wide = "ffffffff 1 R4 LDG.E.64 1 R2 8 1 0x7e0000000000 8"
        upper = self.launch(kernel(wide, "ffffffff 1 R0 FADD 2 R5 R5 0"))
        self.assertGreater(upper["counters"]["stall_memory"], 200)
        generic = self.launch(kernel("ffffffff 1 R4 LD.E 1 R2 4 1 0x7f0001000000 8"))
        self.assertEqual(generic["counters"]["shared_conflicts"], 1)
        barrier = self.launch(kernel("ffffffff 0 BAR.SYNC 0 0", warps=(1, 0)))
        self.assertGreater(barrier["counters"]["stall_barrier"], 0)

    def test_a_missing_unit_has_a_substitute_and_a_note(self):
        file = self.write("k.traceg", kernel("ffffffff 1 R4 HMMA.16816.F32 3 R8 R12 R4 0"))
        on_a100, on_p100 = (self.results(file, "--gpu", gpu) for gpu in ("a100", "p100"))
        self.assertEqual(on_a100["kernels"][0]["counters"]["flop_tensor"], 2 * 16 * 8 * 16)
        self.assertEqual(on_a100["notes"], [])
        self.assertEqual(on_p100["kernels"][0]["counters"]["busy_fp32"], 16 * 8 * 16 // 32)
        self.assertIn("p100 has no Tensor Core", on_p100["notes"][0])

    def test_bad_traces_are_refused_by_line_and_cause(self):
        good = kernel(LOAD + "1 0x7e0000000000 4")
        for text, phrases in [
            (kernel("ffffffff 0 HGMMA.64x8x16 0 0", sm=90), ["k.traceg:21", "HGMMA.64x8x16"]),
            (kernel("ffffffff 1 R0 XMAD 0 0"), ["XMAD", "sm_80"]),
            (kernel(LOAD + "2 0x7e0000000000 4"), ["k.traceg:21", "a step between addresses"]),
            (kernel(tracer=2), ["version is 2"]),
            (kernel(warps=(2,)), ["only 2 warps"]),
            (good[: good.index("0010 ")], ["truncated"]),
            (good.replace("(1,1,1)", "(2,1,1)"), ["1 of the grid's 2 blocks"]),
            ("hello\n", ["not an Accel-Sim trace"]),
        ]:
            with self.subTest(phrases=phrases):
                self.refuses(["trace", self.write("k.traceg", text), "-o", "t.wtrace"], *phrases)
                self.assertFalse((self.folder / "t.wtrace").exists())
        self.refuses(
            ["run", self.write("k.traceg.xz", lzma.compress(good.encode())[:-20])], "truncated"
        )
        self.refuses(
            ["run", self.write("kernelslist.g", "\ngone.traceg\n")], "kernelslist.g:2", "gone"
        )
        self.refuses(
            ["run", self.write("kernelslist.g", "Memset,0x0,4\n")], "kernelslist.g:1", "Memset"
        )
