"""Operators that several test files use. Making one compiles nothing."""

import cukiln

GATE_SOURCE = """
template <class T>
__global__ void gate(const T* x, T* y, int channels, int length, long long n, float gain) {
    long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
    if (i >= n) return;
    long long half = (long long)channels * length, a = i / half * 2 * half + i % half;
    y[i] = T(gain * tanhf(float(x[a])) / (1 + expf(-float(x[a + half]))));
}"""


def make_gate(source=GATE_SOURCE, **changes):
    rules = {
        "inputs": {"x": "T[batch, 2 * channels, length]"},
        "outputs": {"y": "T[batch, channels, length]"},
        "attributes": {"gain": 1.0},
        "scalars": {"n": "y.size"},
    }
    return cukiln.Op("gate", source, **{**rules, **changes})


def make_histogram():
    """Mixed dtypes, a required attribute, two outputs, shared memory and a grid of its own."""
    source = """
    template <class T>
    __global__ void count(const int* ids, const T* weights, T* totals, long long* seen,
                          int n, int bins, bool doubled) {
        extern __shared__ float partial[];
        for (int b = threadIdx.x; b < bins; b += blockDim.x) partial[b] = 0;
        __syncthreads();
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n) atomicAdd(&partial[ids[i]], weights[i] * (doubled ? 2 : 1));
        __syncthreads();
        for (int b = threadIdx.x; b < bins; b += blockDim.x) atomicAdd(&totals[b], T(partial[b]));
        if (i == 0) *seen = n;
    }"""
    return cukiln.Op(
        "histogram",
        source,
        inputs={"ids": "int32[...]", "weights": "T[...]"},
        outputs={"totals": "T[bins]", "seen": "int64[]"},
        attributes={"bins": int, "doubled": False},
        dtypes=["float32", "float64"],
        scalars={"n": "ids.size"},
        grid="ceil_div(n, 64)",
        block=64,
        shared_bytes="4 * bins",
        zeroed=["totals", "seen"],
    )


def make_blend(**changes):
    return cukiln.Op.elementwise(
        "blend",
        "a * b + shift",
        **{
            "inputs": ["a", "b"],
            "attributes": {"shift": 0.0},
            "derivatives": {"a": "b", "b": "a"},
            **changes,
        },
    )


def make_vector_copy():
    source = "__global__ void copy(const float4* x, float4* y) { y[blockIdx.x] = x[blockIdx.x]; }"
    shape = "T[4 * n]"
    return cukiln.Op("copy", source, inputs={"x": shape}, outputs={"y": shape}, grid="n", block=1)
