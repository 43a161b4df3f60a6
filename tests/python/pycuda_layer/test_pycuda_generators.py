"""ElementwiseKernel, ReductionKernel and the scans."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cukiln.compat.pycuda import driver, elementwise, gpuarray, reduction, tools
from cukiln.compat.pycuda.elementwise import ElementwiseKernel
from cukiln.compat.pycuda.gpuarray import to_gpu
from cukiln.compat.pycuda.reduction import ReductionKernel
from cukiln.compat.pycuda.scan import ExclusiveScanKernel, InclusiveScanKernel

VALUES = np.random.default_rng(0).integers(-50, 50, 3000).astype(np.int32)


def same(ours, expected):
    assert_array_equal(ours.get(), np.asarray(expected), strict=True)


def test_the_names_that_an_operation_sees():
    kernel = ElementwiseKernel(
        "const int *x, unsigned long long total[]",
        "if (x[i] < LEAST) continue; own += twice(x[i]) // the last semicolon is optional",
        options=["-DLEAST=10", "--use_fast_math"],
        preamble="template <class T> __device__ T twice(T x) { return 2 * x; }",
        loop_prep="static_assert(sizeof(i) == 8 && decltype(i)(-1) > 0); int own = 0",
        after_loop="atomicAdd(total, own); if (cta_start + tid == total_threads - 1) total[1] = n",
    )
    total = gpuarray.zeros(2, np.uint64)
    assert kernel(to_gpu(VALUES), total) is None
    assert total.get().tolist() == [2 * VALUES[VALUES >= 10].sum(), VALUES.size]


def test_ranges_are_signed_and_taken_as_they_are():
    kernel = ElementwiseKernel("int *z", "z[i + 4] = i * step + start + stop")
    z = gpuarray.zeros(8, np.int32)
    kernel(z, range=slice(2, -5, -3))
    assert z.get().tolist() == [9, 0, 0, 0, 0, 0, -9, 0]
    kernel(z, slice=slice(5, 2))
    assert z.get().sum() == 0


def test_scalars_are_converted():
    kernel = ElementwiseKernel(
        "double *z, float a, int64_t b, pycuda::complex<float> c, float2 d, bool e, half f",
        "z[i] = a + b + c.imag() + d.y + e + float(f)",
    )
    z = gpuarray.empty(1, "d")
    kernel(z, np.int8(1), np.array(20), 300j, gpuarray.vec.make_float2(0, 4000), 5, 0.5)
    assert z.get() == 4322.5


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"x": VALUES.astype("f")}, TypeError, r"`int \*x`: the array holds float32"),
        ({"x": VALUES[:5]}, ValueError, "up to 2999, but x has only 5"),
        ({"x": 3}, TypeError, "expected a GPUArray"),
        ({"a": 0.5}, TypeError, "`short a`"),
        ({"a": 1 << 15}, OverflowError, "does not fit"),
        ({"b": 1}, TypeError, "takes 3 arguments, but got 4"),
    ],
)
def test_arguments_are_checked(change, error, text):
    given = {"z": VALUES, "x": VALUES, "a": 1, **change}.values()
    with pytest.raises(error, match=text):
        ElementwiseKernel("int *z, int *x, short a", "z[i] = a * x[i]")(
            *(to_gpu(x) if isinstance(x, np.ndarray) else x for x in given)
        )


def test_what_a_call_refuses():
    z, kernel = to_gpu(VALUES), ElementwiseKernel("int *z", "z[i] = 1")
    with pytest.raises(RuntimeError, match="non-contiguous"):
        kernel(z[::2])
    with pytest.raises(ValueError, match="up to 3000"):
        kernel(z, range=slice(3001))
    with pytest.raises(TypeError, match="either range or slice"):
        kernel(z, range=slice(1), slice=slice(1))
    with pytest.raises(ValueError, match="name n is taken"):
        ElementwiseKernel("int *z, int n", "z[i] = n")(z, 1)
    with pytest.raises(ValueError, match="at least one array"):
        ElementwiseKernel("int a", "")(1)
    broken = ElementwiseKernel("int *z", "z[i] = missing")
    with pytest.raises(driver.CompileError, match="missing"):
        broken(z)


def test_tables_and_guarded_arrays_may_be_short():
    z, table = to_gpu(VALUES.view(np.uint32)), np.int32([5, 7])
    ElementwiseKernel("int *z, int *t", "z[i] = t[z[i] & 1]")(z, to_gpu(table))
    same(z, table[VALUES & 1].view(np.uint32))
    steps = gpuarray.empty(VALUES.size - 1, np.int32)
    kernel = ElementwiseKernel("int *x, int *d", "if (i < n - 1) d[i] = x[i + 1] - x[i]")
    kernel(to_gpu(VALUES), steps)
    same(steps, np.diff(VALUES))


@pytest.mark.parametrize(
    ("operation", "is_aliased", "is_wide", "expected"),
    [
        ("z[i] += a * x[ i ];", False, True, lambda x: 1 + 3 * x),
        ("z[i] = a * x[i]", True, True, lambda x: 3 * x),
        ("z[i] = 2; z[i] += x[i]", True, False, lambda x: 0 * x + 4),
        ("z[i]++; (void)x[i]", False, False, lambda x: 0 * x + 2),
        ("set((int&)z[i], x[i])", False, False, lambda x: x),
        ("z[i] = x[i] + i", False, False, lambda x: x + np.arange(x.size, dtype="i")),
    ],
)
def test_large_arrays_take_the_engine_where_that_is_safe(
    monkeypatch, operation, is_aliased, is_wide, expected
):
    monkeypatch.setattr(elementwise, "_LEAST_FOR_WIDE_ACCESS", 1000)
    preamble = "__device__ void set(int& to, int from) { to = from; }"
    kernel = ElementwiseKernel("int *z, int a, const int *x", operation, preamble=preamble)
    x = to_gpu(np.tile(VALUES, 2))
    z = x[: VALUES.size] if is_aliased else gpuarray.ones(VALUES.size, np.int32)
    kernel(z, 3, x)
    same(z, expected(VALUES))
    assert is_wide == (not kernel._functions)


def test_prepared_kernels():
    x = to_gpu(VALUES)
    z = gpuarray.empty_like(x)
    arguments = [tools.VectorArg(np.int32, "z"), tools.ScalarArg(np.int32, "a")]
    elementwise.get_elwise_kernel(arguments, "z[i] = a").prepared_call(
        z._grid, z._block, z.gpudata, 2, z.size
    )
    kernel, _ = elementwise.get_linear_combination_kernel([(False, "i", "i")] * 2, "i")
    kernel.prepared_call(z._grid, z._block, 3, x.gpudata, 5, z.gpudata, z.gpudata, z.size)
    same(z, 3 * VALUES + 10)
    for get, bounds in (
        (elementwise.get_elwise_module, [z.size]),
        (elementwise.get_elwise_range_module, [1, z.size, 2]),
    ):
        module = get(arguments, "z[i] = a", "assign")
        module.get_function("assign")(z, len(bounds), *bounds, block=(32, 1, 1))
    same(z, np.tile(np.int32([1, 3]), z.size // 2))


def test_reductions():
    x, pool, launches = to_gpu(VALUES), tools.DeviceMemoryPool(), []
    same(ReductionKernel(np.int32, 0, "a + b")(x[:0]), np.int32(0))

    def counted(launch):
        launches.append(launch)
        return launch

    weighted = ReductionKernel(np.int64, "0", "a + b", "w * x[i] * i + n", "short w, int *x")
    total = weighted(2, x, allocator=pool.allocate, kernel_wrapper=counted, stream=driver.Stream())
    same(total, (2 * VALUES * np.arange(x.size) + x.size).sum())
    assert (total.allocator, len(launches)) == (pool.allocate, 1)
    with pytest.raises(ValueError, match="one element of int64"):
        weighted(2, x, out=x)
    with pytest.raises(driver.CompileError, match="missing"):
        ReductionKernel(np.int32, 0, "missing")


def test_a_reduction_of_complex_numbers():
    host = (VALUES + 1j * VALUES[::-1]).astype("F")
    parameters = "pycuda::complex<float> *x, pycuda::complex<float> *y"
    inner = ReductionKernel("F", "0", "a + b", "conj(x[i]) * y[i]", parameters)
    out = gpuarray.empty(1, "F")
    assert inner(to_gpu(host), to_gpu(np.tile(host[::-1], 2)), out=out) is out
    same(out, [np.vdot(host, host[::-1])])


PICKS = np.int64([5, 0, 77])


@pytest.mark.parametrize(
    ("factory", "dtypes", "arrays", "expected"),
    [
        ("sum", ("l", "i"), [VALUES], VALUES.sum()),
        ("any", ("?", "i"), [VALUES], True),
        ("all", ("?", "i"), [VALUES], False),
        ("dot", (None, "i"), [VALUES, VALUES], VALUES @ VALUES),
        ("minmax", ("max", "i"), [VALUES - 99], VALUES.max() - 99),
        ("minmax", ("min", "d"), [VALUES + 99.0], VALUES.min() + 99.0),
        ("subset_sum", ("l", "l", "i"), [PICKS, VALUES], VALUES[PICKS].sum()),
        ("subset_dot", ("i", "l"), [PICKS, VALUES, VALUES], VALUES[PICKS] @ VALUES[PICKS]),
        ("subset_minmax", ("min", "i", "l"), [PICKS, VALUES], VALUES[PICKS].min()),
    ],
)
def test_reduction_factories(factory, dtypes, arrays, expected):
    same(getattr(reduction, f"get_{factory}_kernel")(*dtypes)(*map(to_gpu, arrays)), expected)


def test_scans():
    x = to_gpu(VALUES)
    highest = ExclusiveScanKernel(
        np.int32, "top(a, b)", -99, preamble="#define top(a, b) max(a, b)"
    )
    expected = np.maximum.accumulate(np.int32([-99, *VALUES[:-1]]))
    same(highest(x, "new"), expected)
    same(x, VALUES)
    assert highest(x) is x
    same(x, expected)
    z, host = gpuarray.empty(x.size, "D"), VALUES * (1 + 2j)
    assert InclusiveScanKernel("D", "a + b")(to_gpu(host), z, stream=driver.Stream()) is z
    same(z, host.cumsum())

    with pytest.raises(ValueError, match="neutral"):
        ExclusiveScanKernel(np.int32, "a + b")
    with pytest.raises(ValueError, match="1-d"):
        highest(x.reshape(2, -1))
    with pytest.raises(ValueError, match="the output"):
        highest(x, x[1:])
    with pytest.raises(TypeError, match="not of complex128"):
        highest(z)


def test_a_preamble_sees_the_same_threads_at_any_size():
    preamble = "__device__ int thread() { return blockIdx.x * blockDim.x + threadIdx.x; }"
    x = gpuarray.zeros(1 << 20, np.int32)
    ElementwiseKernel("int *x", "x[i] = thread()", preamble=preamble)(x)
    assert (x.get() == np.arange(x.size) % (x._grid[0] * x._block[0])).all()


def test_an_array_may_be_taken_as_its_components_or_be_unused():
    z, unused = gpuarray.to_gpu(np.complex64([1 + 2j, 3 + 4j])), gpuarray.zeros(1, np.int8)
    ElementwiseKernel("float *z, double *unused", "z[2 * i + 1] = 0")(z, unused)
    assert z.get().tolist() == [1, 3]


def test_a_reductions_index_is_unsigned():
    steps = "i - 1 < n ? (out_type)(x[i] - x[i - 1]) : 0"
    total = ReductionKernel(np.int64, "0", "a + b", steps, "int *x")
    assert total(gpuarray.to_gpu(np.int32([2, 5, 11]))).get() == 9
