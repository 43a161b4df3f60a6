"""Measures cukiln, the bare driver and each installed peer in one run.

Every result is checked before it is timed. The exit code is 1 if cukiln itself failed; a missed
target or a peer's failure is only reported.
"""

import argparse
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import chain
from pathlib import Path

import bare
import cukiln
import libraries
import report
import workload
from harness import Row
from rows import (
    arrays,
    cache_hit,
    cold_compile,
    cpu_device,
    graphs,
    host_arrays,
    imports,
    launch,
    operators,
    pycuda_layer,
    python_first_call,
    python_launch,
    python_speed,
    scaling,
    transfers,
)

ROWS: dict[str, Callable[[], Row]] = {
    "launch": launch.measure,
    "host-arrays": host_arrays.measure,
    "host-atomics": host_arrays.measure_atomics,
    "upload": partial(transfers.measure, "upload"),
    "download": partial(transfers.measure, "download"),
    "graph": graphs.measure,
    "small-add": arrays.measure_small,
    **{name: partial(arrays.measure, name) for name in arrays.WORK},
    **{name: partial(operators.measure, name) for name in operators.WORK},
    "small-gelu": operators.measure_small,
    "compile": cold_compile.measure,
    "pycuda-launch": pycuda_layer.measure_launch,
    "pycuda-compile": pycuda_layer.measure_compile,
    "python-first-call": python_first_call.measure,
    "python-launch": python_launch.measure,
    "python-plain": python_speed.measure_against_python,
    **{
        f"python-{name}": partial(python_speed.measure_against_numba, name)
        for name in python_speed.WORK
    },
    "cache": cache_hit.measure,
    **{f"scaling-{name}": partial(scaling.measure, name) for name in scaling.WORK},
    "import": imports.measure,
    "cpu-mandelbrot": cpu_device.measure_mandelbrot,
    "cpu-saxpy": cpu_device.measure_saxpy,
    "cpu-product": cpu_device.measure_product,
    "cpu-simulator": cpu_device.measure_simulator,
    "cpu-memory": cpu_device.measure_memory,
}

CACHE_VARIABLES = (
    "CUKILN_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "CUPY_CACHE_DIR",
    "NUMBA_CACHE_DIR",
    "PYCUDA_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TRITON_CACHE_DIR",
    "PYTHONPYCACHEPREFIX",  # So that a peer installed read-only is not compiled at every import.
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--native", type=Path, metavar="LIBRARY", help="bare.cpp, as built")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every sample here")
    parser.add_argument("--only", choices=ROWS, action="append", help="may be given repeatedly")
    parser.add_argument("--sweep", action="store_true", help="add arrays of 1 KiB to 1 GiB")
    return parser.parse_args()


def prepare_environment(scratch: Path) -> None:
    for variable in CACHE_VARIABLES:
        (scratch / variable).mkdir(mode=0o700)
        os.environ[variable] = str(scratch / variable)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS"] = "0"


def describe_setting() -> dict[str, str]:
    device = cukiln.device()
    if device.id not in ("cpu", "gpu:0"):
        sys.exit("The peers run on the first GPU. Choose another with CUDA_VISIBLE_DEVICES.")
    # No peer is imported yet, so the NVRTC that this loads is cukiln's own.
    libraries.Cukiln().compile(workload.new_scale())
    return {
        "device": f"{device.name} ({device.id})",
        "cukiln": cukiln.__version__,
        "Python": platform.python_version(),
        "NVRTC": str(bare.loaded_nvrtc()),
    }


def main() -> int:
    arguments = parse_arguments()
    bare.library_path = arguments.native
    rows = {}
    # PyTorch's compile workers may still be writing there at the end.
    with tempfile.TemporaryDirectory(prefix="cukiln-bench-", ignore_cleanup_errors=True) as scratch:
        prepare_environment(Path(scratch))
        setting = describe_setting()
        print(*(f"{what}: {value}" for what, value in setting.items()), sep="\n")
        chosen = ((name, ROWS[name]()) for name in arguments.only or ROWS)
        sweeps = (transfers.sweep(), arrays.sweep()) if arguments.sweep else ()
        for name, row in chain(chosen, *sweeps):
            rows[name] = row
            print(f"\n{report.as_text(row)}", flush=True)
    if arguments.json:
        figures = {name: report.as_json(row) for name, row in rows.items()}
        arguments.json.write_text(json.dumps({"setting": setting, "rows": figures}, indent=2))
    return any(name.startswith("cukiln") for row in rows.values() for name in row.results.failed)


if __name__ == "__main__":
    sys.exit(main())
