#!/usr/bin/env python3
"""Runs the conformance suite on a real H100, and saves its results as the reference.

Usage: record_conformance.py [FILE]
"""

import ctypes
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/conformance"))

from operands import THREADS
from suite import REFERENCE, Suite, save_reference


def run_on_card(suite: Suite) -> bytes:
    driver = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            sys.exit(f"{name} returned {status}")

    context, module, kernel, inputs, outputs = (ctypes.c_void_p() for _ in range(5))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), suite.module().encode())
    result = ctypes.create_string_buffer(8 * suite.offsets[-1])
    for buffer, contents in [(inputs, suite.inputs()), (outputs, result.raw)]:
        call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(len(contents)))
        call("cuMemcpyHtoD_v2", buffer, contents, ctypes.c_size_t(len(contents)))
    arguments = (ctypes.c_void_p * 2)(ctypes.addressof(inputs), ctypes.addressof(outputs))
    for index in range(len(suite.forms)):
        call("cuModuleGetFunction", ctypes.byref(kernel), module, f"form{index}".encode())
        call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, arguments, None)
    call("cuMemcpyDtoH_v2", result, outputs, ctypes.c_size_t(len(result)))
    return result.raw


if __name__ == "__main__":
    suite = Suite()
    save_reference(
        suite.results(run_on_card(suite)), Path(sys.argv[1]) if len(sys.argv) > 1 else REFERENCE
    )
