"""The examples for Dask and MPI give what one process gives."""

import contextlib
import os
import runpy
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cukiln

EXAMPLES = Path(__file__).parents[3] / "examples"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs process groups")

ONLY_LOOPBACK = """
import sys

def refuse_other_hosts(event, arguments):
    if event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        if arguments[1][0] not in ("127.0.0.1", "::1"):
            raise RuntimeError(f"{event} to {arguments[1]}")

sys.addaudithook(refuse_other_hosts)
"""


def run(*command, **variables):
    """Its output. Whatever it starts ends with it."""
    with subprocess.Popen(
        [str(word) for word in command],
        env={**os.environ, "CUKILN_DEVICE": cukiln.device().id, **variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=200)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 0, output + errors
    return output


def test_dask_draws_the_picture_that_one_process_draws(tmp_path):
    pytest.importorskip("distributed")
    image = pytest.importorskip("PIL.Image")
    (tmp_path / "sitecustomize.py").write_text(ONLY_LOOPBACK)
    path = os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])
    picture = tmp_path / "tiles.png"
    run(
        *(sys.executable, EXAMPLES / "dask_mandelbrot.py", picture, 700),
        PYTHONPATH=path,
        DASK_TEMPORARY_DIRECTORY=str(tmp_path),
        DASK_TOKENIZE__ENSURE_DETERMINISTIC="True",
    )
    whole = np.zeros((466, 700), np.uint8)
    runpy.run_path(str(EXAMPLES / "mandelbrot.py"))["draw"](whole)
    assert len(np.unique(whole)) > 200
    np.testing.assert_array_equal(np.asarray(image.open(picture)), whole)


def mpi_launcher():
    """MPICH's gforker comes first, since it uses no network."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    for name in ("mpiexec.gforker", "mpiexec", "mpirun"):
        if found := shutil.which(name, path=path):
            return found
    pytest.skip("needs mpiexec, which `pip install mpich` gives")


def test_two_ranks_give_the_plate_that_numpy_gives(tmp_path):
    pytest.importorskip("mpi4py")
    output = run(
        *(mpi_launcher(), "-n", 2, sys.executable, EXAMPLES / "mpi_stencil.py", tmp_path / "p.npy"),
        # Shared memory only. Open MPI also wants leave to run as root, and on few cores.
        MPIR_CVAR_CH4_NETMOD="ucx",
        UCX_TLS="self,sm",
        OMPI_MCA_btl="self,vader",
        OMPI_MCA_oob_tcp_if_include="lo",
        OMPI_MCA_rmaps_base_oversubscribe="1",
        OMPI_ALLOW_RUN_AS_ROOT="1",
        OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    )
    gpus = [gpu.id for gpu in cukiln.gpus()]
    devices = (gpus * 2)[:2] if cukiln.device().is_gpu else ["cpu", "cpu:1"]
    assert sorted(output.splitlines()) == [f"Rank {i} ran on {devices[i]}" for i in range(2)]

    plate = np.random.default_rng(1).uniform(0, 100, (251, 256)).astype(np.float32)
    for _ in range(100):
        above, below = plate[:-2, 1:-1], plate[2:, 1:-1]
        plate[1:-1, 1:-1] = 0.25 * ((above + below) + (plate[1:-1, :-2] + plate[1:-1, 2:]))
    np.testing.assert_array_equal(np.load(tmp_path / "p.npy"), plate)
