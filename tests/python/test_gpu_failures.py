"""A fault and Ctrl-C, for a GPU above all. tests/cpp/faults runs that code on a wrapped driver."""

import gc
import signal
import threading
import time

import numpy as np
import pytest

import cukiln

LAUNCHES = {
    "scribble": """
        cukiln.compile("__global__ void scribble(int* p) { *p = 1; }")["scribble"][1, 1](None)
    """,
    "stray": """
        @cuda.jit
        def stray(x, i):
            x[i] = 1

        stray[1, 1](x, 1 << 40)
    """,
}

FAULT = """
    import cukiln
    from cukiln import cuda
    x, stream, event = cukiln.zeros(4, "float32"), cukiln.Stream(), cukiln.Event()
    pinned = cukiln.pinned_empty(4)
    with cukiln.graph() as graph:
        y = -x
    graph.launch()
    try:{launch}
        cukiln.synchronize()
    except cukiln.KernelFault as fault:
        print(str(fault).replace("\\n", " "))
    for later in (cukiln.synchronize, x.numpy, stream.synchronize, graph.launch):
        try:
            later()
        except cukiln.SetupError as error:
            print(error)
    del y, event
"""


@pytest.mark.gpu_only
@pytest.mark.parametrize("kernel", LAUNCHES)
def test_an_illegal_address_gives_one_fault_and_a_quiet_exit(run_file, kernel):
    result = run_file(FAULT.format(launch=LAUNCHES[kernel]))
    assert (result.stderr, result.returncode) == ("", 0)
    report, *later = result.stdout.splitlines()
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in report
    assert f"newest first: {kernel}, a graph (negative" in report
    assert "CUKILN_DEVICE=cpu" in report
    lost = "was lost to an earlier kernel fault. Restart the process to use it again."
    assert later == [f"{cukiln.device().id} {lost}"] * 4


@pytest.mark.cpu_only
@pytest.mark.parametrize("kernel", LAUNCHES)
def test_the_advice_finds_the_line(run_file, kernel):
    result = run_file(FAULT.format(launch=LAUNCHES[kernel]))
    assert (result.stderr, result.returncode) == ("", 0)
    [report] = result.stdout.splitlines()
    assert {"scribble": "*p = 1;", "stray": "x[i] = 1"}[kernel] in report


@pytest.fixture
def run_file(python, tmp_path):
    """A Python kernel needs a file for its source."""

    def run(code):
        script = tmp_path / "script.py"
        script.write_text("if True:" + code)
        return python(f"import runpy; kept = runpy.run_path({str(script)!r})")

    return run


SOURCE = """
__global__ void hold(const volatile int* open) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        __nanosleep(1000);
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (!*open && now - start < 3000000000ull);
}
__global__ void put(int* y) { *y = 7; }
"""

WAITS = {
    "device": lambda *_: cukiln.synchronize(),
    "stream": lambda *_: cukiln.current_stream().synchronize(),
    "event": lambda *_: cukiln.Event().record().synchronize(),
    "small download": lambda _, array: array[:1].numpy(),
    "download": lambda _, array: array[: 1 << 18].numpy(),
    "pipelined download": lambda _, array: array.numpy(),
    "upload": lambda _, array: array.upload(np.zeros(array.shape, np.int32)),
    "small host array": lambda put, _: put[1, 1](np.zeros(1, np.int32)),
    "large host array": lambda put, _: put[1, 1](np.zeros(1 << 18, np.int32)),
}


@pytest.fixture(scope="module")
def module():
    return cukiln.compile(SOURCE)


@pytest.fixture(scope="module")
def is_open():
    gc.collect()  # Collecting an earlier test's module would wait for the held kernel.
    return cukiln.pinned_empty(1, np.int32)


@pytest.mark.parametrize("wait", WAITS)
@pytest.mark.parametrize("own_stream", [False, True])
def test_ctrl_c_ends_a_wait_and_the_device_goes_on(module, is_open, wait, own_stream):
    array = cukiln.zeros(1 << 22, np.int32)
    gate = cukiln.Pointer(is_open.ctypes.data)
    with cukiln.Stream() if own_stream else cukiln.current_stream():
        # First uses load kernels and pin memory, which waits for the device.
        is_open[0] = 1
        module["hold"][1, 1](gate)
        WAITS[wait](module["put"], array)
        cukiln.synchronize()

        is_open[0] = 0
        module["hold"][1, 1](gate)
        start = time.monotonic()
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            WAITS[wait](module["put"], array)
        # Had the wait not been cut short, the kernel would have run to its own end.
        ran_out = time.monotonic() - start >= 2.9
        is_open[0] = 1
        assert not ran_out
        y = np.zeros(1, np.int32)
        module["put"][1, 1](y)
        assert y[0] == 7
    cukiln.synchronize()


def test_what_a_kernel_prints_is_out_after_a_wait_for_its_stream(python):
    result = python("""
        import ctypes, os, cukiln
        stream = cukiln.Stream()
        say = cukiln.compile('__global__ void say() { printf("said"); }')["say"]
        say[1, 1, stream]()
        stream.synchronize()
        ctypes.CDLL(None).fflush(None)
        os._exit(0)
    """)
    assert result.stdout == "said"
