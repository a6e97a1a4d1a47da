"""Recording, replaying, and the promise that results do not depend on how they were got."""

from harness import GPUS, ROOT, Case, example


class Traces(Case):
    def outputs(self, *arguments):
        summary = self.warpsim("run", *arguments, "--json", "r.json", "--csv", "r.csv")
        return summary[summary.index("\nwarpsim on") :], self.read("r.json"), self.read("r.csv")

    def test_a_trace_gives_the_live_numbers_on_any_gpu(self):
        for name in ["transpose", "collatz", "peer_copy"]:
            self.warpsim("trace", example(name), "-o", "t.wtrace")
            for gpu in GPUS:
                with self.subTest(name=name, gpu=gpu):
                    self.assertEqual(
                        self.outputs("t.wtrace", "--gpu", gpu),
                        self.outputs(example(name), "--gpu", gpu),
                    )

    def test_warps_that_wait_for_each_other_replay_too(self):
        for name in ["spin_lock", "work_queue"]:
            self.warpsim("trace", example(name), "-o", "t.wtrace")
            self.assertEqual(self.outputs("t.wtrace"), self.outputs(example(name)))
            (note,) = self.results("t.wtrace", "--set", "sm.count=1")["notes"]
            self.assertIn("sm.count = 108 (now 1)", note)

    def test_replay_that_needs_more_resident_blocks_is_refused(self):
        ptx = ROOT / "tests/kernels/cooperation.ptx"
        launch = "[{kernel: wait_for_next, grid: 100, block: 32, args: [chain]}]"
        self.write(
            "chain.yaml",
            f"ptx: {ptx}\nbuffers: {{chain: {{type: s32, count: 101}}}}\nlaunches: {launch}",
        )
        self.warpsim("trace", "chain.yaml", "-o", "t.wtrace")
        self.refuses(["run", "t.wtrace", "--set", "sm.count=2"], "wait_for_next", "the 64 that fit")
        self.refuses(
            ["sweep", "t.wtrace", "--vary", "sm.count=2,4", "--out", "."],
            "1 of the points failed",
            "sm.count=2",
        )
        self.assertIn(b"\n4,wait_for_next,", self.read("results.csv"))

    def test_threads_and_windows_change_no_byte(self):
        for name in ["matmul", "spin_lock", "work_queue", "peer_copy", "pointer_chase"]:
            with self.subTest(name=name):
                one = self.outputs(example(name), "--threads", "1")
                self.assertEqual(self.outputs(example(name), "--threads", "2"), one)
                self.assertEqual(
                    self.outputs(example(name), "--threads", "1", "--window", "1"), one
                )

    def test_clocks_are_counted_in_a_trace_and_a_sweep_executes_again(self):
        self.assertIn(
            "counted instructions",
            self.warpsim("trace", example("pointer_chase"), "-o", "t.wtrace"),
        )
        self.assertIn("counted instructions", self.warpsim("run", "t.wtrace", "--stop-after", "2"))
        table = self.warpsim(
            "sweep",
            example("pointer_chase"),
            "--stop-after",
            "2",
            "--vary",
            "l1.latency=30,60",
            "--out",
            ".",
        )
        self.assertNotIn("counted instructions", table)

    def test_launches_can_be_chosen(self):
        def timed(*options):
            return [
                (k["launch"], k["counters"]["warm_bytes"])
                for k in self.results(example("transpose"), *options)["kernels"]
            ]

        self.assertEqual(timed("--kernel", "tiled"), [(2, 1 << 20)])
        self.assertEqual(timed("--launches", "2-", "--flush-caches"), [(2, 0)])
        self.assertEqual(timed("--stop-after", "1"), [(1, 1 << 20)])
        functional = self.results(example("transpose"), "--functional")["kernels"]
        self.assertEqual(
            [(k["cycles"], k["ptx_warp_instructions"] > 0) for k in functional], [(0, True)] * 2
        )

    def test_a_damaged_trace_is_refused_and_an_older_result_is_kept(self):
        self.warpsim("trace", example("collatz"), "-o", "t.wtrace")
        whole = self.read("t.wtrace")
        middle = len(whole) // 2
        self.write("r.json", "older")
        for damaged in [
            whole[:middle],
            whole[:-1],
            whole[:middle] + bytes([whole[middle] ^ 0xFF]) + whole[middle + 1 :],
        ]:
            self.refuses(
                ["run", self.write("bad.wtrace", damaged), "--json", "r.json"],
                "bad.wtrace is truncated or corrupt",
            )
        self.refuses(
            ["run", self.write("new.wtrace", whole[:12] + b"\x09" + whole[13:])], "trace format 9"
        )
        self.assertEqual(self.read("r.json"), b"older")
        self.assertEqual(list(self.folder.glob("*.part")), [])

    def test_version_1_files_still_open(self):
        fixtures = ROOT / "tests/fixtures"
        kernels = self.results(fixtures / "version1.wtrace", "--gpu", fixtures / "version1.yaml")[
            "kernels"
        ]
        self.assertEqual(
            [(k["name"], k["ptx_warp_instructions"], k["l1"]["sectors"]) for k in kernels],
            [("reduce", 5952, 2112)],
        )

    def test_version_2_files_still_open(self):
        kernels = self.results(ROOT / "tests/fixtures/version2.wtrace", "--launches=2-4")["kernels"]
        self.assertEqual(
            [(k["name"], k["ptx_warp_instructions"], k["l1"]["sectors"]) for k in kernels],
            [("chase", 2344, 2113), ("link_lines", 2432, 4096), ("chase", 6754, 6145)],
        )
