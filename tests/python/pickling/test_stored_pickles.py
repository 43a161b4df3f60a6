"""A pickle is a stored format: old ones open, and newer or damaged ones are refused."""

import io
import pickle

import numpy as np
import pytest

import cukiln
from cukiln import _pickles
from cukiln._pickles.envelope import Contents

from .samples import STORED, samples

KINDS = sorted(_pickles._READERS)
X = np.float32([-1, 2])


def stored(kind):
    return (STORED / f"{kind}-1.pickle").read_bytes()


def result(launcher):
    launcher(out := np.zeros(1, np.int32))
    return out[0]


@pytest.mark.parametrize("kind", KINDS)
def test_version_1_still_opens(kind):
    use, expected = {
        "array": (
            lambda a: (a.numpy().tolist(), a.dtype.names, a.is_contiguous),
            ([[(1, 0.5)] * 3, [(2, 1.5)] * 3], ("a", "b"), False),
        ),
        "fault": (
            lambda e: (str(e), isinstance(e, IndexError), isinstance(e, cukiln.KernelFault)),
            ("too far", True, True),
        ),
        "fused": (lambda f: f(cukiln.asarray(X)).numpy().tolist(), [1.5, 3.5]),
        "generator": (lambda f: f(cukiln.asarray(X)).numpy().tolist(), [-3, 6]),
        "kernel": (lambda k: (k.name, result(k[1, 1])), ("times<2>", 8)),
        "launcher": (lambda go: (go.grid, go.block, result(go)), ((2, 1, 1), (1, 3, 1), 7)),
        "module": (lambda m: result(m["plain"][1, 1]), 34),
        "operator": (lambda op: op(X).tolist(), [-2, 4]),
        "python-kernel": (lambda k: result(k[1, 1]), 309),
    }[kind]
    assert use(pickle.loads(stored(kind))) == expected


class NameCollector(pickle.Unpickler):
    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.names = set()

    def find_class(self, module, name):
        self.names.add(f"{module}.{name}")
        return super().find_class(module, name)


@pytest.fixture(scope="module")
def fresh():
    return samples()


def test_one_function_is_all_that_a_pickle_names(fresh):
    assert sorted(fresh) == KINDS
    (collector := NameCollector(pickle.dumps(fresh))).load()
    assert collector.names == {"cukiln._pickles.load"}


def test_code_opens_with_no_device_and_no_toolkit(python, tmp_path):
    files = [
        str(STORED / f"{kind}-1.pickle") for kind in KINDS if kind not in ("array", "generator")
    ]
    opened = python(
        f"""
        import pickle, cukiln
        every = [pickle.load(open(file, "rb")) for file in {files!r}]
        print(len(pickle.loads(pickle.dumps(every))), every[2])
        cukiln.device()""",
        CUKILN_DEVICE="none of them",
        CUKILN_CUDA_ROOT=tmp_path,
    )
    assert opened.stdout == "7 <Kernel times<2>(int* out)>\n", opened.stderr
    assert "SetupError" in opened.stderr


@pytest.mark.parametrize("kind", KINDS)
def test_newer_and_damaged_ones_are_refused(kind):
    data, header = stored(kind), f"cukiln {kind} ".encode()
    with pytest.raises(pickle.UnpicklingError, match="format 2, which needs a later cukiln"):
        pickle.loads(data.replace(header + b"1", header + b"2"))
    with pytest.raises(pickle.UnpicklingError, match="not a header"):
        pickle.loads(data.replace(header + b"1", header + b"x"))

    load, (header, checksum, text, blobs, *objects) = pickle.loads(data).__reduce_ex__(4)[:2]
    spoiled = [(text + " ", blobs), (text, (*blobs, b"")), (text, None), (None, blobs)]
    if blobs:
        last = blobs[-1]
        spoiled.append((text, (*blobs[:-1], last[:-1] + bytes([sum(last[-1:]) ^ 1]))))
    for parts in spoiled:
        with pytest.raises(pickle.UnpicklingError, match=f"{kind} is damaged"):
            load(header, checksum, *parts, *objects)


def test_errors_come_back_as_dask_sends_them(python):
    pytest.importorskip("tblib")
    sent = python(f"""
        import pickle, cukiln, tblib.pickling_support
        errors = [kind("why") for kind in [cukiln.Error, *cukiln.Error.__subclasses__()]]
        for error in [*errors, pickle.loads({stored("fault")!r})]:
            tblib.pickling_support.install(error)
            back = pickle.loads(pickle.dumps(error))
            assert (type(back), back.args) == (type(error), error.args)
        print(len(errors))""")
    assert sent.stdout == "7\n", sent.stderr


def test_a_kind_that_is_yet_to_come_is_refused():
    with pytest.raises(pickle.UnpicklingError, match="needs a later cukiln"):
        _pickles.load("cukiln texture 1")


def test_a_modules_fields_are_checked_even_under_a_good_checksum(fresh):
    fields = fresh["module"].__reduce_ex__(4)[1][3]

    def opens(changed, identity):
        load, arguments = _pickles.reduced(Contents("module", identity, changed))
        try:
            load(*arguments)
        except pickle.UnpicklingError:
            return False
        return True

    assert opens(fields, "whole")
    assert not opens([*fields, b""], "longer")
    assert not any(opens(fields[:size], "shorter") for size in range(len(fields)))
    counts = [i for i, field in enumerate(fields) if field.isdigit()]
    assert counts
    for i in counts:
        for wrong in (b"-1", b"9" * 18, b"9" * 30, b""):
            assert not opens([*fields[:i], wrong, *fields[i + 1 :]], "miscounted")


def token_of(values):
    from dask.tokenize import tokenize

    kinds = [kind for kind in KINDS if kind in values and kind != "fault"]
    return {kind: tokenize(values[kind], ensure_deterministic=True) for kind in kinds}


def test_dask_knows_a_thing_by_one_token_everywhere(fresh, elsewhere):
    pytest.importorskip("dask")
    tokens = token_of(fresh)
    assert tokens == token_of(fresh) == elsewhere(token_of, pickle.dumps(fresh))
    assert len(set(tokens.values())) == len(tokens)
    # Those that are made again differ only if they can have variables of their own.
    again = token_of(samples())
    assert [kind for kind in tokens if tokens[kind] == again[kind]] == ["array", "operator"]
    changed = token_of({"array": fresh["array"][::-1]})
    assert changed["array"] != tokens["array"]
