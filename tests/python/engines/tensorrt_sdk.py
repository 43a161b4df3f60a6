"""The installed TensorRT, and the C++ that tests compile against the headers in TENSORRT_ROOT."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[3]
NAME = "tensorrt" if importlib.util.find_spec("tensorrt") else "tensorrt_lean"


def package():
    return pytest.importorskip(NAME, reason="needs TensorRT: pip install tensorrt-lean")


def plugin_library():
    sources = sorted((REPOSITORY / "plugins/tensorrt").glob("*.cpp"))
    return _compile("libcukiln_tensorrt.so", "-shared", "-fvisibility=hidden", *sources)


def caller():
    source = REPOSITORY / "tests/cpp/tensorrt/caller.cpp"
    return _compile("libcaller.so", "-shared", source, *_linking("libnvinfer(_lean)?"))


def program():
    source = REPOSITORY / "tests/cpp/tensorrt/program.cpp"
    return _compile("program", source, *_linking("libnvinfer(_lean)?"))


def headers():
    if not (root := os.environ.get("TENSORRT_ROOT")):
        pytest.skip("needs TensorRT's C++ headers: set TENSORRT_ROOT to its SDK")
    include = Path(root, "include")
    versions = (include / "NvInferVersion.h").read_text()
    major = re.search(r"#define (?:TRT_MAJOR_ENTERPRISE|NV_TENSORRT_MAJOR) (\d+)", versions)[1]
    installed = package().__version__
    assert installed.startswith(f"{major}."), f"{root} is not for TensorRT {installed}"
    return include


def cuda_headers():
    wheels = importlib.util.find_spec("nvidia")
    roots = [Path(folder, "cu13") for folder in wheels.submodule_search_locations] if wheels else []
    nvcc = Path(shutil.which("nvcc") or "/usr/local/cuda/bin/nvcc")
    for root in [*roots, nvcc.resolve().parents[1]]:
        if all((root / "include" / name).exists() for name in ("cuda_runtime_api.h", "crt")):
            return root / "include"
    pytest.skip("needs the CUDA runtime's headers")


def _linking(library):
    """The options for linking a library that this process has loaded."""
    headers()
    path = re.search(rf"/.*/{library}\.so.*", Path("/proc/self/maps").read_text())[0]
    return path, f"-Wl,-rpath,{Path(path).parent}"


@functools.cache
def _folder():
    return tempfile.TemporaryDirectory(prefix="cukiln-tensorrt-")


@functools.cache
def _compile(name, *arguments):
    made = Path(_folder().name, name)
    command = [os.environ.get("CXX", "c++"), "-std=c++20", "-fPIC", "-Wall", "-Wextra", "-Werror"]
    command += ["-isystem", headers(), "-isystem", cuda_headers(), "-Wl,--no-undefined"]
    command += ["-I", REPOSITORY / "include", "-I", REPOSITORY / "src", "-o", made]
    subprocess.run([*command, *arguments, *_linking("libcukiln")], check=True)
    return made
