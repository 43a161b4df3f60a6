"""Time from source to a kernel through the disk cache, in a new process whose context is up.

The driver's own first load of such a cubin is shown too, as the part that cukiln cannot avoid.
"""

import tempfile
from pathlib import Path

import bare
import libraries
import workload
from harness import Row, Sampler, Target, in_new_process, race

ROUNDS = 7
PROGRAM = str(Path(__file__).parents[1] / "first_load.py")


def _cukiln() -> Sampler:
    scale = workload.new_scale()
    libraries.Cukiln().compile(scale)
    return in_new_process(PROGRAM, str(scale))


def _bare(cubin: Path) -> Sampler:
    libraries.require_gpu()
    scale = workload.new_scale()
    cubin.write_bytes(libraries.BareNvrtc().compile(scale))
    return in_new_process(PROGRAM, str(scale), str(cubin), str(bare.library_path))


def measure() -> Row:
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernel.cubin")
        results = race({"bare load of a cubin": lambda: _bare(cubin), "cukiln": _cukiln}, ROUNDS)
    return Row(
        f"The same from the disk cache, in a new process ({ROUNDS} processes)",
        "ms",
        results,
        reference=results.median("bare load of a cubin"),
        targets=[Target("cukiln", "within a fixed time", 2e-3)],
    )
