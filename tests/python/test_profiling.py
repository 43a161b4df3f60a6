"""What NVIDIA's tools see. tests/cpp/line_table_test.cpp reads line tables with no GPU."""

import os
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import cukiln

STEPS = """
import numpy as np, cukiln
def step(name): print("step", name, flush=True)
SOURCE = "__global__ void add(int* x) { x[threadIdx.x] += 1; }"
step("cold"); add = cukiln.compile(SOURCE, name="add.cu")["add"]
step("warm"); cukiln.compile(SOURCE, name="add.cu")
step("upload"); x = cukiln.asarray(np.zeros(250, "int32"))
step("launch"); add[1, 32](x); add.over(64)(x); cukiln.synchronize()
step("download"); x.numpy()
step("across"); x.to_device("cpu:1")
step("host"); add[1, 32](np.zeros(1 << 15, "int32"))
step("link"); cukiln.link("__device__ int f();\\n__global__ void k(int* x) { *x = f(); }",
                          "__device__ int f() { return 1; }", name="both")
step("failure")
try: cukiln.compile("__global__ void k() { oops; }", name="bad.cu")
except cukiln.CompileError: pass
step("tune"); add.tune(x, block=[32], grid=1)
"""


@pytest.fixture(scope="module")
def ranges(tmp_path_factory):
    """Each step's ranges, as (depth, message)."""
    folders = [Path(each, "nvidia/cu13/include") for each in sys.path]
    headers = [
        each for each in [*folders, Path("/usr/local/cuda/include")] if (each / "nvtx3").is_dir()
    ]
    if not headers or not shutil.which("cc"):
        pytest.skip("needs nvidia-nvtx and a C compiler")
    folder = tmp_path_factory.mktemp("nvtx")
    recorder, source = folder / "recorder.so", Path(__file__).with_name("nvtx_recorder.c")
    subprocess.run(["cc", "-shared", "-fPIC", "-I", headers[0], "-o", recorder, source], check=True)
    result = run([], "-c", STEPS, NVTX_INJECTION64_PATH=recorder, CUKILN_CACHE_DIR=folder / "cache")
    assert result.returncode == 0, result.stdout
    found = {}
    for part in result.stdout.split("step ")[1:]:
        lines = re.findall(r"^nvtx (\d+) cukiln: (.*)", part, re.MULTILINE)
        found[part.split()[0]] = [(int(depth), message) for depth, message in lines]
    return found


def run(tool, *arguments, **variables):
    variables = {name: str(value) for name, value in variables.items()}
    return subprocess.run(
        [*tool, sys.executable, *arguments],
        env={**os.environ, "CUKILN_DEVICE": cukiln.device().id, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=100,
        check=False,
    )


def test_a_compile_shows_whether_nvrtc_ran(ranges):
    compiling, nvrtc, loading = ranges["cold"]
    assert (compiling, nvrtc) == ((0, "compile add.cu: kernels, 52 bytes"), (1, "NVRTC add.cu"))
    assert re.fullmatch(rf"load add.cu on {cukiln.device().id}: \d+ bytes", loading[1])
    assert ranges["warm"] == [compiling, loading]


def test_transfers_have_their_sizes(ranges):
    device = cukiln.device().id
    assert ranges["upload"] == [(0, f"upload to {device}: 1000 bytes")]
    assert ranges["download"] == [(0, f"download from {device}: 1000 bytes")]
    assert ranges["across"][0] == (0, f"copy from {device} to cpu:1: 1000 bytes")
    assert ranges["host"] == [
        (0, f"upload to {device}: 131072 bytes"),
        (0, f"download from {device}: 131072 bytes"),
    ]


def test_a_launch_on_device_arrays_has_none(ranges):
    assert ranges["launch"] == []


def test_a_link_comes_between_its_compiles_and_its_load(ranges):
    outermost = [message for depth, message in ranges["link"] if depth == 0]
    assert [message.split()[0] for message in outermost] == ["compile", "compile", "link", "load"]
    assert re.fullmatch(r"link input1.cu: 2 inputs, \d+ bytes", outermost[2])


def test_a_failure_ends_its_ranges(ranges):
    assert (1, "NVRTC bad.cu") in ranges["failure"]
    assert ranges["tune"][0] == (0, "tune add")


def tool(name):
    found = shutil.which(name) or shutil.which(name, path="/usr/local/cuda/bin")
    return found or pytest.skip(f"needs {name}")


# Each writes or reads far outside its array, on the line that says so.
OVERRUNS = {
    "string": '''
        cukiln.compile("""
            __global__ void k(float* x) {
                x[threadIdx.x + 4096] = 1;  // overrun
            }""", name="mine.cu")["k"][1, 32](x)
    ''',
    "file": """
        file = pathlib.Path(__file__).with_name("mine.cu")
        file.write_text("\\n\\n__global__ void k(float* x) {\\n  x[4096] = 1;  // overrun\\n}")
        cukiln.compile_file(file)["k"][1, 32](x)
    """,
    "linked": """
        cukiln.link(
            "__device__ void f(float*);\\n__global__ void k(float* x) { f(x); }",
            "\\n__device__ void f(float* x) {\\n  x[4096] = 1;  // overrun\\n}",
        )["k"][1, 32](x)
    """,
    "operator": '''
        cukiln.Op("far", """
            __global__ void far(const float* x, float* y) {
                y[threadIdx.x] = x[threadIdx.x + 4096];  // overrun
            }""", inputs={"x": "float32[n]"}, outputs={"y": "float32[n]"})(x)
    ''',
    "python": """
        @cuda.jit
        def k(x):
            x[cuda.threadIdx.x + 4096] = 1  # overrun
        k[1, 32](x)
    """,
}


def write_program(folder, body):
    program = folder / "program.py"
    start = "import pathlib, numpy, cukiln\nfrom cukiln import cuda\n"
    start += "x = cukiln.asarray(numpy.zeros(32, 'float32'))\n"
    program.write_text(f"{start}{textwrap.dedent(body)}\ncukiln.synchronize()\n")
    return program


@pytest.mark.cpu_only
@pytest.mark.parametrize("kind", OVERRUNS)
def test_the_planted_overruns_are_real(kind, tmp_path):
    program = write_program(tmp_path, OVERRUNS[kind])
    with pytest.raises(cukiln.KernelFault, match="overrun"):
        runpy.run_path(str(program))


@pytest.mark.gpu_only
@pytest.mark.parametrize("kind", OVERRUNS)
def test_compute_sanitizer_finds_the_users_line(kind, tmp_path):
    sanitizer = [tool("compute-sanitizer"), "--print-limit=1", "--show-backtrace=device"]
    sanitizer += ["--strip-paths=no", "--report-api-errors=no"]
    cache = tmp_path / "cache"
    program = write_program(tmp_path, OVERRUNS[kind])
    report = run(sanitizer, program, CUKILN_CACHE_DIR=cache).stdout
    assert "Invalid __global__" in report, report
    # Inlined code is reported with the places that call it.
    places = re.findall(r" in (/.+):(\d+)$", report, re.MULTILINE)
    lines = [Path(file).read_text().split("\n")[int(line) - 1] for file, line in places]
    assert any(line.endswith(" overrun") for line in lines), report


@pytest.mark.gpu_only
def test_nsight_compute_filters_by_our_range_and_shows_a_strings_text(tmp_path):
    program = write_program(
        tmp_path,
        '''
        module = cukiln.compile("""
            __global__ void plain(float* x) { x[threadIdx.x] = 1; }
            __global__ void tried(float* x) {
                /* telltale */ x[threadIdx.x] = 2;
            }""")
        module["plain"][1, 32](x)
        module["tried"].tune(x, block=32, grid=1)
        ''',
    )
    options = "--nvtx --launch-count 1 --section SourceCounters --clock-control none"
    options += " --import-source yes --page source --print-source cuda,sass"
    report = run([tool("ncu"), *options.split(), "--nvtx-include", "cukiln@tune tried/"], program)
    if "ERR_NVGPUCTRPERM" in report.stdout:
        pytest.skip("this user may not read the GPU's counters")
    assert re.search(r"(Profiling \"|Name\W+)tried", report.stdout), report.stdout
    assert not re.search(r"(Profiling \"|Name\W+)plain", report.stdout), report.stdout
    assert "telltale" in report.stdout, report.stdout
