"""The programs in examples/pycuda, started as their users would start them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import cukiln

EXAMPLES = Path(__file__).parents[3] / "examples/pycuda"


def output_of(example):
    result = subprocess.run(
        [sys.executable, "-m", "cukiln", "run", EXAMPLES / example],
        env={**os.environ, "CUKILN_DEVICE": cukiln.device().id},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.stderr, result.returncode) == ("", 0)
    return result.stdout


@pytest.mark.parametrize("example", ["multiply.py", "multiply_in_thread.py"])
def test_multiplying(example):
    assert output_of(example) == "400 of 400 products equal NumPy's\n"


def test_listing_devices():
    devices = cukiln.gpus() if cukiln.device().is_gpu else [cukiln.device()]
    assert output_of("list_devices.py").splitlines() == [
        f"Devices: {len(devices)}",
        *(
            "{}: {}, compute capability {}.{}".format(i, device.name, *device.compute_capability)
            for i, device in enumerate(devices)
        ),
    ]


def test_inference_buffers():
    assert output_of("inference_buffers.py") == "5 of 5 batches equal NumPy's\n"
