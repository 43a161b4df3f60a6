"""Ctrl-C stops kernels on the CPU device, from whichever wait is under way."""

import signal
import threading
import time

import numpy as np
import pytest

import cukiln

pytestmark = pytest.mark.cpu_only

SOURCE = """
__global__ void count(volatile int* n) { while (true) *n = *n + 1; }
__global__ void meet(volatile int* n) { while (*n >= 0) __syncthreads(); }
__global__ void fill(int* x) { x[threadIdx.x] = 7; }
"""


@pytest.fixture
def module(_marked_device):
    loaded = cukiln.compile(SOURCE)
    yield loaded
    x = np.zeros(32, np.int32)
    loaded["fill"][1, 32](x)
    cukiln.synchronize()
    assert (x == 7).all()


def signal_soon(number=signal.SIGINT):
    threading.Timer(0.2, signal.raise_signal, [number]).start()


def interrupt(wait):
    signal_soon()
    with pytest.raises(KeyboardInterrupt):
        wait()


def fill_the_queue(kernel, array):
    for _ in range(2000):
        kernel[1, 1](array)


WAITS = {
    "host array": lambda kernel, _: kernel[1, 1](np.zeros(1, np.int32)),
    "device": lambda *_: cukiln.synchronize(),
    "stream": lambda *_: cukiln.current_stream().synchronize(),
    "event": lambda *_: cukiln.Event().record().synchronize(),
    "download": lambda _, array: array.numpy(),
    "large upload": lambda *_: cukiln.asarray(np.zeros(1 << 20)),
    "export": lambda _, array: np.from_dlpack(array),
    "full queue": fill_the_queue,
    "freeing pinned memory": lambda *_: [cukiln.pinned_empty(1).size, time.sleep(0), abs(0)],
    "unloading": lambda *_: [len(cukiln.compile(SOURCE).kernels), time.sleep(0), abs(0)],
}


@pytest.mark.parametrize("wait", WAITS)
def test_every_wait_is_interrupted(module, wait):
    n = cukiln.zeros(1, np.int32)
    module["count"][1, 1](n)
    interrupt(lambda: WAITS[wait](module["count"], n))
    reached = n.numpy()[0]
    assert n.numpy()[0] == reached != 0


@pytest.mark.parametrize("kernel", ["count", "meet"])
def test_whole_grids_and_those_queued_behind_are_stopped(module, kernel):
    n, stream, other = cukiln.zeros(1, np.int32), cukiln.Stream(), cukiln.Stream()
    module[kernel][2**31 - 1, 1024, stream](n)
    event = cukiln.Event().record(stream)
    module[kernel].cooperative[100, 64, stream](n)
    other.wait(event)
    module[kernel][1, 1, other](n)
    interrupt(event.synchronize)
    assert stream.is_done()
    assert other.is_done()


def test_a_host_array_is_not_written_after_the_return(module):
    n = np.zeros(1, np.int32)
    interrupt(lambda: module["count"][1, 1](n))
    n[0] = -5
    cukiln.synchronize()
    assert n[0] == -5


@pytest.fixture
def handle_signal():
    previous = signal.getsignal(signal.SIGUSR1)
    yield lambda handler: signal.signal(signal.SIGUSR1, lambda *_: handler())
    signal.signal(signal.SIGUSR1, previous)


def test_a_handler_that_does_not_raise_leaves_the_kernels_running(module, gate, handle_signal):
    x = cukiln.zeros(32, np.int32)
    handle_signal(gate.open_soon)
    gate.hold()
    module["fill"][1, 32](x)
    signal_soon(signal.SIGUSR1)
    assert (x.numpy() == 7).all()
    assert gate.is_open


def test_a_handler_may_raise_anything(module, handle_signal):
    handle_signal(lambda: 1 / 0)
    signal_soon(signal.SIGUSR1)
    with pytest.raises(ZeroDivisionError):
        module["count"][1, 1](np.zeros(1, np.int32))


def test_another_thread_hears_that_its_kernel_was_stopped(module):
    n, stream = cukiln.zeros(1, np.int32), cukiln.Stream()
    launcher = threading.Thread(target=module["count"][1, 1, stream], args=[n])
    launcher.start()
    launcher.join()
    interrupt(cukiln.synchronize)
    with pytest.raises(cukiln.KernelFault, match="count was stopped"):
        stream.synchronize()


def test_a_thread_that_waits_for_room_lets_others_run(module, gate):
    x = cukiln.zeros(32, np.int32)
    gate.hold()
    gate.open_soon()
    fill_the_queue(module["fill"], x)
    assert gate.is_open


def test_an_uncaught_interrupt_ends_the_process_as_usual(python):
    result = python(f"""
        import signal, threading, numpy as np, cukiln
        count = cukiln.compile({SOURCE!r})["count"]
        threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
        count[4, 64](np.zeros(1, np.int32))
    """)
    assert result.stderr.endswith("\nKeyboardInterrupt\n")
    assert result.returncode == -signal.SIGINT
