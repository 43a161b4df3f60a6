"""A user's first minutes: `pip install`, then `cukiln demo`, on a machine with nothing else."""

import os
import re
import shutil
import sys
import zipfile

import pytest

from source_package import ROOT, files_under, run, unpack_source_package

pytestmark = [pytest.mark.install, pytest.mark.timeout(1500)]

# What the Makefile has from conda-forge comes first.
TOOLS = os.pathsep.join([str(ROOT / "build/tools/bin"), os.environ["PATH"]])
HAS_STABLE_ABI = sys.version_info >= (3, 12)

PYTHON_KERNEL = """
import numpy as np
from cukiln import cuda

@cuda.jit
def square(values):
    values[cuda.grid(1)] **= 2

values = np.arange(4)
square[1, 4](values)
print(*values)
"""

# ccache knows a header by its path, so this gives pip's environment the name that `make` uses.
# It still reads the clone's sources and pip's headers, and compiles whatever differs.
LAUNCHER = r"""#!/usr/bin/env bash
export CCACHE_BASEDIR=${PWD%/build/dev}
for argument; do
  if [[ $argument =~ ^(/.*/pip-build-env-.*)/lib/python[^/]*/site-packages/ ]]; then
    ln -sfn "${BASH_REMATCH[1]}" "$CCACHE_BASEDIR/.venv"
    exec ccache "${@/#"${BASH_REMATCH[1]}"/"$CCACHE_BASEDIR/.venv"}"
  fi
done
exec ccache "$@"
"""


@pytest.fixture
def _cached_objects(tmp_path, monkeypatch):
    """Lets pip's build take from ccache, if it is there, what `make build` has compiled."""
    if shutil.which("ccache"):
        launcher = tmp_path / "launcher"
        launcher.write_text(LAUNCHER)
        launcher.chmod(0o755)
        monkeypatch.setenv("CMAKE_CXX_COMPILER_LAUNCHER", str(launcher))
        monkeypatch.setenv("CCACHE_SLOPPINESS", "pch_defines,time_macros")
        monkeypatch.setenv("SKBUILD_BUILD_DIR", "build/dev")


def install_and_use(requirement, folder, python=sys.executable):
    scripts = folder / "environment" / "bin"
    run(python, "-m", "venv", scripts.parent)
    run(scripts / "pip", "install", requirement, cwd=folder)

    bare = {"PATH": "", "HOME": str(folder), "CUDA_VISIBLE_DEVICES": ""}
    demo = run(scripts / "cukiln", "demo", cwd=folder, env=bare)
    assert "Device    cpu" in demo.stdout
    assert (folder / "mandelbrot.png").stat().st_size > 0

    (folder / "square.py").write_text(PYTHON_KERNEL)
    assert run(scripts / "python", "square.py", cwd=folder, env=bare).stdout == "0 1 4 9\n"

    show_compiler = """if True:
        import cukiln
        cukiln.compile("#include <cuda/std/array>")
        print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "nvrtc" in line})"""
    loaded = run(scripts / "python", "-c", show_compiler, cwd=folder, env=bare).stdout.split()
    assert os.path.commonpath([*loaded, scripts]) == str(scripts.parent)

    show_libraries = """if True:
        import ctypes, cukiln.engines
        ctypes.CDLL(cukiln.engines.ort_library()).RegisterCustomOps
        print(*{line.split(None, 5)[5] for line in open("/proc/self/maps") if "libcukiln" in line})
        """
    loaded = run(scripts / "python", "-c", show_libraries, cwd=folder, env=bare).stdout.split()
    assert len(loaded) == 2  # The plugin has brought no second runtime.


def commit_and_give_url(folder):
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=folder)
    return f"git+{folder.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=folder).stdout.strip()}"


def repair(wheel, folder):
    if not shutil.which("patchelf", path=TOOLS):
        pytest.skip("`pip install` works, but repairing its wheel needs patchelf")
    auditwheel = (sys.executable, "-m", "auditwheel")
    run(*auditwheel, "repair", "--wheel-dir", folder, wheel, env={**os.environ, "PATH": TOOLS})
    (repaired,) = folder.glob("*.whl")
    return repaired


def check_tags_and_contents(wheel, source):
    own = f"cp3{sys.version_info.minor}"
    tags, suffix = ("cp312-abi3", "abi3") if HAS_STABLE_ABI else (f"{own}-{own}", "cpython-[^.]+")
    assert re.fullmatch(rf"cukiln-[\d.]+-{tags}-manylinux_2_\d+_\w+\.whl", wheel.name)

    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if not re.search(r"\.dist-info/|/$", name)}
    package = files_under(source / "python")
    assert package <= names
    # Whatever auditwheel had grafted in would be among these.
    built = " ".join(sorted(names - package))
    libraries = r"cukiln/libcukiln\.so cukiln/libcukiln_onnxruntime\.so"
    assert re.fullmatch(rf"cukiln/_core\.{suffix}\.so {libraries}", built)


def test_the_source_package_is_the_repository_without_its_dot_files(tmp_path):
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    tracked = {name for name in listed.stdout.split("\0") if (ROOT / name).is_file()}
    expected = {name for name in tracked if not name.startswith(".")} | {"PKG-INFO"}
    assert files_under(unpack_source_package(tmp_path)) == expected


@pytest.mark.usefixtures("_cached_objects")
def test_from_a_git_url_and_then_from_its_portable_wheel(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp
    # pip keeps what it builds from a commit, so both installs share one build.
    monkeypatch.setenv("PIP_CACHE_DIR", str(cache := folder("pip")))
    monkeypatch.delenv("PIP_NO_CACHE_DIR", raising=False)
    source = unpack_source_package(folder("source"))
    install_and_use(commit_and_give_url(source), folder("git"))

    (built,) = cache.rglob("cukiln-*.whl")
    wheel = repair(built, folder("repaired"))
    check_tags_and_contents(wheel, source)
    python = sys.executable
    if HAS_STABLE_ABI:
        run(sys.executable, "-m", "abi3audit", "--strict", wheel)
        python = shutil.which("python3.13", path=ROOT / "build/tools/bin") or python
    install_and_use(wheel, folder("wheel"), python)
