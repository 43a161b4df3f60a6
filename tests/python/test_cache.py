"""The disk cache never gives a wrong kernel, and spares a new process the compiler."""

import os
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln

STORE = "__global__ void k(int* out) { *out = VALUE; }"

# Prints a kernel's, a template's and a variable's values, and whether NVRTC was loaded for them.
CHILD = """
    import pathlib, numpy as np, cukiln
    module = cukiln.compile('''
        __device__ int three = 3;
        __global__ void one(int* out) { out[0] = 1; }
        template <int N> __global__ void any(int* out) { out[1] = N; }''')
    out = np.zeros(2, np.int32)
    module["one"][1, 1](out)
    module["any<2>"][1, 1](out)
    compiled = "libnvrtc" in pathlib.Path("/proc/self/maps").read_text()
    print(*out, module.variable("three").numpy(), "compiled" if compiled else "cached")
"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("CUKILN_CACHE_DIR", str(folder))
    return folder


def entries(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def value_of(source, **keywords):
    out = np.zeros(1, np.int32)
    cukiln.compile(source, **keywords)["k"][1, 1](out)
    return out[0]


def test_eight_processes_share_a_cold_cache_and_a_ninth_loads_no_compiler(python, cache):
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(python, [CHILD] * 8):
            assert result.stdout.startswith("1 2 3 "), result.stderr
    assert len(entries(cache)) == 3
    assert python(CHILD).stdout == "1 2 3 cached\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: entry[: len(entry) // 2],
        lambda entry: b"",
        lambda entry: entry[:-200] + bytes([entry[-200] ^ 1]) + entry[-199:],
        lambda entry: entry.replace(b"cukiln cache", b"other format"),
    ],
    ids=["truncated", "empty", "one bit", "foreign"],
)
def test_a_damaged_entry_is_rebuilt(cache, damage):
    assert value_of(STORE, options=["-DVALUE=5"]) == 5
    [entry] = entries(cache)
    damaged = damage(entry.read_bytes())
    entry.write_bytes(damaged)
    assert value_of(STORE, options=["-DVALUE=5"]) == 5
    assert entry.read_bytes() != damaged


def test_an_entry_under_anothers_name_is_not_used(cache):
    value_of(STORE, options=["-DVALUE=1"])
    [first] = entries(cache)
    value_of(STORE, options=["-DVALUE=2"])
    [second] = set(entries(cache)) - {first}
    second.replace(first)
    assert value_of(STORE, options=["-DVALUE=1"]) == 1


@pytest.mark.parametrize(
    "directive",
    ["#include <inner.h>", '#include "outer.h"', '#define HEADER "inner.h"\n#include HEADER'],
    ids=["direct", "nested", "computed"],
)
def test_an_edited_header_gives_the_new_kernel(tmp_path, directive):
    (tmp_path / "outer.h").write_text('#include "inner.h"')
    for value in (1, 2):
        (tmp_path / "inner.h").write_text(f"#define VALUE {value}")
        assert value_of(f"{directive}\n{STORE}", include_dirs=[tmp_path]) == value


def test_an_edited_header_in_the_working_folder_gives_the_new_kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for value in (1, 2):
        (tmp_path / "here.h").write_text(f"#define VALUE {value}")
        assert value_of(f'#include "here.h"\n{STORE}') == value


def test_a_header_that_appears_is_noticed(tmp_path):
    source = f"#if __has_include(<new.h>)\n#define VALUE 2\n#else\n#define VALUE 1\n#endif\n{STORE}"
    assert value_of(source, include_dirs=[tmp_path]) == 1
    (tmp_path / "new.h").touch()
    assert value_of(source, include_dirs=[tmp_path]) == 2


def test_headers_in_memory_are_part_of_the_key():
    for value in (1, 2):
        assert (
            value_of(f"#include <v.h>\n{STORE}", headers={"v.h": f"#define VALUE {value}"}) == value
        )


def test_a_hit_keeps_the_signatures_and_warnings():
    source = "__global__ void k(const float* x) { int unused; }"
    cold, warm = cukiln.compile(source), cukiln.compile(source)
    assert "unused" in cold.log
    assert (warm.log, warm["k"].signature) == (cold.log, "k(const float* x)")


def test_entries_are_private(cache):
    cukiln.compile("")
    [entry] = entries(cache)
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (cache, entry.parent, entry)]
    assert modes == [0o700, 0o700, 0o600]


def test_an_unwritable_folder_only_means_no_cache(cache):
    cache.write_text("a file is in the way")
    assert value_of(STORE, options=["-DVALUE=9"]) == 9


def test_the_default_folder_follows_xdg(tmp_path, monkeypatch):
    monkeypatch.delenv("CUKILN_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    cukiln.compile("")
    assert len(entries(tmp_path / "xdg/cukiln")) == 1


def test_a_header_that_only_the_preprocessor_finds_is_never_stale(tmp_path):
    for value in (1, 2):
        (tmp_path / "v.h").write_text(f"__device__ int v = {value};")
        module = cukiln.compile('#include_next "v.h"', include_dirs=[tmp_path])
        assert module.variable("v").numpy() == value


def test_a_leading_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CUKILN_CACHE_DIR", "~/kernels")
    assert value_of(STORE, options=["-DVALUE=1"]) == 1
    assert len(entries(tmp_path / "home" / "kernels")) == len(entries(tmp_path)) == 1


# A limit on the size of files makes a write fail at that byte, or kills the writer there.
CUT_SHORT = """
    import resource, signal, numpy as np, cukiln
    out = np.zeros(1, np.int32)
    cukiln.synchronize()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.{reaction})
    for limit in {limits}:
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        cukiln.compile({source!r}, options=["-DVALUE=5"])["k"][1, 1](out)
        print(*out)
"""


@pytest.fixture
def entry(cache):
    """The entry that CUT_SHORT writes, and its bytes. The file is removed."""
    assert value_of(STORE, options=["-DVALUE=5"]) == 5
    [file] = entries(cache)
    whole = file.read_bytes()
    file.unlink()
    return file, whole


@pytest.mark.cpu_only
def test_a_full_disk_only_means_that_nothing_is_kept(python, cache, entry):
    limits = [0, 1, 100, len(entry[1]) - 1]
    result = python(CUT_SHORT.format(source=STORE, reaction="SIG_IGN", limits=limits))
    assert (result.stdout, result.stderr, result.returncode) == ("5\n" * 4, "", 0)
    assert entries(cache) == []


@pytest.mark.cpu_only
def test_a_kill_during_a_write_leaves_only_a_draft_which_goes_later(python, cache, entry):
    file, whole = entry
    limits = [0, 100, len(whole) - 1]
    for limit in limits:
        result = python(CUT_SHORT.format(source=STORE, reaction="SIG_DFL", limits=[limit]))
        assert result.returncode == -signal.SIGXFSZ
    assert not file.exists()
    young, *old = drafts = sorted(entries(cache), key=lambda draft: draft.stat().st_size)
    assert [draft.read_bytes() for draft in drafts] == [whole[:limit] for limit in limits]

    for draft in old:
        os.utime(draft, (time.time() - 2 * 3600,) * 2)
    assert value_of(STORE, options=["-DVALUE=5"]) == 5
    assert entries(cache) == [file, young]  # Its writer might still be at work.
    assert file.read_bytes() == whole
