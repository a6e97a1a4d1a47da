"""Hopper's clusters, tensor copies and wgmma, through every way in."""

import numpy as np
from harness import ROOT, Case, example, needs_nvcc

PROGRAMS = ROOT / "tests/programs"
MATMUL = example("warpgroup_matmul")
H100 = ["--gpu", "h100"]

# Each block sends its number to the next of its cluster, with a copy and with a store.
RING = """.version 8.5
.target sm_90a
.address_size 64
.visible .entry ring(.param .u64 out) {
.reg .pred %p; .reg .b32 %own, %next, %count, %at, %signal, %value; .reg .b64 %out;
.shared .align 16 .b8 cells[64];
mov.u32 %own, %ctaid.x; mov.u32 %next, %cluster_ctarank; mov.u32 %count, %cluster_nctarank;
add.u32 %next, %next, 1; rem.u32 %next, %next, %count;
mbarrier.init.shared.b64 [cells], 1; st.shared.v4.b32 [cells+16], {%own, 0, 0, 0};
mbarrier.arrive.expect_tx.shared.b64 _, [cells], 20;
barrier.cluster.arrive; barrier.cluster.wait;
mapa.shared::cluster.u32 %signal, cells, %next;
cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%signal+32], [cells+16], 16, [%signal];
st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%signal+48], %own, [%signal];
WAIT: mbarrier.try_wait.parity.shared.b64 %p, [cells], 0; @!%p bra WAIT;
ld.shared.b32 %value, [cells+32]; ld.shared.b32 %at, [cells+48]; mad.lo.u32 %value, %value, 1000, %at;
ld.param.u64 %out, [out]; mad.wide.u32 %out, %own, 4, %out; st.global.b32 [%out], %value;
barrier.cluster.arrive; barrier.cluster.wait;
}"""


class LaunchFiles(Case):
    def matmul(self, *changes):
        text = MATMUL.read_text()
        for old, new in changes:
            self.assertIn(old, text)
            text = text.replace(old, new, 1)
        self.write("warpgroup_matmul.ptx", MATMUL.with_suffix(".ptx").read_text())
        return self.write("matmul.yaml", text)

    def ring(self, launch, ptx=RING):
        self.write("ring.ptx", ptx)
        return self.write(
            "ring.yaml",
            "ptx: ring.ptx\nbuffers: {out: {type: u32, count: 6000}}\n"
            f"launches: [{{kernel: ring, block: 1, args: [out], {launch}}}]\n"
            "outputs: {out: {save: out.npy}}",
        )

    def test_a_product_whose_tiles_overhang_matches_numpy(self):
        m, n, k = 200, 136, 328
        generator = np.random.default_rng(8)
        a, b = (generator.integers(-4, 5, (rows, k)).astype(np.float16) for rows in (m, n))
        np.save(self.folder / "a.npy", a)
        np.save(self.folder / "b.npy", b)
        np.save(self.folder / "c.npy", a.astype(np.float32) @ b.T.astype(np.float32))
        launch = self.matmul(
            ("{type: f16, count: 262144, fill: [1, 3]}", "{file: a.npy}"),
            ("{type: f16, count: 262144, fill: 0.5}", "{file: b.npy}"),
            ("count: 262144", f"count: {m * n}"),
            ("size: [512, 512]", f"size: [{k}, {m}]"),
            ("size: [512, 512]", f"size: [{k}, {n}], strides: [{2 * k}B], outside: Zero"),
            ("[4, 4]", "[2, 2]"),
            ("512, 512, 512", f"{m}, {n}, {k}"),
            ("expect: 512", "expect: c.npy"),
        )
        self.assertIn("c is as expected", self.warpsim("run", launch, *H100))

    def test_the_counters_of_a_product(self):
        (kernel,) = self.results(MATMUL, *H100)["kernels"]
        counters = kernel["counters"]
        self.assertEqual(counters["flop_tensor"], 2 * 512**3)
        self.assertEqual(counters["busy_tensor"], 512**3 // 512)
        # Each of 16 blocks reads 128 rows of A and of B.
        self.assertEqual(counters["bulk_bytes"], 16 * 2 * 128 * 512 * 2)
        stalls = sum(value for name, value in counters.items() if name.startswith("stall_"))
        self.assertEqual(stalls + counters["issue_cycles"], counters["warp_cycles"])

    def test_traces_threads_and_windows_change_nothing(self):
        for launch in [MATMUL, self.ring("grid: 6000, cluster: 6")]:
            with self.subTest(launch=launch):
                expected = self.results(launch, *H100)["kernels"]
                self.warpsim("trace", launch, *H100, "-o", "saved.wtrace")
                self.assertEqual(self.results("saved.wtrace", *H100)["kernels"], expected)
                narrow = self.results(launch, *H100, "--threads", 1, "--window", 1)
                self.assertEqual(narrow["kernels"], expected)

    def test_a_launch_that_is_not_timed_leaves_its_tensors_in_the_l2(self):
        launch = self.matmul(
            ("block: 288", "block: 288\n    repeat: 2"),
            (", fill: [1, 3]", ""),
            (", fill: 0.5", ""),
            ("expect: 512", "expect: 0"),
        )
        read = [
            self.results(launch, *H100, "--launches", chosen)["kernels"][0]["dram"]["read_bytes"]
            for chosen in ("1-1", "2-2")
        ]
        self.assertGreaterEqual(read[0], 1 << 20)
        self.assertLess(read[1], 1 << 14)

    def test_a_sweep_varies_the_copy_engine(self):
        self.warpsim("sweep", MATMUL, *H100, "--vary", "bulk.row_interval=1,16", "--out", "study")
        fast, slow = (int(row["cycles"]) for row in self.rows("study/results.csv"))
        self.assertGreater(slow, 16 * 2 * 128 * 8)
        self.assertLess(fast, slow / 2)

    def test_the_blocks_of_a_cluster_reach_each_other(self):
        for size in [1, 3, 16]:
            (kernel,) = self.results(self.ring(f"grid: 6000, cluster: {size}"), *H100)["kernels"]
            blocks = np.arange(6000)
            senders = blocks // size * size + (blocks - 1) % size
            np.testing.assert_array_equal(np.load(self.folder / "out.npy"), 1001 * senders)
            self.assertEqual(kernel["counters"]["cluster_bytes"], 6000 * (16 + 32) * (size > 1))

    def test_clusters_that_cannot_be_are_refused(self):
        declared = RING.replace("out) {", "out) .reqnctapercluster 2 {")
        for launch, ptx, options, cause in [
            ("grid: 7, cluster: 2", RING, [], "not made of whole clusters of (2,1,1)"),
            ("grid: 17, cluster: 17", RING, [], "1 to 16 blocks"),
            ("grid: 4, cluster: 0", RING, [], "1 to 16 blocks"),
            ("grid: 4, cluster: 4", declared, [], "compiled for clusters of (2,1,1)"),
            ("grid: 4, cluster: 4, shared: 200KiB", RING, ["--set=sm.count=3"], "no group of SMs"),
        ]:
            with self.subTest(launch=launch):
                self.refuses(["run", self.ring(launch, ptx), *H100, *options], "ring.yaml:3", cause)
        self.refuses(["run", self.ring("grid: 2, cluster: 2")], "ring.ptx:7", "needs sm_90")

    def test_mistakes_in_a_cluster_are_named(self):
        for old, new, causes in [
            ("[cells], 20", "[cells], 24", ["deadlock", "polls in vain at ring.ptx:15"]),
            ("rem.u32 %next, %next, %count;", "", ["ring.ptx:13", "in each of 2 blocks"]),
            ("16, [%signal]", "12, [%signal]", ["ring.ptx:13", "not a multiple of 16"]),
            ("barrier.cluster.wait;", "barrier.cluster.arrive;", ["twice without waiting"]),
        ]:
            with self.subTest(new=new):
                launch = self.ring("grid: 2, cluster: 2", RING.replace(old, new, 1))
                self.refuses(["run", launch, *H100], *causes)

    def test_bad_tensor_maps_are_refused_with_their_line(self):
        for old, new, cause in [
            ("buffer: a", "buffer: aa", "'aa'"),
            ("size: [512, 512]", "size: [512, 513]", "spans 525312 bytes"),
            ("size: [512, 512]", "size: [510, 512]", "multiples of 16 bytes"),
            ("box: [64, 128]", "box: [64]", "expected 2 numbers"),
            ("box: [64, 128]", "box: [64, 257]", "from 1 to 256"),
            ("box: [64, 128]", "box: [128, 64]", "fit in its swizzle"),
            ("swizzle: 128", "swizzle: 48", "32, 64 or 128"),
            ("swizzle: 128", "outside: one", "zero or nan"),
            ("swizzle: 128", "type: u16, outside: nan", "only floats"),
        ]:
            with self.subTest(new=new):
                self.refuses(["run", self.matmul((old, new)), *H100], "matmul.yaml:8", cause)
        self.refuses(["run", self.matmul(("rows, col", "a, col")), *H100], ":15", "tensor_maps")
        flat = self.matmul(("size: [512, 512], box: [64, 128]", "size: 512, box: 64"))
        self.refuses(["run", flat, *H100], "warpgroup_matmul.ptx:", "tensor map of 1 dimensions")

    def test_a_map_can_be_a_member_of_a_struct(self):
        self.assertIn(
            "as expected", self.warpsim("run", self.matmul(("rows, c", "[map: rows], c")), *H100)
        )

    def test_a_draft_has_a_map_for_each_such_parameter(self):
        self.matmul()
        draft = self.warpsim("run", "warpgroup_matmul.ptx")
        self.assertEqual(draft.count("# a tensor map"), 2)
        filled = draft.replace("[64, 64]", "[64, 128]").replace(
            "args:", "shared: 132096\n    args:"
        )
        self.warpsim("run", self.write("draft.yaml", filled), *H100)

    def test_what_hopper_lacks_too_is_refused_by_name(self):
        for line, cause in [
            ("tcgen05.fence::before_thread_sync;", "came after Hopper"),
            ("multimem.st.global.b32 [%out], 1;", "'multimem.st.global.b32'"),
        ]:
            source = self.write("new.ptx", RING.replace("WAIT:", f"{line} WAIT:"))
            self.refuses(["lower", source, *H100], "new.ptx:15", cause)


@needs_nvcc
class Programs(Case):
    def prints_what_the_card_printed(self, name):
        printed = self.warpsim("run", PROGRAMS / f"{name}.cu", *H100, "--nvcc-flags=-std=c++20")
        expected = (PROGRAMS / f"{name}.txt").read_text()
        self.assertEqual(printed[: len(expected)], expected)
        return printed

    def test_tensor_maps(self):
        self.assertIn("driver call cuNoSuchCall", self.prints_what_the_card_printed("tensor_maps"))

    def test_clusters(self):
        self.assertIn("did not overlap", self.prints_what_the_card_printed("clusters"))
