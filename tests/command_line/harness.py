"""What the command-line tests share."""

import csv
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
WARPSIM = os.environ.get("WARPSIM", str(ROOT / "build/bin/warpsim"))
GPUS = ["p100", "v100", "a100", "h100"]
ALL_GPUS = [*GPUS, "a100-80gb", "h200", "gtx1080", "gtx1080ti", "titanx-maxwell", "rtx2080ti"]

needs_nvcc = unittest.skipUnless(shutil.which("nvcc"), "nvcc is not on PATH")
needs_shared = unittest.skipUnless(SHARED.is_dir(), "../shared is absent")


def example(name):
    return ROOT / "traces" / name / f"{name}.yaml"


class Case(unittest.TestCase):
    """Each test runs in a fresh folder, whose name has a space in it."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="warpsim test ")
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name, contents):
        (self.folder / name).write_bytes(
            contents.encode() if isinstance(contents, str) else contents
        )
        return name

    def read(self, name):
        return (self.folder / name).read_bytes()

    def rows(self, name):
        return list(csv.DictReader(self.read(name).decode().splitlines()))

    def attempt(self, *arguments):
        command = [WARPSIM, *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, capture_output=True, text=True, timeout=300, check=False
        )

    def warpsim(self, *arguments):
        done = self.attempt(*arguments)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def results(self, *arguments):
        self.warpsim("run", "--json", "results.json", *arguments)
        return json.loads(self.read("results.json"))

    def refuses(self, arguments, *phrases):
        done = self.attempt(*arguments)
        self.assertEqual(done.returncode, 1, done.stdout + done.stderr)
        self.assertEqual(done.stderr.count("warpsim: error: "), 1, done.stderr)
        for phrase in phrases:
            self.assertIn(phrase, done.stderr)

    def nvcc(self, source, *flags):
        subprocess.run(
            ["nvcc", "-O2", source, "-o", "program", *flags], cwd=self.folder, check=True
        )
        return "program"
