"""The scripts that measure cards and report accuracy, and the accuracy itself."""

import os
import re
import subprocess
import sys

from harness import ROOT, WARPSIM, Case, needs_nvcc

HARDWARE = ROOT / "tests/hardware"
sys.path.insert(0, str(HARDWARE))

import validate  # noqa: E402
from errors import summarise  # noqa: E402

import report  # noqa: E402

# Prints what nvprof's manual describes, for a program with a fill and two launches.
NVPROF = r"""#!/bin/sh
log=$4
case "$*" in
*--events*) printf '%s\n' '==7== Profiling result:' \
  '"Device","Context","Stream","Kernel","elapsed_cycles_sm"' ',,,,' \
  '"P100 (0)","1","7","setup_fill(float*)",560' '"P100 (0)","1","7","void n::empty<1>(int)",168000';;
*--metrics*) printf '%s\n' '==7== Profiling result:' \
  '"Device","Context","Stream","Kernel","inst_executed","dram_read_transactions"' ',,,,,' \
  '"P100 (0)","1","7","setup_fill(float*)",9,9' '"P100 (0)","1","7","void n::empty<1>(int)",4,10';;
*) printf '%s\n' '==7== Profiling result:' \
  '"Grid X","Grid Y","Grid Z","Block X","Block Y","Block Z","Registers Per Thread","Name"' ',,,,,,,' \
  ',,,,,,,"[CUDA memset]"' '1,1,1,1,1,1,8,"setup_fill(float*) [3]"' \
  '2,1,1,32,1,1,6,"void n::empty<1>(int) [5]"';;
esac > "$log"
"""


class Report(Case):
    def test_the_page_and_the_profiles_show_the_saved_figures(self):
        page = report.PAGE.read_text()
        self.assertEqual(sorted(re.findall(r"<!-- (.+) -->", page)), sorted(report.TABLES))
        self.assertEqual(report.with_tables(page), page)
        for card, line in report.validations().items():
            if (ROOT / f"configs/{card}.yaml").exists():
                self.assertIn(line, self.warpsim("config", card))

    def test_a_knee_is_half_way_up_the_last_rise(self):
        curve = [{"x": x, "y": y} for x, y in [(1, 90), (2, 10), (4, 10), (8, 30), (12, 110)]]
        self.assertEqual(report.knee(curve, "y"), 8 + 4 * (60 - 30) / (110 - 30))


@needs_nvcc
class Accuracy(Case):
    def test_a_quick_part_of_the_suite_is_no_worse_than_reported(self):
        def is_chosen(row):
            programs = ["scan", "sparse", "stencil", "divergent"]
            return row["program"] in programs and row["set"] == "calibration"

        reported = list(filter(is_chosen, report.saved("suite")["h100"]))
        measured = list(filter(is_chosen, report.read_rows(HARDWARE / "h100/suite.csv")))
        simulated = list(validate.simulate(measured, WARPSIM, ["--gpu=h100"]))
        self.assertGreater(len(simulated), 15)
        self.assert_no_worse(simulated, reported)

    def test_hopper_s_bulk_copies_and_clusters_are_no_worse_than_reported(self):
        def is_chosen(row):
            return row["program"] in ["bulk", "cluster"]

        measured = list(filter(is_chosen, report.read_rows(HARDWARE / "h100/hopper.csv")))
        simulated = list(validate.simulate(measured, WARPSIM, ["--gpu=h100"]))
        self.assertEqual(len(simulated), 12)
        self.assert_no_worse(simulated, list(filter(is_chosen, report.saved("hopper")["h100"])))

    def test_a_part_of_the_first_round_is_no_worse_than_reported(self):
        script = [sys.executable, "-B", HARDWARE / "first_sight.py", "1", "--warpsim", WARPSIM]
        subprocess.run(
            [*script, "--only", "genomics", "--csv", self.folder / "round.csv"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        reported = [row for row in report.saved("round")["1"] if row["program"] == "genomics"]
        self.assertEqual(len(self.rows("round.csv")), 5)
        self.assert_no_worse(self.rows("round.csv"), reported)

    def assert_no_worse(self, simulated, reported):
        for figure in ["cycles", "warp_instructions"]:
            # Another release of nvcc moves the figures a little.
            limit = summarise(reported, figure).mean + 0.005
            self.assertLessEqual(summarise(simulated, figure).mean, limit, figure)


@needs_nvcc
class Cards(Case):
    def script(self, name, *arguments):
        environment = os.environ | {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        command = [sys.executable, "-B", ROOT / "scripts" / name, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=200
        )
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_an_h200_s_figures_give_the_h200_s_profile(self):
        figures = HARDWARE / "h200/microbench.csv"
        made = self.script("measure_profile.py", "--warpsim", WARPSIM, "--figures", figures)
        self.assertIn("extends: h100", made)
        ours, built_in = (
            dict(re.findall(r"(?m)^(\S+): (\d+)", self.warpsim("config", profile)))
            for profile in (self.write("mine.yaml", made), "h200")
        )
        for key in ["clock.dram", "dram.channels", "l2.size", "fp64.lanes", "sfu.latency"]:
            self.assertEqual(ours[key], built_in[key], key)
        for key in ["l2.latency", "dram.controller_latency"]:
            self.assertAlmostEqual(int(ours[key]), int(built_in[key]), delta=6, msg=key)

    def test_an_older_card_is_measured_through_nvprof(self):
        (self.folder / self.write("nvprof", NVPROF)).chmod(0o755)
        # Stands in for nvcc too, with a program that passes its own check.
        built = (
            'for last; do :; done; printf "#!/bin/sh\\necho PASS\\n" > "$last"; chmod +x "$last"'
        )
        (self.folder / self.write("nvcc", f"#!/bin/sh\n{built}\n")).chmod(0o755)
        self.addCleanup((ROOT / "build/programs/tests/hardware/suite/sm_62/empty").unlink)
        self.script("record_suite.py", "suite.csv", "--arch=sm_62", "--sms=56", "--only", "empty")
        [row] = self.rows("suite.csv")
        wanted = {"launch": "2", "kernel": "empty", "cycles": "3000", "grid": "2x1x1"}
        wanted |= {"registers": "6", "dram_read_bytes": "320", "caches": "warm"}
        self.assertEqual({name: row[name] for name in wanted}, wanted)
