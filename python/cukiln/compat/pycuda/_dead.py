"""Names that CUDA 12 killed. They import, and say what replaces them when they are used."""

from typing import NoReturn

from ._errors import LogicError

__all__ = [
    "SurfaceReference",
    "TextureReference",
    "bind_array_to_texref",
    "initialize_profiler",
    "matrix_to_texref",
]


def refuse_reference(name: str) -> NoReturn:
    raise LogicError(
        f"{name} failed: operation not supported - CUDA 12 removed texture and surface references. "
        "Pass the data as a pointer instead: reads through `const T* __restrict__` or __ldg() use "
        "the same cache."
    )


class TextureReference:
    def __init__(self, *_: object, **__: object) -> None:
        refuse_reference("TextureReference")


class SurfaceReference:
    def __init__(self, *_: object, **__: object) -> None:
        refuse_reference("SurfaceReference")


def bind_array_to_texref(ary: object, texref: object) -> NoReturn:
    refuse_reference("bind_array_to_texref")


def matrix_to_texref(matrix: object, texref: object, order: object) -> NoReturn:
    refuse_reference("matrix_to_texref")


def initialize_profiler(config_file: object, output_file: object, output_mode: object) -> NoReturn:
    raise LogicError(
        "cuProfilerInitialize failed: operation not supported - CUDA no longer has a command-line "
        "profiler. Run under nsys or ncu, and mark the part to profile with start_profiler() and "
        "stop_profiler()."
    )
