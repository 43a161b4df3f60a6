"""PyCUDA's arguments for a source, as the core takes them, and the core's answers as PyCUDA's."""

import os
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import cukiln
from cukiln import _core
from cukiln.compat.pycuda import _native, driver

Folder = str | os.PathLike[str]
CacheFolder = Folder | Literal[False] | None

# Sources include these for no reason, since nvcc never minded. Using them is still an error.
_HOST_HEADERS = dict.fromkeys(
    (
        *("chrono", "complex", "fstream", "iomanip", "iostream", "map", "sstream", "string"),
        *("vector", "ctype.h", "errno.h", "malloc.h", "sys/time.h", "unistd.h"),
        *("cuda_profiler_api.h", "random"),
    ),
    "#include <cstdlib>\n",
)


class Source(NamedTuple):
    """What `cukiln.compile` needs. Options that start with --cukiln are private to this layer."""

    text: bytes
    options: list[bytes]
    include_dirs: list[Folder]
    name: str = "kernel.cu"
    kept_in: Path | None = None
    headers: Mapping[str, str] = _HOST_HEADERS

    @property
    def keywords(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("options", "include_dirs", "headers", "name")}

    def with_options(self, *options: str) -> "Source":
        """Adds them ahead of the user's, the last of which may lack its value."""
        return self._replace(options=[*map(os.fsencode, options), *self.options])

    def load(self) -> cukiln.Module:
        with self.compiling():
            module = cukiln.compile(self.text, **self.with_options("--cukiln-assemble").keywords)
        warn_of(module.log)
        return module

    def image(self, target: str) -> bytes:
        if target not in ("cubin", "ptx", "fatbin"):
            raise ValueError(f"target must be 'cubin', 'ptx' or 'fatbin', not {target!r}")
        with self.compiling():
            checked = self if target == "ptx" else self.with_options("--cukiln-assemble")
            code, log = _core._compile_image(checked, target)
        warn_of(log)
        return code

    @contextmanager
    def compiling(self) -> Iterator[None]:
        """Around a compile: selects the context's device, translates errors and keeps the files."""
        with _native.current_device(), self.translating_errors():
            yield
            if self.kept_in:
                for target in ("ptx", "cubin") if cukiln.device().is_gpu else ("ptx",):
                    code, _ = _core._compile_image(self, target)
                    (self.kept_in / f"kernel.{target}").write_bytes(code)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        try:
            yield
        except cukiln.CompileError as error:
            given = [os.fsdecode(each) for each in self.options if not each.startswith(b"--cukiln")]
            command = ["nvrtc", *given, *(f"-I{each}" for each in self.include_dirs), self.name]
            message = f"compilation of {self.name} failed"
            raise driver.CompileError(message, command, stdout="", stderr=str(error)) from None


def plain_source(
    text: str | bytes, options: Iterable[str], include_dirs: Iterable[Folder] | None = None
) -> Source:
    """With nvcc's options, and nothing added."""
    if not isinstance(text, str | bytes):
        raise TypeError(f"the source must be str or bytes, not {type(text).__name__}")
    return Source(
        text.encode("utf-8", "surrogateescape") if isinstance(text, str) else text,
        [b"--cukiln-as-nvcc", *map(os.fsencode, _as_list(options, "options"))],
        [os.fsdecode(each) for each in _as_list(include_dirs or (), "include_dirs")],
    )


def prepare(
    text: str | bytes,
    options: Iterable[str] | None = None,
    keep: bool = False,
    no_extern_c: bool = False,
    arch: str | None = None,
    code: str | None = None,
    cache_dir: CacheFolder = None,
    include_dirs: Iterable[Folder] | None = None,
) -> Source:
    """Takes `SourceModule`'s arguments, and what the environment and debug mode add to them."""
    if options is None:
        from cukiln.compat.pycuda.compiler import DEFAULT_NVCC_FLAGS  # Programs may replace it.

        options = DEFAULT_NVCC_FLAGS
    source = plain_source(text, options, include_dirs)
    added = [] if no_extern_c else ["--cukiln-extern-c"]
    added += [f"-{name}={value}" for name, value in (("arch", arch), ("code", code)) if value]
    if driver.CUDA_DEBUGGING:
        added.append("-G")
        keep, cache_dir = True, False
    source = source.with_options(*added, *_cache_options(cache_dir))
    return _keep(source) if keep else source


def warn_of(log: str) -> None:
    """Reports a successful compile's output, at the line of the program that asked for it."""
    if not log:
        return
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(f"The CUDA compiler succeeded, with this output:\n{log}", stacklevel=level)


def _as_list(values: Iterable[Any], name: str) -> list[Any]:
    if isinstance(values, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a list, such as [{values!r}]")
    return list(values)


def _cache_options(folder: CacheFolder) -> list[str]:
    if folder is None:
        folder = os.environ.get("PYCUDA_CACHE_DIR") or None
    if folder in (False, "") or "PYCUDA_DISABLE_CACHE" in os.environ:
        return ["--cukiln-no-cache"]
    # The slash keeps a space at the end of the name.
    return [f"--cukiln-cache={Path(os.fsdecode(folder)).absolute()}/"] if folder else []


def _keep(source: Source) -> Source:
    folder = Path(tempfile.mkdtemp(prefix="cukiln-"))
    file = folder / source.name
    file.write_bytes(source.text)
    print(f"The compiler's files are in {folder}")
    if driver.CUDA_DEBUGGING:  # A debugger has to find the file, and headers must still be found.
        source = source._replace(name=str(file), include_dirs=[*source.include_dirs, "."])
    return source._replace(kept_in=folder)


class CudaModule:
    """The base of the classes that compile. `module` is the `driver.Module` that results."""

    module: driver.Module

    def get_function(self, name: str) -> driver.Function:
        return self.module.get_function(name)

    def get_global(self, name: str) -> tuple[int, int]:
        return self.module.get_global(name)

    def get_texref(self, name: str) -> Any:
        return self.module.get_texref(name)

    def get_surfref(self, name: str) -> Any:
        return self.module.get_surfref(name)
