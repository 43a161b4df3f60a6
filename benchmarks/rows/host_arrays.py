"""Time for a launch on small NumPy arrays, until the result is back."""

from collections.abc import Callable
from functools import partial

import numpy as np

import cukiln
import libraries
import workload
from harness import Row, Sampler, Target, race, seconds_for
from rows import pycuda_layer
from workload import BLOCK, COUNT, GRID

ROUNDS, LAUNCHES = 31, 100

HISTOGRAM = """
__global__ void histogram(unsigned* bins) {
    atomicAdd(&bins[(blockIdx.x * blockDim.x + threadIdx.x) % 256], 1);
}"""


def _bursts(make_launch: Callable[[], Callable[[], object]]) -> Sampler:
    launch = make_launch()

    def burst() -> None:
        for _ in range(LAUNCHES):
            launch()

    return lambda: seconds_for(burst) / LAUNCHES


def _cukiln() -> Callable[[], object]:
    scale, (a, b, c) = workload.new_scale(), workload.new_arrays()
    kernel = libraries.Cukiln().compile(scale)
    kernel[GRID, BLOCK](a, b, c, COUNT)
    workload.check(scale, a, b, c)
    return lambda: kernel[GRID, BLOCK](a, b, c, COUNT)


def measure() -> Row:
    launches = {
        "cukiln": _cukiln,
        "cukiln, as PyCUDA": lambda: pycuda_layer.program_on("cukiln")["round_trip"](),
        "PyCUDA": lambda: pycuda_layer.program_on("PyCUDA")["round_trip"](),
    }
    results = race({name: partial(_bursts, make) for name, make in launches.items()}, ROUNDS)
    theirs = results.median("PyCUDA")
    targets = [
        Target(name, "in half of PyCUDA's time", theirs and theirs / 2)
        for name in ("cukiln", "cukiln, as PyCUDA")
    ]
    title = f"Launch with three {COUNT}-float NumPy arrays ({ROUNDS} bursts of {LAUNCHES})"
    return Row(title, "us", results, reference=theirs, targets=targets)


def _histogram(with_plain_copies: bool) -> Callable[[], object]:
    libraries.require_gpu()
    blocks, zeros = 4096, np.zeros(256, np.uint32)
    launch = cukiln.compile(HISTOGRAM)["histogram"][blocks, 256]

    def staged() -> object:
        bins = zeros.copy()
        launch(bins)
        return bins

    def plain() -> object:
        array.upload(zeros, wait=False)
        launch(array)
        return array.numpy()

    array = cukiln.asarray(zeros)
    work = plain if with_plain_copies else staged
    if not np.array_equal(np.asarray(work()), zeros + blocks):
        raise RuntimeError("the counts are wrong")
    return work


def measure_atomics() -> Row:
    launches = {"cukiln": partial(_histogram, False), "plain copies": partial(_histogram, True)}
    results = race({name: partial(_bursts, make) for name, make in launches.items()}, ROUNDS)
    plain = results.median("plain copies")
    target = Target("cukiln", "level with plain copies, to 5%", plain and 1.05 * plain)
    title = f"A million atomics on a 256-int NumPy array ({ROUNDS} bursts of {LAUNCHES})"
    return Row(title, "us", results, reference=plain, targets=[target])
