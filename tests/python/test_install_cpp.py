"""A C++ project outside the checkout, using cukiln by find_package and by add_subdirectory."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import cukiln
from source_package import ROOT, files_under, run, unpack_source_package

pytestmark = [pytest.mark.install, pytest.mark.timeout(1500)]

SCRIPTS = Path(sysconfig.get_path("scripts"))
PACKAGES = Path(sysconfig.get_path("platlib"))
CMAKE = SCRIPTS / "cmake"
NINJA = ("-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={SCRIPTS / 'ninja'}")


def write_project(folder, getting_cukiln):
    folder.mkdir()
    shutil.copy(ROOT / "examples/saxpy.cpp", folder)
    (folder / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.25)
        project(app LANGUAGES CXX)
        {getting_cukiln}
        add_executable(saxpy saxpy.cpp)
        target_link_libraries(saxpy PRIVATE cukiln::cukiln)
        file(GENERATE OUTPUT plugin.txt CONTENT $<TARGET_FILE:cukiln::onnxruntime>)""")
    return folder


def configuring(project, *options):
    return CMAKE, *NINJA, "-S", project, "-B", project / "build", *options


def install_and_move(folder):
    """Leaves nothing where it was built or installed."""
    (folder / "source").mkdir()
    source = unpack_source_package(folder / "source")
    # With the same compiler and the same relative paths, ccache has the objects of `make build`.
    (source / ".venv").symlink_to(sys.prefix)
    fmt = source / ".venv" / PACKAGES.relative_to(sys.prefix) / "cmeel.prefix"
    variables = {
        "CXX": sysconfig.get_config_var("CXX"),
        "CMAKE_CXX_COMPILER_LAUNCHER": shutil.which("ccache") or "",
        **os.environ,
        "CCACHE_BASEDIR": str(source),
        "CCACHE_SLOPPINESS": "pch_defines,time_macros",
    }
    build = source / "build/dev"
    run(CMAKE, *NINJA, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={fmt}", env=variables)
    run(CMAKE, "--build", build, env=variables)
    run(CMAKE, "--install", build, "--prefix", folder / "prefix")
    shutil.rmtree(source)
    return (folder / "prefix").rename(folder / "moved prefix")


def test_find_package(tmp_path):
    prefix = install_and_move(tmp_path)
    assert files_under(prefix / "include") == files_under(ROOT / "include")
    major, minor = map(int, cukiln.__version__.split(".")[:2])
    (library,) = prefix.rglob(f"libcukiln.so.{major}.{minor}")
    assert library.is_file()

    app = write_project(tmp_path / "app", f"find_package(cukiln {major}.{minor} REQUIRED)")
    run(*configuring(app, f"-DCMAKE_PREFIX_PATH={prefix}"))
    commands = run(CMAKE, "--build", app / "build", "--verbose").stdout
    assert re.findall(r' -(?:I|isystem) ?"?([^"]+)', commands) == [str(prefix / "include")]
    variables = {
        "CUKILN_DEVICE": cukiln.device().id,
        "CUKILN_CUDA_ROOT": str(PACKAGES / "nvidia/cu13"),
        "CUKILN_CACHE_DIR": str(tmp_path / "cache"),
    }
    assert run(app / "build/saxpy", env={**os.environ, **variables}).stdout == "y[999] = 1999\n"

    plugin = Path((app / "build/plugin.txt").read_text())
    assert plugin == library.with_name("libcukiln_onnxruntime.so")
    assert f"{library.name} => {library} " in run("ldd", plugin).stdout

    later = write_project(tmp_path / "later", f"find_package(cukiln {major}.{minor + 1} REQUIRED)")
    refused = subprocess.run(
        configuring(later, f"-DCMAKE_PREFIX_PATH={prefix}"),
        capture_output=True,
        text=True,
        check=False,
    )
    assert refused.returncode != 0
    assert f"version: {cukiln.__version__}" in refused.stderr


def test_add_subdirectory_leaves_the_parent_alone(tmp_path):
    app = write_project(tmp_path / "app", f'add_subdirectory("{ROOT}" cukiln)')
    build = app / "build"
    queries = build / ".cmake/api/v1/query"
    queries.mkdir(parents=True)
    (queries / "codemodel-v2").touch()
    # A parent that scikit-build-core builds has SKBUILD set, and still wants no bindings.
    options = ("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DSKBUILD=2")
    run(*configuring(app, f"-DCMAKE_PREFIX_PATH={PACKAGES / 'cmeel.prefix'}", *options))

    (model,) = build.glob(".cmake/api/v1/reply/codemodel-v2-*.json")
    (configuration,) = json.loads(model.read_text())["configurations"]
    targets = {target["name"] for target in configuration["targets"]}
    assert {name for name in targets if not name.startswith("cukiln_")} == {"saxpy", "cukiln"}

    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (build / "CMakeCache.txt").read_text(), re.M))
    assert cache["CMAKE_BUILD_TYPE"] == ""
    assert [name for name in cache if re.search("CUKILN|Python|fmt", name)] == ["CUKILN_INSTALL"]

    run(CMAKE, "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()

    commands = json.loads((build / "compile_commands.json").read_text())
    (own,) = (entry["command"] for entry in commands if entry["file"] == str(app / "saxpy.cpp"))
    flags = {word for word in own.split() if word.startswith("-")}
    assert flags - {"-c", "-o", "-std=gnu++20"} == {f"-I{ROOT / 'include'}"}
    # test_find_package builds the library, which here would miss ccache and take minutes.
    run(own, shell=True, cwd=build)
