"""Compiles CUDA C++ for the current context. NVRTC does the work, so `nvcc` is always ignored."""

import os
from collections.abc import Iterable
from pathlib import Path

from cukiln import _core
from cukiln.compat.pycuda import _native, _sources, driver
from cukiln.compat.pycuda._dynamic import DynamicModule, DynamicSourceModule
from cukiln.compat.pycuda._sources import CudaModule
from cukiln.compat.pycuda.driver import CompileError

__all__ = [
    "DEFAULT_NVCC_FLAGS",
    "CompileError",
    "CudaModule",
    "DynamicModule",
    "DynamicSourceModule",
    "SourceModule",
    "compile",
    "compile_plain",
    "get_nvcc_version",
    "preprocess_source",
]

DEFAULT_NVCC_FLAGS = os.environ.get("PYCUDA_DEFAULT_NVCC_FLAGS", "").split()
"""The options of a compile that is given none."""


class SourceModule(CudaModule):
    """Compiles a source and loads it.

    Unless `no_extern_c`, the source stands in an `extern "C"` block, if it compiles there. The
    device decides the architecture: `arch` and `code` matter only for a suffix, as in "sm_90a".
    """

    def __init__(
        self,
        source: str | bytes,
        nvcc: str = "nvcc",
        options: Iterable[str] | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: str | None = None,
        code: str | None = None,
        cache_dir: _sources.CacheFolder = None,
        include_dirs: Iterable[_sources.Folder] | None = None,
    ) -> None:
        prepared = _sources.prepare(
            source, options, keep, no_extern_c, arch, code, cache_dir, include_dirs
        )
        with _native.current_device():
            self.module = driver.Module(prepared.load())


def compile(
    source: str | bytes,
    nvcc: str = "nvcc",
    options: Iterable[str] | None = None,
    keep: bool = False,
    no_extern_c: bool = False,
    arch: str | None = None,
    code: str | None = None,
    cache_dir: _sources.CacheFolder = None,
    include_dirs: Iterable[_sources.Folder] | None = None,
    target: str = "cubin",
) -> bytes:
    """An image for `driver.module_from_buffer`: a "cubin", "ptx" or "fatbin".

    For the CPU device it is PTX, whatever the target.
    """
    return _sources.prepare(
        source, options, keep, no_extern_c, arch, code, cache_dir, include_dirs
    ).image(target)


def compile_plain(
    source: str | bytes,
    options: Iterable[str],
    keep: bool,
    nvcc: str,
    cache_dir: _sources.CacheFolder,
    target: str = "cubin",
) -> bytes:
    """As `compile`, with no `extern "C"` block, and no cache unless a folder is given."""
    return compile(source, nvcc, options, keep, True, cache_dir=cache_dir or False, target=target)


def preprocess_source(source: str | bytes, options: Iterable[str], nvcc: str) -> str:
    """The source as one text, with your headers in place and `-D` options as `#define`s.

    It changes when any of them does. Macros are not expanded, since NVRTC cannot stop there.
    """
    plain = _sources.plain_source(source, options)
    with plain.translating_errors():
        return _core._whole_text(plain).decode(errors="surrogateescape")


def get_nvcc_version(nvcc: str) -> str:
    """NVRTC's version, with the line that `nvcc --version` has: "..., release 13.0, V13.0.88"."""
    return f"nvrtc: NVIDIA's run-time compiler, used by cukiln\n{_core._compiler_release()}\n"


def _find_pycuda_include_path() -> str:
    """Libraries add it to `include_dirs`. PyCUDA's headers are built in, so any folder serves."""
    return str(Path(__file__).parent)
