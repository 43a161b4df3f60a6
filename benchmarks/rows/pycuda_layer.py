"""One unchanged program, pycuda_program.py, on PyCUDA and on cukiln's layer.

Both copies run in this process, so that they can take turns with the bare driver.
"""

import builtins
import runpy
from functools import cache, partial
from pathlib import Path
from typing import Any

import cukiln
import libraries
import workload
from harness import Row, Sampler, Target, race, seconds_for
from rows import launch

PROGRAM = str(Path(__file__).parents[1] / "pycuda_program.py")
LIBRARIES = "cukiln", "PyCUDA"
CALLS = {
    "allocations": "call_on_allocations",
    "GPUArrays": "call_on_gpu_arrays",
    "prepared": "call_prepared",
}
COMPILES = 15


def _import_from_layer(name: str, *rest: Any) -> Any:
    return __import__(f"cukiln.compat.{name}" if name == "pycuda" else name, *rest)


@cache
def program_on(library: str) -> dict[str, Any]:
    if library == "PyCUDA":
        libraries.import_peer("pycuda")
        return runpy.run_path(PROGRAM)
    redirected = vars(builtins) | {"__import__": _import_from_layer}
    return runpy.run_path(PROGRAM, {"__builtins__": redirected})


def _bursts(library: str, call: str) -> Sampler:
    program = program_on(library)
    burst, launches = program[call](), program["ARRAY_SETS"] * program["LAPS"]

    def sample() -> float:
        seconds = seconds_for(burst)
        cukiln.synchronize()
        return seconds / int(launches)

    return sample


def measure_launch() -> Row:
    bare = {name: partial(launch.Bursts, make) for name, make in launch.BARE.items()}
    programs = {
        f"{library}, {kind}": partial(_bursts, library, call)
        for library in LIBRARIES
        for kind, call in CALLS.items()
    }
    results = race({**bare, **programs}, launch.ROUNDS)
    limit = results.best(*bare)
    targets = [Target("cukiln, prepared", "within 0.5 us of bare C++", limit and limit + 0.5e-6)]
    for kind in "allocations", "GPUArrays":
        theirs = results.median(f"PyCUDA, {kind}")
        targets.append(Target(f"cukiln, {kind}", "2.5 times as fast", theirs and theirs / 2.5))
    return Row(
        f"A PyCUDA program's launches ({launch.ROUNDS} bursts)", "us", results, limit, targets
    )


def _compiles(library: str) -> Sampler:
    program = program_on(library)
    program["round_trip"]()
    return lambda: seconds_for(partial(program["compile_kernel"], workload.new_scale()))


def measure_compile() -> Row:
    results = race({library: partial(_compiles, library) for library in LIBRARIES}, COMPILES)
    theirs = results.median("PyCUDA")
    target = Target("cukiln", "7 times as fast", theirs and theirs / 7)
    return Row(
        f"A PyCUDA program's SourceModule, cold ({COMPILES})", "ms", results, theirs, [target]
    )
