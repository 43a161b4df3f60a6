import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln
from cukiln.compat.pycuda import compiler, driver, gpuarray, tools

N = 1000


def floats(seed):
    return np.random.default_rng(seed).integers(-8, 9, N).astype(np.float32)


def test_recording_runs_nothing_and_each_launch_runs_it_all(saxpy):
    x, y = cukiln.asarray(floats(0)), cukiln.asarray(floats(1))
    with cukiln.graph() as g:
        saxpy.over(N)(2, x, y, N)
        y += 1
    assert g.device == cukiln.device()
    assert (y.numpy() == floats(1)).all()
    for _ in range(3):
        g.launch()
    assert (y.numpy() == floats(1) + 3 * (2 * floats(0) + 1)).all()


def test_results_follow_the_inputs():
    def work(xp, x):
        counts = xp.zeros(N, "float32")
        counts[::2] += x[1::2]
        return xp.cumsum(2 * x + counts)[::-1].copy(), (x * x).sum(), x.reshape(10, -1).max(axis=0)

    x = cukiln.empty(N, "float32")
    with cukiln.graph() as g:
        results = work(cukiln, x)
    for seed in range(3):
        x.upload(floats(seed))
        g.launch()
        for result, expected in zip(results, work(np, floats(seed)), strict=True):
            assert np.array_equal(result.numpy(), expected)


def test_pinned_copies_are_recorded_and_kept():
    source, target = (cukiln.pinned_empty(N, "float32") for _ in range(2))
    x = cukiln.empty(N, "float32")
    with cukiln.graph() as g:
        x.upload(source, wait=False)
        (x + 1).download(target, wait=False)
    source[:] = floats(0)
    source = weakref.ref(source.base)
    g.launch()
    cukiln.synchronize()
    assert (target == floats(0) + 1).all()
    assert source() is not None
    del g
    assert source() is None


def test_a_graph_keeps_its_arrays_and_modules(saxpy_source):
    x, y = cukiln.asarray(floats(0)), cukiln.zeros(N, "float32")
    with cukiln.graph() as g:
        cukiln.compile(saxpy_source)["saxpy"].over(N)(1, x, y, N)
        cukiln.Elementwise("float& y", "y *= 3;")(y)
    del x
    gc.collect()
    others = [cukiln.full(N, 99, "float32") for _ in range(20)]
    g.launch()
    del g
    assert (y.numpy() == 3 * floats(0)).all()
    assert all((other.numpy() == 99).all() for other in others)


def test_temporaries_share_memory_but_results_do_not():
    start = cukiln.asarray(floats(0))
    addresses = set()
    with cukiln.graph() as g:
        x = first = start + 1
        for _ in range(50):
            x = x + 1
            addresses.add(x.address)
    g.launch()
    assert len(addresses) == 2
    assert (first.numpy() == floats(0) + 1).all()
    assert (x.numpy() == floats(0) + 51).all()


def test_each_launch_draws_new_random_numbers():
    recorded, plain = (cukiln.random.Generator(7) for _ in range(2))
    with cukiln.graph() as g:
        values = recorded.uniform(0, 1, 16)
    for _ in range(2):
        g.launch()
        assert (values.numpy() == plain.uniform(0, 1, 16).numpy()).all()


def test_a_launch_is_ordered_with_the_arrays_other_streams(gate):
    maker, replayer = cukiln.Stream(), cukiln.Stream()
    cukiln.full(N, 1, "float32") + 1  # A kernel's first launch may wait for the device.
    with maker:
        gate.hold()
        x = cukiln.full(N, 5, "float32")
    with cukiln.graph() as g:
        y = x + 1
    g.launch(replayer)
    assert not replayer.is_done()
    gate.open_soon()
    assert (y.numpy() == 6).all()


def test_a_recorded_copy_follows_all_work_on_its_array(gate):
    writer, replayer = cukiln.Stream(), cukiln.Stream()
    x, host = cukiln.ones(4, "int32"), cukiln.pinned_empty(4, "int32")
    x += 1
    with cukiln.graph() as g:
        x.download(host, wait=False)
    with writer:
        gate.hold()
        x += 1
    g.launch(replayer)
    gate.open_soon()
    replayer.synchronize()
    assert host.tolist() == [3] * 4


def test_a_graph_keeps_the_memory_of_gpu_arrays():
    pool = tools.DeviceMemoryPool()
    a = gpuarray.to_gpu(np.float32([1, 2]), pool.allocate)
    with cukiln.graph() as g:
        result = a * 2 + 1
    later = gpuarray.zeros(2, np.float32, pool.allocate)
    g.launch()
    assert (result.get().tolist(), later.get().tolist()) == ([3, 5], [0, 0])


@pytest.mark.parametrize("wait", [cukiln.synchronize, driver.Context.synchronize])
def test_recordings_and_waits_for_the_device_take_turns(wait):
    x, device, is_over = cukiln.zeros(1, "int32"), cukiln.device(), threading.Event()

    def keep_waiting():
        with device:
            while not is_over.is_set():
                wait()

    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(keep_waiting)
        try:
            for _ in range(300):
                with cukiln.graph() as g:
                    x += 1
                g.launch()
        finally:
            is_over.set()
        waiter.result()
    assert x.item() == 300


def test_variables_templates_and_cooperative_launches():
    module = cukiln.compile("""
        __device__ int total;
        __global__ void add(int n) { total += n; }
        template <int K> __global__ void scale() { total *= K; }""")
    scale, total = module["scale<3>"], module.variable("total")
    with cukiln.graph() as g:
        module["add"].cooperative[1, 1](2)
        scale[1, 1]()
        total += 1
    g.launch()
    g.launch()
    assert total.numpy() == ((0 + 2) * 3 + 1 + 2) * 3 + 1


def _enter(scope):
    with scope:
        pass


def _pycuda_launch(_):
    compiler.SourceModule("__global__ void k() {}").get_function("k")(block=(1, 1, 1))


def _launch_on(stream):
    cukiln.compile("__global__ void k() {}")["k"][1, 1, stream]()


REFUSED = {
    "a download into ordinary host memory, as in reading": lambda x: x[0].item(),
    "a download that waits": lambda x: x.download(cukiln.pinned_empty(N, "float32")),
    "an upload that waits": lambda x: x[::2].upload(cukiln.pinned_empty(N // 2, "float32")),
    "a new random generator": lambda _: cukiln.random.Generator(1),
    "a wait for the device. Do": lambda _: driver.Context.synchronize(),
    "an upload from ordinary host memory, as of a list": lambda x: x + floats(0),
    "an upload from ordinary": lambda x: x.upload(floats(0), wait=False),
    "a launch on host arrays": lambda _: cukiln.compile("__global__ void k(float*) {}")["k"][1, 1](
        floats(0)
    ),
    "a wait for the device": lambda _: cukiln.synchronize(),
    "a wait for its stream": lambda _: cukiln.current_stream().synchronize(),
    "asking whether": lambda _: cukiln.current_stream().is_done(),
    "an event": lambda _: cukiln.Event().record(),
    "a wait for an event": lambda _: cukiln.current_stream().wait(cukiln.Event()),
    "work on another stream": lambda _: _enter(cukiln.Stream()),
    "a launch on another stream": lambda _: _launch_on(cukiln.Stream()),
    "another graph": lambda _: _enter(cukiln.graph()),
    "the launch of a graph": lambda _: cukiln.graph().launch(),
    "a PyCUDA launch": _pycuda_launch,
    "a PyCUDA copy": lambda _: driver.to_device(b"1234"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_refusal_names_the_call_and_spares_the_recording(what):
    x = cukiln.zeros(N, "float32")
    with cukiln.graph() as g:
        x += 1
        with pytest.raises(cukiln.LaunchError, match=f"a graph cannot record {what}"):
            REFUSED[what](x)
        gc.collect()
        x += 2
    g.launch()
    assert (x.numpy() == 3).all()


def test_an_exception_abandons_the_recording():
    x, stream, g = cukiln.zeros(1, "int32"), cukiln.current_stream(), cukiln.graph()

    def record():
        with g:
            x.fill(1)
            raise KeyError

    with pytest.raises(KeyError):
        record()
    assert cukiln.current_stream() == stream
    with pytest.raises(cukiln.LaunchError, match="not been recorded to its end"):
        g.launch()
    with pytest.raises(cukiln.LaunchError, match="only once"):
        _enter(g)
    cukiln.synchronize()
    assert x.item() == 0


def test_an_empty_graph_launches():
    with cukiln.graph() as g:
        pass
    g.launch()
    cukiln.synchronize()
    assert cukiln.current_stream().is_done()


def test_a_wait_that_cukiln_cannot_see_is_reported_at_the_end():
    def record():
        with cukiln.graph(), pytest.raises(cukiln.Error, match="capturing"):
            cukiln.Stream.borrow(cukiln.current_stream().handle).synchronize()

    with pytest.raises(cukiln.LaunchError, match="another library waited"):
        record()
    assert cukiln.ones(3).sum().item() == 3


def test_dropping_a_lent_array_spares_the_recording():
    x, lent = cukiln.zeros(1, "int32"), cukiln.zeros(N, "int32")
    lent.__dlpack__(stream=-1)  # Its release now has to wait for the whole device.
    with cukiln.graph() as g:
        del lent
        x += 1
    g.launch()
    assert x.item() == 1


def test_other_threads_go_on_working():
    x, device, seen = cukiln.zeros(1, "int32"), cukiln.device(), []
    has_worked = threading.Event()

    def work():
        with device:
            seen.append(cukiln.arange(5).sum().item())
            has_worked.set()
            cukiln.synchronize()  # This waits for the recording to end.
            seen.append("waited")

    worker = threading.Thread(target=work)
    with cukiln.graph() as g:
        worker.start()
        has_worked.wait()
        x += 1
    worker.join()
    g.launch()
    assert (seen, x.item()) == ([10, "waited"], 1)


@pytest.mark.gpu_only
def test_a_graph_keeps_tensors(saxpy):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        x, y = torch.ones(N, device="cuda"), torch.zeros(N, device="cuda")
        torch.cuda.synchronize()
        with cukiln.graph() as g:
            saxpy.over(N)(2, x, y, N)
        x = weakref.ref(x)
        g.launch(torch.cuda.current_stream())
        assert x() is not None
        assert (y == 2).all()


@pytest.mark.gpu_only
def test_a_graph_stays_on_its_device():
    with cukiln.device("cpu"):
        elsewhere = cukiln.Stream()
        array = cukiln.zeros(1)
    with cukiln.graph() as g:
        for work in lambda: _enter(cukiln.device("cpu")), lambda: array + 1:
            with pytest.raises(cukiln.LaunchError, match="work on another device"):
                work()
    with pytest.raises(cukiln.ArgumentError, match="the stream is on cpu"):
        g.launch(elsewhere)
