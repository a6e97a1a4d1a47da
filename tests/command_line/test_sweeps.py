"""What-if studies, and comparisons of two runs."""

import json
import shutil
import subprocess
import time

from harness import WARPSIM, Case, example, needs_nvcc

PROGRAM = """
int threads();
__global__ void NAME(int* out) { out[threadIdx.x] = 1; }
int main(int count, char**) {
  int* out;
  cudaMalloc(&out, 4096);
  NAME<<<count, threads()>>>(out);
  return cudaDeviceSynchronize();
}
"""


class Sweeps(Case):
    def sweep(self, *arguments):
        self.warpsim("sweep", "--out", "study", *arguments)
        return self.rows("study/results.csv")

    def test_lists_and_ranges_give_these_values(self):
        for variation, values in [
            ("sm.count=2:4,9,3", "2 3 4 9"),
            ("L2.Size = 1 mb:8MiB:X2", "1MiB 2MiB 4MiB 8MiB"),
            ("l2.size=1MiB:6MiB:2MiB", "1MiB 3MiB 5MiB"),
            ("clock.core=1GHz:2.25GHz:x1.5", "1000MHz 1500MHz 2250MHz"),
            ("sm.scheduler=round-robin, Greedy-Then-Oldest", "round-robin greedy-then-oldest"),
        ]:
            rows = self.sweep(example("reduce"), "--vary", variation)
            self.assertEqual([next(iter(row.values())) for row in rows], values.split())
        rows = self.sweep(example("reduce"), "--vary", "shared.carve_outs=[8KiB, 164KiB],[164KiB]")
        self.assertEqual([row["l1_size_bytes"] for row in rows], [str(184 << 10), str(28 << 10)])

    def test_bad_variations_are_refused_before_anything_runs(self):
        for variations, cause in [
            (["sm.count"], "KEY=A,B,C"),
            (["sm.count=4:2"], "does not rise"),
            (["sm.count=2:4:0"], "does not rise"),
            (["sm.count=2:4:x1"], "factor"),
            (["l2.size=1MiB:2MiB"], "is not a range"),
            (["l2.size=1MiB:2MiB:1"], "at most 100000 points"),
            (["l2.latency=200:600", "l1.latency=2:100", "sm.count=1:9"], "at most 100000 points"),
            (["sm.count=0:2"], "out of range"),
            (["sm.count=1", "SM.count=2"], "twice"),
            (["sm.scheduler=lru"], "unknown policy"),
            (["l2.slices=3,5"], "multiple of l2.partitions"),
        ]:
            options = [f"--vary={variation}" for variation in variations]
            self.refuses(["sweep", example("reduce"), *options, "--out=study"], cause)
        self.assertFalse((self.folder / "study").exists())

    def test_each_row_of_a_grid_over_inputs_and_gpus_is_a_single_run(self):
        self.warpsim("trace", example("transpose"), "-o", "t.wtrace")
        keys = ["sm.count", "l2.size"]
        rows = self.sweep(
            example("reduce"),
            "t.wtrace",
            "--gpu=v100,p100",
            "--gpu",
            "h100",
            "--vary=sm.count=2,4",
            "--vary=l2.size=1MiB,3MiB",
        )
        self.assertEqual(list(rows[0])[:6], ["input", "gpu", *keys, "kernel", "cycles"])
        self.assertEqual(len(rows), (1 + 2) * 3 * 2 * 2)
        for row in rows[::5]:
            settings = [f"--set={key}={row.pop(key)}" for key in keys]
            self.warpsim(
                "run", row.pop("input"), "--gpu", row.pop("gpu"), *settings, "--csv=one.csv"
            )
            self.assertIn(row, self.rows("one.csv"))

    def test_failed_points_and_inputs_do_not_stop_the_rest(self):
        self.write("broken.yaml", "ptx: nothing.ptx\nlaunches: []")
        self.refuses(
            ["sweep", "broken.yaml", example("daxpy"), "--vary=sm.max_warps=4,16,200", "--out=."],
            "5 of the points failed",
            "nothing.ptx",
            "holds only 4 warps",
            "at most 32 for each",
        )
        self.assertEqual([row["sm.max_warps"] for row in self.rows("results.csv")], ["16"])
        self.assertIn(b"holds only 4 warps", self.read("report.html"))

    def test_a_killed_sweep_resumes_without_redoing_points(self):
        study = ["sweep", example("working_set"), "--vary=l2.size=1MiB:8MiB:1MiB", "--threads=1"]
        points = self.folder / "killed/.warpsim/points"

        def finished():
            return {path: path.stat().st_mtime_ns for path in points.glob("?" * 16)}

        with subprocess.Popen(
            [WARPSIM, *study, "--out=killed"], cwd=self.folder, stdout=subprocess.DEVNULL
        ) as process:
            while len(finished()) < 2 and process.poll() is None:
                time.sleep(0.005)
            process.kill()
        before = finished()
        self.assertFalse((self.folder / "killed/results.csv").exists())
        self.assertIn(
            f"{len(before)} of the 8 points are already done",
            self.attempt(*study, "--out=killed").stderr,
        )
        self.assertLess(before.items(), finished().items())
        self.warpsim(*study[:-1], "--out=whole")
        for name in ["results.csv", "report.html"]:
            self.assertEqual(self.read(f"killed/{name}"), self.read(f"whole/{name}"))

    def test_saved_points_serve_only_the_same_work_and_options(self):
        shutil.copytree(example("daxpy").parent, self.folder, dirs_exist_ok=True)

        def cycles(*options):
            return self.sweep("daxpy.yaml", "--vary=sm.count=8", *options)[0]["cycles"]

        seen = {cycles(), cycles("--flush-caches"), cycles("--set=l2.latency=400")}
        self.write("daxpy.ptx", self.read("daxpy.ptx").replace(b"\tfma.rn", b"\tmembar.gl; fma.rn"))
        self.assertEqual(len(seen | {cycles()}), 4)

    @needs_nvcc
    def test_each_source_with_a_main_is_a_program_and_resumes(self):
        sources = [self.write(f"{name}.cu", PROGRAM.replace("NAME", name)) for name in "ab"]
        study = [*sources, self.write("common.cpp", "int threads() { return 64; }"), "--", "x", "y"]
        rows = self.sweep(*study)
        self.assertEqual(
            [(r["input"], r["kernel"], r["grid"]) for r in rows],
            [("a.cu", "a", "3x1x1"), ("b.cu", "b", "3x1x1")],
        )
        self.assertIn("1 of the 1 points", self.attempt("sweep", "--out=study", *study[1:]).stderr)


class Comparisons(Case):
    def test_it_says_what_changed_and_by_how_much(self):
        self.warpsim("run", example("daxpy"), "--json=a.json")
        self.warpsim(
            "run", example("daxpy"), "--json=b.json", "--flush-caches", "--set=sm.count=54"
        )
        before, after = (
            json.loads(self.read(f"{name}.json"))["kernels"][0]["cycles"] for name in "ab"
        )
        text = self.warpsim("compare", "a.json", "b.json")
        self.assertRegex(text, r"sm.count +108 +54\n")
        self.assertRegex(
            text, rf"Time .* {after / before:.2f} times slower\n +Cycles +{before:,} +{after:,}"
        )
        self.assertRegex(text, r"dram_read_bytes +0 +4,19[\d,]+  new")
        self.assertNotIn("ptx_warp_instructions", text)
        self.assertIn("times faster", self.warpsim("compare", "b.json", "a.json"))

    def test_kernels_pair_by_name_and_then_in_order(self):
        for name in ["matmul", "tensor_matmul", "transpose"]:
            self.warpsim("run", example(name), "--json", name)
        self.assertIn(
            "matmul, and tensor_matmul\n", self.warpsim("compare", "matmul", "tensor_matmul")
        )
        self.assertIn("Only in B: transpose_tiled", self.warpsim("compare", "matmul", "transpose"))
        self.assertNotIn("times", self.warpsim("compare", "transpose", "transpose"))

    def test_other_files_are_refused_by_name(self):
        self.warpsim("run", example("reduce"), "--functional", "--json=untimed.json")
        self.refuses(["compare", "untimed.json", "untimed.json"], "untimed.json", "without timing")
        self.refuses(
            ["compare", self.write("cut.json", '{\n"schema": 1,'), "x"], "cut.json", "line 2"
        )
        self.refuses(["compare", self.write("other.json", "{}"), "x"], "other.json", "'schema'")
