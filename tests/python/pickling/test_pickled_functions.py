"""Fused functions, and cukiln's own, travel to another process."""

import pickle
import sys

import numpy as np
import pytest

import cukiln
from cukiln import sqrt

SCALE = 2.0
X = np.float32([0, 1, 4])


def call(function, *arguments, keywords=None):
    arguments = [cukiln.asarray(a) if isinstance(a, np.ndarray) else a for a in arguments]
    result = function(*arguments, **keywords or {})
    if isinstance(result, tuple):
        return [each.numpy().tolist() for each in result]
    return result.numpy().tolist()


@pytest.mark.parametrize("is_called_first", [False, True])
def test_a_fused_function_keeps_the_senders_globals(elsewhere, dumps, monkeypatch, is_called_first):
    fused = cukiln.fuse(lambda x: sqrt(x) * SCALE)
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 3.0)
    call(fused, X) if is_called_first else dumps(fused)
    monkeypatch.setattr(sys.modules[__name__], "SCALE", 5.0)
    assert elsewhere(call, dumps(fused), X) == call(fused, X) == [0, 3, 6]


@cukiln.fuse
def decorated(x, by=2, shift=0.5):
    return x * by + shift, x > 0


def use_every_way(fused):
    outer = cukiln.fuse(lambda x: fused(x + 1, 3)[0])
    firsts = call(fused, X), call(fused, X, 3), call(fused, X, keywords={"shift": 1})
    return [each[0] for each in firsts], firsts[0][1], call(outer, X)


def test_defaults_keywords_and_nesting(elsewhere, dumps):
    assert elsewhere(use_every_way, dumps(decorated)) == (
        [[0.5, 2.5, 8.5], [0.5, 3.5, 12.5], [1, 3, 9]],
        [False, True, True],
        [3.5, 6.5, 15.5],
    )
    assert decorated.__wrapped__.__qualname__ == "decorated"


def dtypes_and_bytes(fused):
    return [(a.dtype.str, a.numpy().tobytes()) for a in fused(cukiln.asarray(np.int8([1, 2])))]


def test_numbers_and_dtypes_arrive_exactly(elsewhere):
    @cukiln.fuse
    def mixed(x):
        y = x.astype(np.float16)
        y *= np.float64(0.1)
        return x - 3, x * np.int64(-(2**62)), x * 1j, y, y * -np.inf, y * -0.0, (x > 1) ^ True

    assert elsewhere(dtypes_and_bytes, pickle.dumps(mixed)) == dtypes_and_bytes(mixed)


def test_a_count_with_no_trace_is_refused_until_one_is_sent(elsewhere):
    total = cukiln.fuse(lambda *terms: sum(terms))
    many = (X, *[1] * 19)
    assert elsewhere(call, pickle.dumps(total), X, X, X) == [0, 3, 12]
    with pytest.raises(cukiln.ArgumentError, match=r"got 20.*before pickling"):
        elsewhere(call, pickle.dumps(total), *many)
    assert call(total, *many) == elsewhere(call, pickle.dumps(total), *many) == [19, 20, 23]


def test_what_cannot_be_traced_is_refused_in_the_sender():
    with pytest.raises(cukiln.ArgumentError, match="cannot branch"):
        pickle.dumps(cukiln.fuse(lambda x: x or 1))


def test_every_public_function_and_method_pickles_by_name(dumps):
    public = [getattr(cukiln, name) for name in cukiln.__all__]
    members = [each for kind in public if isinstance(kind, type) for each in vars(kind).values()]
    native = (type(cukiln.sum), type(cukiln.Array.sum))
    functions = [f for f in public + members if isinstance(f, native) and f.__name__[:1].isalpha()]
    assert len(functions) > 100
    assert [f for f in functions if pickle.loads(dumps(f)) is not f] == []
    assert b"_core" not in dumps(functions)


def test_functions_and_bound_methods_run_elsewhere(elsewhere, dumps):
    assert elsewhere(call, dumps(cukiln.sum), X) == 5
    assert elsewhere(call, dumps(cukiln.asarray(X).max)) == 4


@pytest.mark.parametrize("direction", [cukiln.In, cukiln.Out, cukiln.InOut])
def test_directions(direction, dumps):
    copy = pickle.loads(dumps(direction(X)))
    assert (type(copy), copy.array.tolist()) == (direction, [0, 1, 4])
