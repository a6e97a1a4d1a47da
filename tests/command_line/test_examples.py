"""The examples in traces/, and what the model makes of them."""

import os
import pty
import re
import subprocess

from harness import GPUS, ROOT, WARPSIM, Case, example


class Examples(Case):
    def test_every_example_gives_its_expected_output_on_every_gpu(self):
        names = sorted({path.parent.name for path in (ROOT / "traces").glob("*/*.yaml")})
        self.assertGreaterEqual(len(names), 10)
        for name in names:
            for gpu in GPUS:
                with self.subTest(name=name, gpu=gpu):
                    if (name, gpu) == ("tensor_matmul", "p100"):
                        self.refuses(
                            ["run", example(name), "--gpu", gpu], "wmma.load", "needs sm_70", "p100"
                        )
                    elif name == "warpgroup_matmul" and gpu != "h100":
                        self.refuses(["run", example(name), "--gpu", gpu], "needs sm_", gpu)
                    else:
                        self.assertRegex(
                            self.warpsim("run", example(name), "--gpu", gpu),
                            "is as expected|dram = ",
                        )

    def test_the_summary_fits_one_screen_and_says_it_all(self):
        summary = self.warpsim("run", example("matmul"))
        self.assertLessEqual(len(summary.splitlines()), 24)
        for word in [
            "cycles",
            "IPC",
            "Occupancy",
            "limited by",
            "Unit use",
            "Stalls",
            "Footprint",
            "started warm",
            "L1",
            "L2",
            "GB/s",
            "Bottleneck",
        ]:
            self.assertIn(word, summary)
        self.assertIn("started cold", self.warpsim("run", example("matmul"), "--flush-caches"))

    def test_the_bottleneck_is_the_one_that_the_example_plants(self):
        self.assertRegex(
            self.results(example("bank_conflicts"))["kernels"][1]["bottleneck"],
            r" 9\d% busy.* bank conflicts",
        )
        self.assertIn(
            "DRAM bandwidth",
            self.results(example("working_set"), "--gpu", "v100")["kernels"][0]["bottleneck"],
        )
        self.assertIn("Too few blocks", self.results(example("reduce"))["kernels"][0]["bottleneck"])

    def test_a_pointer_chase_prints_the_latencies_measured_on_the_cards(self):
        # docs/validation.md gives the sources. None was published for the P100's DRAM.
        cards = {
            "p100": (82, 234, None),
            "v100": (28, 212, 433),
            "a100": (33, 212, 573),
            "h100": (32, 279, 682),
        }
        for gpu, latencies in cards.items():
            printed = self.warpsim(
                "run", example("pointer_chase"), "--gpu", gpu, "--set", "l1.caches_global=true"
            )
            for level, latency in zip(["l1", "l2", "dram"], latencies, strict=True):
                with self.subTest(gpu=gpu, level=level):
                    found = float(re.search(rf"^{level} = (\S+)", printed, re.MULTILINE)[1])
                    if latency is None:
                        self.assertGreater(found, 1.5 * latencies[1])
                    else:
                        self.assertAlmostEqual(found, latency, delta=0.03 * latency)

    def test_a_stream_comes_close_to_the_peak_of_dram(self):
        count = 1 << 23
        text = (
            example("daxpy")
            .read_text()
            .replace("262144", str(count))
            .replace("grid: 1024", f"grid: {count // 256}")
        )
        self.write("daxpy.ptx", example("daxpy").with_suffix(".ptx").read_text())
        for gpu in GPUS:
            with self.subTest(gpu=gpu):
                kernel = self.results(self.write("big.yaml", text), "--gpu", gpu, "--flush-caches")[
                    "kernels"
                ][0]
                # BabelStream's triad reaches 75% on a P100.
                lowest = 0.72 if gpu == "p100" else 0.80
                self.assertTrue(
                    lowest <= kernel["utilisation"]["dram"] <= 0.95, kernel["utilisation"]
                )
                self.assertAlmostEqual(kernel["dram"]["read_bytes"], 16 * count, delta=4096)

    def test_an_l2_sweep_shows_a_knee_and_each_row_is_a_single_run(self):
        sizes = ["5MiB", "10MiB", "20MiB", "40MiB"]
        self.warpsim(
            "sweep",
            example("working_set"),
            "--flush-caches",
            "--vary",
            "l2.size=" + ",".join(sizes),
            "--out",
            "study",
        )
        rows = self.rows("study/results.csv")
        self.assertEqual(list(rows[0])[:3], ["l2.size", "kernel", "cycles"])
        self.assertEqual([row["l2.size"] for row in rows], sizes)
        mebibytes = [round(int(row["dram_read_bytes"]) / 2**20) for row in rows]
        self.assertEqual((mebibytes[0], mebibytes[2], mebibytes[3]), (48, 8, 8))

        self.warpsim(
            "run",
            example("working_set"),
            "--flush-caches",
            "--set",
            "l2.size=10MiB",
            "--csv",
            "one.csv",
        )
        (single,) = self.rows("one.csv")
        self.assertEqual({"l2.size": "10MiB", **single}, rows[1])

    def test_a_work_queue_spreads_its_tasks_over_the_sms(self):
        self.write("work_queue.ptx", example("work_queue").with_suffix(".ptx").read_text())
        launch = self.write(
            "queue.yaml", example("work_queue").read_text().replace("print: 16", "print: 100")
        )
        printed = re.search(r"^tasks_done = (.*)", self.warpsim("run", launch), re.MULTILINE)[1]
        tasks = [int(count) for count in printed.split(",")]
        self.assertEqual((len(tasks), sum(tasks)), (100, 2000))
        self.assertTrue(12 <= min(tasks) and max(tasks) <= 28, tasks)
        self.assertIn("100 of 108 SMs have work", self.results(launch)["kernels"][0]["bottleneck"])

    def test_outputs_are_checked_unless_the_run_is_cut_short(self):
        cut, whole = (
            self.warpsim("run", example("bank_conflicts"), "--stop-after", n) for n in (1, 2)
        )
        self.assertIn("neither checked nor saved", cut)
        self.assertNotIn("is as expected", cut)
        self.assertIn("is as expected", whole)

    def test_a_long_run_shows_a_progress_bar_on_a_terminal(self):
        self.write("collatz.ptx", example("collatz").with_suffix(".ptx").read_text())
        text = example("collatz").read_text().replace("args:", "repeat: 100000, args:")
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        command = [WARPSIM, "run", self.write("long.yaml", text)]
        with subprocess.Popen(command, cwd=self.folder, stderr=terminal) as process:
            os.close(terminal)
            shown = os.read(screen, 200).decode()
            process.kill()
        self.assertRegex(shown, r"^\r\[[# ]{20}\] \d+/\d+ blocks, collatz")

    def test_a_peer_copy_goes_over_nvlink(self):
        results = self.results(example("peer_copy"))
        self.assertEqual([kernel["device"] for kernel in results["kernels"]], [0, 1])
        (copy,) = results["copies"]
        self.assertGreater(
            results["kernels"][1]["start_us"], copy["start_us"] + copy["time_us"] - 0.01
        )
        (slow,) = self.results(example("peer_copy"), "--set", "nvlink.links=1")["copies"]
        self.assertAlmostEqual(slow["bytes"] / slow["time_us"] / 1000, 25 * 128 / 140, delta=1)
