#!/usr/bin/env python3
"""Runs the conformance suite on a real H100, and saves its results as the reference.

Forms that fault, hang or vary from run to run are reported and left out.

Usage: record_conformance.py [FILE]
"""

import ctypes
import multiprocessing
import sys
import time
from array import array
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/conformance"))

from operands import THREADS
from suite import HEADER, REFERENCE, SCRATCH_BYTES, Suite, save_reference

PROCESSES = 8
RUNS = 3
PATIENCE = 4  # Seconds.
NOT_READY = 600


class FormError(Exception):
    pass


class Card:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        contents = [suite.inputs(), bytes(8 * suite.offsets[-1]), bytes(SCRATCH_BYTES)]
        self.buffers = [self.upload(data) for data in contents]

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.driver, name)(*arguments):
            raise FormError(f"{name} returned {status}")

    def upload(self, data: bytes) -> ctypes.c_uint64:
        buffer = ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(len(data)))
        self.call("cuMemcpyHtoD_v2", buffer, data, ctypes.c_size_t(len(data)))
        return buffer

    def launch(self, index: int, kernel: ctypes.c_void_p) -> bytes:
        grid = self.suite.forms[index].grid
        arguments = (ctypes.c_void_p * 3)(*map(ctypes.addressof, self.buffers))
        self.call("cuLaunchKernel", kernel, *grid, THREADS, 1, 1, 0, None, arguments, None)
        deadline = time.monotonic() + PATIENCE
        while self.driver.cuStreamQuery(None) == NOT_READY:
            if time.monotonic() > deadline:
                raise FormError("hangs")
        first, end = self.suite.offsets[index : index + 2]
        result = ctypes.create_string_buffer(8 * (end - first))
        source = ctypes.c_uint64(self.buffers[1].value + 8 * first)
        self.call("cuMemcpyDtoH_v2", result, source, ctypes.c_size_t(len(result)))
        return result.raw

    def run(self, index: int) -> list[int]:
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        text = HEADER + self.suite.kernel(index, self.suite.forms[index])
        self.call("cuModuleLoadData", ctypes.byref(module), text.encode())
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, f"form{index}".encode())
        results = {self.launch(index, kernel) for _ in range(RUNS)}
        if len(results) > 1:
            raise FormError("varies from run to run")
        return list(array("Q", results.pop()))


def run_until_failure(indices: range) -> tuple[dict[int, list[int]], range]:
    """A fault spoils the process's context, so the forms after it are handed back."""
    card = Card(Suite())
    results = {}
    for index in indices:
        try:
            results[index] = card.run(index)
        except FormError as error:
            print(f"{card.suite.forms[index].name}: {error}", flush=True)
            break
    return results, indices[len(results) + 1 :]


def main() -> int:
    forms = Suite().forms
    results: dict[int, list[int]] = {}
    shares = [range(first, len(forms), PROCESSES) for first in range(PROCESSES)]
    while shares:
        with multiprocessing.Pool(len(shares), maxtasksperchild=1) as pool:
            outcomes = pool.map(run_until_failure, shares, chunksize=1)
        for recorded, _ in outcomes:
            results |= recorded
        shares = [rest for _, rest in outcomes if rest]
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else REFERENCE
    save_reference({forms[index].name: results[index] for index in sorted(results)}, path)
    print(f"{len(results)} of {len(forms)} forms recorded")
    return 0 if len(results) == len(forms) else 1


if __name__ == "__main__":
    sys.exit(main())
