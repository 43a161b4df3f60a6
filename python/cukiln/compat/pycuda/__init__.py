"""PyCUDA's interface, on top of cukiln. `cukiln.compat.install()` makes `import pycuda` give it."""

from importlib import import_module as _import_module
from types import ModuleType as _ModuleType

VERSION = (2026, 1)
VERSION_STATUS = ""
VERSION_TEXT = ".".join(map(str, VERSION)) + VERSION_STATUS

# Programs reach these as attributes, counting on one of PyCUDA's modules having imported another.
_REACHABLE = ("characterize", "compiler", "driver", "elementwise", "gpuarray", "reduction", "tools")


def __getattr__(name: str) -> _ModuleType:
    submodule = "driver" if name == "_driver" else name
    if submodule in _REACHABLE:
        try:
            return _import_module(f"{__name__}.{submodule}")
        except ModuleNotFoundError as error:
            if error.name != f"{__name__}.{submodule}":
                raise
    raise AttributeError(f"module 'pycuda' has no attribute {name!r}")
