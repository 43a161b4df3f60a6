"""The CPU device's other SIMD paths, which glibc's own switch selects in a new process."""

import platform
from pathlib import Path

import pytest

import cukiln

# From the best down, each with the features that must be off for it to be chosen.
PATHS = {"AVX-512": "", "AVX2": "-AVX512F", "portable": "-AVX512F,-AVX2,-FMA"}
TESTS = ["differential", "test_execution_random_programs.py"]


@pytest.mark.cpu_only
@pytest.mark.parametrize("path", PATHS)
def test_each_simd_path_matches_the_gpu(python, path):
    best = cukiln.device().name.rpartition("(")[2].rstrip(")")
    if list(PATHS).index(path) < list(PATHS).index(best):
        pytest.skip(f"this processor has no {path}")
    if path != best and platform.libc_ver()[0] != "glibc":
        pytest.skip("needs glibc to turn features off")
    tests = [str(Path(__file__).with_name(name)) for name in TESTS]
    child = python(
        f"""
        import cukiln, pytest
        assert cukiln.device().name.endswith("({path})"), cukiln.device().name
        raise SystemExit(pytest.main(["-q", "-p", "no:cacheprovider", *{tests}]))""",
        GLIBC_TUNABLES=f"glibc.cpu.hwcaps={PATHS[path]}",
    )
    assert child.returncode == 0, child.stdout + child.stderr
