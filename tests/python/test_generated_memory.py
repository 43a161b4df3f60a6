"""Every path through the generated kernels, under the CPU device's checks and compute-sanitizer."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln
from against_numpy import same, values


def both(shape, dtype="i4"):
    host = values(shape, dtype)
    return host, cukiln.asarray(host)


def compare(arrays, *functions):
    for function in functions:
        same(function(arrays[1]), function(arrays[0]))


def use_elementwise():
    compare(
        both(5003),
        lambda a: a + a,  # Whole packs, then a tail.
        lambda a: a[1:] + a[:-1],  # Packs beside elements that are not aligned for them.
        lambda a: a[:5000].reshape(-1, 8) + a[:8],
        lambda a: a[:5000].reshape(-1, 5).T.copy(),
        lambda a: a.astype("i1"),
        lambda a: a.take([5002, -5003]),
    )
    host, array = both(5003)
    for a in (host, array):
        a.put([5002, -5003], 9)
    same(
        cukiln.Elementwise("int x, int& y", "y = x + i")(array), host + np.arange(5003, dtype="i4")
    )


def use_reductions():
    compare(
        both(40_003),
        lambda a: a.max(),  # Several blocks, then their partial results.
        lambda a: a[3:].reshape(-1, 8).max(0),  # Interleaved teams.
        lambda a: a[:40_000].reshape(-1, 200).max(1),  # Several teams to a warp.
    )


def use_scans():
    compare(
        both(70 * 4096 + 3, "i8"),
        lambda a: a.cumsum(),  # Three groups of tiles.
        lambda a: a[:10_002].reshape(2, -1).cumsum(1),
        lambda a: a[:900].reshape(3, -1).cumsum(0),  # A thread to a row.
    )


def use_random_numbers():
    assert np.isfinite(cukiln.random.Generator(1).normal(size=5003, dtype="f4").numpy()).all()


def use_structs():
    source = "struct Odd { short a, b, c; };"
    add = "Odd{short(a.a + b.a), short(a.b + b.b), short(a.c + b.c)}"
    host, array = both((20_001, 3), "i2")
    odd = array.view("V6")[:, 0]
    total = cukiln.Reduction("Odd x", "x", "Odd", add, "Odd{}", preamble=source)(odd)
    same(total[None].view("i2"), host.sum(0, "i2"))
    running = cukiln.Scan("Odd", add, "Odd{}", preamble=source).exclusive(odd)
    same(running[:, None].view("i2"), host.cumsum(0, "i2") - host)


USES = [use_elementwise, use_reductions, use_scans, use_random_numbers, use_structs]


@pytest.mark.parametrize("use", USES)
def test_the_cpu_devices_checks_find_nothing(cpu_process, use):
    cpu_process(use, checked=True)


@pytest.mark.gpu_only
def test_compute_sanitizer_finds_nothing():
    sanitizer = shutil.which("compute-sanitizer") or pytest.skip("needs compute-sanitizer")
    for use in USES:  # This fills the disk cache, so the tools need not wait for the compiler.
        use()

    def failure(tool):
        flags = ["--error-exitcode", "1", "--show-backtrace", "device"]
        command = [sanitizer, "--tool", tool, *flags, sys.executable, __file__]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        return f"{tool}: {result.stdout[:4000]}{result.stderr}" if result.returncode else ""

    with ThreadPoolExecutor() as pool:
        failures = "".join(pool.map(failure, ["memcheck", "initcheck", "racecheck", "synccheck"]))
    assert not failures, failures


if __name__ == "__main__":
    for each in USES:
        each()
