"""The speed baseline's programs, unmodified."""

import csv

from harness import GPUS, SHARED, Case, needs_nvcc, needs_shared


@needs_nvcc
@needs_shared
class BenchPrograms(Case):
    def test_all_pass_on_every_gpu_and_touch_the_sectors_that_an_h100_does(self):
        for row in csv.DictReader((SHARED / "bench/h100-measured.csv").read_text().splitlines()):
            name = row["program"]
            program = self.nvcc(SHARED / "bench" / f"{name}.cu", "-cudart=shared", "-arch=sm_90")
            for gpu in GPUS:
                with self.subTest(name=name, gpu=gpu):
                    if (name, gpu) == ("wmma_gemm", "p100"):
                        self.refuses(["run", program, "--gpu", gpu], "wmma.load", "needs sm_70")
                    else:
                        self.assertIn(": PASS\n", self.warpsim("run", program, "--gpu", gpu))
            (kernel,) = self.results(program, "--gpu", "h100")["kernels"]
            # Nsight Compute reports at least 16.
            self.assertEqual(
                max(16, kernel["registers_per_thread"]), int(row["launch__registers_per_thread"])
            )
            self.assertAlmostEqual(
                kernel["l1"]["sectors"] / int(row["l1tex__t_sectors.sum"]), 1, delta=0.01
            )
