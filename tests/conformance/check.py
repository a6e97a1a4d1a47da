"""Runs the conformance suite under warpsim, and compares each result with the H100's.

Usage: check.py WARPSIM
"""

import math
import subprocess
import sys
import tempfile
from pathlib import Path

from forms import Form
from operands import THREADS, as_float, table
from suite import SCRATCH_BYTES, Suite, load_reference


def simulate(suite: Suite, warpsim: str) -> dict[str, list[int]]:
    inputs = suite.inputs()
    header = (
        f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({len(inputs)},), }}".ljust(117) + "\n"
    )
    launches = "".join(
        f"  - {{kernel: form{i}, grid: {list(form.grid)}, block: {THREADS}, args: [in, out, scratch]}}\n"
        for i, form in enumerate(suite.forms)
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "suite.ptx").write_text(suite.module())
        (folder / "in.npy").write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + header.encode() + inputs)
        (folder / "suite.yaml").write_text(
            f"ptx: suite.ptx\nbuffers:\n  in: {{file: in.npy}}\n  out: {{type: u64, count: {suite.offsets[-1]}}}\n"
            f"  scratch: {{type: u64, count: {SCRATCH_BYTES // 8}}}\n"
            f"launches:\n{launches}outputs:\n  out: {{save: out.npy}}\n"
        )
        # With timing, so that every form is lowered and replayed too.
        subprocess.run(
            [warpsim, "run", folder / "suite.yaml", "--gpu", "h100"],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        return suite.results((folder / "out.npy").read_bytes()[-8 * suite.offsets[-1] :])


def agrees(form: Form, index: int, got: int, wanted: int) -> bool:
    kind = form.results[index // THREADS % len(form.results)]
    if got == wanted:
        return True
    if kind == "f64" and math.isnan(as_float(got, kind)):  # The manual leaves a NaN's bits open.
        return math.isnan(as_float(wanted, kind))
    if form.relative == form.absolute == 0:
        return False
    if form.domain < abs(as_float(table(kind, 0)[index % THREADS], kind)) < math.inf:
        return True
    return math.isclose(
        as_float(got, kind), as_float(wanted, kind), rel_tol=form.relative, abs_tol=form.absolute
    )


def main() -> int:
    suite = Suite()
    reference = load_reference()
    results = simulate(suite, sys.argv[1])
    failed = 0
    for form in suite.forms:
        pairs = list(zip(results[form.name], reference[form.name], strict=True))
        wrong = [i for i, (got, wanted) in enumerate(pairs) if not agrees(form, i, got, wanted)]
        if wrong:
            failed += 1
            operands = [
                hex(table(kind, i)[wrong[0] % THREADS]) for i, kind in enumerate(form.sources[:4])
            ]
            got, wanted = pairs[wrong[0]]
            row, thread = divmod(wrong[0], THREADS)
            block, result = divmod(row, len(form.results))
            print(
                f"{form.name}: {len(wrong)} wrong; {' '.join(operands)} gave {got:#x}, not {wanted:#x}"
                f" in d{result} of thread {thread}, block {block}"
            )
    print(f"{len(suite.forms) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
