"""Profiles and launch files: what they accept, and how they refuse the rest."""

import struct

from harness import ALL_GPUS, GPUS, ROOT, Case, example

PTX = example("daxpy").with_suffix(".ptx")


def launch_file(arguments="[4, 2.0, x, y]", shape="grid: 1, block: 32", x="fill: 1", more=""):
    return f"""ptx: {PTX}
buffers:
  x: {{type: f64, count: 4, {x}}}
  y: {{type: f64, size: 32B}}
launches:
  - {{kernel: daxpy, {shape}, args: {arguments}}}
{more}"""


class Profiles(Case):
    def test_gpus_lists_every_profile(self):
        rows = {line.split()[0]: line for line in self.warpsim("gpus").splitlines()[1:]}
        self.assertEqual(sorted(rows), sorted(ALL_GPUS))
        self.assertRegex(rows["h100"], r"mean cycle error \d+% on \d+ measured kernels")

    def test_a_profile_does_not_inherit_its_base_s_validation(self):
        own = self.write("own.yaml", "extends: h100\n")
        self.assertRegex(self.warpsim("config", own), r"validation: none")

    def test_the_other_profiles_run_an_example(self):
        for gpu in sorted(set(ALL_GPUS) - set(GPUS)):
            self.assertIn("as expected", self.warpsim("run", example("daxpy"), "--gpu", gpu))

    def test_every_built_in_value_says_where_it_comes_from(self):
        for gpu in ALL_GPUS:
            for line in (ROOT / "configs" / f"{gpu}.yaml").read_text().splitlines():
                self.assertTrue(not line.startswith("  ") or " # " in line, line)

    def test_config_prints_a_profile_that_reads_back(self):
        printed = self.warpsim("config", "v100", "--set", "L2.Size=3 mb")
        self.assertRegex(printed, r"l2.size: 3MiB +# L2 cache.*size")
        self.assertEqual(self.warpsim("config", self.write("v100.yaml", printed)), printed)

    def test_a_misspelt_policy_is_refused_with_its_line_and_the_choices(self):
        profile = self.write("gpu.yaml", "extends: a100\nl2.replacement: lur\n")
        self.refuses(["config", profile], "gpu.yaml:2", "'lur'", "lru, fifo or random")

    def test_invisible_characters_are_named_as_the_cause(self):
        for text, cause in [
            ("extends: a100\rsm.count: 2\r", "bare carriage return"),
            ("extends: a100\nsm:\n\tcount: 2\n\tmax_warps: 8\n", "not tabs"),
            ("extends:\u00a0a100\nsm:\n  count: 2\n", "no-break spaces"),
        ]:
            self.refuses(["config", self.write("gpu.yaml", text)], "gpu.yaml:", cause)
        text = example("daxpy").with_suffix(".ptx").read_text().replace("\n", "\r")
        self.refuses(["lower", self.write("k.ptx", text)], "k.ptx:1", "bare carriage return")

    def test_a_profile_extends_another_however_it_was_saved(self):
        self.write(
            "mine.yaml", "\ufeffExtends: H100\r\nSM:\r\n  Count: 7\r\nclock.core: 1.5 ghz\r\n"
        )
        self.assertEqual(
            self.warpsim("config", "mine.yaml"),
            self.warpsim(
                "config",
                "h100",
                *["--set=sm.count=7", "--set=clock.core=1500MHz", "--set=name=mine"],
                "--set=validation=none",
            ),
        )

    def test_sizes_round_to_whole_sets(self):
        kernel = self.results(example("reduce"), "--set", "l2.size=1000KiB")["kernels"][0]
        self.assertEqual(kernel["l2"]["size_bytes"], 80 * 6 * 16 * 128)

    def test_bad_settings_are_refused(self):
        for setting, phrase in [
            ("l2.sise=4MiB", "did you mean 'l2.size'?"),
            ("l2.size=4O", "cannot read '4O'"),
            ("sm.count=0", "out of range"),
            ("sm.count=2.5", "a whole number"),
            ("clock.core=1410", "MHz, GHz"),
            ("sm.scheduler=fastest", "round-robin"),
            ("l2.slices=81", "multiple of l2.partitions"),
            ("l2.size", "KEY=VALUE"),
        ]:
            self.refuses(["run", example("reduce"), "--set", setting], phrase)
        self.refuses(["config", "b200"], "unknown GPU", "a100")

    def test_bad_profiles_are_refused_with_their_line(self):
        for text, phrase in [
            ("l1:\n  wais: 4", "p.yaml:3: unknown key 'l1.wais'"),
            ("l1:\n  ways: 4O", "p.yaml:3: l1.ways: cannot read '4O'"),
            ("l1.ways: 2\nl1: {ways: 4}", "p.yaml:3: 'l1.ways' is given twice"),
            ("l1.ways:", "p.yaml:2: a value is missing"),
            ("l1: [", "not valid YAML"),
        ]:
            self.refuses(["config", self.write("p.yaml", "extends: a100\n" + text)], phrase)
        self.refuses(["config", self.write("p.yaml", "sm.count: 3")], "is missing")
        self.refuses(["config", self.write("p.yaml", "extends: p.yaml")], "circle")


class LaunchFiles(Case):
    def test_buffers_are_filled_saved_and_loaded(self):
        for fill, values in [
            ("fill: [1, -2]", "2, -4, 2, -4"),
            ("sequence: {start: 2, step: 3, modulo: 7}", "4, 10, 2, 8"),
        ]:
            text = launch_file(x=fill, more="outputs: {y: {print: 4, save: y.npy}}")
            self.assertIn(f"y = {values}\n", self.warpsim("run", self.write("l.yaml", text)))
        self.assertEqual(struct.unpack("4d", self.read("y.npy")[128:]), (4, 10, 2, 8))
        text = launch_file(
            "[3, 1, x + 8, y]",
            x="file: y.npy",
            more="outputs: {y: {expect: [10, 2, 8, 0]}, x: {expect: y.npy}}",
        )
        self.assertEqual(self.warpsim("run", self.write("l.yaml", text)).count("is as expected"), 2)

    def test_random_fills_follow_their_seed(self):
        def drawn(seed):
            text = launch_file(
                x=f"random: {{seed: {seed}, min: 5, max: 6}}", more="outputs: {x: {print: 4}}"
            )
            return self.warpsim("run", self.write("l.yaml", text)).splitlines()[0]

        self.assertRegex(drawn(1), r"x = (5\.\d+(, )?){4}$")
        self.assertEqual(drawn(1), drawn(1))
        self.assertNotEqual(drawn(1), drawn(2))

    def test_mistakes_are_refused_with_their_line(self):
        for text, phrase in [
            (launch_file(shape="grid: 1, block: 2048"), "l.yaml:6: cannot launch daxpy"),
            (launch_file(shape="grid: 0, block: 32"), "a grid must be"),
            (launch_file(shape="grid: 1, block: 32, shared: 1MiB"), "1 MiB of shared memory"),
            (launch_file(shape="grid: 4O, block: 32"), "l.yaml:6: cannot read '4O'"),
            (launch_file(shape="gird: 1, block: 32"), "did you mean 'grid'?"),
            (launch_file("[4, x, y]"), "takes 4 arguments, not 3"),
            (launch_file("[4.5, 2, x, y]"), "expected a whole number"),
            (launch_file("[x, 2, x, y]"), "is a buffer, but"),
            (launch_file("[4, 2, x, z]"), "there is no buffer 'z'"),
            (launch_file("[9, 2, x, y]"), "past the end of the buffer 'y'"),
            (launch_file(x="fill: 1, random: 2"), "l.yaml:3: give either"),
            (launch_file(more="outputs: {y: {expect: 3}}"), "l.yaml:7: y[0] is 2, not 3"),
            (launch_file().replace("kernel: daxpy", "kernel: saxpy"), "has no kernel 'saxpy'"),
            (launch_file().replace("size: 32B", "size: 100GiB"), "more than is left"),
        ]:
            with self.subTest(phrase=phrase):
                self.refuses(["run", self.write("l.yaml", text)], phrase)
        self.refuses(["run", "absent.yaml"], "absent.yaml: No such file")
        self.refuses(
            ["run", self.write("l.yaml", launch_file()), "--json", "l.yaml"], "would be overwritten"
        )

    def test_bare_ptx_gives_a_launch_file_that_runs(self):
        self.write("k.ptx", "\ufeff" + PTX.read_text().replace("\n", "\r\n"))
        self.assertEqual(
            self.results(self.write("k.yaml", self.warpsim("run", "k.ptx")))["kernels"][0]["name"],
            "daxpy",
        )
        for command in ["run", "lower"]:
            self.refuses(
                [command, self.write("bad.ptx", PTX.read_text().replace("fma.rn", "fmaa.rn"))],
                "bad.ptx:",
                "'fmaa.rn.f64'",
            )

    def test_a_kernels_name_stays_text_in_csv(self):
        self.write("k.ptx", PTX.read_text().replace("daxpy", "_Z1fIiiEvv"))
        self.warpsim("run", self.write("k.yaml", self.warpsim("run", "k.ptx")), "--csv", "r.csv")
        self.assertEqual(self.rows("r.csv")[0]["kernel"], "f<int, int>")
        self.warpsim("sweep", "k.yaml", "--vary", "name==1+1", "--out", ".")
        self.assertIn(b"\n'=1+1,", self.read("results.csv"))


class Lowering(Case):
    def mnemonics(self, name, gpu="a100"):
        listing = self.warpsim("lower", example(name).with_suffix(".ptx"), "--gpu", gpu)
        return [line.split()[1] for line in listing.splitlines() if line.startswith("  ")], listing

    def test_daxpy_becomes_what_ptxas_makes_of_it_apart_from_moves(self):
        expected = "ULDC S2R S2R IMAD ISETP EXIT IMAD.WIDE IMAD.WIDE LDG LDG DFMA STG EXIT"
        self.assertCountEqual(
            [name for name in self.mnemonics("daxpy")[0] if name != "MOV"], expected.split()
        )
        self.assertIn("XMAD", self.mnemonics("daxpy", "p100")[0])

    def test_loops_are_unrolled_arms_predicated_and_shared_loads_widened(self):
        self.assertIn("unrolled", self.mnemonics("bank_conflicts")[1])
        self.assertIn("(predicated)", self.mnemonics("work_queue")[1])
        # ptxas's 32 in the completely unrolled loop, and 8 in its single iteration.
        self.assertEqual(self.mnemonics("matmul")[0].count("LDS.128"), 32 + 8)


class Manual(Case):
    def test_generated_tables_are_current(self):
        for topic, page in [
            ("keys", "profile-keys"),
            ("counters", "counters"),
            ("ptx", "support"),
            ("cuda", "support"),
        ]:
            self.assertIn(
                self.warpsim("reference", topic), (ROOT / "docs" / f"{page}.md").read_text()
            )
