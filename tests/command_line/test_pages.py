"""The costs of source lines, and the HTML pages as a browser shows them."""

import html
import json
import re
import shutil
import subprocess
import unittest

from harness import ROOT, Case, example, needs_nvcc

PLANTED = ROOT / "tests/kernels/planted.cu"
LINES = {
    text.split("// ")[-1]: number for number, text in enumerate(PLANTED.read_text().splitlines(), 1)
}
LAUNCH_FILE = """
ptx: {ptx}
buffers: {{in: {{type: f32, count: 32768}}, big: {{type: f32, count: 1048576}}, out: {{type: f32, count: 32768}}}}
launches: [{{kernel: planted, grid: 128, block: 256, args: [in, big, out]}}]
"""
HOST = """
int main() {
  float* data[3];
  for (float*& buffer : data) cudaMalloc(&buffer, 4 << 20);
  planted<<<128, 256>>>(data[0], data[1], data[2]);
}
"""
# Loads the page in a frame of a given width, and prints what the browser made of it.
INSPECTOR = """<iframe src="{page}" width={width} onload="inspect(this.contentDocument)"></iframe><pre></pre>
<script>
function inspect(page) {{
  const all = selector => [...page.querySelectorAll(selector)];
  const sticksOut = part => {{
    const own = part.getBoundingClientRect(), frame = part.ownerSVGElement.getBoundingClientRect();
    return own.left < frame.left - 3 || own.right > frame.right + 3 || own.top < frame.top - 3 || own.bottom > frame.bottom + 3;
  }};
  document.querySelector('pre').textContent = JSON.stringify({{
    text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    active: all('script, img, link, iframe, [src], [onerror], a:not([href^=\\'#\\'])').length,
    dead_links: all('a').filter(link => !page.getElementById(link.hash.slice(1))).length,
    cut_off: all('svg text, svg circle, svg path').filter(sticksOut).map(part => part.outerHTML.slice(0, 200)),
    figures: all('figure').filter(figure => figure.offsetHeight > 80).map(figure => figure.firstChild.innerText),
    marked: all('.bad').map(cell => cell.parentNode.firstChild.textContent + ' ' + cell.innerText),
  }});
}}
</script>"""


class Planted(Case):
    def planted(self, ptx=None):
        return self.write(
            "planted.yaml", LAUNCH_FILE.format(ptx=ptx or PLANTED.with_suffix(".ptx"))
        )

    def assert_names_both(self, text, name="planted.cu"):
        self.assertRegex(
            text,
            rf"{name}:{LINES['uncoalesced']} .* uncoalesced, 32 sectors per access where 4 would do",
        )
        self.assertRegex(text, rf"{name}:{LINES['conflict']} .* 32-way bank conflicts")


class Summaries(Planted):
    def test_the_planted_lines_are_named_on_every_gpu_and_from_a_trace(self):
        self.warpsim("trace", self.planted(), "-o", "t.wtrace")
        for gpu in ["p100", "v100", "a100", "h100"]:
            summary = self.warpsim("run", "t.wtrace", "--gpu", gpu)
            self.assert_names_both(summary)
            self.assertEqual(summary.count("planted.cu:"), 3)

    def test_a_flaw_that_costs_little_follows_the_worst_three(self):
        ptx = PLANTED.with_suffix(".ptx").read_text()
        ptx = re.sub(
            r"\tld.shared.*\n", lambda load: load[0].replace("ld.", "ld.volatile.") * 20, ptx
        )
        summary = self.warpsim("run", self.planted(self.write("k.ptx", ptx)))
        self.assert_names_both(summary)
        self.assertEqual(summary.count("planted.cu:"), 4)

    @needs_nvcc
    def test_they_are_named_in_a_cuda_program(self):
        source = self.write("planted.cu", PLANTED.read_text() + HOST)
        self.assert_names_both(self.warpsim("run", source, "--html=page.html"))
        for part in ["tile[threadIdx.x * 32]", "argument 2", "Scheduler 3"]:
            self.assertIn(part, self.read("page.html").decode())

    def test_without_line_information_the_ptx_is_named(self):
        ptx = re.sub(r"\.(loc|file)\b.*", "", PLANTED.with_suffix(".ptx").read_text())
        line = ptx[: ptx.index("st.shared")].count("\n") + 1
        self.assertRegex(
            self.warpsim("run", self.planted(self.write("k.ptx", ptx))),
            rf"k.ptx:{line} .* 32-way.*\n(.*\n)* +Build with -lineinfo",
        )

    def test_a_page_changes_no_result_and_depends_on_no_thread(self):
        for name in ["transpose", "pointer_chase", "peer_copy", "spin_lock"]:
            self.assertEqual(
                self.results(example(name), "--html=two", "--threads=2"),
                self.results(example(name)),
            )
            self.warpsim("run", example(name), "--html=one", "--threads=1", "--window=7")
            self.assertEqual(self.read("one"), self.read("two"), name)

    def test_only_source_files_are_copied_into_a_page(self):
        self.write("private.txt", "secret\n" * 20)
        ptx = PLANTED.with_suffix(".ptx").read_text().replace("planted.cu", "private.txt")
        self.warpsim("run", self.planted(self.write("k.ptx", ptx)), "--html=page.html")
        self.assertNotIn(b"secret", self.read("page.html"))

    def gaps(self, *arguments):
        self.warpsim("sweep", *arguments, "--out=.")
        page = self.read("report.html").decode()
        pairs = re.findall(r"([\d.]+)% simulated, ([\d.]+)% in one pass", page)
        return page, [abs(float(simulated) - float(curve)) for simulated, curve in pairs]

    def test_one_pass_gives_the_simulated_miss_rates(self):
        for arguments in [
            [example("working_set"), "--vary=l2.size=4MiB,8MiB,20MiB"],
            [
                example("working_set"),
                "--vary=l2.size=4MiB,12MiB,20MiB",
                "--gpu=v100",
                "--flush-caches",
            ],
            [example("row_sums"), "--vary=l1.size=32KiB,64KiB,1MiB"],
        ]:
            page, gaps = self.gaps(*arguments)
            self.assertGreaterEqual(len(gaps), 3)
            self.assertLess(max(gaps), 5, arguments)
            self.assertIn("the buffer '", page)

    def test_the_page_says_why_a_curve_is_off(self):
        page, gaps = self.gaps(
            example("working_set"),
            "--vary=l2.size=7MiB",
            "--gpu=v100",
            "--set=l2.replacement=random",
        )
        self.assertGreater(max(gaps), 5)
        self.assertRegex(page, r"off by \d+ points at 7 MiB: the cache replaces by 'random'")


@unittest.skipUnless(shutil.which("chromium"), "Chromium is not installed")
class Browser(Planted):
    def show(self, page):
        for width in [360, 1400]:
            inspector = self.folder / self.write(
                "inspector.html", INSPECTOR.format(page=page, width=width)
            )
            command = [
                "chromium",
                "--headless",
                "--no-sandbox",
                "--allow-file-access-from-files",
                "--dump-dom",
            ]
            command += [
                "--host-resolver-rules=MAP * ~NOTFOUND",
                f"--user-data-dir={self.folder}/browser",
            ]
            output = subprocess.run(
                [*command, inspector.as_uri()],
                capture_output=True,
                text=True,
                timeout=120,
                check=True,
            ).stdout
            shown = json.loads(html.unescape(re.search(r"<pre>(.*)</pre>", output)[1]))
            faults = {
                key: shown[key]
                for key in ["overflow", "active", "dead_links", "cut_off"]
                if shown[key]
            }
            self.assertEqual(faults, {}, width)
            self.assertNotRegex(self.read(page).decode(), r"\b(nan|inf)\b")
        return shown

    def test_a_run_s_page_has_every_figure_and_marks_the_planted_lines(self):
        self.warpsim("run", self.planted(), "--html=page.html")
        shown = self.show("page.html")
        self.assertEqual(
            [title.split(",")[0].split(" miss")[0] for title in shown["figures"]],
            [
                "Roofline",
                "Memory traffic",
                "Stall reasons",
                "Source",
                "Warps of one SM",
                "Activity over time",
                "Unit use",
                "Occupancy limits",
                "L1",
                "L2",
            ],
        )
        self.assert_names_both(shown["text"])
        marked = [text.split("// ")[-1] for text in shown["marked"] if "//" in text]
        self.assertEqual(marked, ["uncoalesced 8×", "conflict 32×", "divergent 8"])
        self.assertIn("st.shared.f32", shown["text"])

    def test_a_sweep_s_page_has_its_curves(self):
        self.warpsim(
            "sweep",
            example("transpose"),
            example("reduce"),
            "--gpu=a100,v100",
            "--vary=l2.size=512KiB:8MiB:x4",
            "--vary=sm.count=8,16",
            "--out=.",
        )
        figures = self.show("report.html")["figures"]
        self.assertEqual(figures.count("Time against sm.count"), 4)
        self.assertEqual(figures.count("L2 miss rate at any size: v100, sm.count=8"), 3)

    def test_names_stay_text(self):
        nasty = "=<script>alert(1)<img src=x onerror=alert(1)>"
        self.write(f"{nasty}.cu", PLANTED.read_text().replace("// conflict", f"// </code>{nasty}"))
        # This symbol demangles to planted<script>.
        ptx = PLANTED.with_suffix(".ptx").read_text().replace("planted.cu", f"{nasty}.cu")
        self.write("k.ptx", ptx.replace(".entry planted", ".entry _Z7plantedI6scriptEvv"))
        launches = (
            LAUNCH_FILE.format(ptx="k.ptx")
            .replace("kernel: planted", "kernel: _Z7plantedI6scriptEvv")
            .replace("big", '"<script>"')
        )
        self.write(f"{nasty}.yaml", launches)
        self.warpsim("run", f"{nasty}.yaml", f"--set=name={nasty}", "--html=page.html")
        text = self.show("page.html")["text"]
        for part in [
            "planted<script>",
            f"{nasty}.yaml",
            f"{nasty}.cu:",
            f"</code>{nasty}",
            "the buffer '<script>'",
        ]:
            self.assertIn(part, text)
        self.warpsim(
            "sweep", f"{nasty}.yaml", example("reduce"), f"--vary=name={nasty},b", "--out=."
        )
        self.assertIn(f"{nasty}.yaml: planted<script>", self.show("report.html")["text"])
        self.assertEqual(
            list(self.rows("results.csv")[0].values())[:2], [f"'{nasty}.yaml", f"'{nasty}"]
        )
