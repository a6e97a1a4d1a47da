"""Policies that are built outside warpsim, against an installation of it."""

import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import harness
from harness import ROOT, WARPSIM, Case, example, needs_nvcc

POLICIES = """
#include "timing/plugin.hpp"
using namespace warpsim::timing;
using Profile = warpsim::config::Profile;

struct Lowest : CacheAwareScheduler {
  explicit Lowest(const Profile&) {}
  int pick(WarpMask eligible) override { return ++picks, std::countr_zero(eligible); }
  void on_finish(int) override { ++finishes; }
  void on_miss(int, Line) override { ++misses; }
  void on_eviction(int, Line) override { ++evictions; }
  int64_t &picks = counter("picks"), &finishes = counter("finishes");
  int64_t &misses = counter("misses"), &evictions = counter("evictions");
};
template <int kChoice>
struct Stubborn : WarpScheduler {
  explicit Stubborn(const Profile&) {}
  int pick(WarpMask) override { return kChoice; }
};
template <size_t kChoice>
struct Way : Replacement {
  explicit Way(size_t) {}
  void on_insert(uint32_t) override { ++inserts; }
  void on_hit(uint32_t) override {}
  size_t victim(uint32_t, std::span<const CacheLine>) override { return kChoice; }
  int64_t& inserts = counter("inserts");
};
template <size_t kChoice>
struct Request : DramScheduler {
  size_t pick(std::span<const DramRequest>, uint64_t) override { return ++requests, kChoice; }
  int64_t& requests = counter("requests");
};
struct FirstSm : BlockPlacement {
  size_t pick(std::span<const int16_t>) override { return ++blocks, 0; }
  int64_t& blocks = counter("blocks");
};
const bool kAdded[] = {
    WarpSchedulers::add<Lowest>("Lowest"),     WarpSchedulers::add<Stubborn<-1>>("never"),
    WarpSchedulers::add<Stubborn<31>>("wrong"), Replacements::add<Way<0>>("first"),
    Replacements::add<Way<9999>>("wrong"),     DramSchedulers::add<Request<0>>("first"),
    DramSchedulers::add<Request<9999>>("wrong"), BlockPlacements::add<FirstSm>("first")};
"""
PROGRAM = """
#include <unistd.h>
__global__ void k() {}
int main() { return chdir("/") || (k<<<3, 64>>>(), cudaDeviceSynchronize()); }
"""


class Plugins(Case):
    @classmethod
    def setUpClass(cls):
        cls.prefix = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        subprocess.run(
            ["cmake", "--install", Path(WARPSIM).parents[1], "--prefix", cls.prefix],
            check=True,
            capture_output=True,
        )
        cls.enterClassContext(mock.patch.object(harness, "WARPSIM", cls.prefix / "bin/warpsim"))
        cls.plugin = cls.build("policies", POLICIES)

    @classmethod
    def build(cls, name, source):
        command = ["c++", "-std=c++23", "-shared", "-fPIC", "-I", cls.prefix / "include/warpsim"]
        library = cls.prefix / f"{name}.so"
        subprocess.run([*command, "-xc++", "-", "-o", library], input=source.encode(), check=True)
        return library

    def counts(self, name, *settings):
        options = [f"--set={setting}" for setting in settings]
        return self.results(example(name), "--plugin", self.plugin, "--flush-caches", *options)[
            "kernels"
        ][0]

    def test_a_scheduler_is_named_in_a_profile_and_sees_the_l1(self):
        self.write("gpu.yaml", "extends: a100\nsm: {count: 1, scheduler: lowest}")
        [kernel] = self.results(example("daxpy"), "--plugin", self.plugin, "--gpu=gpu.yaml")[
            "kernels"
        ]
        counts = kernel["policy_counters"]
        self.assertEqual(counts["picks"], kernel["counters"]["issue_cycles"])
        self.assertEqual(counts["finishes"], 1024 * 8)
        self.assertEqual(counts["misses"], (4 << 20) // 128)
        self.assertAlmostEqual(
            counts["evictions"], counts["misses"] - kernel["l1"]["size_bytes"] // 128, delta=300
        )

    def test_every_kind_of_policy_can_count(self):
        kernel = self.counts(
            "reduce", "launch.placement=first", "dram.scheduler=first", "l1.replacement=first"
        )
        counts = kernel["policy_counters"]
        self.assertEqual(counts["blocks"], kernel["grid"][0])
        self.assertGreaterEqual(counts["requests"], kernel["counters"]["dram_requests"])
        self.assertEqual(counts["inserts"], kernel["counters"]["l1_load_sectors"] // 4)
        self.assertGreater(
            self.counts("reduce", "l2.replacement=first")["policy_counters"]["inserts"],
            counts["inserts"],
        )

    def test_a_sweep_has_a_column_for_each_counter(self):
        self.warpsim(
            "sweep",
            example("reduce"),
            "--plugin",
            self.plugin,
            "--vary=sm.scheduler=round-robin,lowest",
            "--out=.",
        )
        built_in, loaded = self.rows("results.csv")
        self.assertEqual(
            (built_in["policy_picks"], loaded["policy_picks"]), ("", loaded["issue_cycles"])
        )

    @needs_nvcc
    def test_a_cuda_program_loads_it_too(self):
        self.write("mine.so", self.plugin.read_bytes())
        self.assertIn(
            "finishes 6;",
            self.warpsim(
                "run", self.write("k.cu", PROGRAM), "--plugin=mine.so", "--set=sm.scheduler=lowest"
            ),
        )

    def test_a_built_in_policy_s_file_is_a_plug_in_under_another_name(self):
        source = (ROOT / "src/timing/policies/block_placements.cpp").read_text()
        self.refuses(
            ["config", "--plugin", self.build("same", source)], "same.so", "second policy called"
        )
        renamed = self.build("renamed", source.replace('("', '("my-'))
        self.assertEqual(
            self.results(
                example("daxpy"), "--plugin", renamed, "--set=launch.placement=my-most-room"
            )["kernels"],
            self.results(example("daxpy"))["kernels"],
        )

    def test_the_manual_s_example_runs(self):
        source = (ROOT / "docs/plugins.md").read_text().split("```")[1].removeprefix("cpp")
        options = ["--plugin", self.build("manual", source), "--set=sm.scheduler=lowest-first"]
        self.assertRegex(
            self.warpsim("run", example("matmul"), *options), "Policies +choices [1-9]"
        )

    def test_mistakes_are_named(self):
        run = [
            "run",
            example("daxpy"),
            "--plugin",
            self.plugin,
            "--flush-caches",
            "--set=sm.count=2",
        ]
        for setting, cause in [
            ("sm.scheduler=wrong", "sm.scheduler returned 31 from pick()"),
            ("sm.scheduler=never", "has let no warp issue"),
            ("l1.replacement=wrong", "l1.replacement returned 9999 from victim()"),
            ("dram.scheduler=wrong", "dram.scheduler returned 9999"),
            ("launch.placement=first", "launch.placement returned 0"),
        ]:
            self.refuses([*run, "--set", setting], cause)
        self.refuses(["config", "--set=sm.scheduler=lowest"], "--plugin")
        self.refuses(["config", "--plugin", self.write("p.cpp", POLICIES)], "p.cpp", "-shared")
        self.refuses(["config", "--plugin", self.build("empty", "")], "empty.so adds no policy")
        old = 'extern "C" int warpsim_add_policy(int, ...); int added = warpsim_add_policy(0);'
        self.refuses(["config", "--plugin", self.build("old", old)], "old.so", "another version")
