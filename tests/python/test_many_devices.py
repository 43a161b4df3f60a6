"""One program on several devices: shared code, copies between them, and mix-ups."""

import gc
import re
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln
from cukiln import cuda

SOURCE = """
__device__ int total;
__global__ void add(int* x, int amount) { x[threadIdx.x] += amount; }
__global__ void tally(int amount) { total += amount; }
template <int N> __global__ void tally_times(int amount) { total += N * amount; }
__global__ void endless(volatile int* n) { while (true) *n = *n + 1; }
"""


def gpus(count):
    if not cukiln.device().is_gpu or len(cukiln.gpus()) < count:
        pytest.skip(f"needs {'a GPU' if count == 1 else 'two GPUs'}")
    return cukiln.gpus()[:count]


PAIRS = {
    "cpu to cpu": lambda: [cukiln.device("cpu:1"), cukiln.device("cpu:2")],
    "gpu to gpu": lambda: gpus(2),
    "gpu to cpu": lambda: [*gpus(1), cukiln.device("cpu:1")],
    "cpu to gpu": lambda: [cukiln.device("cpu:1"), *gpus(1)],
}


@pytest.fixture(params=PAIRS)
def pair(request):
    """Two devices, the first of them current."""
    here, there = PAIRS[request.param]()
    with here:
        yield here, there


@pytest.fixture(params=["cpu to cpu", "gpu to gpu"])
def peers(request):
    """Two devices of one kind, the first of them current, and a gate for either."""
    here, there = PAIRS[request.param]()
    with here:
        gate = request.getfixturevalue("gate")
        watchdog = threading.Timer(20, gate.open)  # So that a wait on the host fails, and ends.
        watchdog.start()
        yield here, there, gate
        watchdog.cancel()
        gate.open()


@pytest.fixture(scope="module")
def module():
    return cukiln.compile(SOURCE)


def stream_on(device):
    with device:
        return cukiln.Stream()


def test_names():
    assert cukiln.device("cpu:0") == cukiln.device("cpu") != cukiln.device("CPU:1")
    ids = [cukiln.device(name).id for name in ("cpu:0", "cpu:1", "cpu:15")]
    assert ids == ["cpu", "cpu:1", "cpu:15"]
    assert not cukiln.device("cpu:1").is_gpu
    with pytest.raises(cukiln.SetupError, match=r"cpu:16 was asked for, but the last .* cpu:15"):
        cukiln.device("cpu:16")
    for name in ("cpu:", "cpu:-1", "cpu:1x", "cpu:2147483647", "cpu:99999999999"):
        with pytest.raises(cukiln.ArgumentError, match="no device called"):
            cukiln.device(name)


def test_the_variable_chooses_a_cpu_device_which_the_other_spellings_see_alone(python):
    result = python(
        """
        import cukiln, numpy as np
        print(cukiln.from_dlpack(np.zeros(1)).device.id, cukiln.zeros(1).device.id)
        from cukiln import cuda
        print(len(cuda.gpus), cuda.select_device(0).id, cuda.device_array(1).device.id)
        from cukiln.compat.pycuda import autoinit, driver
        first = driver.Device(0)
        print(driver.Device.count(), driver.Device(first.pci_bus_id()) == first, cukiln.device().id)
        try:
            driver.Device(1)
        except driver.LogicError:
            print("no second")
        """,
        CUKILN_DEVICE="cpu:3",
    )
    assert result.stderr == ""
    assert result.stdout.splitlines() == ["cpu:3 cpu:3", "1 0 cpu:3", "1 True cpu:3", "no second"]


def test_each_cpu_device_counts_its_own_memory():
    first, second = cukiln.device("cpu:4"), cukiln.device("cpu:5")
    with first:
        held = cukiln.empty(1000, np.uint8)
    assert first.total_memory - first.free_memory == held.nbytes
    assert second.free_memory == second.total_memory
    moved = held.to_device(second)
    del held
    first.synchronize()
    assert first.free_memory == first.total_memory
    assert second.total_memory - second.free_memory == moved.nbytes


# The same code on each


def test_variables_are_each_devices_own(pair):
    module = cukiln.compile(SOURCE)
    tally, tally_times = module["tally"][1, 1], module["tally_times<10>"][1, 1]
    for amount, device in enumerate(pair, 1):
        with device:
            tally(amount)
            tally_times(amount)
    for expected, device in zip((11, 22), pair, strict=True):
        with device:
            assert module.variable("total").item() == expected
    assert module.variable("total").to_device(pair[1]).item() == 11


def test_everything_loads_where_threads_first_use_it(pair):
    module = cukiln.compile(SOURCE)
    squares = cukiln.Elementwise("int x, int& y", "y = x * x")
    total = cukiln.Reduction("int x", map="x", type="int", combine="a + b", neutral="0")
    running = cukiln.Scan("int", combine="a + b")
    fused = cukiln.fuse(lambda x: 2 * x + 1)
    op = cukiln.Op.elementwise("less_three", "x - 3", dtypes=["int32"])

    @cuda.jit
    def negate(x):
        x[cuda.threadIdx.x] = -x[cuda.threadIdx.x]

    start = threading.Barrier(4)

    def work(number):
        device = pair[number % 2]
        x = cukiln.asarray(np.arange(8, dtype=np.int32), device=device)
        start.wait(20)
        with device:
            module["add"][1, 8](x, number)
            negate[1, 8](x)
        # These go to their arguments' device, whichever is current.
        results = [squares(x), total(x), running.inclusive(x), fused(x), op(x), x + x]
        assert {result.device for result in results} == {device}
        return [result.numpy().tolist() for result in results]

    with ThreadPoolExecutor(4) as threads:
        for number, results in enumerate(threads.map(work, range(4))):
            x = -(np.arange(8) + number)
            expected = [x * x, x.sum(), x.cumsum(), 2 * x + 1, x - 3, x + x]
            assert results == [each.tolist() for each in expected]


def test_host_values_go_to_the_device_of_any_array_in_the_call(pair):
    host = np.arange(3, dtype=np.int32)
    x = cukiln.asarray(host, device=pair[1])
    for result, expected in (
        (host + x, [0, 2, 4]),
        (cukiln.concatenate(each for each in (host, x)), [0, 1, 2, 0, 1, 2]),
        (cukiln.take(5 * host, x), [0, 5, 10]),
        (cukiln.add(host, 1, out=x.copy()), [1, 2, 3]),
        (product(host, 3, out=x.copy()), [0, 3, 6]),
        (cukiln.cumsum(host, dtype=np.int32, out=x.copy()), [0, 1, 3]),
        (cukiln.Scan("int", combine="a + b").inclusive(host, out=x.copy()), [0, 1, 3]),
        (cukiln.max(host, keepdims=True, out=x[:1].copy()), [2]),
    ):
        assert (result.device, result.numpy().tolist()) == (pair[1], expected)


def draw(generator):
    return generator.integers(0, 2**60, 4)


def sequence(seed, calls):
    alone = cukiln.random.Generator(seed)
    return [draw(alone).numpy().tolist() for _ in range(calls)]


def test_a_random_generator_keeps_one_sequence_over_devices(pair):
    generator = cukiln.random.Generator(3)
    for which, expected in zip((0, 1, 1, 0, 1), sequence(3, 5), strict=True):
        with pair[which]:
            drawn = draw(generator)
        assert (drawn.device, drawn.numpy().tolist()) == (pair[which], expected)


def test_a_graphs_replays_count_on_the_other_device_too(pair):
    here, there = pair
    expected = sequence(4, 4)
    generator = cukiln.random.Generator(4)
    with there:
        draw(generator)
    with cukiln.graph() as graph:
        recorded = draw(generator)
    for call in (1, 2):
        graph.launch()
        assert recorded.numpy().tolist() == expected[call]
    with there:
        drawn = draw(generator)
        assert (drawn.device, drawn.numpy().tolist()) == (there, expected[3])
        with mix_up(here, there, "Make another generator", cukiln.LaunchError), cukiln.graph():
            draw(generator)


def test_each_device_keeps_its_current_stream(pair):
    here, there = pair
    with stream_on(here) as ours, stream_on(there) as theirs:
        with here:
            assert cukiln.current_stream() == ours
        assert cukiln.current_stream() == theirs


# Copies

RECORDS = np.array([(1, 2.5), (3, 4.5), (5, 6.5)], [("count", "i2"), ("weight", "f8")])
GRID = np.arange(24, dtype=np.float32).reshape(4, 6)
COPIES = {
    "whole": (GRID, lambda a: a),
    "rows": (GRID, lambda a: a[1:3]),
    "gaps": (GRID, lambda a: a[::-1, 1::2]),
    "transposed": (GRID, lambda a: a.T),
    "no axes": (GRID, lambda a: a[2, 3, ...]),
    "empty": (GRID, lambda a: a[:0]),
    "records": (RECORDS, lambda a: a),
    "records with gaps": (RECORDS, lambda a: a[::2]),
    "large": (np.arange(3 << 20, dtype=np.int32), lambda a: a),
}


@pytest.mark.parametrize("case", COPIES)
def test_a_copy_has_the_values_and_its_own_memory(pair, case):
    host, view = COPIES[case]
    source = cukiln.asarray(host)
    moved = view(source).to_device(pair[1])
    source.upload(np.zeros_like(host))
    assert (moved.device, moved.dtype, moved.is_contiguous) == (pair[1], host.dtype, True)
    np.testing.assert_array_equal(moved.numpy(), view(host), strict=True)


def test_the_spellings(pair):
    here, there = pair
    x = cukiln.asarray([1, 2], np.int32)
    assert x.to_device(here) is x is cukiln.asarray(x, device=here.id)
    with there:
        assert cukiln.asarray(x) is x
    on_host = cukiln.from_dlpack(np.array([2, 0, 1], np.int32)[::-2])
    for moved in (
        x.to_device(there.id),
        x.to_device(there, stream=stream_on(there)),
        cukiln.asarray(x, device=there),
        cukiln.asarray([1, 2], np.int32, device=there),
        on_host.to_device(there),
    ):
        assert (moved.device, moved.dtype, moved.numpy().tolist()) == (there, np.int32, [1, 2])
    converted = cukiln.asarray(x, np.float32, device=there)
    assert (converted.device, converted.dtype) == (there, np.float32)
    with there:
        numbas = cuda.device_array(2, np.int32)
    numbas.copy_to_device(x)
    assert numbas.copy_to_host().tolist() == [1, 2]
    assert cukiln.device() == here
    with pytest.raises(cukiln.ArgumentError, match=r"expected a cukiln\.Device, or a name"):
        x.to_device(1)


def test_a_copy_follows_work_on_any_stream(pair, module, request):
    gate = request.getfixturevalue("gate")
    x, other = cukiln.zeros(4, np.int32), cukiln.Stream()
    module["add"][1, 4](x, 1)
    gate.hold(other)
    module["add"][1, 4, other](x, 2)
    gate.open_soon()
    with cukiln.Stream():
        assert x.to_device(pair[1]).numpy().tolist() == [3] * 4


@pytest.mark.parametrize("chosen", [False, True], ids=["default streams", "new streams"])
@pytest.mark.parametrize("held", [0, 1], ids=["source held", "target held"])
def test_a_copy_between_peers_is_ordered_with_both_and_does_not_wait(peers, module, chosen, held):
    *devices, gate = peers
    streams = []
    for device in devices:
        with device:
            streams.append(cukiln.Stream() if chosen else cukiln.current_stream())
            module["add"][1, 1](cukiln.zeros(1, np.int32), 0)  # A first launch may wait.
            gate.hold()
            gate.open()
            device.synchronize()
    add = [module["add"][1, 4, stream] for stream in streams]

    with streams[0], streams[1]:
        x = cukiln.asarray(np.zeros(4, np.int32), device=devices[0])
        gate.hold(streams[held])
        add[0](x, 1)
        moved = x.to_device(devices[1])
        add[0](x, 100)
        del x
        add[1](moved, 10)
        assert not gate.is_open
        assert not streams[0].is_done()
        assert not streams[1].is_done()
        gate.open()
        assert moved.numpy().tolist() == [11] * 4


def test_peers_share_events_and_pinned_memory(peers):
    _, there, gate = peers
    pinned = cukiln.pinned_empty(4, np.int32)
    pinned[:] = 0
    x = cukiln.asarray(np.arange(4, dtype=np.int32), device=there)
    follower = stream_on(there)
    gate.hold()
    follower.wait(cukiln.Event().record())
    with follower:
        x.download(pinned, wait=False)
    assert not gate.is_open
    assert not follower.is_done()
    gate.open()
    follower.synchronize()
    assert pinned.tolist() == [0, 1, 2, 3]


def test_a_copy_follows_a_graph_but_is_no_part_of_one(pair, module):
    here, there = pair
    x = cukiln.zeros(2, np.int32)
    with cukiln.graph() as graph:
        module["add"][1, 2](x, 4)
        assert x.to_device(here) is x
        for attempt in (x.to_device, lambda device: cukiln.asarray(x, device=device)):
            with mix_up(here, there, "before or after the recording", cukiln.LaunchError):
                attempt(there)
    with there:
        graph.launch()
    assert x.to_device(there).numpy().tolist() == [4, 4]


def test_threads_copy_both_ways_at_once(pair):
    def shuttle(number):
        x = cukiln.asarray(np.arange(100) * number, device=pair[number % 2])
        with stream_on(pair[0]), stream_on(pair[1]):
            for trip in range(1, 40):
                x = x.to_device(pair[(number + trip) % 2])
        return x.numpy()

    with ThreadPoolExecutor(4) as threads:
        results = list(threads.map(shuttle, range(4)))
    np.testing.assert_array_equal(results, np.outer(range(4), range(100)))


# Mix-ups


def mix_up(one, other, fix, kind=cukiln.ArgumentError):
    names = "".join(rf"(?=.*\b{device.id}\b)" for device in (one, other))
    return pytest.raises(kind, match=f"(?s){names}.*{re.escape(fix)}")


@cuda.jit
def clear(x):
    x[0] = 0


@cukiln.fuse
def product(x, y):
    return x * y


ARRAY_MIX_UPS = {
    "sum": lambda x, y: x + y,
    "in place": lambda x, y: x.__iadd__(y),
    "out": lambda x, y: cukiln.add(x, x, out=y),
    "out of a total": lambda x, y: x.sum(keepdims=True, out=y[:1]),
    "out of a scan": lambda x, y: cukiln.cumsum(x, out=y),
    "assignment": lambda x, y: x.__setitem__(..., y),
    "empty assignment": lambda x, y: x[:0].__setitem__(..., y[:0]),
    "where": lambda x, y: cukiln.where(x, x, y),
    "take": lambda x, y: cukiln.take(x, y.view(np.int32)),
    "concatenate": lambda x, y: cukiln.concatenate([x, y]),
    "dot": cukiln.dot,
    "fused": product,
    "out of a fused": lambda x, y: product(x, x, out=y),
    "generated": lambda x, y: cukiln.Elementwise("float x, float& y", "y = x")(x, y),
    "generated pointer": lambda x, y: cukiln.Elementwise("float* p, float& y", "y = *p")(y, x),
    "operator": lambda x, y: cukiln.ops.gelu(x, y),
    "Python kernel": lambda _, y: clear[1, 1](y),
}


@pytest.mark.parametrize("case", ARRAY_MIX_UPS)
def test_an_array_of_another_device_is_named(pair, case):
    x, y = (cukiln.asarray(np.zeros(4, np.float32), device=device) for device in pair)
    with mix_up(*pair, "to_device"):
        ARRAY_MIX_UPS[case](x, y)


def test_a_launch_on_another_device_is_named(pair, module):
    here, there = pair
    x, variable = cukiln.zeros(1, np.int32), module.variable("total")
    with mix_up(here, there, "to_device"):
        module["add"][1, 1, stream_on(there)](x, 1)
    launcher = module["add"][1, 1]
    with there, mix_up(here, there, f"Launch on a stream of {here.id}"):
        launcher(x, 1)
    with there, mix_up(here, there, f"ask the module for the variable while {there.id} is current"):
        launcher(variable, 1)
    with mix_up(here, there, "a stream of either end"):
        x.to_device(there, stream=stream_on(cukiln.device("cpu:9")))
    with mix_up(here, there, "Make the stream while"):
        cuda.to_device(x).copy_to_host(stream=stream_on(there))


def test_an_event_of_another_device_is_named(pair):
    here, there = pair
    event = cukiln.Event().record()
    with there:
        with mix_up(here, there, "Make the event while"):
            event.record()
        with mix_up(here, there, "record both events on one"):
            cukiln.Event().record().milliseconds_since(event)
        if here.is_gpu != there.is_gpu:
            with mix_up(here, there, "synchronize()"):
                cukiln.Stream().wait(event)


def test_a_graph_of_another_device_is_named(pair, module):
    here, there = pair
    stream, y = stream_on(there), cukiln.asarray([1], np.int32, device=there)
    attempts = [
        there.__enter__,
        stream.__enter__,
        y.copy,
        lambda: module["add"][1, 1, stream](y, 1),
    ]
    with cukiln.graph() as graph:
        for attempt in attempts:
            with mix_up(here, there, "in a graph of its own", cukiln.LaunchError):
                attempt()
    with mix_up(here, there, f"Launch it on a stream of {here.id}"):
        graph.launch(stream)


@pytest.mark.cpu_only
def test_a_raw_pointer_to_another_device_faults_and_a_copy_carries_the_fault(module):
    theirs = cukiln.asarray([7], np.int32, device="cpu:1")
    ours = cukiln.zeros(1, np.int32)
    module["add"][1, 1](cukiln.Pointer(theirs.address), 1)
    with pytest.raises(cukiln.KernelFault, match="is on cpu:1 while the kernel runs on cpu\\."):
        ours.to_device("cpu:2").numpy()
    assert theirs.item() == 7


@pytest.mark.cpu_only
def test_ctrl_c_ends_a_wait_for_another_devices_kernel(module):
    endless, x = module["endless"], cukiln.zeros(1, np.int32)
    gc.collect()  # Collecting a module would wait for the kernel.
    endless[1, 1](x)
    moved = x.to_device("cpu:1")
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        moved.numpy()
    assert cukiln.current_stream().is_done()


def test_a_device_is_not_named_by_a_number():
    with pytest.raises(cukiln.ArgumentError, match='a name such as "gpu:1", got int'):
        cukiln.device(1)
    assert cukiln.device(cukiln.device("cpu:1")).id == "cpu:1"


def test_reduce_says_which_array_is_on_another_device():
    total = cukiln.cuda.reduce(max)
    here, there = cukiln.ones(4), cukiln.ones(4).to_device("cpu:1")
    with pytest.raises(cukiln.ArgumentError, match=r"^reduce runs on .* the array is on cpu:1"):
        total(there)
    with pytest.raises(cukiln.ArgumentError, match=r"^reduce runs on .* res is on cpu:1"):
        total(here, res=there)
