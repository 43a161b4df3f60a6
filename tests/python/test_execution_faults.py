"""The CPU device reports a kernel's bugs, and the process survives them."""

import numpy as np
import pytest

import cukiln

pytestmark = pytest.mark.cpu_only


def run(body, n=0, threads=1, prelude=""):
    source = f"{prelude} __global__ void k(int* data, int n) {{ {body} }}"
    data = np.zeros(100, np.int32)
    cukiln.compile(source)["k"][1, threads](data, n)
    return data


def test_a_fault_names_the_kernel_line_block_and_thread():
    source = """__global__ void overrun(int* data) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        data[i] = i;
    }"""
    overrun = cukiln.compile(source, name="bug.cu")["overrun"]
    where = r"overrun.*bug\.cu:3, block \(2, 0, 0\), thread \(20, 0, 0\)"
    with pytest.raises(cukiln.KernelFault, match=where + ": out-of-bounds 4-byte write"):
        overrun[3, 40](np.zeros(100, np.int32))

    data = np.zeros(120, np.int32)
    overrun[3, 40](data)
    np.testing.assert_array_equal(data, np.arange(120))


SHARED = "__shared__ volatile int s[8]; s[n] = 1; data[0] = s[0];"
LOCAL = "volatile int own[8]; own[n] = 1; data[0] = own[0];"


@pytest.mark.parametrize(
    ("body", "good", "bad", "problem"),
    [
        ("data[0] = data[n];", 99, 100, "out-of-bounds 4-byte read of global"),
        ("data[n] = 1;", 0, -1, "out-of-bounds 4-byte write of global"),
        ("atomicAdd(data + n, 1);", 99, 100, "out-of-bounds 4-byte atomic update"),
        ("*(n ? nullptr : (volatile int*)data) = 1;", 0, 1, "at address 0x0"),
        ("*(int*)((char*)data + n) = 1;", 4, 2, "misaligned 4-byte write"),
        ("*(int4*)(data + n) = {n, n, n, n};", 4, 2, "misaligned 16-byte write"),
        (SHARED, 7, 8, "shared memory, 4 bytes past the end of `s`, 32 bytes"),
        (SHARED, 0, -1, "shared memory, 4 bytes before the start of `s`"),
        (LOCAL, 7, 8, "out-of-bounds 4-byte write of local"),
        ("assert(n < 5);", 4, 5, "assertion `n < 5` failed"),
        ("if (n) __trap();", 0, 1, "trap"),
        ("if (n) ((void (*)())data)();", 0, 1, "not a device function"),
        ('printf("%s", (char*)(data + n));', 99, 100, "out-of-bounds 1-byte read"),
        ("data[0] = __shfl_sync(n, n, 0);", 1, 2, "lane 0 is not in the mask"),
    ],
)
def test_a_bug_is_reported_and_its_correct_twin_is_not(body, good, bad, problem):
    run(body, good)
    with pytest.raises(cukiln.KernelFault, match=problem):
        run(body, bad)


def test_a_barrier_that_cannot_complete():
    body = 'asm volatile("bar.sync %0;" :: "r"(threadIdx.x / n));'
    run(body, 64, threads=64)
    with pytest.raises(cukiln.KernelFault, match="barrier can never complete"):
        run(body, 32, threads=64)


def test_endless_recursion_overflows_the_kernels_stack_only():
    prelude = """__device__ __noinline__ int depth(volatile int* data, int n) {
        return n == 0 ? 0 : depth(data, n - 1) + 1 + *data;
    }"""
    assert run("data[1] = depth(data, n);", 500, prelude=prelude)[1] == 500
    with pytest.raises(cukiln.KernelFault, match="stack overflow"):
        run("data[1] = depth(data, n);", -1, prelude=prelude)


def test_shared_and_local_memory_do_not_start_as_zeros():
    assert run(SHARED, 1)[0] != 0
    assert run(LOCAL, 1)[0] != 0


def test_printf_writes_nothing_through_percent_n(capfd):
    assert not run('printf("ab%n%d", data, n);', 7).any()
    assert capfd.readouterr().out == "ab7"


def test_an_unsupported_instruction_refuses_only_its_own_kernel():
    module = cukiln.compile("""
    __global__ void plain(float* out) { *out = 1; }
    __global__ void textured(float* out, cudaTextureObject_t texture) {
        asm("tex.1d.v4.f32.s32 {%0, _, _, _}, [%1, {%2}];" : "=f"(*out) : "l"(texture), "r"(0));
    }""")
    out = np.zeros(1, np.float32)
    with pytest.raises(cukiln.CompileError, match=r"kernel\.cu:4, 'tex\.1d.* has no textures"):
        module["textured"][1, 1](out, 0)
    module["plain"][1, 1](out)
    assert out[0] == 1
