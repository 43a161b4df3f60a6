"""Kernels with one planted bug each are reported at its line, and their corrected twins are not.

`<<wrong ~ right>>` is the difference between the twins. The report must name every line that ends
with `// here`. Each kernel is `k(const int* x, int* y, int n)`, with N elements in each array.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest

import cukiln

N = 256
X = np.random.default_rng(0).integers(1, 100, N, np.int32)


@dataclass
class Bug:
    body: str
    report: str
    result: Callable  # Of x. Where it is shorter than y, the rest is not compared.
    grid: object = 4
    block: object = 64
    shared_bytes: int = 0
    prelude: str = ""
    y: Callable = lambda: cukiln.zeros(N, np.int32)

    def source(self, corrected):
        text = f"""{self.prelude}
        __global__ void k(const int* x, int* y, int n) {{
            int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
            {self.body}
        }}"""
        return re.sub(r"<<(.*?) ~ (.*?)>>", r"\2" if corrected else r"\1", text)


def uninitialised():
    return cukiln.empty(N, np.int32)


def block_sums(x):
    return x.reshape(4, 64).sum(1)


def reversed_in_blocks(x):
    return x.reshape(4, 64)[:, ::-1]


ALWAYS_CAUGHT = {
    "inclusive bound": Bug(
        "if (i <<<= ~ <>> n) y[i] = 2 * i;  // here",
        "write of global memory, 4 bytes past the end of `y`, 256 ints",
        lambda _: 2 * np.arange(N),
        grid=5,
    ),
    "stencil without a left edge": Bug(
        """int left = <<x[i - 1] ~ i > 0 ? x[i - 1] : 0>>;  // here
        y[i] = x[i] - left;""",
        "read of global memory, 4 bytes before the start of `x`",
        lambda x: np.diff(x, prepend=0),
    ),
    "transpose with the wrong pitch": Bug(
        """int rows = 8, columns = 32, row = i / columns, column = i % columns;
        int value = x[row * columns + column];
        y[column * <<columns ~ rows>> + row] = value;  // here""",
        "past the end of `y`",
        lambda x: x.reshape(8, 32).T,
    ),
    "grid-stride loop over bytes": Bug(
        """for (int j = i; j < n<< * sizeof(int) ~ >>; j += gridDim.x * blockDim.x)
            y[j] = 5;  // here""",
        "past the end of `y`",
        lambda _: np.full(N, 5),
    ),
    "histogram of unclamped values": Bug(
        "atomicAdd(&y[<<3 * x[i] ~ min(3 * x[i], n - 1)>>], 1);  // here",
        "atomic update of global memory, .* past the end of `y`",
        lambda x: np.bincount(np.minimum(3 * x, N - 1)),
    ),
    "unsigned index that wraps": Bug(
        """<<unsigned ~ int>> previous = i - 1;
        if (previous >= 0) y[i] = x[previous];  // here""",
        "17179868160 bytes past the end of `x`",
        lambda x: np.r_[0, x[:-1]],
    ),
    "constant table too short": Bug(
        "y[i] = x[i] * weights[i % <<5 ~ 4>>];  // here",
        "4 bytes past the end of `weights`, 16 bytes",
        lambda x: x * np.tile([1, 2, 3, 4], N // 4),
        prelude="__constant__ int weights[4] = {1, 2, 3, 4};",
    ),
    "unguarded load of a partial tile by CUB": Bug(
        """int items[3];
        cub::LoadDirectBlocked(i, x, items<< ~ , n, 0>>);  // here
        y[i] = items[0] + items[1] + items[2];""",
        "past the end of `x`",
        lambda x: np.r_[x, 0, 0].reshape(-1, 3).sum(1),
        prelude="#include <cub/block/block_load.cuh>",
    ),
    "vector load at an odd element": Bug(
        """if (i >= n / 4 - 1) return;
        int4 v = *reinterpret_cast<const int4*>(x + 4 * i + <<1 ~ 4>>);  // here
        y[i] = v.x + v.y + v.z + v.w;""",
        "misaligned 16-byte read of global memory, at byte 4 of `x`",
        lambda x: x[4:].reshape(-1, 4).sum(1),
    ),
    "doubles after an odd count of ints in shared memory": Bug(
        """extern __shared__ int counts[];
        volatile double* halves = reinterpret_cast<double*>(counts + <<3 ~ 4>> + (n >> 10));
        halves[t] = x[i] / 2.0;  // here
        __syncthreads();
        y[i] = 2 * halves[63 - t];""",
        "misaligned 8-byte write of shared",
        reversed_in_blocks,
        shared_bytes=1024,
    ),
    "shared tile without room for its halo": Bug(
        """__shared__ int tile[<<64 ~ 65>>];
        tile[t + 1] = x[i];  // here
        if (t == 0) tile[0] = 0;
        __syncthreads();
        y[i] = tile[t + 1] - tile[t];""",
        "out-of-bounds 4-byte write of shared",
        lambda x: np.diff(x.reshape(4, 64), prepend=0),
    ),
    "dynamic shared memory sized in elements": Bug(
        """extern __shared__ <<int ~ char>> staged[];
        staged[t] = x[i];  // here
        __syncthreads();
        y[i] = staged[63 - t];""",
        "out-of-bounds 4-byte write of shared",
        reversed_in_blocks,
        shared_bytes=64,
    ),
    "local buffer too short for the digits": Bug(
        """int bits[<<4 ~ 8>>], count = 0;
        for (int v = x[i]; v != 0; v /= 2) bits[count++] = v % 2;  // here
        while (count > 0) y[i] = 2 * y[i] + bits[--count];""",
        "out-of-bounds 4-byte write of local",
        lambda x: x,
    ),
    "list node used after delete": Bug(
        """Node* head = nullptr;
        for (int j = 0; j < x[i]; ++j) head = new Node{head};
        for (volatile Node* node = head; node; ++y[i]) {
            Node* next = <<nullptr ~ node->next>>;
            delete node;
            node = <<node->next ~ next>>;  // here
        }""",
        "use after free: 8-byte read",
        lambda x: x,
        prelude="struct Node { Node* next; };",
    ),
    "scratch freed by every thread": Bug(
        """__shared__ int* scratch;
        if (t == 0) scratch = (int*)malloc(64 * sizeof(int));
        __syncthreads();
        scratch[t] = x[i];
        __syncthreads();
        y[i] = scratch[63 - t];
        __syncthreads();
        << ~ if (t == 0)>> free(scratch);  // here""",
        "double free",
        reversed_in_blocks,
    ),
    "malloc of elements, not bytes": Bug(
        """volatile int* copy = (int*)malloc(8<< ~  * sizeof(int)>>);
        for (int j = 0; j < 8; ++j) copy[j] = x[i];  // here
        y[i] = copy[7];
        free((int*)copy);""",
        "4 bytes past the end of a malloc'd block of 8 bytes",
        lambda x: x,
    ),
    "unchecked malloc": Bug(
        """volatile int* table = (int*)malloc((size_t)n * n * n * n);
        << ~ if (table)>> table[i] = 1;  // here
        y[i] = x[i];""",
        "through a null pointer",
        lambda x: x,
    ),
    "binary search that breaks its invariant": Bug(
        """int low = 0, high = 128;
        while (low < high) {
            int middle = (low + high) / 2;
            if (middle < x[i]) low = middle + 1; else high = middle<< - 1 ~ >>;
        }
        assert(low == x[i]);  // here
        y[i] = low;""",
        "assertion `low == x\\[i\\]` failed",
        lambda x: x,
    ),
    "barrier that counts warps which have left": Bug(
        """if (t >= 64) return;
        asm volatile("bar.sync 1, <<96 ~ 64>>;");  // here
        y[t] = x[t];""",
        "barrier can never complete",
        lambda x: x[:64],
        grid=1,
        block=128,
    ),
    "shuffle whose mask names lanes at a barrier": Bug(
        """int v = x[i];
        if (t % 32 < 16) v = __shfl_sync(<<0xffffffff ~ 0xffff>>, v, 0);  // here
        __syncthreads();  // here
        y[i] = v;""",
        "can never complete: its mask 0xffffffff names lane 16",
        lambda x: np.where(np.arange(N) % 32 < 16, np.repeat(x[::32], 32), x),
    ),
    "recursion that misses its base case": Bug(
        "y[i] = halve(x + i, x[i]);",
        "stack overflow",
        lambda x: (x + 1) // 2 * x,
        grid=N,
        block=1,
        prelude="""__device__ __noinline__ int halve(const volatile int* step, int v) {
            return <<v == 0 ~ v <= 0>> ? 0 : halve(step, v - 2) + *step;  // here
        }""",
    ),
}

CAUGHT_WHEN_CHECKED = {
    "reversal without a barrier": Bug(
        """__shared__ int tile[64];
        tile[t] = x[i];  // here
        << ~ __syncthreads();>>
        y[i] = tile[t < 32 ? t : t - 32];  // here""",
        "racing",
        lambda x: np.tile(x.reshape(4, 64)[:, :32], 2),
    ),
    "reduction without a barrier in its loop": Bug(
        """__shared__ int sums[64];
        sums[t] = x[i];
        __syncthreads();
        for (int half = 32; half > 0; half /= 2) {
            if (t < half) sums[t] += sums[t + half];  // here
            << ~ __syncthreads();>>
        }
        if (t == 0) y[blockIdx.x] = sums[0];""",
        "racing",
        block_sums,
    ),
    "tile overwritten while it is still read": Bug(
        """__shared__ int tile[64];
        for (int start = 0; start < n; start += 64) {
            tile[t] = x[start + t];  // here
            __syncthreads();
            for (int j = 0; j < 64; ++j) y[i] += tile[j];  // here
            << ~ __syncthreads();>>
        }""",
        "racing",
        lambda x: np.full(N, x.sum()),
    ),
    "shared counter without an atomic": Bug(
        """__shared__ int total;
        if (t == 0) total = 0;
        __syncthreads();
        <<total += x[i] ~ atomicAdd(&total, x[i])>>;  // here
        __syncthreads();
        y[blockIdx.x] = total;""",
        "racing",
        block_sums,
    ),
    "shared histogram that is not cleared": Bug(
        """__shared__ int bins[128];
        bins[t] = 0; << ~ bins[t + 64] = 0;>>
        __syncthreads();
        atomicAdd(&bins[x[i]], 1);  // here
        __syncthreads();
        atomicAdd(&y[t], bins[t]);""",
        "uninitialised.* shared",
        lambda x: np.bincount(x)[:64],
    ),
    "partial tile whose rest is not padded": Bug(
        """__shared__ int tile[64];
        if (t < 50) tile[t] = x[i]; << ~ else tile[t] = 0;>>
        __syncthreads();
        int sum = 0;
        for (int j = 0; j < 64; ++j) sum += tile[j];  // here
        y[blockIdx.x] = sum;""",
        "uninitialised.* shared",
        lambda x: x.reshape(4, 64)[:, :50].sum(1),
    ),
    "accumulating into an empty array": Bug(
        "y[i] <<+= ~ =>> x[i];  // here",
        "uninitialised 4-byte read of global memory, at byte \\d+ of `y`",
        lambda x: x,
        y=uninitialised,
    ),
    "atomic sum that is not cleared": Bug(
        """<< ~ if (t == 0) y[blockIdx.x] = 0;>>
        __syncthreads();
        atomicAdd(&y[blockIdx.x], x[i]);  // here""",
        "uninitialised 4-byte atomic update of global",
        block_sums,
        y=uninitialised,
    ),
    "scan of scratch whose first element is not set": Bug(
        """int* sums = new int[4];
        << ~ sums[0] = 0;>>
        for (int j = 1; j < 4; ++j) sums[j] = sums[j - 1] + x[i];  // here
        y[i] = sums[3];
        delete[] sums;""",
        "uninitialised.* at byte 0 of a malloc'd block of 16 bytes",
        lambda x: 3 * x,
    ),
}

BUGS = ALWAYS_CAUGHT | CAUGHT_WHEN_CHECKED


def run(name, corrected):
    bug = BUGS[name]
    kernel, y = cukiln.compile(bug.source(corrected))["k"], bug.y()
    kernel[bug.grid, bug.block, None, bug.shared_bytes](cukiln.asarray(X), y, N)
    return y.numpy()


@pytest.mark.parametrize(
    ("name", "checked"), [(name, False) for name in ALWAYS_CAUGHT] + [(name, True) for name in BUGS]
)
def test_the_bug_is_reported_at_its_line(cpu_process, name, checked):
    with pytest.raises(cukiln.KernelFault, match=BUGS[name].report) as fault:
        cpu_process(run, name, False, checked=checked)
    lines = BUGS[name].source(False).splitlines()
    marked = {number for number, line in enumerate(lines, 1) if line.endswith("// here")}
    named = re.findall(r"(?<!called from )kernel\.cu:(\d+)", str(fault.value))
    assert {int(number) for number in named} == marked


@pytest.mark.parametrize("checked", [False, True])
@pytest.mark.parametrize("name", BUGS)
def test_the_corrected_twin_gives_the_right_result(cpu_process, name, checked):
    expected = np.ravel(BUGS[name].result(X))
    y = cpu_process(run, name, True, checked=checked)
    np.testing.assert_array_equal(y[: len(expected)], expected)
