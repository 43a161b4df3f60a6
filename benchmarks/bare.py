"""The driver and NVRTC without cukiln: Python's side of bare.cpp."""

import ctypes
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import cukiln
from harness import Skipped

library_path: Path | None = None


class _Arguments(ctypes.Structure):
    _fields_ = (
        ("a", ctypes.c_uint64),
        ("b", ctypes.c_uint64),
        ("c", ctypes.c_uint64),
        ("n", ctypes.c_int),
    )


def library_file() -> Path:
    if library_path is None:
        raise Skipped("needs --native")
    return library_path.resolve()


@functools.cache
def _library() -> ctypes.CDLL:
    return ctypes.CDLL(str(library_file()))


def _call(function: str, *arguments: Any) -> None:
    if code := getattr(_library(), function)(*arguments):
        raise RuntimeError(f"{function} gave error {code}")


@functools.cache
def loaded_nvrtc() -> str | None:
    """The NVRTC that this process had loaded when first asked."""
    lines = Path("/proc/self/maps").read_text().splitlines()
    return next((line[line.index("/") :] for line in lines if "/libnvrtc.so" in line), None)


def open_nvrtc() -> None:
    _call("bare_open_nvrtc", str(loaded_nvrtc()).encode())


def open_driver() -> None:
    _call("bare_open_driver")


def compile_source(source: str) -> bytes:
    """What the current device runs: a cubin for a GPU, and PTX for the CPU."""
    device = cukiln.device()
    major, minor = device.compute_capability
    image, size = ctypes.c_void_p(), ctypes.c_size_t()
    outputs = ctypes.byref(image), ctypes.byref(size)
    _call("bare_compile", source.encode(), 10 * major + minor, device.is_gpu, *outputs)
    return ctypes.string_at(image, size.value)


def load(image: bytes, name: str) -> ctypes.c_void_p:
    kernel = ctypes.c_void_p()
    _call("bare_load", image, name.encode(), ctypes.byref(kernel))
    return kernel


def launches(
    kernel: ctypes.c_void_p, grid: int, block: int, calls: Sequence[tuple[int, ...]], as_extra: bool
) -> Callable[[], None]:
    """A function that launches once for each call's three addresses and count, in a C++ loop."""
    packed = (_Arguments * len(calls))(*(_Arguments(*call) for call in calls))
    count = ctypes.c_size_t(len(calls))
    return functools.partial(_call, "bare_launch", kernel, grid, block, packed, count, as_extra)


def graph(
    kernel: object, grid: int, block: int, calls: Sequence[tuple[int, ...]]
) -> Callable[[], None]:
    """A function that replays a graph of those launches."""
    packed = (_Arguments * len(calls))(*(_Arguments(*call) for call in calls))
    executable = ctypes.c_void_p()
    count = ctypes.c_size_t(len(calls))
    _call("bare_record", kernel, grid, block, packed, count, ctypes.byref(executable))
    return functools.partial(_call, "bare_replay", executable)


class Copies:
    """Between NumPy arrays and `array`. Each is timed in C++, and leaves its time in `seconds`."""

    def __init__(self, array: cukiln.Array) -> None:
        self._array, self.seconds = array, ctypes.c_double()

    def _copy(self, function: str, host: Any) -> Any:
        on_host, on_device = ctypes.c_void_p(host.ctypes.data), ctypes.c_uint64(self._array.address)
        _call(
            function, on_host, on_device, ctypes.c_size_t(host.nbytes), ctypes.byref(self.seconds)
        )
        return host

    def upload(self, host: Any) -> None:
        self._copy("bare_upload", host)

    def download(self) -> Any:
        return self._copy("bare_download", np.empty(self._array.shape, self._array.dtype))
