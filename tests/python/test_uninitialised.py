"""With CUKILN_CHECK=1, a kernel may read only the device memory that something has written."""

import functools

import numpy as np
import pytest

import cukiln

SOURCE = """
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

__device__ int variable[8];
__global__ void copy(const int* from, int* to) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void store(int* x) { x[threadIdx.x] = 1; }
__global__ void exchange(int* x) { atomicExch(x + threadIdx.x, 1); }

struct Padded { char tag; double value; };
struct Many { Padded items[40]; };
struct Flags { int low : 3, high : 5; };

__global__ void set_members(Many* many, Flags* flags) {
    for (Padded& item : many->items) item.tag = 1, item.value = 2;
    flags->low = 1;
}
__global__ void copy_structs(const Many* from, Many* to) {
    *to = *from;
    to->items[0] = from->items[1];
    Padded item = from->items[2];
    to->items[3] = item;
    memcpy(to->items + 4, from->items + 5, sizeof item);
}

__global__ void scan(const int* x, int* sums, int n) {
    using Load = cub::BlockLoad<int, 32, 2, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Scan = cub::BlockScan<int, 32>;
    __shared__ union { Load::TempStorage load; Scan::TempStorage scan; } room;
    int items[2];
    Load(room.load).Load(x, items, n, 0);
    __syncthreads();
    Scan(room.scan).InclusiveSum(items, items);
    cub::StoreDirectBlocked(threadIdx.x, sums, items, n);
}
"""


def empty():
    return cukiln.empty(8, np.int32)


def written_by(kernel, threads):
    x = empty()
    kernel[1, threads](x)
    return x


def exported(_):
    x = empty()
    np.from_dlpack(x)
    return x


@functools.cache
def pinned():
    return cukiln.pinned_empty(8, np.int32)


INITIALISED = {
    "host array": lambda _: np.zeros(8, np.int32),
    "upload": lambda _: cukiln.asarray(np.full(8, 0xCDCDCDCD, np.uint32).view(np.int32)),
    "fill": lambda _: cukiln.zeros(8, np.int32),
    "stores": lambda module: written_by(module["store"], 8),
    "exchanges": lambda module: written_by(module["exchange"], 8),
    "variable": lambda module: module.variable("variable"),
    "exported": exported,
    "pinned": lambda _: cukiln.Pointer(pinned().ctypes.data),
}

UNINITIALISED = {
    "empty": (lambda _: empty(), 0),
    "out": (lambda _: cukiln.Out(np.zeros(8, np.int32)), 0),
    "all but the last": (lambda module: written_by(module["store"], 7), 28),
}


def read(name):
    module = cukiln.compile(SOURCE)
    make = INITIALISED[name] if name in INITIALISED else UNINITIALISED[name][0]
    module["copy"][1, 8](make(module), np.zeros(8, np.int32))


@pytest.mark.parametrize("name", INITIALISED)
def test_what_has_been_written_may_be_read(cpu_process, name):
    cpu_process(read, name, checked=True)


@pytest.mark.parametrize("name", UNINITIALISED)
def test_what_has_not_is_reported_only_when_checking(cpu_process, name):
    cpu_process(read, name, checked=False)
    where = f"at byte {UNINITIALISED[name][1]} of `from`, 8 ints"
    with pytest.raises(cukiln.KernelFault, match="uninitialised 4-byte read.*" + where):
        cpu_process(read, name, checked=True)


def copy_structs(set_first):
    module = cukiln.compile(SOURCE)
    many, copied = cukiln.empty((1, 80), np.float64), np.zeros((1, 80))
    if set_first:
        module["set_members"][1, 1](many, cukiln.empty(1, np.int32))
    module["copy_structs"][1, 1](many, copied)
    return copied[0, 1::2]


def test_padding_and_bit_fields_are_not_reported_but_a_whole_struct_is(cpu_process):
    assert (cpu_process(copy_structs, True, checked=True) == 2).all()
    with pytest.raises(cukiln.KernelFault, match=r"(?s)uninitialised.*\*to = \*from;"):
        cpu_process(copy_structs, False, checked=True)


def copy_state():
    module = cukiln.compile("""
        struct State { unsigned words[8]; float extra; double more; };
        __global__ void set(State* state) {
            for (unsigned& word : state->words) word = 1;
            state->extra = state->more = 2;
        }
        __global__ void get(State* state, double* out) { State own = *state; *out = own.more; }""")
    state, out = cukiln.empty((1, 6), np.float64), np.zeros(1)
    module["set"][1, 1](state)
    module["get"][1, 1](state, out)
    return out[0]


def test_a_struct_like_curands_is_copied_with_its_padding(cpu_process):
    assert cpu_process(copy_state, checked=True) == 2


def scan_part():
    module, x, sums = cukiln.compile(SOURCE), cukiln.empty(64, np.int32), np.zeros(50, np.int32)
    module["store"][1, 50](x)
    module["scan"][1, 32](x, cukiln.Out(sums), 50)
    return sums


def test_cub_reads_only_the_valid_part_of_a_tile(cpu_process):
    np.testing.assert_array_equal(cpu_process(scan_part, checked=True), np.arange(1, 51))


def is_compiled_for_debugging():
    source = """__global__ void k(bool* out) {
    #ifdef __CUDACC_DEBUG__
        *out = true;
    #endif
    }"""
    out = np.zeros(1, bool)
    cukiln.compile(source)["k"][1, 1](out)
    return out[0]


def test_checked_and_plain_builds_are_cached_apart(cpu_process):
    for checked in [False, True, False]:
        assert cpu_process(is_compiled_for_debugging, checked=checked) == checked
