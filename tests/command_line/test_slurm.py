"""Sweeps as job arrays, on a real Slurm."""

import os
import shutil
import unittest
from unittest import mock

import slurm_node
from harness import Case, example


@unittest.skipUnless(slurm_node.IS_INSTALLED, "Slurm and MUNGE are not installed")
class JobArrays(Case):
    def test_a_job_array_gives_the_local_results_and_resumes(self):
        shutil.copytree(example("pointer_chase").parent, self.folder / "$(false) 'chase'")
        # The second input reads clocks, so its points execute it again. No block fits in 4 warps.
        study = ["sweep", example("daxpy"), "$(false) 'chase'/pointer_chase.yaml", "--stop-after=2"]
        study += ["--vary=sm.max_warps=4,64"]
        self.refuses([*study, "--out=local"], "of the points failed")
        on_slurm = [*study, '--out=%j "$HOME"', "--slurm"]
        with slurm_node.cluster() as environment, mock.patch.dict(os.environ, environment):
            self.refuses([*on_slurm, "--slurm-flags=-p nowhere"], "sbatch did not take")
            self.refuses(
                [*on_slurm, "--slurm-flags=--time=5"], "array of 4 tasks", "holds only 4 warps"
            )
            self.refuses(on_slurm, "2 of the 4 points are already done", "array of 2 tasks")
        self.assertGreater(len(self.rows("local/results.csv")), 2)
        for name in ["results.csv", "report.html"]:
            self.assertEqual(self.read(f'%j "$HOME"/{name}'), self.read(f"local/{name}"))
