"""Modules that are linked from several parts, or whose kernels launch kernels."""

import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from cukiln._core import _LinkInput

from . import _native, _sources, driver
from ._modules import MessageHandler

if TYPE_CHECKING:
    from typing_extensions import Self


class DynamicModule(_sources.CudaModule):
    """Takes sources and ready-made code, and has functions once `link` is called."""

    def __init__(
        self,
        nvcc: str = "nvcc",
        link_options: Iterable[tuple[int, int]] | None = None,
        keep: bool = False,
        no_extern_c: bool = False,
        arch: str | None = None,
        code: str | None = None,
        cache_dir: _sources.CacheFolder = None,
        include_dirs: Iterable[_sources.Folder] | None = None,
        message_handler: MessageHandler | None = None,
        log_verbose: bool = False,
        cuda_libdir: _sources.Folder | None = None,
    ) -> None:
        self._prepare = partial(
            _sources.prepare,
            keep=keep,
            no_extern_c=no_extern_c,
            arch=arch,
            code=code,
            cache_dir=cache_dir,
            include_dirs=include_dirs,
        )
        self._library_folder = cuda_libdir
        self._linker = driver.Linker(message_handler, link_options, log_verbose)
        self._linker._options += _sources._cache_options(cache_dir)

    def add_source(
        self,
        source: str | bytes,
        nvcc_options: Iterable[str] | None = None,
        name: str = "kernel.ptx",
    ) -> "Self":
        """Messages call the source `name`, with the suffix .cu."""
        prepared = self._prepare(source, nvcc_options).with_options(
            "-rdc=true", "--cukiln-assemble"
        )
        if not driver.CUDA_DEBUGGING:  # A debugger needs the name of the file that is kept.
            prepared = prepared._replace(name=f"{Path(name).stem}.cu")
        prepared.image("cubin")  # Its errors are raised here, and the link finds it in the cache.
        self._linker._inputs.append(_LinkInput(prepared.text, **prepared.keywords))
        return self

    def add_data(self, data: bytes | str, input_type: int, name: str = "unknown") -> "Self":
        self._linker.add_data(data, input_type, name)
        return self

    def add_file(self, filename: _sources.Folder, input_type: int) -> "Self":
        self._linker.add_file(filename, input_type)
        return self

    def add_stdlib(self, libname: str) -> "Self":
        """Adds lib<libname>.a. The device runtime, "cudadevrt", comes without being asked."""
        name = f"lib{libname}.a"
        folders = self._library_folders()
        file = next((folder / name for folder in folders if (folder / name).is_file()), name)
        return self.add_file(file, driver.jit_input_type.LIBRARY)

    def link(self) -> "Self":
        self.module = self._linker.link_module()
        return self

    def _library_folders(self) -> list[Path]:
        if self._library_folder is not None:
            return [Path(self._library_folder)]
        roots = filter(None, (os.environ.get("CUDA_ROOT"), "/usr/local/cuda"))
        listed = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
        return [*(Path(root, "lib64") for root in roots), *map(Path, listed)]


class DynamicSourceModule(_sources.CudaModule):
    """A `SourceModule` whose kernels may launch kernels, as here those of any may.

    A source is linked only if it turns out to need the device runtime, so others lose no time.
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
        cuda_libdir: _sources.Folder | None = None,
    ) -> None:
        prepared = _sources.prepare(
            source, options, keep, no_extern_c, arch, code, cache_dir, include_dirs
        )
        if b"__CUDACC_RDC__" in prepared.text:  # It asks, and so would compile either way.
            prepared = prepared.with_options("-rdc=true")
        with _native.current_device():
            self.module = driver.Module(prepared.load())
