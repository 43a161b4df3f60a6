"""Devices, streams and events."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln


def ones(n=1024):
    return cukiln.asarray(np.ones(n, np.float32))


@pytest.fixture
def add(saxpy):
    """y += x, loaded beforehand because loading may wait for a held stream."""
    saxpy[1, 1](0, ones(), ones(), 1)
    cukiln.synchronize()
    return lambda x, y, stream=None: saxpy.over(y.size, stream)(1, x, y, y.size)


def test_scopes_nest_and_belong_to_their_thread():
    default, outer, inner = cukiln.current_stream(), cukiln.Stream(), cukiln.Stream()
    with outer as entered, ThreadPoolExecutor(1) as other_thread:
        assert entered is outer
        with inner, cukiln.device():
            assert cukiln.current_stream() == inner
            assert other_thread.submit(cukiln.current_stream).result() == default
        assert cukiln.current_stream() == outer
    assert cukiln.current_stream() == default
    assert default.handle == 0


def test_scopes_may_be_left_in_any_order():
    def generator(stream):
        with stream:
            yield

    default, second = cukiln.current_stream(), cukiln.Stream()
    suspended = generator(cukiln.Stream())
    next(suspended)
    with second:
        suspended.close()
        assert cukiln.current_stream() == second
    assert cukiln.current_stream() == default


def test_a_kernel_follows_the_current_device(add):
    default = cukiln.device()
    with cukiln.device("cpu") as cpu:
        stream, y = cukiln.Stream(), ones()
        add(y, y)
        assert cukiln.device() == cpu == y.device == stream.device
    assert cukiln.device() == default
    add(y, y, stream)
    assert (y.numpy() == 4).all()


def test_device_facts():
    cpu = cukiln.device("cpu")
    assert (cpu.id, cpu.is_gpu, cpu.compute_capability) == ("cpu", False, (8, 0))
    assert cpu not in cukiln.gpus()
    assert 0 < cukiln.device().free_memory <= cukiln.device().total_memory


@pytest.mark.parametrize("name", ["tpu", "gpu:", "gpu:-1", "gpu:1x", ""])
def test_unknown_device_names(name):
    with pytest.raises(cukiln.ArgumentError, match='"cpu", "gpu" or "gpu:N"'):
        cukiln.device(name)


def test_a_missing_gpu_is_a_setup_error():
    with pytest.raises(cukiln.SetupError, match="was asked for"):
        cukiln.device(f"gpu:{len(cukiln.gpus())}")


def test_streams_are_asynchronous_and_independent(add, gate):
    held, free = cukiln.Stream(), cukiln.Stream()
    x, y = ones(), ones()
    gate.hold(held)
    event = cukiln.Event().record(held)
    with free:
        add(x, y)
        assert (y.numpy() == 2).all()
    assert free.is_done()
    assert not held.is_done()
    assert not event.is_done()
    gate.open()
    event.synchronize()
    assert event.is_done()


def test_a_stream_waits_for_an_event(add, gate):
    first, second = cukiln.Stream(), cukiln.Stream()
    x, y = ones(), ones()
    gate.hold(first)
    add(x, x, first)
    second.wait(cukiln.Event().record(first))
    add(x, y, second)
    gate.open_soon()
    assert (y.numpy() == 3).all()


def test_a_download_follows_work_on_every_stream(add, gate):
    worker, reader, y = cukiln.Stream(), cukiln.Stream(), ones()
    gate.hold(worker)
    add(y, y, worker)
    gate.open_soon()
    with reader:
        assert (y.numpy() == 2).all()


def test_an_array_is_ready_on_a_stream_that_did_not_make_it(add, gate):
    maker, user, x = cukiln.Stream(), cukiln.Stream(), ones()
    with maker:
        gate.hold()
        y = cukiln.zeros(x.size, np.float32)
    add(x, y, user)
    gate.open_soon()
    assert (y.numpy() == 1).all()


@pytest.mark.parametrize("borrowed", [False, True])
def test_dropping_an_array_that_queued_work_uses(add, gate, borrowed):
    owned, other = cukiln.Stream(), cukiln.Stream()
    stream = cukiln.Stream.borrow(owned.handle) if borrowed else owned
    with other:
        x, y = ones(), ones()
        gate.hold(stream)
        add(x, y, stream)
        del x
        reusers = [cukiln.zeros(y.size, np.float32) for _ in range(8)]
        other.synchronize()
    del stream, owned
    gate.open()
    assert (y.numpy() == 2).all()
    assert not any(array.numpy().any() for array in reusers)


def test_dropping_a_module_whose_kernel_is_queued(saxpy_source, gate):
    kernel, y = cukiln.compile(saxpy_source)["saxpy"], ones()
    kernel.over(y.size)(1, y, y, y.size)
    gate.hold()
    kernel.over(y.size)(1, y, y, y.size)
    gate.open_soon()
    del kernel
    assert (y.numpy() == 4).all()


@pytest.mark.parametrize(
    "wait",
    [
        lambda saxpy, y: cukiln.synchronize(),
        lambda saxpy, y: cukiln.current_stream().synchronize(),
        lambda saxpy, y: cukiln.Event().record().synchronize(),
        lambda saxpy, y: y.numpy(),
        lambda saxpy, y: y.upload(np.ones(y.size, np.float32)),
        lambda saxpy, y: saxpy[1, 1](1, y, np.ones(1, np.float32), 1),
    ],
)
@pytest.mark.usefixtures("add")
def test_waits_release_the_gil(saxpy, gate, wait):
    y = ones()
    gate.hold()
    gate.open_soon()
    wait(saxpy, y)
    assert gate.is_open


def test_events_measure_the_time_between_them(gate):
    start, end = cukiln.Event(), cukiln.Event()
    with pytest.raises(cukiln.ArgumentError, match="recorded"):
        end.milliseconds_since(start)
    start.record().synchronize()
    gate.hold()
    end.record()
    gate.open_soon()
    assert end.milliseconds_since(start) >= 100  # The gate's own delay.


@pytest.mark.cpu_only
def test_a_download_reports_the_fault_of_another_threads_stream(saxpy):
    y = ones(4)
    with ThreadPoolExecutor(1) as other_thread:
        other_thread.submit(saxpy[1, 5, cukiln.Stream()], 1, y, y, 5).result()
    with pytest.raises(cukiln.KernelFault):
        y.numpy()


@pytest.mark.cpu_only
def test_a_fault_outlives_its_stream(saxpy):
    def use_until_it_is_reported(y):
        saxpy[1, 5, cukiln.Stream()](1, y, y, 5)
        for _ in range(200):
            saxpy[1, 4, cukiln.Stream()](1, y, y, 4)
        cukiln.synchronize()

    with pytest.raises(cukiln.KernelFault):
        use_until_it_is_reported(ones(4))


@pytest.mark.cpu_only
def test_dropping_an_exported_variable_releases_the_gil(gate):
    view = np.from_dlpack(cukiln.compile("__device__ int v[2];").variable("v"))
    gate.hold()
    gate.open_soon()
    del view
    assert gate.is_open
