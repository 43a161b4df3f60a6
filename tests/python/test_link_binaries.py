"""Linking what nvcc has built. Most of it runs only on a GPU."""

import shutil
import subprocess

import numpy as np
import pytest

import cukiln

LIBRARY = """
__device__ int calls;
__device__ float triple(float x) { ++calls; return 3 * x; }
__global__ void reset(int to) { calls = to; }
"""
CALLER = """
__device__ float triple(float x);
__global__ void k(float* x) { *x = triple(*x); }
template <class T> __global__ void fill(T* x) { *x = triple(1); }
"""


@pytest.fixture
def nvcc(tmp_path):
    if shutil.which("nvcc") is None:
        pytest.skip("needs nvcc to build a library")

    def build(*options):
        (tmp_path / "library.cu").write_text(LIBRARY)
        number = "{}{}".format(*cukiln.device().compute_capability)
        options = [option.format(number) for option in options]
        if "-gencode" not in options:
            options.append(f"-arch=sm_{number}")
        subprocess.run(["nvcc", *options, "library.cu", "-o", "built"], cwd=tmp_path, check=True)
        return tmp_path / "built"

    return build


def on_gpu(*values):
    return pytest.param(*values, marks=pytest.mark.gpu_only)


@pytest.mark.parametrize(
    ("for_nvcc", "options"),
    [
        ("-fatbin --no-compress", []),
        on_gpu("-fatbin", []),
        on_gpu("-cubin", []),
        on_gpu("-cubin", ["-dlto"]),
        on_gpu("-c", []),
        on_gpu("-lib", []),
        on_gpu("-fatbin -gencode arch=compute_{0},code=lto_{0}", ["-dlto"]),
    ],
)
def test_what_nvcc_built_links_and_runs(nvcc, for_nvcc, options):
    module = cukiln.link(CALLER, nvcc("-rdc=true", *for_nvcc.split()), options=options)
    assert [kernel.signature for kernel in module.kernels] == ["k(float* x)", "reset(int)"]
    x = np.float32([2])
    module["reset"][1, 1](40)
    module["k"][1, 1](x)
    assert (x[0], module.variable("calls", np.int32).numpy()[0]) == (6, 41)


@pytest.mark.gpu_only
def test_an_instance_cannot_share_the_variables_of_machine_code(nvcc):
    module = cukiln.link(CALLER, nvcc("-rdc=true", "-cubin"))
    with pytest.raises(cukiln.CompileError, match="Instantiate it in the source"):
        module["fill<int>"]


@pytest.mark.cpu_only
@pytest.mark.parametrize(
    ("option", "problem"),
    [("-cubin", "built is a cubin, and machine code links only"), ("-fatbin", "--no-compress")],
)
def test_the_cpu_device_refuses_machine_code_by_name(nvcc, option, problem):
    with pytest.raises(cukiln.CompileError, match=problem):
        cukiln.link(CALLER, nvcc("-rdc=true", option))
