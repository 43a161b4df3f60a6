"""Finding kernels and variables, and loading ready-made images."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import cukiln

PTX = """
.version 7.0
.target sm_70
.address_size 64
.visible .global .align 4 .u32 offset = 5;
.visible .entry store(.param .u64 where, .param .u32 what) {
    .reg .b64 address;
    .reg .b32 value, extra;
    ld.param.u64 address, [where];
    ld.param.u32 value, [what];
    ld.global.u32 extra, [offset];
    add.u32 value, value, extra;
    st.u32 [address], value;
    ret;
}
"""


def test_instances_of_a_template_share_the_modules_variables():
    module = cukiln.compile("""
        __constant__ float weights[2];
        __device__ int calls;
        template <class T> __global__ void weigh(T* x) {
            *x = *x * weights[0] + weights[1];
            ++calls;
        }
        __global__ void count() { ++calls; }""")
    weights, calls = module.variable("weights"), module.variable("calls")
    for c_type, dtype, scale in (
        ("float", np.float32, 2),
        ("int", np.int32, 3),
        ("float", "f4", 4),
    ):
        weights.upload([scale, 1])
        x = np.full(1, 10, dtype)
        module[f"weigh<{c_type}>"][1, 1](x)
        module["count"][1, 1]()
        assert x[0] == 10 * scale + 1
    assert calls.numpy() == 6


def test_an_instance_in_the_source_is_found_without_the_suffix_of_its_number():
    module = cukiln.compile("""
        __device__ int seven = 7;
        __device__ int* pointer = &seven;
        template <unsigned N, long M> __global__ void k(int* out) { *out = *pointer + N * M; }
        template __global__ void k<4, -10>(int*);""")
    out = np.zeros(1, np.int32)
    module["k<4, -10>"][1, 1](out)
    assert out[0] == -33


def test_instances_lose_no_update_between_threads_and_streams():
    module = cukiln.compile("""
        __device__ int total;
        template <class T> __global__ void add(T n) { atomicAdd(&total, n); }
        __global__ void add_one() { atomicAdd(&total, 1); }""")
    launches = [partial(module[f"add<{name}>"][1, 1], 1) for name in ("int", "short")]

    def repeat(launch):
        with cukiln.Stream():
            for _ in range(300):
                launch()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(repeat, 2 * [*launches, module["add_one"][1, 1]]))
    assert module.variable("total").numpy() == 6 * 300


def test_instances_share_a_functions_static_variable():
    module = cukiln.compile("""
        inline __device__ int next() { static int n; return ++n; }
        template <class T> __global__ void take(T* out) { *out = next(); }""")
    out = np.zeros(1, np.int32)
    for expected, c_type in enumerate(["int", "unsigned", "int"], 1):
        module[f"take<{c_type}>"][1, 1](out.view(np.uint32) if c_type == "unsigned" else out)
        assert out[0] == expected


def test_an_instance_that_cannot_share_a_variable_is_refused_with_the_fix():
    source = """
        __device__ int first = 4;
        __device__ int* current = &first;
        template <class T> __global__ void read(T* out) { *out = *current; }"""
    with pytest.raises(cukiln.CompileError, match="copy of current") as refusal:
        cukiln.compile(source)["read<int>"]
    out = np.zeros(1, np.int32)
    cukiln.compile(source + str(refusal.value).split("source: ")[1])["read<int>"][1, 1](out)
    assert out[0] == 4


def test_a_variable_can_be_read_as_a_struct():
    module = cukiln.compile("struct Pair { int a; float b; }; __device__ Pair pair = {1, 2.5f};")
    assert module.variable("pair", "i4,f4").numpy().item() == (1, 2.5)
    with pytest.raises(cukiln.ArgumentError, match="8 bytes, which is not a whole number"):
        module.variable("pair", np.complex128)


def test_a_wrong_name_lists_the_right_ones():
    module = cukiln.compile("""
        __global__ void scale(float*) {}
        __global__ void scale(double*) {}
        template <class T> __global__ void fill(T*) {}""")
    with pytest.raises(cukiln.ArgumentError, match=r'(?s)no kernel "scales".*fill<\.\.\.>'):
        module["scales"]
    with pytest.raises(cukiln.ArgumentError, match=r"(?s)overloaded.*scale\(double\*\)"):
        module["scale"]
    with pytest.raises(cukiln.ArgumentError, match="fill is a template"):
        module["fill"]
    assert module["scale(double *)"].signature == "scale(double*)"


@pytest.mark.parametrize("form", ["text", "bytes", "utf-8", "utf-8-sig", "utf-16"])
def test_ptx_loads_from_text_bytes_and_files(form, tmp_path):
    image = {"text": PTX, "bytes": PTX.encode() + b"\0"}.get(form, tmp_path / "mó dule.ptx")
    if form.startswith("utf"):
        image.write_text(PTX, encoding=form, newline="\r\n")
    module = cukiln.load(image)
    out = np.zeros(1, np.int32)
    module["store"][1, 1](out, np.int32(2))
    assert out[0] == 7
    assert module.variable("offset").numpy().tolist() == [5, 0, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((None,), "takes 2 arguments, but got 1"),
        ((None, np.int64(1)), "argument 2: expected a value of 4 bytes, got 1 .int64."),
        ((None, 1), r"argument 2: .*np\.int32"),
        ((None, np.zeros(1, np.int32)), "argument 2: expected a value of 4 bytes"),
    ],
)
def test_an_untyped_kernel_is_checked_by_count_and_size(arguments, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        cukiln.load(PTX)["store"][1, 1](*arguments)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (b"", "not PTX, a cubin or a fatbin"),
        ("__global__ void k() {}\n", "compile_file"),
        (PTX.replace("add.u32 value,", "add.u32 value,,"), "12"),
        (b"\x7fELF", "truncated"),
        ("no such file.ptx", "no such file.ptx"),
    ],
)
def test_bad_images(image, message):
    with pytest.raises(cukiln.CompileError, match=message):
        cukiln.load(image)


@pytest.fixture
def nvcc(tmp_path, saxpy_source):
    if shutil.which("nvcc") is None:
        pytest.skip("needs nvcc to build an image")

    def build(*options):
        (tmp_path / "saxpy.cu").write_text(saxpy_source)
        architecture = "-arch=sm_{}{}".format(*cukiln.device().compute_capability)
        command = ["nvcc", architecture, *options, "saxpy.cu", "-o", "image"]
        subprocess.run(command, cwd=tmp_path, check=True)
        return tmp_path / "image"

    return build


@pytest.mark.parametrize(
    "options",
    [
        ["-ptx"],
        ["-fatbin", "--no-compress"],
        pytest.param(["-fatbin"], marks=pytest.mark.gpu_only),
        pytest.param(["-cubin"], marks=pytest.mark.gpu_only),
    ],
)
def test_nvccs_images_run_and_are_typed_by_their_symbols(nvcc, options):
    saxpy = cukiln.load(nvcc(*options))["saxpy"]
    y = np.ones(3, np.float32)
    saxpy[1, 3](2, np.float32([1, 2, 3]), y, 3)
    assert y.tolist() == [3, 5, 7]
    with pytest.raises(cukiln.ArgumentError, match=r"argument 2 \(const float\*\).*float64"):
        saxpy[1, 3](2, np.ones(3), y, 3)


@pytest.mark.parametrize("kind", ["-cubin", "-fatbin"])
def test_truncated_images_never_reach_the_driver(nvcc, kind):
    whole = nvcc(kind).read_bytes()
    for size in (8, len(whole) // 2, len(whole) - 1):
        with pytest.raises(cukiln.CompileError, match="truncated"):
            cukiln.load(whole[:size])


@pytest.mark.cpu_only
def test_the_cpu_device_refuses_a_cubin_by_name(nvcc):
    with pytest.raises(cukiln.CompileError, match="cubin"):
        cukiln.load(nvcc("-cubin"))


CONSTANTS = """
    __constant__ int table[2][3];
    __constant__ int one = 1;
    __global__ void read(int* out) {
        for (int i = 0; i < 6; ++i) out[i] = table[i / 3][i % 3];
        out[6] = one;
    }"""


def test_constants_can_be_assigned():
    module = cukiln.compile(CONSTANTS)
    table, one = module.variable("table"), module.variable("one")
    table.fill(3)
    table[0, 0] = 4
    table[:, 1] = cukiln.asarray([5.0, 6.0])
    table[::-1, 2].upload([7, 8])
    table[:0] = 9
    one[...] = one + 1
    table[...] = table[::-1]
    module["read"][1, 1](seen := np.zeros(7, np.int32))
    assert seen.tolist() == [3, 6, 7, 4, 5, 8, 2]
    with pytest.raises(cukiln.ArgumentError, match="read-only"):
        cukiln.broadcast_to(one, (2,)).fill(0)


@pytest.mark.parametrize(
    "write",
    [
        lambda c: c.__iadd__(1),
        lambda c: cukiln.negative(c[0], out=c[1]),
        lambda c: cukiln.sum(c, axis=0, out=c[0]),
        lambda c: cukiln.cumsum(c[0], out=c[1]),
        lambda c: cukiln.take(c[0], [0, 1, 2], out=c[1]),
        lambda c: cukiln.put(c, [0], 1),
        lambda c: cukiln.fuse(lambda x: x + 1)(c, out=c),
        lambda c: cukiln.Elementwise("int& x", "x = 1")(c),
        lambda c: cukiln.cuda.reduce(max)(c[0], res=c[1]),
    ],
)
def test_no_operation_writes_to_a_constant(write):
    table = cukiln.compile(CONSTANTS).variable("table")
    with pytest.raises(cukiln.ArgumentError, match=r"__constant__.*upload"):
        write(table)
    assert not table.numpy().any()


def test_a_loaded_images_constants_are_told_from_its_other_variables():
    module = cukiln.load(""".version 7.0
        .target sm_75
        .address_size 64
        .visible .const .align 4 .u32 fixed;
        .visible .global .align 4 .u32 free;
        .visible .entry nothing() { ret; }""")
    fixed, free = module.variable("fixed", np.int32), module.variable("free", np.int32)
    free += 2
    fixed.fill(3)
    with pytest.raises(cukiln.ArgumentError, match="__constant__"):
        fixed += 1
    assert (fixed.numpy().tolist(), free.numpy().tolist()) == ([3], [2])
