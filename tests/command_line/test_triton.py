"""Triton's PTX, timed from the launch files in tests/triton, against NumPy."""

import shutil

import numpy as np
from harness import ROOT, Case

KERNELS = ROOT / "tests/triton"


def softmax(scores):
    powers = np.exp(scores.astype("f8") - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


class Triton(Case):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(1)

    def normal(self, dtype, *shape):
        return self.random.standard_normal(shape).astype(dtype)

    def launch(self, kernel, uses, **inputs):
        """`uses` names the instructions that the kernel is here to exercise."""
        for name, values in inputs.items():
            np.save(self.folder / name, values)
        for suffix in ["ptx", "yaml"]:
            shutil.copy(KERNELS / f"{kernel}.{suffix}", self.folder)
        for instruction in uses:
            self.assertIn(instruction, self.read(f"{kernel}.ptx").decode())
        (timed,) = self.results(f"{kernel}.yaml", "--gpu", "a100")["kernels"]
        self.assertGreater(timed["cycles"], 0)

    def output(self, name):
        return np.load(self.folder / f"{name}.npy")

    def assert_close(self, found, expected, relative=0.0, absolute=0.0):
        np.testing.assert_allclose(found, np.ravel(expected), rtol=relative, atol=absolute)

    def test_a_pipelined_fp16_matmul(self):
        a, b = self.normal("f2", 150, 208), self.normal("f2", 208, 112)
        self.launch("matmul", ["cp.async.cg", "ldmatrix", "mma.sync"], a=a, b=b)
        self.assert_close(self.output("c"), a.astype("f8") @ b.astype("f8"), 2**-11, 1e-4)

    def test_an_int8_matmul_with_a_fused_ending(self):
        x, weights = (self.random.integers(-128, 128, (rows, 112), "i1") for rows in [70, 45])
        scales = self.normal("f4", 45)
        self.launch("quantised_linear", ["s32.s8.s8.s32"], x=x, weights=weights, scales=scales)
        widened = (self.output("y").astype("u4") << 16).view("f4")
        self.assert_close(widened, np.maximum(x.astype("i8") @ weights.T * scales, 0), 2**-8)

    def test_softmax(self):
        x = 3 * self.normal("f4", 37, 781)
        self.launch("softmax", ["shfl.sync", "ex2.approx"], x=x)
        self.assert_close(self.output("y"), softmax(x), 1e-5)

    def test_layer_norm(self):
        x, (gain, bias) = 2 + self.normal("f2", 29, 400), self.normal("f4", 2, 400)
        self.launch("layer_norm", ["rsqrt.approx"], x=x, gain=gain, bias=bias)
        centred = x - x.astype("f8").mean(1, keepdims=True)
        expected = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5) * gain + bias
        self.assert_close(self.output("y"), expected, absolute=1e-5)

    def test_causal_attention(self):
        q, k, v = self.normal("f2", 3, 3, 100, 32)
        self.launch("attention", ["cp.async.cg", "mma.sync"], q=q, k=k, v=v)
        scores = q.astype("f8") @ k.swapaxes(1, 2) * 0.25
        weights = softmax(np.where(np.tri(100), scores, -np.inf))
        # The kernel rounds its weights to FP16.
        self.assert_close(self.output("out"), weights @ v, absolute=1e-3)

    def test_cross_entropy_with_atomics(self):
        logits, labels = self.normal("f4", 53, 300), self.random.integers(0, 300, 53)
        labels[::7] = -1
        self.launch("cross_entropy", ["atom.global"], logits=logits, labels=labels)
        chances, truth = softmax(logits[labels >= 0]), np.eye(300)[labels[labels >= 0]]
        self.assert_close(self.output("loss"), -(truth * np.log(chances)).sum(), 1e-6)
        self.assert_close(self.output("bias_gradient"), (chances - truth).sum(0), absolute=1e-5)
