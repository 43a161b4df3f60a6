"""Compile CUDA kernels at run time and launch them, checked, with or without a GPU."""

from cukiln._core import (
    ArgumentError,
    Array,
    CompileError,
    Device,
    Error,
    Event,
    In,
    InOut,
    Kernel,
    KernelFault,
    Launcher,
    LaunchError,
    Module,
    Out,
    OutOfMemoryError,
    Pointer,
    SetupError,
    Stream,
    __version__,
    asarray,
    compile,
    compile_file,
    current_stream,
    device,
    empty,
    from_dlpack,
    gpus,
    link,
    load,
    pinned_empty,
    synchronize,
    zeros,
)

__all__ = [
    "ArgumentError",
    "Array",
    "CompileError",
    "Device",
    "Error",
    "Event",
    "In",
    "InOut",
    "Kernel",
    "KernelFault",
    "LaunchError",
    "Launcher",
    "Module",
    "Out",
    "OutOfMemoryError",
    "Pointer",
    "SetupError",
    "Stream",
    "__version__",
    "asarray",
    "compile",
    "compile_file",
    "current_stream",
    "device",
    "empty",
    "from_dlpack",
    "gpus",
    "link",
    "load",
    "pinned_empty",
    "synchronize",
    "zeros",
]

# `cukiln.compat` is imported at first use, and `typing`, which is slow to import, not at all.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from cukiln import compat as compat
else:

    def __getattr__(name: str) -> object:
        if name != "compat":
            raise AttributeError(f"module 'cukiln' has no attribute {name!r}")
        import cukiln.compat

        return cukiln.compat


del TYPE_CHECKING
