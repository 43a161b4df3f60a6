"""One launch of a whole kernel from `kernels/`."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cukiln

from . import nvrtc, recordings

FOLDER = Path(__file__).with_name("kernels")


@dataclass(frozen=True)
class Result:
    """Marks an array as one to compare after the launch."""

    initial: np.ndarray


@dataclass(frozen=True)
class Program:
    file: str
    kernel: str
    grid: int | tuple
    block: int | tuple
    arguments: list
    shared_bytes: int = 0
    cooperative: bool = False
    # For approximate or contractible arithmetic: the error allowed, as a share of the largest
    # value in the one result. Otherwise results must be bit-equal.
    tolerance: float = 0

    @property
    def key(self):
        code = re.sub(r"//.*|\s", "", (FOLDER / self.file).read_text())
        inputs = [np.asarray(getattr(each, "initial", each)) for each in self.arguments]
        return recordings.digest(code, f"{self.kernel} {self.grid} {self.block}", *inputs)

    def run(self):
        """Launches on the current device, and gives the results."""
        kernel = _module(self.file, cukiln.device().is_gpu)[self.kernel]
        launchers = kernel.cooperative if self.cooperative else kernel
        values = [getattr(each, "initial", each) for each in self.arguments]
        values = [cukiln.asarray(v) if isinstance(v, np.ndarray) else v for v in values]
        launchers[self.grid, self.block, None, self.shared_bytes](*values)
        pairs = zip(self.arguments, values, strict=True)
        return [value.numpy() for argument, value in pairs if isinstance(argument, Result)]

    def summarise(self, results):
        return results[0].ravel() if self.tolerance else recordings.digest(*results)


@functools.cache
def _module(file, for_gpu):
    """A GPU gets the PTX that the CPU device runs, instead of code for its own architecture."""
    path = FOLDER / file
    return cukiln.load(nvrtc.compile_to_ptx(path)) if for_gpu else cukiln.compile_file(path)
