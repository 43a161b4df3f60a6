"""Calls NVRTC directly, since cukiln compiles only for the device's own architecture."""

import ctypes
import os
import sys
from pathlib import Path

OPTIONS = ["-arch=compute_80", "-default-device", "-lineinfo"]


def _toolkit():
    """The library and the include folder of the first complete toolkit."""
    wheels = [Path(folder, "nvidia/cu13") for folder in sys.path]
    for root in map(Path, [os.environ.get("CUKILN_CUDA_ROOT", ""), *wheels, "/usr/local/cuda"]):
        for library in root.glob("lib*/libnvrtc.so.13"):
            if (root / "include/cccl").is_dir():
                return ctypes.CDLL(str(library)), root / "include"
    raise FileNotFoundError("found no CUDA 13 toolkit with both NVRTC and CCCL")


def version():
    major, minor = ctypes.c_int(), ctypes.c_int()
    _toolkit()[0].nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    return f"{major.value}.{minor.value}"


def compile_to_ptx(path):
    library, include = _toolkit()
    program = ctypes.c_void_p()

    def fetch(what):
        size = ctypes.c_size_t()
        getattr(library, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(library, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    options = [option.encode() for option in (*OPTIONS, f"-I{include}", f"-I{include}/cccl")]
    library.nvrtcCreateProgram(ctypes.byref(program), path.read_bytes(), bytes(path), 0, None, None)
    try:
        array = (ctypes.c_char_p * len(options))(*options)
        if library.nvrtcCompileProgram(program, len(options), array) != 0:
            raise RuntimeError(fetch("ProgramLog"))
        return fetch("PTX")
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))
