"""PTX from clang's CUDA front end, run from a launch file."""

import shutil
import subprocess
import unittest

from harness import ROOT, Case

COUNT = 100
FIBONACCI = [0, 1, 1, 2, 3, 5, 8, 13, 21]
WEIGHTS = [3, -5, 7, 11]
FLAGS = (
    "-x cuda --cuda-device-only -S -nocudainc -nocudalib --cuda-gpu-arch=sm_80 "
    "-Wno-unknown-cuda-version -Xclang -target-feature -Xclang +ptx70"
).split()


def mix(n):
    return [
        FIBONACCI[n % 9],
        n * (n % 8) * WEIGHTS[n % 4],
        n,
        n * n if n % 2 else 2 * n,
        n.bit_count() + 2**40 // n % 1000,
    ][n % 5]


@unittest.skipUnless(shutil.which("clang++"), "clang++ is not on PATH")
class Clang(Case):
    def test_a_kernel_optimised_and_for_debugging(self):
        values = [mix(n + 1) for n in range(COUNT)]
        launch = f"""
            ptx: sum.ptx
            buffers:
              numbers: {{type: s32, count: {COUNT}, sequence: {{start: 1}}}}
              values: {{type: s32, count: {COUNT}}}
              total: {{type: s32, count: 1}}
            launches:
              - {{kernel: sum, grid: 2, block: 64, args: [numbers, values, total, {COUNT}]}}
            outputs:
              values: {{expect: {values}}}
              total: {{expect: {sum(values)}}}
        """
        source = ROOT / "tests/programs/clang_kernel.cu"
        for options in [["-O0"], ["-O2"], ["-O0", "-g"], ["-O2", "-g"]]:
            with self.subTest(options=options):
                command = ["clang++", *FLAGS, *options, source, "-o", "sum.ptx"]
                subprocess.run(command, cwd=self.folder, check=True)
                (timed,) = self.results(self.write("sum.yaml", launch))["kernels"]
                self.assertGreater(timed["cycles"], 0)
