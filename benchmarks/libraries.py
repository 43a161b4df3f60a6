"""The workload as each library spells it, in its fastest ordinary form.

All of them use the primary context and its legacy stream.
"""

import importlib
import importlib.util
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import bare
import cukiln
import workload
from harness import Skipped
from workload import BLOCK, COUNT, GRID, NAME, Floats

Burst = Callable[[], None]
Calls = Sequence[tuple[Any, ...]]
"""The three device arrays of each launch."""


def require_installed(module: str) -> None:
    parts = module.split(".")
    if not all(importlib.util.find_spec(".".join(parts[: i + 1])) for i in range(len(parts))):
        raise Skipped("not installed")


def require_gpu() -> None:
    if not cukiln.device().is_gpu:
        raise Skipped("needs a GPU")


def import_peer(module: str) -> Any:
    require_installed(module)
    require_gpu()
    return importlib.import_module(module)


def _repeat(launch: Callable[..., object], calls: Calls, n: object) -> Burst:
    def burst() -> None:
        for a, b, c in calls:
            launch(a, b, c, n)

    return burst


class Library(ABC):
    """Making one imports it, or raises Skipped."""

    @abstractmethod
    def compile(self, scale: int) -> Any:
        """The kernel, ready to launch."""

    @abstractmethod
    def burst(self, kernel: Any, calls: Calls) -> Burst:
        """A function that makes all of these launches, and does nothing else."""

    def upload(self, values: Floats) -> Any:
        return cukiln.asarray(values)

    def download(self, array: Any) -> Any:
        return array.numpy()

    def checked_burst(self, kernel: Any, scale: int, array_sets: int = 1, laps: int = 1) -> Burst:
        """A burst that rotates through sets of arrays. It has run once and filled them rightly."""
        on_host = [workload.new_arrays() for _ in range(array_sets)]
        # Kept here, since some bursts hold only addresses.
        self.arrays = [tuple(map(self.upload, arrays)) for arrays in on_host]
        burst = self.burst(kernel, self.arrays * laps)
        burst()
        cukiln.synchronize()
        for (a, b, _), (_, _, c) in zip(on_host, self.arrays, strict=True):
            workload.check(scale, a, b, self.download(c))
        return burst


class Cukiln(Library):
    def compile(self, scale: int) -> Any:
        return cukiln.compile(workload.source(scale))[NAME]

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        grid, block, n = GRID, BLOCK, COUNT

        def burst() -> None:
            for a, b, c in calls:
                kernel[grid, block](a, b, c, n)

        return burst


class CukilnLauncher(Cukiln):
    def burst(self, kernel: Any, calls: Calls) -> Burst:
        return _repeat(kernel[GRID, BLOCK], calls, COUNT)


class OnTorchTensors(Library):
    def __init__(self) -> None:
        self.torch = import_peer("torch")

    def upload(self, values: Floats) -> Any:
        return self.torch.from_numpy(values).cuda()

    def download(self, array: Any) -> Any:
        return array.cpu().numpy()


class CukilnOnTorch(OnTorchTensors, Cukiln):
    pass


class BareNvrtc(Library):
    """Its kernel is only an image, which cukiln loads in order to check it."""

    def __init__(self) -> None:
        bare.open_nvrtc()

    def compile(self, scale: int) -> Any:
        return bare.compile_source(workload.source(scale))

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        return _repeat(cukiln.load(kernel)[NAME][GRID, BLOCK], calls, np.int32(COUNT))


class BareDriver(Library):
    def __init__(self, as_extra: bool) -> None:
        require_gpu()
        bare.open_driver()
        self.as_extra = as_extra

    def compile(self, scale: int) -> Any:
        return bare.load(BareNvrtc().compile(scale), NAME)

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        arguments = [(a.address, b.address, c.address, COUNT) for a, b, c in calls]
        return bare.launches(kernel, GRID, BLOCK, arguments, self.as_extra)


class CudaCore(Library):
    """It has no arrays of its own, and takes addresses."""

    def __init__(self) -> None:
        self.core = import_peer("cuda.core")
        self.device = self.core.Device()
        self.device.set_current()
        self.options = self.core.ProgramOptions(arch=f"sm_{self.device.arch}", no_cache=True)

    def compile(self, scale: int) -> Any:
        program = self.core.Program(workload.source(scale), "c++", self.options)
        return program.compile("cubin").get_kernel(NAME)

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        launch, stream, n = self.core.launch, self.device.default_stream, np.int32(COUNT)
        config = self.core.LaunchConfig(grid=GRID, block=BLOCK)
        addresses = [(a.address, b.address, c.address) for a, b, c in calls]

        def burst() -> None:
            for a, b, c in addresses:
                launch(stream, config, kernel, a, b, c, n)

        return burst


class CuPy(Library):
    def __init__(self) -> None:
        self.cupy = import_peer("cupy")

    def compile(self, scale: int) -> Any:
        kernel = self.cupy.RawKernel(workload.source(scale), NAME)
        kernel.compile()
        return kernel

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        grid, block, n = (GRID,), (BLOCK,), np.int32(COUNT)

        def burst() -> None:
            for a, b, c in calls:
                kernel(grid, block, (a, b, c, n))

        return burst

    def upload(self, values: Floats) -> Any:
        return self.cupy.asarray(values)

    def download(self, array: Any) -> Any:
        return array.get()


class PyCuda(Library):
    def __init__(self) -> None:
        self.driver = import_peer("pycuda.driver")
        self.compiler = import_peer("pycuda.compiler")
        import_peer("pycuda.autoprimaryctx")

    def compile(self, scale: int) -> Any:
        return self.compiler.SourceModule(workload.source(scale)).get_function(NAME)

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        grid, block, n = (GRID, 1), (BLOCK, 1, 1), np.int32(COUNT)

        def burst() -> None:
            for a, b, c in calls:
                kernel(a, b, c, n, grid=grid, block=block)

        return burst

    def upload(self, values: Floats) -> Any:
        return self.driver.to_device(values)

    def download(self, array: Any) -> Any:
        return self.driver.from_device(array, (COUNT,), np.float32)


class PyCudaPrepared(PyCuda):
    def burst(self, kernel: Any, calls: Calls) -> Burst:
        launch = kernel.prepare("PPPi").prepared_call
        grid, block, n = (GRID, 1), (BLOCK, 1, 1), COUNT
        addresses = [(int(a), int(b), int(c)) for a, b, c in calls]

        def burst() -> None:
            for a, b, c in addresses:
                launch(grid, block, a, b, c, n)

        return burst


class Triton(OnTorchTensors):
    """It compiles at the first launch, so it has no place in a race of compilers."""

    def __init__(self) -> None:
        require_installed("triton")
        super().__init__()

    def compile(self, scale: int) -> Any:
        return importlib.import_module("triton_kernel").add_scaled, float(scale)

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        function, scale = kernel
        launch, block, n = function[(GRID,)], BLOCK, COUNT

        def burst() -> None:
            for a, b, c in calls:
                launch(a, b, c, n, scale, block)

        return burst


NUMPY_FOR_NUMBA = """
import numpy
vars(numpy).setdefault("row_stack", numpy.vstack)
vars(numpy).setdefault("trapz", getattr(numpy, "trapezoid", None))
"""
"""numba-cuda 0.30 refers to two functions that NumPy 2.5 no longer has."""


class Numba(Library):
    def __init__(self) -> None:
        exec(NUMPY_FOR_NUMBA, {})
        self.cuda = import_peer("numba.cuda")

    def compile(self, scale: int) -> Any:
        cuda, factor = self.cuda, np.float32(scale)

        def add_scaled(a: Any, b: Any, c: Any, n: int) -> None:
            i = cuda.grid(1)
            if i < n:
                c[i] = a[i] + factor * b[i]

        return cuda.jit("void(float32[::1], float32[::1], float32[::1], int32)")(add_scaled)

    def burst(self, kernel: Any, calls: Calls) -> Burst:
        return _repeat(kernel[GRID, BLOCK], calls, COUNT)

    def upload(self, values: Floats) -> Any:
        return self.cuda.to_device(values)

    def download(self, array: Any) -> Any:
        return array.copy_to_host()
