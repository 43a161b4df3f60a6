"""The optional CMake target, from the source package to TensorRT's registry."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest
import tensorrt_sdk

from source_package import ROOT, run, unpack_source_package

pytestmark = [pytest.mark.install, pytest.mark.timeout(1500)]

TOOLS = ROOT / ".venv/bin"


def configuring(source, *options):
    (fmt,) = source.glob(".venv/lib/*/site-packages/cmeel.prefix")
    return (
        *(TOOLS / "cmake", "-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={TOOLS / 'ninja'}"),
        *(f"-DCMAKE_PREFIX_PATH={fmt}", "-DCUKILN_TENSORRT=ON", "-S", source, *options),
    )


def test_the_installed_library_loads(tmp_path, python):
    sdk, cuda = tensorrt_sdk.headers().parent, tensorrt_sdk.cuda_headers().parent
    (tmp_path / "source").mkdir()
    source = unpack_source_package(tmp_path / "source")
    # With the same compiler and the same relative paths, ccache has the objects of `make build`.
    (source / ".venv").symlink_to(TOOLS.parent)
    variables = {
        "CXX": sysconfig.get_config_var("CXX"),
        "CMAKE_CXX_COMPILER_LAUNCHER": shutil.which("ccache") or "",
        **os.environ,
        "CCACHE_BASEDIR": str(source),
    }
    build = source / "build/dev"
    options = ("-B", build, f"-DTENSORRT_ROOT={sdk}", f"-DCUDAToolkit_ROOT={cuda}")
    run(*configuring(source, *options), env=variables)
    assert "warning" not in run(TOOLS / "cmake", "--build", build, env=variables).stdout
    run(TOOLS / "cmake", "--install", build, "--prefix", tmp_path / "prefix")
    shutil.rmtree(source)

    (library,) = (tmp_path / "prefix").rglob("libcukiln_tensorrt.so")
    assert "nvinfer" not in run("ldd", library).stdout
    result = python(f"""
        import {tensorrt_sdk.NAME} as trt
        registry = trt.get_plugin_registry()
        registry.load_library({str(library)!r})
        creator = registry.get_creator("CustomGeluPlugin", "1")
        plugin = creator.create_plugin("gelu", None, trt.TensorRTPhase.BUILD)
        print(plugin.get_capability_interface(trt.PluginCapabilityType.CORE).plugin_name)
    """)
    assert (result.stdout, result.returncode) == ("CustomGeluPlugin\n", 0)


@pytest.mark.skipif(
    any(Path("/usr/include").glob("*/NvInferRuntime.h")), reason="the system has the headers"
)
def test_without_the_headers_it_says_what_to_set(tmp_path, monkeypatch):
    monkeypatch.delenv("TENSORRT_ROOT", raising=False)
    result = subprocess.run(
        configuring(ROOT, "-B", tmp_path), capture_output=True, text=True, check=False
    )
    assert result.returncode != 0
    assert "Set TENSORRT_ROOT to" in " ".join(result.stderr.split())
