"""Linker, DynamicModule and DynamicSourceModule."""

import numpy as np
import pytest

from cukiln.compat.pycuda import compiler, driver
from cukiln.compat.pycuda.compiler import DynamicModule, DynamicSourceModule

PTX = driver.jit_input_type.PTX

CALLER = """
extern __device__ float scaled(float x);
__global__ void apply(float* x, float offset) { x[threadIdx.x] = scaled(x[threadIdx.x]) + offset; }
"""
CALLEE = """
__device__ int calls;
__device__ float scaled(float x) { atomicAdd(&calls, 1); return FACTOR * x; }
"""
NESTED = """
__global__ void child(int* out) { out[threadIdx.x] = threadIdx.x + 1; }
__global__ void parent(int* out) { child<<<1, 3>>>(out); }
"""


def relocatable(source, target="ptx"):
    return compiler.compile(source, options=["-rdc=true", "-DFACTOR=3"], target=target)


def applied(module):
    x = np.float32([1, 2])
    module.get_function("apply")(driver.InOut(x), np.float32(0.5), block=(2, 1, 1))
    return x.tolist()


@pytest.mark.parametrize(
    ("target", "kind"), [("ptx", "PTX"), ("cubin", "CUBIN"), ("fatbin", "FATBINARY")]
)
def test_a_linker_takes_data_and_files(tmp_path, target, kind):
    kind = getattr(driver.jit_input_type, kind)
    messages = []
    options = [
        (driver.jit_option.MAX_REGISTERS, 32),
        (driver.jit_option.FTZ, 0),
        (driver.jit_option.WALL_TIME, 0),
    ]
    linker = driver.Linker(lambda *message: messages.append(message), options, log_verbose=True)
    (tmp_path / "callee").write_bytes(relocatable(CALLEE, target))
    linker.add_data(relocatable(CALLER, target), kind, "caller")
    linker.add_file(str(tmp_path / "callee"), kind)
    linker.add_file("/nowhere/libcudadevrt.a", driver.jit_input_type.LIBRARY)
    assert applied(linker.link_module()) == [3.5, 6.5]
    assert [(ok, error) for ok, _, error in messages] == [(True, "")]


def test_an_undefined_symbol_is_a_driver_error():
    messages = []
    linker = driver.Linker(lambda *message: messages.append(message))
    linker.add_data(relocatable(CALLER), PTX, "caller.ptx")
    with pytest.raises(
        driver.LogicError, match=r"^cuLinkComplete failed: .* - caller.ptx needs scaled"
    ):
        linker.link_module()
    [(ok, _, error)] = messages
    assert not ok
    assert "scaled" in error


def test_a_linker_refuses_what_is_not_there(tmp_path):
    linker = driver.Linker()
    with pytest.raises(driver.RuntimeError, match="^cuLinkAddFile failed: file not found"):
        linker.add_file(tmp_path / "missing.ptx", PTX)
    with pytest.raises(driver.LogicError, match="^cuLinkAddData failed: invalid argument"):
        linker.add_data(b"", 99)
    with pytest.raises(driver.LogicError, match="nothing to link"):
        linker.link_module()


def test_each_source_has_its_own_options():
    module = (
        DynamicModule()
        .add_source(CALLER, ["-DFACTOR=unused"])
        .add_source(CALLEE, nvcc_options=["-DFACTOR=10"], name="callee.ptx")
        .add_stdlib("cudadevrt")
        .link()
    )
    assert applied(module) == [10.5, 20.5]
    address, size = module.get_global("calls")
    assert (driver.from_device(address, 1, np.int32)[0], size) == (2, 4)


def test_sources_link_with_ready_made_code_and_stay_checked(tmp_path):
    (tmp_path / "libscaled.a").write_bytes(relocatable(CALLEE))
    for module in (
        DynamicModule().add_data(relocatable(CALLEE), PTX),
        DynamicModule().add_file(tmp_path / "libscaled.a", PTX),
        DynamicModule(cuda_libdir=tmp_path).add_stdlib("scaled"),
    ):
        apply = module.add_source(CALLER).link().get_function("apply")
        x = np.float32([1])
        apply(driver.InOut(x), 1, block=(1, 1, 1))  # Only a known type can make this 1 a float.
        assert x[0] == 4
    with pytest.raises(driver.RuntimeError, match="libmissing.a"):
        DynamicModule(cuda_libdir=tmp_path).add_stdlib("missing")


@pytest.mark.parametrize(("variable", "folder"), [("CUDA_ROOT", "lib64"), ("LD_LIBRARY_PATH", "")])
def test_libraries_are_found_through_the_environment(tmp_path, monkeypatch, variable, folder):
    (tmp_path / folder).mkdir(exist_ok=True)
    (tmp_path / folder / "libscaled.a").write_bytes(relocatable(CALLEE))
    monkeypatch.setenv(variable, str(tmp_path))
    outcomes = []
    module = DynamicModule(
        link_options=[(driver.jit_option.MAX_REGISTERS, 32)],
        message_handler=lambda ok, *_: outcomes.append(ok),
    )
    assert applied(module.add_source(CALLER).add_stdlib("scaled").link()) == [3.5, 6.5]
    assert outcomes == [True]


def test_a_bad_source_fails_when_it_is_added():
    with pytest.raises(driver.CompileError) as caught:
        DynamicModule().add_source(CALLEE, name="callee.ptx")
    assert caught.value.stderr.startswith('callee.cu(3): error: identifier "FACTOR"')


def test_cache_dir_holds_the_link_too(tmp_path, monkeypatch):
    monkeypatch.setenv("CUKILN_CACHE_DIR", str(tmp_path / "usual"))
    DynamicModule(cache_dir=tmp_path / "own").add_source("__global__ void k() {}").link()
    assert len(list((tmp_path / "own").glob("*/*"))) == 2
    assert not (tmp_path / "usual").exists()


def test_a_dynamic_source_module_is_as_a_source_module():
    module = DynamicSourceModule(CALLEE + CALLER, options=["-DFACTOR=2"], cuda_libdir="/nowhere")
    assert applied(module) == [2.5, 4.5]
    asks = "#ifndef __CUDACC_RDC__\n#error\n#endif\n__device__ short v[3];"
    assert DynamicSourceModule(asks).get_global("v")[1] == 6


@pytest.mark.parametrize("kernel", ["child", pytest.param("parent", marks=pytest.mark.gpu_only)])
def test_kernels_launch_kernels(kernel):
    by_hand = DynamicModule().add_source(NESTED, ["-rdc=true", "-lcudadevrt"])
    for module in (DynamicSourceModule(NESTED), by_hand.add_stdlib("cudadevrt").link()):
        out = np.zeros(3, np.int32)
        module.get_function(kernel)(driver.Out(out), block=(3 if kernel == "child" else 1, 1, 1))
        assert out.tolist() == [1, 2, 3]
