"""Elementwise operations, against NumPy's."""

import math
import operator
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cukiln
from against_numpy import (
    BFLOAT16,
    DTYPES,
    broadcastable,
    close,
    dtypes,
    pairs,
    same,
    sampled,
    shapes,
    values,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="older promotion"),
]

UNARY = """negative positive abs sign square conj real imag invert logical_not floor ceil trunc rint
isnan isinf isfinite sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan
sinh cosh tanh arcsinh arccosh arctanh""".split()  # noqa: SIM905
BINARY = """add subtract multiply divide floor_divide remainder fmod power minimum maximum arctan2
hypot copysign bitwise_and bitwise_or bitwise_xor left_shift right_shift logical_and logical_or
logical_xor equal not_equal less less_equal greater greater_equal""".split()  # noqa: SIM905
NOT_FOR_COMPLEX = {"rint", "exp2", "expm1", "log1p"}
NUMBERS = [True, 3, 2.5, 1j, np.int8(3), np.uint64(3), np.float32(2.5), np.float64(2.5)]


def outcome(function, *operands):
    """The result's dtype, or None if it is refused."""
    try:
        return function(*operands).dtype
    except TypeError:
        return None


def test_every_operation_gives_numpys_dtype():
    # Empty arrays need no kernel, so this can try every combination.
    arrays = [(np.empty(0, dtype), cukiln.empty(0, dtype)) for dtype in DTYPES]
    numbers = [(number, number) for number in NUMBERS]
    cases = [(name, [x]) for name in UNARY for x in arrays]
    cases += [(name, [x, y]) for name in BINARY for x in arrays for y in arrays + numbers]
    cases += [(name, [x, y]) for name in BINARY for x in numbers for y in arrays]
    cases += [("where", [arrays[0], x, y]) for x in arrays for y in arrays + numbers]
    wrong = []
    for name, operands in cases:
        host, device = zip(*operands, strict=True)
        expected = outcome(getattr(np, name), *host)
        if name in NOT_FOR_COMPLEX and host[0].dtype.kind == "c":
            expected = None
        if str(got := outcome(getattr(cukiln, name), *device)) != str(expected):
            wrong.append((name, host, got, expected))
    assert wrong == []


def edges(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        near = [0, 1, 2, 3, 7, 8, 31, 64, -1, -2, -7, limits.min, limits.max, limits.max - 1]
        return np.array([x for x in near if limits.min <= x <= limits.max], dtype)
    if dtype.kind == "c":
        parts = [-2.5, -0.5, 0.25, 3.0]
        return np.array([0, 2, np.nan] + [complex(x, y) for x in parts for y in parts], dtype)
    reals = [0.0, -0.0, 1, -1, 0.5, -0.3, 2, 3, -3, 2.5, -7.25, 11.1, np.inf, -np.inf, np.nan]
    return np.array(reals).astype(dtype)


@pytest.mark.parametrize("dtype", [*DTYPES, BFLOAT16], ids=str)
def test_every_operation_on_edge_values(dtype):
    x, y = (grid.ravel() for grid in np.meshgrid(edges(dtype), edges(dtype)))
    host_type = np.float32 if dtype == BFLOAT16 else dtype

    def call(library, name, x, y):
        if name == "power" and dtype.kind == "i":
            y = y & 63
        return getattr(library, name)(*([x] if name in UNARY else [x, y]))

    # Integers reach the functions of floats through a conversion that other tests cover.
    nothing = cukiln.empty(0, dtype)
    results = {name: outcome(call, cukiln, name, nothing, nothing) for name in UNARY + BINARY}
    names = [
        name
        for name, result in results.items()
        if result is not None
        and (dtype.kind not in "biu" or result.kind != "f" or name == "divide")
    ]
    together = cukiln.fuse(lambda x, y: [call(cukiln, name, x, y) for name in names])
    for name, got in zip(names, together(x, y), strict=True):
        expected = call(np, name, x.astype(host_type), y.astype(host_type))
        if dtype == BFLOAT16 and expected.dtype == np.float32:
            expected = expected.astype(dtype)
        try:
            close(got, expected, ulps=64 if dtype.kind == "c" else 8)
            if name in ("floor_divide", "remainder", "negative", "abs") and dtype.kind == "f":
                zero = expected == 0
                assert (np.signbit(got.numpy()) == np.signbit(expected))[zero].all()
        except AssertionError as error:
            raise AssertionError(name) from error


def test_complex_functions_do_not_overflow_on_the_way():
    z = np.complex64([1e25, -1e25 + 3e24j, 50 + 3e38j, 1 + 1e-30j, -1 - 0.5j])
    both = cukiln.fuse(lambda z: (cukiln.arctanh(z), cukiln.tanh(z)))(z)
    for got, function in zip(both, (np.arctanh, np.tanh), strict=True):
        close(got, function(z.astype("c16")).astype("c8"))


def test_erf():
    x = np.linspace(-3, 3, 25)
    close(cukiln.erf(x), [math.erf(value) for value in x])


@sampled(60)
@given(st.data(), shapes, dtypes, dtypes, st.sampled_from(["add", "multiply", "less", "maximum"]))
def test_any_layouts_and_dtypes(data, shape, x_type, y_type, name):
    x, device_x = data.draw(pairs(shape, x_type))
    y, device_y = data.draw(pairs(data.draw(broadcastable(shape)), y_type))
    expected = getattr(np, name)(y, x)
    if data.draw(st.booleans()):
        close(getattr(cukiln, name)(device_y, device_x), expected)
    else:
        _, out = data.draw(pairs(shape, expected.dtype))
        assert getattr(cukiln, name)(device_y, device_x, out=out) is out
        close(out, expected)


@pytest.mark.parametrize("source", [*DTYPES, BFLOAT16], ids=str)
@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
def test_conversions(source):
    targets = [*DTYPES, BFLOAT16]
    host = np.array([0, 1, 2.5, 0.75, 100.1, 127]).astype(source)
    for target, got in zip(
        targets, cukiln.fuse(lambda x: [x.astype(t) for t in targets])(host), strict=True
    ):
        same(got, (host.real if target == BFLOAT16 else host).astype(target))


OPERATORS = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()  # noqa: SIM905


@pytest.mark.parametrize("name", [*OPERATORS, "lt", "le", "eq", "ne", "gt", "ge"])
def test_operators_and_their_reflected_and_in_place_forms(name):
    host = np.arange(1, 7, dtype="f8" if name == "truediv" else "i4")
    array, function = cukiln.asarray(host), getattr(operator, f"__{name}__")
    same(function(3, array), function(3, host))
    if name in OPERATORS:
        in_place = getattr(operator, f"__i{name}__")
        assert in_place(array, 2) is array
        same(array, in_place(host, 2))


def test_unary_operators_and_numpy_on_the_left():
    host = values(5, "i4")
    array = cukiln.asarray(host)
    for function in (operator.neg, operator.pos, operator.invert, abs):
        same(function(array), function(host))
    same(host * array, host * host)
    same(np.float32(2) * array, np.float32(2) * host)
    same(array * host.tolist(), host * host.tolist())
    assert (array == None) is False  # noqa: E711
    with pytest.raises(TypeError):
        host += array


def test_integers_compare_exactly():
    signed, unsigned = np.int64([-1, 2**63 - 1, 5]), np.uint64([2**64 - 1, 2**63, 5])
    same(cukiln.asarray(signed) < cukiln.asarray(unsigned), [True, True, False])
    small = cukiln.asarray(np.uint8([0, 44, 255]))
    same(small == 300, [False] * 3)
    same(small > -1, [True] * 3)


def test_python_numbers_take_the_arrays_dtype():
    half = cukiln.asarray(np.float16([1, -2]))
    same(half * 0.1, np.float16([1, -2]) * 0.1)
    same(half * 1e9, np.float16([np.inf, -np.inf]))
    brain = cukiln.asarray([1, 3], "bfloat16")
    same(brain / 7, np.float32([1 / 7, 3 / 7]).astype(BFLOAT16))
    assert (brain[:0] + half[:0]).dtype == np.float32


def test_a_given_dtype_is_that_of_the_arithmetic_and_the_result():
    small = cukiln.asarray(np.int8([100, -7]))
    same(cukiln.multiply(small, small, dtype="i4"), np.int32([10000, 49]))
    same(cukiln.less(small, 0, dtype="f4"), np.float32([0, 1]))
    same(cukiln.divide(small, 2, out=small, dtype="i1"), np.int8([50, -3]))
    same(cukiln.where(small > 0, small, 0.5), [50, 0.5])


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a: a + a[:2], r"add: the shapes \(3,\) and \(2,\) cannot be broadcast"),
        (lambda a: a + 300, "add: 300 does not fit in int8"),
        (lambda a: a + 10**400, "too large"),
        (lambda a: a**-1, "negative power"),
        (lambda a: a.__itruediv__(2), "float64, which cannot be written to an array of int8"),
        (lambda a: a.__iadd__(a[:, None]), r"\(3, 3\) cannot be broadcast to \(3,\)"),
        (lambda a: cukiln.invert(1.5), "invert is not defined for float64"),
        (lambda a: cukiln.add(a, "1"), "add takes arrays and numbers, but got str"),
        (lambda a: cukiln.add(a, a, out=np.empty(3)), "out must be an Array"),
        (lambda a: a + cukiln.zeros(3, "i4,i4"), "no arithmetic on 8-byte record"),
    ],
)
def test_refusals_change_nothing(mistake, message):
    array = cukiln.asarray(np.int8([1, 2, 3]))
    with pytest.raises(cukiln.ArgumentError, match=message):
        mistake(array)
    same(array, np.int8([1, 2, 3]))


@pytest.mark.gpu_only
def test_arrays_work_on_their_own_device():
    ours = cukiln.arange(3)
    with cukiln.device("cpu"):
        theirs = cukiln.arange(3)
        assert (ours + np.arange(3)).device.is_gpu
    with pytest.raises(cukiln.ArgumentError, match="one array is on gpu:0 and another on cpu"):
        ours + theirs


def test_new_arrays():
    like = cukiln.empty((2, 3), "i2").T
    same(cukiln.ones((2, 0)), np.ones((2, 0)))
    same(cukiln.ones(3, "c8"), np.ones(3, "c8"))
    same(cukiln.full((2, 2), [1.5, 2]), np.full((2, 2), [1.5, 2]))
    same(cukiln.full((), -0.0, "f4").view("u4"), np.uint32(2**31))
    same(cukiln.zeros_like(like), np.zeros((3, 2), "i2"))
    same(cukiln.ones_like(like, "?"), np.ones((3, 2), "?"))
    same(cukiln.full_like(like, 7), np.full((3, 2), 7, "i2"))
    assert (cukiln.empty_like(like).shape, cukiln.empty_like(like).is_contiguous) == ((3, 2), True)


@pytest.mark.parametrize(
    "arguments",
    [(5000,), (0,), (3, -4), (9, -3, -4), (2**62, 2**62 + 5, 2), (0.1, 2, 0.3), (250, 256, 2, "u1"),
     (1, 4, 1, "f4"), (-3, 3, 0.5, "i8")],
)  # fmt: skip
def test_arange(arguments):
    same(cukiln.arange(*arguments), np.arange(*arguments))


def test_operations_do_not_wait_for_the_device(gate):
    array, random = cukiln.arange(40000, dtype="f4"), cukiln.random.Generator(1)
    indices = cukiln.arange(3)

    def work():
        noise = random.uniform(0, 0, 40000, "f4")
        return (array[::-1] + noise).cumsum().take(indices).sum() + array.max()

    expected = 3 * 39999 + 2 * 39998 + 39997 + 39999
    assert work().item() == expected  # A kernel's first use may wait.
    gate.hold()
    result = work()
    assert not cukiln.current_stream().is_done()
    gate.open()
    assert result.item() == expected


def test_threads_and_streams_share_no_scratch_memory():
    shared, results = cukiln.arange(20000), {}

    def work(k):
        with cukiln.Stream():
            totals = [(shared * k).cumsum().sum() for _ in range(10)]
            results[k] = {total.item() for total in totals}

    threads = [threading.Thread(target=work, args=(k,)) for k in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == {k: {(np.arange(20000) * k).cumsum().sum()} for k in range(4)}


@pytest.mark.gpu_only
def test_a_block_is_not_reused_while_another_stream_needs_it(gate):
    (cukiln.ones(100, "f4") + 1).numpy()
    maker, reader = cukiln.Stream(), cukiln.Stream()
    with maker:
        array = cukiln.ones(100, "f4")
    with reader:
        gate.hold()
        result = array + 1
    del array
    with maker:
        others = [cukiln.full(100, 9, "f4") for _ in range(20)]
    gate.open()
    same(result, np.full(100, 2, "f4"))
    assert len({other.address for other in others}) == 20


@pytest.mark.gpu_only
def test_more_than_32_bits_of_elements():
    count = 2**32 + 1001
    if cukiln.device().free_memory < 4 * count:
        pytest.skip("needs 16 GiB")
    array = cukiln.ones(count, "u1")
    array[-2:] += 4
    assert (array.sum().item(), array.max().item()) == (count + 8, 5)
    assert (array[::-1] + array)[-3:].numpy().tolist() == [2, 6, 6]
    assert array.take([count - 1, 2**32 - 1]).numpy().tolist() == [5, 1]
    assert array[1:].reshape(2, -1).T.sum(0).numpy().tolist() == [count // 2, count // 2 + 8]
    assert (array[1:].reshape(2, -1)[::-1] * 2)[0, -3:].numpy().tolist() == [2, 10, 10]
    array.put([2**32 + 1], 3)
    assert array[2**32 : 2**32 + 3].numpy().tolist() == [1, 3, 1]
    assert array.cumsum(out=array)[-1].item() == (count + 10) % 256

    cukiln.Elementwise("unsigned char& y", "y = (i >> 32) + 2 * (i == n - 1)")(array)
    assert array[2**32 - 1 : 2**32 + 1].numpy().tolist() == [0, 1]
    last = cukiln.Reduction("unsigned char x", "x == 3 ? i : 0", "long long", "max(a, b)", "0")
    assert last(array).item() == count - 1
    assert cukiln.concatenate([array, array[:1]])[-2:].numpy().tolist() == [3, 0]
