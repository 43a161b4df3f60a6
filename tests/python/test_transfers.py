"""Large copies, small arguments that travel together, and running out of memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cukiln
from cukiln.compat.pycuda import compiler, driver

MIB = 1 << 20


def noise(size, seed=0):
    return np.frombuffer(np.random.default_rng(seed).bytes(size), np.uint8)


@pytest.mark.parametrize("size", [8 * MIB - 1, 8 * MIB, 37 * MIB + 5])
def test_large_copies_at_odd_addresses(size):
    values = noise(size + 1)[1:]
    array = cukiln.zeros(size + 2, "uint8")
    array[1:-1].upload(values)
    assert np.array_equal(array.numpy(), np.pad(values, 1))
    assert np.array_equal(array[1:-1].numpy(), values)


@pytest.mark.parametrize(
    "view",
    [np.transpose, lambda a: a[::-1, 1::2], lambda a: np.broadcast_to(a[0], a.shape)],
    ids=["fortran", "gaps", "repeated"],
)
def test_large_arrays_of_any_strides(view):
    values = view(noise(20 * MIB).view(np.int32).reshape(2048, -1))
    array = cukiln.asarray(values)
    assert np.array_equal(array.numpy(), values)
    assert np.array_equal(array.download(np.empty(values.shape, np.int32, order="F")), values)


def test_a_large_copy_waits_its_turn(gate):
    array, stream = cukiln.zeros(9 * MIB, "uint8"), cukiln.Stream()
    array += 1
    with stream:
        gate.hold()
        array += 1
        gate.open_soon()
        assert (array.numpy() == 2).all()


def test_threads_copy_at_once():
    device = cukiln.device()

    def round_trip(seed):
        values = noise(10 * MIB + seed, seed)
        with device, cukiln.Stream():
            return all(np.array_equal(cukiln.asarray(values).numpy(), values) for _ in range(3))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(4)))


def test_a_large_pycuda_copy_that_is_too_long_writes_nothing():
    memory = driver.to_device(noise(12 * MIB))
    with pytest.raises(driver.LogicError, match="past the end"):
        driver.memcpy_htod(int(memory) + 1, np.zeros(12 * MIB, np.uint8))
    assert np.array_equal(driver.from_device(memory, 12 * MIB, np.uint8), noise(12 * MIB))


MIX = """
__global__ void mix(unsigned char* a, unsigned char* b, unsigned char* c, unsigned char* d,
                    int4 sizes, int4 reads) {
    unsigned char* arrays[] = {a, b, c, d};
    const int size[] = {sizes.x, sizes.y, sizes.z, sizes.w};
    const int read[] = {reads.x, reads.y, reads.z, reads.w};
    for (int k = 0; k < 4; ++k) {
        for (int i = threadIdx.x; i < size[k]; i += blockDim.x) {
            const bool is_aligned = size_t(arrays[k]) % 256 == 0;
            arrays[k][i] = (read[k] ? arrays[k][i] : i) + k + is_aligned;
        }
    }
}"""


@pytest.fixture(scope="module", params=["cukiln", "pycuda"])
def mix(request):
    """The module that has In, Out and InOut, and a launch of the kernel."""
    if request.param == "cukiln":
        return cukiln, cukiln.compile(MIX)["mix"][1, 256]
    function = compiler.SourceModule(MIX).get_function("mix")
    return driver, lambda *arguments: function(*arguments, block=(256, 1, 1))


SIZES = st.sampled_from([0, 1, 255, 1600, 30_000, 65_536, 65_537])
ARGUMENT = st.tuples(st.sampled_from(["In", "Out", "InOut"]), SIZES)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(ARGUMENT, min_size=4, max_size=4))
def test_host_arguments_of_any_direction_and_size(mix, arguments):
    library, launch = mix
    arrays = [noise(size, k).copy() for k, (_, size) in enumerate(arguments)]
    int4 = np.dtype([(name, "i4") for name in "xyzw"])
    launch(
        *(getattr(library, way)(a) for (way, _), a in zip(arguments, arrays, strict=True)),
        np.array(tuple(size for _, size in arguments), int4)[()],
        np.array(tuple(way != "Out" for way, _ in arguments), int4)[()],
    )
    for k, ((way, size), array) in enumerate(zip(arguments, arrays, strict=True)):
        start = np.arange(size).astype(np.uint8) if way == "Out" else noise(size, k)
        assert np.array_equal(array, start if way == "In" else start + np.uint8(k + 1))


def test_a_pinned_argument_is_read_in_the_streams_order(saxpy, gate):
    x, y = cukiln.pinned_empty(8, "float32"), np.zeros(8, np.float32)
    x[:] = 0
    fives = cukiln.full(8, 5, "float32")
    saxpy[1, 8](1, x, y, 8)  # A kernel's first launch may wait for the device.
    with cukiln.Stream():
        gate.hold()
        fives.download(x, wait=False)
        gate.open_soon()
        saxpy[1, 8](1, x, y, 8)
    assert (y == 5).all()


@pytest.mark.parametrize("count", [4, 10_000, 100_000])
def test_the_last_of_two_outputs_into_one_array_wins(count):
    fill = compiler.SourceModule("""__global__ void fill(int* a, int* b, int n) {
        for (int i = threadIdx.x; i < n; i += 256) a[i] = 1, b[i] = 2; }""").get_function("fill")
    values = np.zeros(count, np.int32)
    fill(driver.Out(values), driver.Out(values), count, block=(256, 1, 1))
    assert (values == 2).all()


def test_pycuda_wrappers_are_apart_and_keep_their_memory():
    module = compiler.SourceModule("""
        __global__ void reverse(int* to, int* from) { for (int i : {0, 1, 2}) to[i] = from[2 - i]; }
        __global__ void add(int* to, int* from) { to[threadIdx.x] += from[threadIdx.x]; }""")
    reverse, add = map(module.get_function, ["reverse", "add"])
    values = np.int32([1, 2, 3])
    out = driver.Out(values)
    reverse(out, driver.In(values), block=(1, 1, 1))
    assert values.tolist() == [3, 2, 1]
    values[:] = 0
    add(out, out, block=(3, 1, 1))
    assert values.tolist() == [6, 4, 2]
    assert driver.from_device_like(out.dev_alloc, values).tolist() == [6, 4, 2]
    both = driver.InOut(values)
    add(both, both, block=(3, 1, 1))
    assert values.tolist() == [12, 8, 4]


def test_a_full_device_gives_the_sizes_and_spares_other_arrays():
    device, kept = cukiln.device(), cukiln.arange(1000)
    half = cukiln.empty(device.total_memory * 6 // 10, "uint8")
    with pytest.raises(
        cukiln.OutOfMemoryError, match=r"allocate [\d.]+ GiB: .* of its .* are free"
    ):
        cukiln.empty_like(half)
    assert device.free_memory > device.total_memory // 4
    assert (kept + 1).sum().item() == 500500


@pytest.mark.parametrize("allocate", [lambda size: cukiln.empty(size, "uint8"), driver.mem_alloc])
def test_memory_that_the_pool_holds_is_given_back(allocate):
    """The first array is released on a stream that the second allocation is not ordered after."""
    size = cukiln.device().total_memory * 6 // 10
    with cukiln.Stream():
        first = cukiln.empty(size, "uint8")
        first[:1].fill(1)
        del first
    second = allocate(size + 64 * MIB)
    assert cukiln.device().free_memory < size
    del second
