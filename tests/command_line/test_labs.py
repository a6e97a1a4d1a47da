"""Runs the commands of the labs, and compares their output with what the labs show.

With WARPSIM_REWRITE_LABS=1, the shown lines are replaced by the real ones with the same labels.
"""

import os
import re
import subprocess
from pathlib import Path

from harness import ROOT, WARPSIM, Case

LABS = sorted((ROOT / "docs/labs").glob("[1-9]-*.md"))
# A command, which may go on over several lines, and its output. "..." stands for omitted lines.
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ |```).*\n)*)", re.MULTILINE)


def label_of(line):
    return re.split(r"  | = |: ", line.strip())[0]


class Labs(Case):
    def output_of(self, command):
        environment = os.environ | {"PATH": f"{Path(WARPSIM).parent}:{os.environ['PATH']}"}
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        self.assertEqual(done.returncode, 0, command + done.stderr)
        return done.stdout.splitlines()

    def reproduce(self, step):
        command, shown = step[1], step[2].splitlines()
        remaining = self.output_of(command)
        lines = []
        for line in shown:
            if line not in ("", "..."):
                matches = [real for real in remaining if label_of(real) == label_of(line)]
                self.assertTrue(matches, f"{command} does not print {line}")
                line = matches[0]
                remaining = remaining[remaining.index(line) + 1 :]
            lines.append(line + "\n")
        return f"$ {command}\n{''.join(lines)}"

    def test_every_lab_shows_today_s_results(self):
        self.assertEqual(len(LABS), 9)
        for name, target in [
            ("traces", ROOT / "traces"),
            ("docs", ROOT / "docs"),
            ("build", Path(WARPSIM).parents[1]),
        ]:
            (self.folder / name).symlink_to(target)
        self.maxDiff = None
        for lab in [*LABS, ROOT / "docs/sweeps.md"]:
            with self.subTest(lab=lab.name):
                reproduced, commands = STEP.subn(self.reproduce, lab.read_text())
                if os.environ.get("WARPSIM_REWRITE_LABS"):
                    lab.write_text(reproduced)
                self.assertGreater(commands, 1)
                self.assertEqual(lab.read_text(), reproduced)
