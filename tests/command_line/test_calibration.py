"""The microbenchmarks, simulated, beside what the cards give."""

import csv

from harness import ROOT, Case, needs_nvcc

HARDWARE = ROOT / "tests/hardware"


def values_in(text):
    rows = csv.reader(text.splitlines())
    return {row[0]: float(row[1]) for row in rows if len(row) == 3 and " " not in row[0]}


@needs_nvcc
class Calibration(Case):
    def test_the_h100_has_the_latencies_and_rates_that_were_measured(self):
        program = self.nvcc(HARDWARE / "microbench.cu", "-cudart=shared", "-arch=sm_90")
        groups = ["pipelines", "tensor", "on_chip"]
        simulated = values_in(self.warpsim("run", program, "--gpu", "h100", "--", *groups))
        card = values_in((HARDWARE / "h100/microbench.csv").read_text())
        self.assertGreater(len(simulated), 30)
        for name, value in simulated.items():
            with self.subTest(name=name):
                # A rate also depends on the order in which the scheduler lets warps finish.
                tolerance = 0.15 if name.endswith(".lanes") else 0.03
                self.assertAlmostEqual(value / card[name], 1, delta=tolerance)
