"""pycuda-complex.hpp against NumPy."""

import itertools

import numpy as np
import pytest

import cukiln

# What a kernel computes from z and w, and how NumPy does.
FUNCTIONS = {
    **{
        f"{name}(z)": lambda z, w, name=name: getattr(np, name)(z)
        for name in "sqrt exp log log10 sin cos tan sinh cosh tanh conj abs real imag".split()  # noqa: SIM905
    },
    "arg(z)": lambda z, w: np.angle(z),
}
OPERATIONS = {
    "norm(z)": lambda z, w: abs(z) ** 2,
    "z + w": np.add,
    "z - w": np.subtract,
    "z * w": np.multiply,
    "z / w": np.divide,
    "-z + +w": lambda z, w: w - z,
    "(2 + z) * 0.5 - 1.5f": lambda z, w: (2 + z) * 0.5 - 1.5,
    "3 * (1 - z) / 2u + 1": lambda z, w: 3 * (1 - z) / 2 + 1,
    "2.0 / z": lambda z, w: 2 / z,
    "pow(z, w)": np.power,
    "pow(z, 7)": lambda z, w: z**7,
    "pow(z, -2)": lambda z, w: z**-2,
    "pow(z, 0.5)": lambda z, w: z**0.5,
    "pow(2, z)": lambda z, w: 2**z,
    "pycuda::polar(z.real(), w.imag())": lambda z, w: z.real * np.exp(1j * w.imag),
    "(((z += w) *= 2) -= 1.0) /= w": lambda z, w: ((z + w) * 2 - 1) / w,
    "z * pycuda::complex<double>(0, 1)": lambda z, w: z * 1j,
    "(z == z) + 2 * (z != w) + 4 * (z == 0) + 8 * (1 != z)": lambda z, w: 11 + 0 * z,
}
EXPRESSIONS = {**FUNCTIONS, **OPERATIONS}

CASES = "".join(
    f"case {number}: out[i] = {expression}; break;\n"
    for number, expression in enumerate(EXPRESSIONS)
)
SOURCE = f"""
#define T 128
#define x (
extern "C" {{
#include <pycuda-helpers.hpp>
}}
#undef x
typedef pycuda::complex<float> cfloat;
typedef pycuda::complex<double> cdouble;

template <class C> __global__ void evaluate(int which, const C* zs, const C* ws, C* out, int n) {{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    C z = zs[i], w = ws[i];
    switch (which) {{ {CASES} }}
}}
template __global__ void evaluate(int, const cfloat*, const cfloat*, cfloat*, int);
template __global__ void evaluate(int, const cdouble*, const cdouble*, cdouble*, int);

static_assert(sizeof(cfloat) == 8 && alignof(cfloat) == 4 && __is_trivially_copyable(cdouble), "");
static_assert(sizeof(fp_tex_float) + sizeof(fp_tex_double) == 12, "");
static_assert(sizeof(fp_tex_cfloat) + sizeof(fp_tex_cdouble) == 24, "");
__constant__ cfloat turn[2] = {{cfloat(0, 1), 2}};

__global__ void total(const cfloat* in, cfloat scale, cdouble* out) {{
    __shared__ cfloat parts[64];
    volatile cfloat* shared = parts;
    int i = threadIdx.x;
    cfloat zero;
    shared[i] = 0;
    shared[i] += in[i] + zero;
    for (int step = 32; step > 0; step /= 2) {{
        __syncthreads();
        if (i < step) shared[i] = shared[i] + shared[i + step];
    }}
    if (i > 0) return;
    cfloat sum = shared[0];
    shared[1] = shared[0];
    zero = shared[1];
    cdouble wide = zero;
    out[0] = sum * scale * turn[0];
    out[1] = cdouble(shared[1].real(), imag(shared[1])) + wide;
    out[2]._M_re = abs(shared[0]);
    out[2].imag(turn[1].real());
}}
"""


@pytest.fixture(scope="module")
def module():
    module = cukiln.compile(SOURCE)
    assert module.log == ""
    return module


@pytest.fixture(params=[np.complex64, np.complex128])
def dtype(request):
    return request.param


def evaluate(module, expression, z, w):
    name = "float" if z.dtype == np.complex64 else "double"
    out = np.empty_like(z)
    kernel = module[f"evaluate<pycuda::complex<{name}>>"]
    kernel.over(z.size)(list(EXPRESSIONS).index(expression), z, w, out, z.size)
    return out


def grid_of(values, dtype):
    values = [*values, *(-value for value in values)]
    return np.array([complex(*pair) for pair in itertools.product(values, values)], dtype)


@pytest.mark.parametrize("expression", EXPRESSIONS)
def test_ordinary_values(module, dtype, expression):
    z, w = np.random.default_rng(1).normal(size=(2, 500, 2)).view(complex)[..., 0].astype(dtype)
    expected = EXPRESSIONS[expression](z.astype(np.clongdouble), w.astype(np.clongdouble))
    tolerance = 32 * np.finfo(dtype).eps
    np.testing.assert_allclose(
        evaluate(module, expression, z, w), expected, rtol=tolerance, atol=tolerance / 8
    )


@pytest.mark.parametrize("expression", FUNCTIONS)
def test_branch_cuts_and_extremes(module, dtype, expression):
    limits = np.finfo(dtype)
    overflow = np.log(limits.max)
    sizes = [0.0, limits.smallest_subnormal, limits.tiny, 1e-5, 1, 2.5, 25, limits.max * 0.9]
    z = grid_of([*sizes, overflow + 0.2, overflow + 0.8, overflow + 9], dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[expression](z.astype(np.clongdouble), z).astype(dtype)
    got = evaluate(module, expression, z, z)
    for part in np.real, np.imag:
        np.testing.assert_allclose(
            part(got), part(expected), rtol=16 * limits.eps, atol=4 * limits.smallest_subnormal
        )
        np.testing.assert_array_equal(np.signbit(part(got)), np.signbit(part(expected)))


@pytest.mark.parametrize("expression", FUNCTIONS)
def test_infinities_and_nans(module, dtype, expression):
    z = grid_of([0.0, 2, np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[expression](z, z).astype(dtype)
    got = evaluate(module, expression, z, z)
    # C leaves signs open where a part is NaN.
    is_open = np.isnan(expected)
    for part in np.real, np.imag:
        np.testing.assert_allclose(abs(part(got)), abs(part(expected)), rtol=1e-5)
        np.testing.assert_allclose(part(got)[~is_open], part(expected)[~is_open], rtol=1e-5)


def test_division_and_powers_at_the_edges(module, dtype):
    big, small = np.finfo(dtype).max / 8, np.finfo(dtype).tiny * 8
    z = np.array([big + big * 1j, small - small * 2j, 1 + 1j, 0], dtype)
    w = np.array([big * 2 - big * 1j, small * 3j, 0, 0], dtype)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(evaluate(module, "z / w", z, w), z / w, rtol=1e-6)
    z = np.array([0, 0, 1j, 1 + 2j, -8], dtype)
    w = np.array([0, 2.5, 2, 5, 1], dtype)
    assert evaluate(module, "pow(z, w)", z, w).tolist() == [1, 0, -1, 41 - 38j, -8]


def test_volatile_shared_and_constant_memory(module):
    values = (np.arange(64) * (1 - 2j)).astype(np.complex64)
    out = np.zeros(3, np.complex128)
    module["total"][1, 64](values, 2 + 1j, out)
    total = complex(values.sum())
    np.testing.assert_allclose(out, [total * (2 + 1j) * 1j, 2 * total, abs(total) + 2j], rtol=1e-6)


def test_launches_know_the_dtype(module):
    with pytest.raises(cukiln.ArgumentError, match="complex64"):
        module["total"][1, 64](np.zeros(64, np.complex128), 1j, np.zeros(3, np.complex128))
