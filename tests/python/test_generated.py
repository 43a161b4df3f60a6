"""fuse, users' own expressions, and random numbers."""

import gc
import itertools
import math
import os
import weakref
from pathlib import Path

import numpy as np
import pytest

import cukiln
from against_numpy import close, same, values


def cached_kernels():
    return {path for path in Path(os.environ["CUKILN_CACHE_DIR"]).rglob("*") if path.is_file()}


def test_fuse_traces_once_and_compiles_one_kernel():
    traces = []

    @cukiln.fuse
    def blend(a, x, y):
        """Mixes."""
        traces.append(1)
        return a * x + 3 * y - x * y

    x, y = values(5000, "f4"), values(5000, "f4", seed=1)
    arrays, before = (cukiln.asarray(x), cukiln.asarray(y)), cached_kernels()
    for a in (2.0, -0.5, 8.0):
        same(blend(a, *arrays), a * x + 3 * y - x * y)
    assert (len(traces), len(cached_kernels() - before)) == (1, 1)
    assert (blend.__name__, blend.__doc__) == ("blend", "Mixes.")


def test_fuse_has_the_dtypes_and_broadcasting_of_the_plain_function():
    def function(library, x, y, a, b=2):
        t = x * (a * b)
        t += 1
        return t, library.where(y > 0, library.sqrt(abs(y)), x), (x < y).astype("u1")

    inner = cukiln.fuse(lambda x, y, a, b=2: function(cukiln, x, y, a, b))
    outer = cukiln.fuse(lambda x, y, a: inner(x, y, a))
    x, y = values((40, 64), "f4"), values(64, "i2")
    for results in (outer(x, y, 0.25), inner(x, a=0.25, y=y)):
        for got, expected in zip(results, function(np, x, y, 0.25), strict=True):
            close(got, expected)


def test_fuse_keeps_pythons_meaning_of_operators():
    def function(x, wide, flag, a):
        total = x * (1 - flag) + x * (flag + flag) + x * (2 * (a > 0)) + (flag & (a < 0))
        total += wide
        return total

    x, wide = values(50, "f4"), values(50, "f8", seed=1)
    same(cukiln.fuse(function)(x, wide, True, 0.5), function(x, wide, True, 0.5))
    with pytest.raises(cukiln.ArgumentError, match="cannot be written to an array of int32"):
        cukiln.fuse(function)(x.astype("i4"), wide, True, 0.5)


def test_fuse_writes_over_its_arguments():
    host = np.arange(3000, dtype="i4")
    array = cukiln.asarray(host)
    swap = cukiln.fuse(lambda x, y: (y, x + y))
    outs = (array[:2000:2], array[1:2001:2])
    assert swap(array[:1000], array[1000:2000], out=outs)[1] is outs[1]
    host[:2000:2], host[1:2001:2] = host[1000:2000].copy(), host[:1000] + host[1000:2000]
    same(array, host)


def add_in_place(x):
    x += 1
    return x


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if x > 0 else -x, "cannot branch.*where"),
        (lambda x: max(x, 0), "cannot branch"),
        (lambda x: math.sqrt(x), "pass it to math"),
        (lambda x: x[0], "index it"),
        (lambda x: x + cukiln.ones(3), "Pass the array as an argument"),
        (lambda x: None, "must return"),
        (lambda x: "x", "but has str"),
        (add_in_place, "cannot change its argument"),
    ],
)
def test_what_cannot_be_fused_is_refused(function, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        cukiln.fuse(function)(cukiln.ones(3))


def test_traced_values_have_no_reductions_and_do_not_outlive_their_trace():
    with pytest.raises(AttributeError, match="one element at a time.*no sum"):
        cukiln.fuse(lambda x: x.sum())(1)
    kept = []
    cukiln.fuse(lambda x: kept.append(x) or x)(cukiln.empty(0))
    with pytest.raises(cukiln.ArgumentError, match="outside the call"):
        kept[0] + 1


def test_a_fused_function_in_a_cycle_is_collected():
    def function(x):
        return x

    function.fused = cukiln.fuse(function)
    alive = weakref.ref(function)
    del function
    gc.collect()
    assert alive() is None


@pytest.fixture(scope="module")
def axpy():
    return cukiln.Elementwise("float a, float x, float& y", "y += a * x  // in place", name="axpy")


def test_elementwise_takes_numbers_or_arrays_in_any_layout(axpy):
    x, y = values((50, 64), "f4"), values((64, 50), "f4", seed=1)
    array = cukiln.asarray(y)
    assert axpy(2, cukiln.asarray(x), array.T) is None
    axpy(cukiln.asarray(x[0]), 0.5, array.T)
    same(array, y + (2 * x + x[0] * 0.5).T)


def test_elementwise_indexes_whole_arrays_and_makes_its_outputs():
    slopes = cukiln.Elementwise(
        "const real* x, real& slope, long long& left",
        "slope = SCALE * difference(x, i); left = n - i;",
        preamble="\ufefftypedef double real;\r\n"
        "__device__ real difference(const real* x, long long i) { return x[i + 1] - x[i]; }",
        options=["-DSCALE=2"],
    )
    host = values(3000, "f8")
    slope, left = slopes(cukiln.asarray(host), size=2999)
    same(slope, 2 * np.diff(host))
    same(left, np.arange(2999, 0, -1))


def test_statements_may_have_their_own_i_and_n():
    host = values(5, "i4")
    scale = cukiln.Elementwise("int x, int& y", "int i = 2, n = 3; y = i * x + n")
    same(scale(cukiln.asarray(host)), 2 * host + 3)


def test_a_fault_gives_the_users_line(python):
    result = python(
        """
        import cukiln
        shift = cukiln.Elementwise("const int* x, int& y", "y = 0;\\ny += x[i + 1]", name="shift")
        shift(cukiln.zeros(4, "i4")).numpy()""",
        CUKILN_DEVICE="cpu",
    )
    assert "shift.body:2" in result.stderr
    assert "y += x[i + 1]" in result.stderr


def test_i_counts_in_c_order_whatever_the_layout():
    array = cukiln.empty((70, 30), "i4")
    cukiln.Elementwise("int& y, int n", "y = i + n")(array.T, 5)
    same(array.T, np.arange(2100, dtype="i4").reshape(30, 70) + 5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda a: (1, a.view("i4"), a), r"axpy, argument 2 \(float x\): expected.*float32"),
        (lambda a: ("1", a, a), "argument 1.*got str"),
        (lambda a: (1, a, 2), "argument 3: expected an Array"),
        (lambda a: (1, a, np.zeros(4, "f4")), "argument 3: expected an Array"),
        (lambda a: (1, a, a[:1]), r"the result has shape \(4,\), but out has \(1,\)"),
        (lambda a: (1, a, cukiln.broadcast_to(a, 4)), "read-only"),
        (lambda a: (1,), "takes 3 arguments, but got 1"),
        (lambda a: (1, 2), "the size must be given"),
        (lambda a: (1, a.numpy()), "Host values become one with asarray"),
    ],
)
def test_elementwise_checks_its_arguments(axpy, arguments, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        axpy(*arguments(cukiln.zeros(4, "f4")))


def test_mistakes_in_the_text_are_found_at_once():
    with pytest.raises(cukiln.CompileError, match=r'f\.body\(2\).*"z" is undefined'):
        cukiln.Elementwise("float& y", "y = 1;\ny = z", name="f")
    with pytest.raises(cukiln.CompileError, match=r'scan\.combine\(1\).*"c" is undefined'):
        cukiln.Scan("int", "a + c")
    with pytest.raises(cukiln.CompileError, match="needs a default constructor"):
        cukiln.Reduction("int x", "x", "P", "a", "0", preamble="struct P { __device__ P(int) {} };")
    with pytest.raises(cukiln.ArgumentError, match="outside any unnamed namespace"):
        cukiln.Scan("P", "a", preamble="namespace { struct P { int x; }; }")
    with pytest.raises(cukiln.ArgumentError, match="not a C identifier"):
        cukiln.Elementwise("float& y", "y = 1", name="f(); //")
    with pytest.raises(cukiln.ArgumentError, match="cannot be references"):
        cukiln.Reduction("float& y", "y", "float", "a + b", "0")


def test_reduction_along_axes_and_by_index():
    x, y = values((300, 70), "i4"), values(70, "i4", seed=1)
    distance = cukiln.Reduction("int x, int y", "abs(x - y)", "long long", "a + b", "0")
    arrays = cukiln.asarray(x), cukiln.asarray(y)
    same(distance(*arrays, axis=1, keepdims=True), abs(x - y).sum(1, keepdims=True))

    subset = cukiln.Reduction("const int* at, const int* x", "x[at[i]]", "int", "max(a, b)", "-9")
    places = np.flatnonzero(x < 2).astype("i4")
    same(subset(cukiln.asarray(places), arrays[0]), np.int32(1))
    same(subset(cukiln.asarray(places), arrays[0], size=0), np.int32(-9))


def test_reduction_to_a_struct():
    best = np.dtype([("value", "f4"), ("index", "i8")], align=True)
    argmax = cukiln.Reduction(
        "float x",
        "Best{x, i}",
        "Best",
        "b.value > a.value || (b.value == a.value && b.index < a.index) ? b : a",
        "Best{-INFINITY, 0}",
        preamble="struct Best { float value; long long index; };",
    )
    host = np.random.default_rng(0).integers(0, 9999, 100_000).astype("f4")
    result = argmax(cukiln.asarray(host), out=cukiln.empty((), best))
    assert result.item() == (host.max(), host.argmax())


@pytest.fixture(scope="module")
def compose():
    """Of affine maps, which do not commute. At 12 bytes, they fit no vector."""
    return cukiln.Scan(
        "Map",
        "Map{a.scale * b.scale, a.shift * b.scale + b.shift, a.count + b.count}",
        "Map{1, 0, 0}",
        preamble="struct Map { unsigned scale, shift, count; };",
    )


@pytest.mark.parametrize("count", [0, 1, 32, 33, 2561, 100_003])
def test_scans_keep_their_order(compose, count):
    host = np.ones(count, "u4,u4,u4")
    host["f0"], host["f1"] = np.random.default_rng(0).integers(0, 2**31, (2, count)) * 2 + 1

    def then(a, b):
        return a[0] * b[0] % 2**32, (a[1] * b[0] + b[1]) % 2**32, a[2] + b[2]

    totals = np.array(
        list(itertools.accumulate(host.tolist(), then, initial=(1, 0, 0))), host.dtype
    )
    array = cukiln.asarray(host)
    same(compose.inclusive(array), totals[1:])
    assert compose.exclusive(array, out=array) is array
    same(array, totals[:-1])


def test_an_inclusive_scan_needs_no_neutral_value():
    lowest = cukiln.Scan("short", "a < b ? a : b")
    host = np.random.default_rng(0).integers(1, 30_000, (2, 20_000)).astype("i2")
    same(lowest.inclusive(host, axis=1), np.minimum.accumulate(host, 1))
    with pytest.raises(cukiln.ArgumentError, match="needs a neutral value"):
        lowest.exclusive(host)
    with pytest.raises(cukiln.ArgumentError, match="int16"):
        lowest.inclusive(host.astype("f2"))


def test_random_bits_are_philoxs():
    # Random123's known answer for Philox4x32-10, with a key and a counter of zeros.
    first = cukiln.random.Generator(0).integers(0, 2**64, dtype="u8")
    assert first.item() == 0x6627E8D5_E169C58D


def test_random_numbers_follow_from_the_seed_and_the_call():
    def draws(seed, size):
        generator = cukiln.random.Generator(seed)
        return [generator.uniform(size=size, dtype="f4").numpy()[:1001] for _ in range(2)]

    first, second = draws(7, 1001)
    np.testing.assert_array_equal(draws(7, 50_000), [first, second])
    for other in (second, draws(8, 1001)[0], draws(None, 1001)[0]):
        assert abs(np.corrcoef(first, other)[0, 1]) < 0.25


def test_distributions():
    generator, count = cukiln.random.Generator(1), 50_000
    tolerance = 5 / math.sqrt(count)
    uniform = generator.uniform(2, 4, count, "f2").numpy()
    assert (uniform.min(), uniform.max()) == (2, np.nextafter(np.float16(4), np.float16(0)))
    assert uniform.mean(dtype="f8") == pytest.approx(3, abs=tolerance)
    normal = generator.normal(1, 2, (count // 2, 2)).numpy()
    assert (normal.mean(), normal.std()) == pytest.approx((1, 2), abs=2 * tolerance)
    assert (abs(normal - 1) < 2).mean() == pytest.approx(math.erf(0.5**0.5), abs=tolerance)
    shares = np.bincount(generator.integers(-3, 4, count, "i1").numpy() + 3) / count
    assert shares.tolist() == pytest.approx([1 / 7] * 7, abs=tolerance)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda g: g.uniform(1, 0), "not a finite range"),
        (lambda g: g.uniform(0, 1e6, dtype="f2"), "does not fit in float16"),
        (lambda g: g.uniform(-3e38, 3e38, dtype="f4"), "does not fit in float32"),
        (lambda g: g.normal(0, -1), "negative"),
        (lambda g: g.normal(dtype="i4"), "gives floats"),
        (lambda g: g.integers(3, 3), "less than high"),
        (lambda g: g.integers(257, dtype="u1"), "does not fit in uint8"),
        (lambda g: g.integers(2.5), "must be integers"),
        (lambda g: cukiln.random.Generator(-1), "a seed is from 0"),
    ],
)
def test_random_refusals(mistake, message):
    with pytest.raises(cukiln.ArgumentError, match=message):
        mistake(cukiln.random.Generator(0))
