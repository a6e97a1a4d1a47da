"""CUDA sources and executables, through the stand-in runtime."""

import subprocess

from harness import ROOT, Case, needs_nvcc

PROGRAMS = ROOT / "tests/programs"
ENDINGS = PROGRAMS / "endings.cu"


@needs_nvcc
class CudaPrograms(Case):
    def passes(self, name, *options):
        printed = self.warpsim("run", PROGRAMS / f"{name}.cu", *options)
        self.assertIn("PASS\n", printed)
        return printed

    def test_the_runtime_api(self):
        self.passes("runtime_api")
        self.passes("runtime_api", "--functional", "--nvcc-flags=--default-stream per-thread")

    def test_the_language_optimised_and_for_debugging(self):
        for options in [["--gpu", "p100"], ["--nvcc-flags=-G"], ["--nvcc-flags=-rdc=true"]]:
            with self.subTest(options=options):
                self.assertIn(
                    "thread 5: text  2.50 10000000000 z%\n", self.passes("language", *options)
                )

    def test_the_host_s_floating_point_modes_do_not_reach_kernels(self):
        flags = "--nvcc-flags=-Xcompiler -ffast-math"
        printed = self.warpsim("run", PROGRAMS / "fast_math_host.cu", flags)
        self.assertIn("200000 3f800000 kept\n", printed)

    def test_libraries(self):
        self.passes("libraries")

    def test_kernels_in_a_shared_library_that_launches_one_as_it_loads(self):
        library = """
            __device__ int total;
            __global__ void add(int n) { atomicAdd(&total, n); }
            int add_and_read(int n) {
              add<<<1, 2>>>(n);
              cudaMemcpyFromSymbol(&n, total, sizeof n);
              return n;
            }
            static const int first = add_and_read(1);
        """
        flags = ["-cudart=shared", "-shared", "-Xcompiler=-fPIC"]
        (self.folder / self.nvcc(self.write("l.cu", library), *flags)).rename(
            self.folder / "libl.so"
        )
        main = self.write(
            "main.cu", "int add_and_read(int); int main() { return add_and_read(3) != 8; }"
        )
        program = self.nvcc(main, "-cudart=shared", "-L.", "-ll", "-Xlinker=-rpath=.")
        self.assertEqual(len(self.results(program)["kernels"]), 2)

    def test_textures_and_surfaces(self):
        self.passes("textures")

    def test_gathers_cube_maps_and_mipmaps(self):
        self.passes("texture_shapes", "--nvcc-flags=--extended-lambda")

    def test_graphs(self):
        self.passes("graphs", "--nvcc-flags=--default-stream per-thread")

    def test_pools_and_attributes_with_a_note_for_each_hint(self):
        printed = self.passes("resources", "--gpus", "2")
        self.assertIn("L2 policies", printed)
        self.assertIn("cache preferences", printed)

    def test_a_closed_library_is_refused_only_when_it_is_called(self):
        source = """
            #include <cublas_v2.h>
            __global__ void nothing() {}
            int main(int count, char**) {
              nothing<<<1, 1>>>();
              cublasHandle_t handle;
              return count > 1 ? cublasCreate(&handle) : 0;
            }
        """
        try:
            program = self.nvcc(self.write("blas.cu", source), "-cudart=shared", "-lcublas")
        except subprocess.CalledProcessError:
            self.skipTest("the toolkit lacks cuBLAS")
        self.assertEqual(len(self.results(program)["kernels"]), 1)
        self.refuses(["run", program, "--", "call"], "cublasCreate", "without PTX")
        old = "#include <cublas.h>\nint main() { cublasSscal(0, 2, nullptr, 1); }"
        program = self.nvcc(self.write("old.cu", old), "-cudart=shared", "-lcublas")
        self.refuses(["run", program], "libcublas", "without PTX")

    def test_nvrtc_and_the_driver_api(self):
        self.passes("driver_api", "--nvcc-flags=-lnvrtc -lcuda")

    def test_programs_that_cannot_be_simulated_are_refused_with_the_fix(self):
        self.refuses(
            ["run", self.nvcc(ENDINGS)], "-cudart shared", "CMAKE_CUDA_RUNTIME_LIBRARY=Shared"
        )
        self.refuses(
            ["run", self.nvcc(ENDINGS, "-cudart=shared", "-gencode=arch=compute_80,code=sm_80")],
            "store",
            "needs PTX",
        )
        self.refuses(["run", self.write("broken.cu", "not CUDA")], "nvcc could not build broken.cu")

    def test_every_way_to_end(self):
        program = self.nvcc(ENDINGS, "-cudart=shared", "-lineinfo")
        self.assertEqual(self.attempt("run", program, "--", "status").returncode, 7)
        crashed = self.attempt("run", program, "--", "crash")
        self.assertEqual(crashed.returncode, 128 + 6)
        self.assertIn("store  (launch 1", crashed.stdout)
        self.refuses(
            ["run", program, "--", "overrun"],
            "endings.cu:8",
            "kernel store",
            "0 bytes past the end",
        )
        self.refuses(["run", program, "--", "assert"], "`index >= 0` failed", "endings.cu:7")
        self.refuses(
            ["run", program, "--", "unchecked"], "cannot launch store", "1 to 1024 threads"
        )
        self.assertIn("cannot launch store", self.attempt("run", program, "--", "checked").stderr)
        self.assertEqual(len(self.results(program, "--", "checked")["kernels"]), 1)
        self.refuses(["run", program, "--", "unsupported"], "cudaIpcCloseMemHandle")
        self.assertEqual(
            len(self.results(program, "--stop-after", "1", "--", "crash")["kernels"]), 1
        )
        self.refuses(["trace", program, "-o", "t.wtrace", "--", "overrun"], "past the end")
        self.assertEqual(list(self.folder.glob("t.wtrace*")), [])

        live = self.results(program, "--gpus", "2", "--", "peer")
        self.assertEqual(([k["device"] for k in live["kernels"]], len(live["copies"])), ([0, 1], 1))
        self.warpsim("trace", program, "--gpus", "2", "-o", "t.wtrace", "--", "peer")
        self.assertEqual(self.results("t.wtrace"), live)
        self.warpsim(
            "sweep", program, "--vary", "l2.size=1MiB,2MiB", "--vary", "sm.count=1,2", "--out", "."
        )
        self.assertEqual(self.read("results.csv").count(b",store,"), 4)


class TextureOperands(Case):
    def test_those_that_nvcc_never_emits_are_refused(self):
        self.write("k.yaml", "{ptx: k.ptx, launches: [{kernel: k, grid: 1, block: 1}]}")
        for mnemonic, rest, phrase in [
            ("tex.2d", ", [t, {f, f}], {1, 1}", "offset"),
            ("tex.level.3d", ", [t, {f, f, f, f}], f, {1, 1, 1, 0}", "offset"),
            ("tld4.r.2d", ", [t, {f, f}], f", "depth-compare"),
            ("tex.2d", "|p, [t, {f, f}]", "sparse"),
        ]:
            self.write(
                "k.ptx",
                ".version 7.1\n.target sm_80\n.address_size 64\n.entry k() {\n"
                ".reg .f32 f; .reg .u64 t; .reg .pred p;\n"
                f"{mnemonic}.v4.f32.f32 {{f, f, f, f}}{rest};\n}}\n",
            )
            self.refuses(["run", "k.yaml"], mnemonic, phrase)
