"""The system around the chip: streams, links, unified memory, power and the timeline."""

import itertools
import json
import re
import resource
import subprocess

from harness import ROOT, WARPSIM, Case, example, needs_nvcc

TRACES = ROOT / "traces"
PROGRAMS = ROOT / "tests/programs"
SYSTEMS = ["ac922", "dgx-a100", "dgx-h100", "dgx1-p100", "dgx1-v100", "pcie-pair"]
PAIR = """gpu: v100
gpus: 2
links:
  - {from: cpu0, to: [gpu0, gpu1], kind: pcie3}
"""


class Systems(Case):
    def copy_rate(self, *options):
        copy = self.results(example("peer_copy"), *options)["copies"][0]
        return copy["route"], copy["bytes"] / copy["time_us"] / 1e3

    def test_every_built_in_system_is_listed_and_runs(self):
        listed = [line.split()[0] for line in self.warpsim("systems").splitlines()[1:]]
        self.assertEqual(listed, SYSTEMS)
        rates = {name: self.copy_rate("--system", name) for name in SYSTEMS}
        self.assertEqual(
            [name for name, (route, _) in rates.items() if route != "NVLink"], ["pcie-pair"]
        )
        self.assertEqual(
            sorted(set(SYSTEMS) - {"pcie-pair"}, key=lambda name: rates[name][1]),
            ["dgx1-p100", "dgx1-v100", "ac922", "dgx-a100", "dgx-h100"],
        )

    def test_each_generation_of_link_is_faster(self):
        rates = []
        for kind in "pcie3", "pcie4", "pcie5":
            rates.append(
                self.copy_rate("--system", self.write("s.yaml", PAIR.replace("pcie3", kind)))
            )
        for kind, count in ("nvlink1", 4), ("nvlink2", 6), ("NVLink 3", 12), ("nvlink4", 18):
            link = f"  - {{from: gpu0, to: gpu1, kind: {kind}, count: {count}}}\r\n"
            rates.append(self.copy_rate("--system", self.write("s.yaml", "\ufeff" + PAIR + link)))
        for (_, slower), (_, faster) in itertools.pairwise(rates):
            self.assertGreater(faster, 1.1 * slower)

    def test_the_options_win_over_the_system_s_file(self):
        results = self.results(
            example("daxpy"),
            "--system=ac922",
            "--gpu=a100",
            "--gpus=3",
            "--set=host.page_size=8KiB",
        )
        self.assertEqual((results["system"], results["gpu"]), ("ac922", "a100"))
        self.assertEqual(len(results["devices"]), 3)
        self.assertEqual(results["profile"]["host.page_size"], "8KiB")
        self.assertEqual(results["profile"]["host.bandwidth"], "92GB/s")

    def test_mistakes_in_a_system_are_named(self):
        run = ["run", example("peer_copy"), "--system"]
        for old, new, phrases in [
            ("pcie3", "pcie9", ["s.yaml:4", "pcie9", "nvlink4"]),
            ("gpu1]", "gpu2]", ["s.yaml:4", "there is no gpu2"]),
            ("gpu1]", "gpu0]", ["s.yaml:4", "already linked"]),
            (", gpu1]", "]", ["no route from gpu1 to a CPU"]),
            ("kind:", "knid:", ["s.yaml:4", "did you mean 'kind'"]),
            ("gpus: 2", "gpus: 2\nset: {l2.sise: 1}", ["s.yaml:3", "l2.size"]),
            ("gpus: 2", "gpus: 99", ["s.yaml:2", "out of range"]),
        ]:
            with self.subTest(new=new):
                self.refuses([*run, self.write("s.yaml", PAIR.replace(old, new))], *phrases)
        self.refuses([*run, "dgx2"], "unknown system 'dgx2'", "dgx1-p100")
        self.refuses([*run, "pcie-pair", "--gpus=3"], "has 2 GPUs")
        self.refuses([*run, "dgx1-p100", "--gpu=gtx1080"], "4 NVLinks", "gtx1080")

    def test_a_trace_that_needs_a_peer_is_refused_where_there_is_no_route(self):
        self.warpsim("trace", TRACES / "peer_copy/in_place.yaml", "-o", "t.wtrace")
        apart = PAIR.replace("[gpu0, gpu1]", "gpu0") + "  - {from: cpu1, to: gpu1, kind: pcie}\n"
        self.refuses(["run", "t.wtrace", "--system", self.write("s.yaml", apart)], "cannot reach")

    def test_a_sweep_varies_a_system_s_links(self):
        vary = "nvlink.bandwidth=10GB/s,20GB/s"
        input_file = TRACES / "peer_copy/in_place.yaml"
        self.warpsim("sweep", input_file, "--system=dgx1-p100", "--vary", vary, "--out=o")
        slow, fast = (int(row["cycles"]) for row in self.rows("o/results.csv"))
        self.assertAlmostEqual(slow / fast, 2, delta=0.1)

    @needs_nvcc
    def test_a_ring_all_reduce_uses_every_link_live_and_from_its_trace(self):
        program = self.nvcc(TRACES / "all_reduce/all_reduce.cu", "-cudart=shared")
        live = self.results(program, "--system=dgx1-p100", "--", "1")
        self.assertEqual(sum(link["kind"] == "NVLink" for link in live["links"]), 32)
        self.warpsim("trace", program, "--system=dgx1-p100", "-o", "t.wtrace", "--", "1")
        replayed = self.results("t.wtrace", "--system=dgx1-p100", "--threads=1")
        self.assertEqual(live | {"notes": []}, replayed | {"notes": []})
        self.assertIn(" 0 wrong", self.warpsim("run", program, "--system=pcie-pair", "--", "1"))

    @needs_nvcc
    def test_untouched_device_memory_and_idle_gpus_take_no_host_memory(self):
        source = """int main() {
          char* data = nullptr;
          for (int gpu = 0; gpu < 8; ++gpu) {
            if (cudaSetDevice(gpu) || cudaMalloc(&data, 70ULL << 30)) return 1;
          }
          return cudaMemset(data, 1, 1);
        }"""
        program = self.nvcc(self.write("big.cu", source), "-cudart=shared")
        done = subprocess.run(
            [WARPSIM, "run", program, "--system=dgx-h100"],
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn("70 GiB / 80 GiB", done.stdout)
        self.assertLess(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, 2 << 20)


class Streams(Case):
    def test_preemption_waits_for_a_block_on_maxwell_and_for_the_state_on_pascal(self):
        def urgent_share(gpu, preemption):
            long, urgent = self.results(
                TRACES / "streams/priority.yaml",
                "--gpu",
                gpu,
                f"--set=launch.preemption={preemption}",
            )["kernels"]
            return urgent["cycles"] / long["cycles"], long["counters"]["preemptions"]

        for gpu, preemption in ("titanx-maxwell", "on"), ("p100", "off"):
            share, saves = urgent_share(gpu, preemption)
            self.assertTrue(0.15 < share < 0.8 and saves == 0, (gpu, share, saves))
        share, saves = urgent_share("p100", "on")
        self.assertTrue(share < 0.03 and saves == 1, (share, saves))

    def test_the_timeline_has_queues_kernels_copies_faults_and_links(self):
        def events(launch_file):
            self.warpsim("run", launch_file, "--timeline", "t.json", "--html", "page.html")
            return json.loads(self.read("t.json"))["traceEvents"]

        streams = events(example("streams"))
        bars = [event for event in streams if event["ph"] == "X"]
        first = next(bar for bar in bars if bar["name"] == "count_up")
        upload = [bar for bar in bars if bar["name"].endswith("host to GPU 0")][1]
        self.assertLess(upload["ts"], first["ts"] + first["dur"])
        self.assertLess(first["ts"], upload["ts"] + upload["dur"])
        for _, row in itertools.groupby(sorted(bars, key=lambda b: b["tid"]), lambda b: b["tid"]):
            for earlier, later in itertools.pairwise(row):
                self.assertLessEqual(earlier["ts"] + earlier["dur"], later["ts"] + 1e-6)
        counters = {event["name"] for event in streams if event["ph"] == "C"}
        self.assertLessEqual({"Stream 2 queue", "PCIe cpu0 to gpu0"}, counters)
        names = {event["name"] for event in events(TRACES / "daxpy/managed.yaml")}
        self.assertLessEqual({"Batch of faults", "Page faults in 12 MiB", "Wait"}, names)

    def test_kernels_that_share_a_gpu_have_a_page_and_a_note(self):
        shorter = (TRACES / "streams/priority.yaml").read_text().replace("10000", "1000")
        file = self.write(
            "p.yaml", shorter.replace("streams.ptx", str(TRACES / "streams/streams.ptx"))
        )
        self.assertIn("ran at once", self.warpsim("run", file, "--html=p.html"))
        self.assertNotRegex(self.read("p.html").decode(), r"\b(nan|inf)\b")
        self.assertNotIn("ran at once", self.warpsim("run", file, "--flush-caches"))

    @needs_nvcc
    def test_a_program_s_streams_overlap_live_and_in_its_trace(self):
        program = self.nvcc(PROGRAMS / "streams.cu", "-cudart=shared")
        live = self.results(program)
        self.attempt("trace", program, "-o", "t.wtrace")  # Its own checks of time fail.
        self.assertEqual(self.results("t.wtrace")["kernels"], live["kernels"])


class UnifiedMemory(Case):
    def test_hints_beat_demand_paging_when_memory_is_oversubscribed(self):
        def kernel_time(name):
            text = (TRACES / f"daxpy/{name}.yaml").read_text()
            text = text.replace("daxpy.ptx", str(TRACES / "daxpy/daxpy.ptx"))
            results = self.results(self.write("m.yaml", text), "--set=dram.size=16MiB")
            return results["time_us"], results["devices"][0]["counters"]["evicted_bytes"]

        (paged, evicted), (advised, spared) = kernel_time("managed"), kernel_time("advised")
        self.assertGreater(evicted, 24 << 20)
        self.assertEqual(spared, 0)
        self.assertLess(advised, 0.7 * paged)

    def test_maxwell_migrates_at_launch_and_refuses_more_than_fits(self):
        run = [TRACES / "daxpy/managed.yaml", "--gpu=titanx-maxwell"]
        counters = self.results(*run)["devices"][0]["counters"]
        self.assertEqual((counters["page_faults"], counters["migrated_in_bytes"]), (0, 24 << 20))
        self.refuses(["run", *run, "--set=dram.size=16MiB"], "managed.yaml:5", "more than is left")
        self.warpsim("trace", run[0], "-o", "t.wtrace")
        self.refuses(["run", "t.wtrace", run[1], "--set=dram.size=16MiB"], "cannot page on demand")
        self.refuses(["run", TRACES / "daxpy/prefetched.yaml", run[1]], "prefetched.yaml:7")

    @needs_nvcc
    def test_what_the_host_touches_comes_back_live_and_in_a_trace(self):
        program = self.nvcc(PROGRAMS / "unified.cu", "-cudart=shared")
        live = self.results(program)
        sums = [kernel for kernel in live["kernels"] if kernel["name"] == "sum"]
        self.assertEqual(
            [kernel["counters"]["migrated_in_bytes"] >> 10 for kernel in sums],
            [4096, 0, 64, 2048, 2048, 0, 64, 0],
        )
        self.warpsim("trace", program, "-o", "t.wtrace")
        self.assertEqual(self.results("t.wtrace"), live)
        self.assertIn("PASS", self.warpsim("run", program, "--gpu=titanx-maxwell"))


class Power(Case):
    def test_energy_is_the_constant_power_and_the_events(self):
        profile = self.warpsim("config", "a100")
        zeros = [f"--set={key}=0pJ" for key in re.findall(r"(?m)^energy\.\w+", profile)]
        settings = ["power.idle=50W", "power.active=20W", "energy.fp64=3pJ", "energy.l2=1nJ"]
        results = self.results(example("daxpy"), *zeros, *(f"--set={s}" for s in settings))
        kernel, device = results["kernels"][0], results["devices"][0]
        events = 3e-6 * 2 * 262144 + 1e-3 * kernel["l2"]["sectors"]
        self.assertAlmostEqual(kernel["energy_uj"], 70 * kernel["time_us"] + events, places=3)
        self.assertAlmostEqual(kernel["power_w"], kernel["energy_uj"] / kernel["time_us"], places=3)
        whole = 50 * results["time_us"] + 20 * kernel["time_us"] + events
        self.assertAlmostEqual(device["energy_uj"], whole, places=3)

    def test_one_warp_is_enough_for_full_gpu_util(self):
        device = self.results(example("pointer_chase"), "--set=pcie.bandwidth=9000GB/s")["devices"][
            0
        ]
        self.assertGreater(device["gpu_util"], 0.8)
        self.assertLess(device["utilisation"]["sms"], 0.05)
