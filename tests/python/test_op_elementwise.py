"""Operators that are one expression, the ready-made ones among them."""

import math
import re

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import cukiln
from operator_cases import make_blend

BLEND = make_blend(dtypes=["float32", "float16", "int8", "int64"])
RANDOM = np.random.default_rng(0)


def small_integers(shape, dtype):
    return RANDOM.integers(-9, 9, shape).astype(dtype)


# Those with thousands of elements have whole tiles, which move 16 bytes at a time if they can.
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8", "int64"])
@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((), ()),
        ((0, 3), (3,)),
        ((20001,), (20001,)),
        ((20001,), ()),
        ((300, 64), (64,)),
        ((300, 63), (63,)),
        ((300, 1), (1, 64)),
        ((5, 7, 20, 32), (7, 1, 1)),
        ((5, 1, 20, 32), (7, 1, 32)),
    ],
)
def test_inputs_are_broadcast(a, b, dtype):
    a, b = small_integers(a, dtype), small_integers(b, dtype)
    np.testing.assert_array_equal(BLEND(a, b, shift=3), a * b + 3, strict=True)


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[1:],
        lambda x: x[:, 1:65],
        lambda x: x[:, 8:72],
        lambda x: x[::-1, :64],
        lambda x: x[:, ::-1],
        lambda x: x.T,
        lambda x: x.reshape(-1)[1:],
        lambda x: x.reshape(-1)[: 200 * 66].reshape(200, 66)[:, :64],
    ],
)
def test_views_are_read_where_they_lie(view):
    host = small_integers((200, 80), "float32")
    x = view(cukiln.asarray(host))
    np.testing.assert_array_equal(BLEND(x, x).numpy(), view(host) ** 2)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=6, max_side=5), st.randoms())
def test_any_shapes_in_any_order(shapes, random):
    hosts, arrays = [], []
    for shape in shapes.input_shapes:
        order = random.sample(range(len(shape)), len(shape))
        host = small_integers([shape[order.index(axis)] for axis in range(len(shape))], "float32")
        hosts.append(host.transpose(order))
        arrays.append(cukiln.asarray(host).transpose(order))
    np.testing.assert_array_equal(BLEND(*arrays).numpy(), hosts[0] * hosts[1], strict=True)


def test_too_many_axes_are_refused():
    with pytest.raises(cukiln.ArgumentError, match="leave 10 axes that cannot be merged"):
        BLEND(np.ones((2, 1) * 5, "float32"), np.ones((1, 2) * 5, "float32"))


def test_sixteen_bit_floats_are_computed_in_float():
    x = np.array([300.0], "float16")  # Its square is beyond float16.
    assert BLEND(x, x, shift=-89999.0) == 1


def test_integer_and_boolean_attributes_keep_all_their_bits():
    op = cukiln.Op.elementwise(
        "offset", "up ? x + by : x - by", attributes={"by": int, "up": True}, dtypes=["int64"]
    )
    assert op(np.int64(1), by=2**60 + 1) == 2**60 + 2
    assert op(np.int64(1), by=np.int8(3), up=np.False_) == -2


def test_the_backward_operator_takes_only_what_the_derivatives_name():
    op = cukiln.Op.elementwise(
        "grow", "twice(exp(x)) + y", inputs=["x", "y"], derivatives={"x": "result - y", "y": "1"},
        preamble="template <class T> __device__ T twice(T x) { return 2 * x; }",
    )  # fmt: skip
    assert "(grad_result: T[...], result: T[...], y: T[...])" in repr(op.backward)
    x, y, grad = RANDOM.normal(size=(3, 10))
    by_x, by_y = op.backward(grad, op(x, y), y)
    np.testing.assert_allclose(by_x, grad * 2 * np.exp(x))
    np.testing.assert_array_equal(by_y, grad)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"derivatives": {"c": "1"}}, 'a derivative by "c", but the inputs are a, b.'),
        ({"inputs": ["a", "b) { evil("]}, "is not a name"),
        ({"inputs": ["a", "b", "result"]}, "the name result is given to two things"),
        ({"derivatives": {"a": "b // 2"}}, "the derivative by a has //, which in C++ starts"),
        ({"inputs": "ab"}, "inputs must be a list"),
    ],
)
def test_a_bad_definition_names_its_cause(changes, message):
    with pytest.raises(cukiln.ArgumentError, match=re.escape(message)):
        make_blend(**changes)


def test_a_compile_error_points_into_the_expression():
    op = cukiln.Op.elementwise("typo", "x +\n sine(x)")
    with pytest.raises(cukiln.CompileError, match=r'typo expression\(2\).*"sine"'):
        op(np.ones(1))


def exact_gelu(x, approximate):
    x = x.astype("float64")
    if approximate == "none":
        return x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2
    with np.errstate(over="ignore"):
        return x / (1 + np.exp(-2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_gelu_of_every_16_bit_number_is_rounded_to_a_neighbour(dtype, approximate):
    x = np.arange(2**16, dtype="uint16").view(dtype)
    with np.errstate(invalid="ignore"):
        x = x[np.isfinite(x)]
    exact = exact_gelu(x, approximate)
    half_step = np.abs(exact) * float(ml_dtypes.finfo(dtype).eps) / 2
    error = np.abs(cukiln.ops.gelu(x, approximate=approximate).astype("float64") - exact)
    least = 3e-8 if dtype is np.float16 else 1e-10  # Half of float16's smallest; the far tail.
    assert np.all(error <= np.maximum(1.02 * half_step, least))


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize(("dtype", "error"), [("float32", 5e-7), ("float64", 1e-15)])
def test_gelu_with_a_bias(dtype, error, approximate):
    x, bias = 3 * RANDOM.normal(size=(100, 48)).astype(dtype), RANDOM.normal(size=48).astype(dtype)
    y = cukiln.ops.gelu(x, bias, approximate)
    np.testing.assert_allclose(y, exact_gelu(x + bias, approximate), rtol=error, atol=error)


@pytest.mark.parametrize("approximate", ["none", "tanh"])
@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_gelu_keeps_infinity_and_nan(dtype, approximate):
    y = cukiln.ops.gelu(np.array([np.inf, np.nan, 0], dtype), approximate=approximate)
    np.testing.assert_array_equal(y, [np.inf, np.nan, 0])


def test_gelu_refuses_what_it_cannot_take():
    x = np.ones((2, 3), "float32")
    with pytest.raises(cukiln.ArgumentError, match="but got 'erf'"):
        cukiln.ops.gelu(x, approximate="erf")
    with pytest.raises(cukiln.ArgumentError, match="Write approximate='tanh'"):
        cukiln.ops.gelu(x, "tanh")
    with pytest.raises(cukiln.ArgumentError, match="bias must be float32, as x is, but is float64"):
        cukiln.ops.gelu(x, np.ones(3))
    with pytest.raises(cukiln.ArgumentError, match=r"\(2, 3\) and \(2,\) cannot be broadcast"):
        cukiln.ops.gelu(x, x[:, 0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_add_scalar(dtype):
    x = RANDOM.normal(size=(3, 1000)).astype(dtype)
    np.testing.assert_array_equal(cukiln.ops.add_scalar(x, 0.1), x + 0.1, strict=True)
