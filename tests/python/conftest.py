import gc
import multiprocessing
import os
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ProcessPoolExecutor

import pytest

import cukiln

# ONNX Runtime's newer wheels would report each test's session to their maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUKILN_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def _marked_device(request):
    # With CUKILN_DEVICE=gpu and no GPU, device() raises, so nothing is skipped unnoticed.
    if request.node.get_closest_marker("gpu_only") and not cukiln.device().is_gpu:
        pytest.skip("needs a GPU")
    if request.node.get_closest_marker("cpu_only"):
        with cukiln.device("cpu"):
            yield
    else:
        yield


@pytest.fixture
def python():
    """Runs code in a new interpreter, on this device. Keywords set variables; None unsets one."""

    def run(code, **variables):
        environment = {**os.environ, "CUKILN_DEVICE": cukiln.device().id, **variables}
        return subprocess.run(
            [sys.executable, "-c", textwrap.dedent(code)],
            env={name: str(value) for name, value in environment.items() if value is not None},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )

    return run


SAXPY = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}"""


@pytest.fixture(scope="session")
def saxpy_source():
    return SAXPY


@pytest.fixture(scope="session")
def saxpy():
    return cukiln.compile(SAXPY)["saxpy"]


class Gate:
    """Holds a stream up with a kernel that spins until the host opens the gate."""

    def __init__(self):
        self._spin = cukiln.compile("""
            __global__ void spin(const volatile int* open) { while (!*open) __nanosleep(1000); }
        """)["spin"]
        self._flag = cukiln.pinned_empty(1, "int32")
        self.open()
        self._queue(None)  # A kernel's first launch may wait for the device.
        cukiln.synchronize()

    def _queue(self, stream):
        self._spin[1, 1, stream](cukiln.Pointer(self._flag.ctypes.data))

    def hold(self, stream=None):
        self._flag[0] = 0
        self._queue(stream)

    def open(self):
        self._flag[0] = 1

    @property
    def is_open(self):
        return self._flag[0] == 1

    def open_soon(self):
        """Opens from another Python thread, which a wait that kept the GIL would never let run."""
        threading.Timer(0.1, self.open).start()


@pytest.fixture
def gate(_marked_device):
    held = Gate()
    # Collecting an earlier test's module would wait for the held stream.
    gc.collect()
    gc.disable()
    yield held
    held.open()
    gc.enable()
    cukiln.synchronize()


@pytest.fixture(scope="session")
def cpu_process(_private_cache):
    """Calls a test module's function in a lasting process on the CPU device, checked or not."""
    pools = {
        checked: ProcessPoolExecutor(
            1,
            multiprocessing.get_context("spawn"),
            initializer=_use_cpu,
            initargs=(checked,),
        )
        for checked in (False, True)
    }
    yield lambda function, *arguments, checked: pools[checked].submit(function, *arguments).result()
    for pool in pools.values():
        pool.shutdown()


def _use_cpu(checked):
    os.environ.update(CUKILN_DEVICE="cpu", CUKILN_CHECK=str(int(checked)))
