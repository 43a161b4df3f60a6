"""What the CPU device says about a bad access: which memory, how far off, and at which line."""

import itertools
import os
import re

import numpy as np
import pytest

import cukiln

pytestmark = pytest.mark.cpu_only

SOURCE = """__global__ void put(const float* x, float* y, long long i) {
    y[i] = x[0];
}"""


@pytest.fixture(scope="module")
def put():
    return cukiln.compile(SOURCE)["put"][1, 1]


def fault_of(launcher, *arguments):
    try:
        launcher(*arguments)
        cukiln.synchronize()
    except cukiln.KernelFault as fault:
        return str(fault)
    pytest.fail("no fault")


def floats(count=1000):
    return np.zeros(count, np.float32)


def run(source, *arguments, **options):
    return fault_of(cukiln.compile(source, **options)["k"][1, 1], *arguments)


def test_the_whole_report(put):
    assert fault_of(put, floats(), floats(), 1000) == (
        "kernel put at kernel.cu:2, block (0, 0, 0), thread (0, 0, 0): out-of-bounds 4-byte write "
        "of global memory, 4 bytes past the end of `y`, 1000 floats\n"
        "    y[i] = x[0];"
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: floats(2000)[500:1500],
        lambda: cukiln.Out(floats()),
        lambda: cukiln.zeros((10, 100), np.float32),
        lambda: cukiln.pinned_empty(1000, np.float32),
        lambda: pytest.importorskip("torch").zeros(1000),
    ],
    ids=["slice", "out", "array", "pinned", "torch"],
)
def test_every_kind_of_array_is_named(put, make):
    put(floats(), make(), 999)
    assert "4 bytes past the end of `y`, 1000 floats" in fault_of(put, floats(), make(), 1000)


@pytest.mark.parametrize(
    ("index", "where"),
    [
        (1001, "8 bytes past the end"),
        (-1, "4 bytes before the start"),
        (10**11, f"{4 * (10**11 - 999)} bytes past the end"),
        (-(10**15), f"{4 * 10**15} bytes before the start"),
    ],
)
def test_the_distance(put, index, where):
    assert f" {where} of `y`, 1000 floats" in fault_of(put, floats(), floats(), index)


def test_a_miss_next_to_another_argument_is_still_blamed_on_the_right_one(put):
    x, y = cukiln.zeros(10, np.float32), cukiln.zeros(1000, np.float32)
    assert "of `y`" in fault_of(put, x, y, (x.address - y.address) // 4 + 10)


def test_of_two_names_for_one_array_the_one_in_use_is_shown(put):
    x = cukiln.zeros(10, np.float32)
    assert "of `y`" in fault_of(put, x, x, 10)


def test_neighbours_are_megabytes_apart():
    arrays = sorted(
        (cukiln.empty(n, "uint8") for n in [1, 999, 10**6] * 9), key=lambda a: a.address
    )
    for low, high in itertools.pairwise(arrays):
        assert high.address - (low.address + low.nbytes) > 16 << 20


def test_the_gaps_shrink_under_a_limit_on_address_space(python):
    result = python("""
        import resource, cukiln
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (4 << 30), resource.RLIM_INFINITY))
        print(len([cukiln.empty(1) for _ in range(2000)]))
    """)
    assert result.stdout == "2000\n"


def test_a_late_report_outlives_the_module_and_the_arrays():
    cukiln.compile(SOURCE)["put"][1, 1](cukiln.zeros(1, "float32"), cukiln.zeros(1, "float32"), 1)
    assert "past the end of `y`, 1 float\n" in fault_of(lambda: None)


def test_use_after_free(put):
    stale = cukiln.Pointer(cukiln.zeros(1000, np.float32).address)
    cukiln.synchronize()
    for _ in range(500):
        assert cukiln.empty(1000, np.float32).address != stale.address
    report = fault_of(put, floats(), stale, 3)
    assert "use after free: 4-byte write of global memory, at byte 12 of `y`" in report


def test_null_and_wild_pointers(put):
    assert "0x8, through `y`, which is null or empty" in fault_of(put, floats(), None, 2)
    assert "through `y`, which is null or empty" in fault_of(put, floats(), floats(0), 0)
    assert "near no allocation" in fault_of(put, floats(), cukiln.Pointer(1 << 60), 0)
    loaded = "__global__ void k(int** p) { **p = 1; }"
    assert "through a null pointer" in run(loaded, np.zeros(1, np.uint64))


def test_a_pointer_into_the_middle_of_an_allocation(put):
    y = cukiln.zeros(1000, np.float32)
    report = fault_of(put, floats(), cukiln.Pointer(y.address + 400), 900)
    assert "4 bytes past the end of an allocation of 4000 bytes that `y` points into" in report


def test_pointers_in_structs_and_in_memory_give_the_allocation():
    y, where = cukiln.zeros(10, np.int32), "4 bytes past the end of an allocation of 40 bytes\n"
    in_struct = "struct S { int* p; }; __global__ void k(S s) { s.p[10] = 1; }"
    assert where in run(in_struct, np.array((y.address,), [("p", "u8")])[()])
    assert where in run("__global__ void k(int** p) { p[0][10] = 1; }", np.uint64([y.address]))


@pytest.mark.parametrize(
    ("parameter", "length"),
    [
        ("unsigned int* __restrict__ p", "`p`, 12 unsigned ints"),
        ("const volatile unsigned* p", "`p`, 12 unsigned ints"),
        ("uint4* p", "`p`, 3 x uint4"),
        ("void* p", "`p`, 48 bytes"),
        ("unsigned (*p)[3]", "`p`, 48 bytes"),
    ],
)
def test_the_length_is_in_the_parameters_own_elements(parameter, length):
    source = f"__global__ void k({parameter}) {{ ((char*)p)[48] = 1; }}"
    assert f"1 byte past the end of {length}\n" in run(source, np.zeros(12, np.uint32))


def test_misalignment():
    report = run("__global__ void k(char* p) { *(int*)(p + 6) = 1; }", np.zeros(16, np.int8))
    assert "misaligned 4-byte write of global memory, at byte 6 of `p`, 16 chars" in report


def test_variables_are_named():
    source = """__device__ int table[4]; namespace filter { __constant__ int taps[3]; }
        __global__ void k(int i, int j) { table[i] = filter::taps[j]; }"""
    assert "4 bytes past the end of `table`, 16 bytes" in run(source, 4, 0)
    assert "4 bytes past the end of `taps`, 12 bytes" in run(source, 0, 3)


def test_constant_memory_cannot_be_written_through_a_pointer():
    source = """__constant__ int taps[3]; __device__ int* volatile alias;
        __global__ void k() { alias = taps; alias[1] = alias[0]; }"""
    assert "write of constant memory, at byte 4 of `taps`" in run(source)


def test_an_instance_of_a_template_is_described_too():
    fill = cukiln.compile("template <class T> __global__ void fill(T* out) { out[2] = 1; }")
    report = fault_of(fill["fill<double>"][1, 1], np.zeros(2))
    assert re.match(r"kernel fill<double> at kernel\.cu:1,.* `out`, 2 doubles", report)


def test_a_loaded_image_gives_positions():
    module = cukiln.load(b""".version 7.0 .target sm_80 .address_size 64
        .entry k(.param .u64 p) { .reg .u64 a; ld.param.u64 a, [p]; st.global.u32 [a+8], 1; }""")
    report = fault_of(module["k"][1, 1], floats(2))
    assert re.search("PTX line 2,.* 4 bytes past the end of argument 1, 8 bytes$", report)


@pytest.mark.parametrize("options", [[], ["-G"]])
def test_the_line_is_the_users_own_inside_library_code(options):
    source = """#include <cub/block/block_load.cuh>
        #include "helper.h"
        __global__ void k(int* x, int which) {
            int items[4];
            if (which == 0) atomicAdd(x + 3, 1);
            if (which == 1) cub::LoadDirectBlocked(0, x, items), x[0] = items[3];
            if (which == 2) helper(x);
            if (which == 3) load(x, items), x[0] = items[3];
        }"""
    header = """__device__ void helper(int* p) {
        p[3] = 5;
    }
    __device__ void load(int* p, int (&items)[4]) {
        cub::LoadDirectBlocked(0, p, items);
    }"""
    kernel = cukiln.compile(source, headers={"helper.h": header}, options=options)["k"][1, 1]
    places = [
        "kernel.cu:5,",
        "kernel.cu:6,",
        "helper.h:2 (called from kernel.cu:7),",
        "helper.h:5 (called from kernel.cu:8),",
    ]
    for which, place in enumerate(places):
        report = fault_of(kernel, np.zeros(3, np.int32), which)
        assert f" at {place}" in report
        assert "past the end of `x`, 3 ints" in report


def test_a_file_is_shown_as_it_was_named(tmp_path, monkeypatch):
    (tmp_path / "püt it.cu").write_text(SOURCE, encoding="utf-8")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    for path in [tmp_path / "püt it.cu", os.pardir + "/püt it.cu"]:
        report = fault_of(cukiln.compile_file(path)["put"][1, 1], floats(), floats(), -1)
        assert f" at {path}:2," in report
        assert report.endswith("y[i] = x[0];")


def test_renumbered_lines_are_not_quoted():
    report = run("#line 1\n__global__ void k(int* p) { *p = 1; }", None)
    assert "kernel.cu:1," in report
    assert "\n" not in report
