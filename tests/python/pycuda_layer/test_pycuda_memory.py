"""Allocations, copies, fills, CUDA arrays and pools."""

import builtins
import gc
import io
import subprocess
import sys
import threading
import weakref

import numpy as np
import pytest

import cukiln
from cukiln.compat.pycuda import driver as drv
from cukiln.compat.pycuda import tools

BYTES = np.arange(100, dtype=np.uint8)


def read(pointer, count=100, dtype=np.uint8):
    return drv.from_device(pointer, count, dtype).tolist()


@pytest.fixture(scope="module")
def increment():
    source = "__global__ void increment(int* values) { ++values[threadIdx.x]; }"
    return drv.Module(cukiln.compile(source)).get_function("increment")


def test_errors_derive_from_error_alone():
    for kind in (
        drv.LogicError,
        drv.LaunchError,
        drv.MemoryError,
        drv.RuntimeError,
        drv.CompileError,
    ):
        assert kind.__mro__ == (kind, drv.Error, Exception, BaseException, object)
    assert drv.MemoryError is not builtins.MemoryError
    error = drv.CompileError("m", ["a", "b"], "o", "e")
    assert (error.msg, error.command_line, error.stdout, error.stderr) == (
        "m",
        ["a", "b"],
        "o",
        "e",
    )
    assert str(error) == "m\n[command: a b]\n[stdout:\no]\n[stderr:\ne]"


def test_an_allocation_is_its_address():
    memory = drv.to_device(BYTES)
    assert isinstance(memory, drv.DeviceAllocation)
    assert read(np.intp(memory) + 98, 2) == read(int(memory) + 98, 2) == [98, 99]
    assert drv.mem_get_address_range(int(memory) + 3) == (int(memory), 100)
    assert np.frombuffer(memory.as_buffer(4, 8), np.uint8).ctypes.data == int(memory) + 8
    memory.free()
    with pytest.raises(drv.LogicError, match="device_allocation::free failed"):
        memory.free()
    with pytest.raises(drv.LogicError, match="has been freed"):
        drv.memcpy_htod(memory, BYTES)


def test_the_last_reference_frees_on_any_thread():
    held = [drv.mem_alloc(np.int64(1 << 20))]
    address = int(held[0])
    thread = threading.Thread(target=held.clear)
    thread.start()
    thread.join()
    with pytest.raises(drv.LogicError, match="cuMemGetAddressRange failed"):
        drv.mem_get_address_range(address)


def test_bad_sizes():
    with pytest.raises(drv.LogicError, match="cuMemAlloc failed: invalid argument"):
        drv.mem_alloc(0)
    with pytest.raises(OverflowError):
        drv.mem_alloc(-1)
    with pytest.raises(TypeError):
        drv.mem_alloc(10.0)


def test_out_of_memory_collects_garbage_first():
    class Cycle:
        pass

    gc.disable()
    cycle = Cycle()
    cycle.itself, alive = cycle, weakref.ref(cycle)
    del cycle
    free, total = drv.mem_get_info()
    assert 0 < free <= total == drv.Context.get_device().total_memory()
    try:
        with pytest.raises(drv.MemoryError, match="cuMemAlloc failed: out of memory - 11258"):
            drv.mem_alloc(1 << 50)
        assert alive() is None
    finally:
        gc.enable()


def test_the_host_side_is_any_contiguous_buffer():
    memory = drv.mem_alloc_like(BYTES)
    matrix = np.asfortranarray(BYTES.reshape(10, 10))
    drv.memcpy_htod(memory, matrix)
    np.testing.assert_array_equal(drv.from_device_like(memory, matrix), matrix)
    np.testing.assert_array_equal(drv.from_device(memory, (10, 10), np.uint8), matrix.T)
    drv.memcpy_htod(memory, b"abcd")
    drv.memcpy_htod(memory, np.uint16(0x4142))
    drv.memcpy_htod(memory, b"")
    target = bytearray(4)
    drv.memcpy_dtoh(target, memory)
    assert target == b"BAcd"
    with pytest.raises(ValueError, match="not contiguous"):
        drv.memcpy_htod(memory, BYTES[::2])
    with pytest.raises(BufferError):
        drv.memcpy_dtoh(bytes(4), memory)
    with pytest.raises(TypeError, match="The destination comes first"):
        drv.memcpy_dtoh(memory, BYTES)


def test_device_to_device_and_asynchronous_copies():
    stream, context = drv.Stream(1), drv.Context.get_device().retain_primary_context()
    host = drv.pagelocked_empty_like(BYTES)
    host[:] = BYTES
    first, second, third = (drv.mem_alloc(100) for _ in range(3))
    drv.memcpy_htod_async(first, host, stream)
    drv.memcpy_dtod_async(second, first, 100, stream=stream)
    drv.memcpy_peer_async(third, second, 100, context, context, stream)
    back = drv.pagelocked_zeros_like(BYTES)
    drv.memcpy_dtoh_async(back, third, stream)
    stream.synchronize()
    np.testing.assert_array_equal(back, BYTES)
    drv.memcpy_dtod(first, int(second) + 10, 2)
    drv.memcpy_peer(int(first) + 2, int(second) + 20, 2, dest_context=context, src_context=context)
    assert read(first, 5) == [10, 11, 20, 21, 4]


@pytest.mark.parametrize("pooled", [False, True])
def test_a_copy_past_the_end_is_an_error_and_writes_nothing(pooled):
    small = tools.DeviceMemoryPool().allocate(100) if pooled else drv.mem_alloc(100)
    drv.memcpy_htod(small, BYTES)
    large, host = drv.mem_alloc(200), np.zeros(101, np.uint8)
    for overrun in (
        lambda: drv.memcpy_htod(small, host),
        lambda: drv.memcpy_htod(int(small) + 50, host),
        lambda: drv.memcpy_htod_async(small, host),
        lambda: drv.memcpy_dtoh(host, small),
        lambda: drv.memcpy_dtod(small, large, 101),
        lambda: drv.memcpy_dtod(large, small, 101),
        lambda: drv.memset_d32(small, 0, 26),
        lambda: drv.memset_d2d8(small, 50, 0, 10, 3),
    ):
        with pytest.raises(drv.LogicError, match="failed: invalid argument - .* past the end"):
            overrun()
    assert (read(small), host.any()) == (BYTES.tolist(), False)


@pytest.mark.parametrize("bits", [8, 16, 32])
@pytest.mark.parametrize("suffix", ["", "_async"])
def test_fills_count_elements(bits, suffix):
    dtype = np.dtype(f"uint{bits}")
    memory, pitch = drv.mem_alloc_pitch(40, 3, 4)
    assert pitch >= 40
    expected = np.zeros((3, pitch // dtype.itemsize), dtype)
    drv.memcpy_htod(memory, expected)
    stream = (drv.Stream(),) if suffix else ()
    getattr(drv, f"memset_d2d{bits}{suffix}")(memory, pitch, 7, 5, 2, *stream)
    getattr(drv, f"memset_d{bits}{suffix}")(memory, -1, 2, *stream)
    expected[:2, :5] = 7
    expected[0, :2] = 2**bits - 1
    np.testing.assert_array_equal(drv.from_device_like(memory, expected), expected)
    with pytest.raises(OverflowError):
        getattr(drv, f"memset_d{bits}{suffix}")(memory, 2**bits, 1)


@pytest.mark.parametrize(
    ("kind", "owner"),
    [
        ("pagelocked", drv.PagelockedHostAllocation),
        ("aligned", drv.AlignedHostAllocation),
        ("managed", drv.ManagedAllocation),
    ],
)
def test_host_arrays(kind, owner):
    empty, zeros = getattr(drv, f"{kind}_empty"), getattr(drv, f"{kind}_zeros")
    array = zeros((2, np.int64(3)), "i4,f8", "F")
    assert (type(array), type(array.base)) == (np.ndarray, owner)
    assert array.flags.f_contiguous
    assert array.tobytes() == bytes(72)
    assert np.intp(array.base) == array.ctypes.data
    for like in getattr(drv, f"{kind}_empty_like"), getattr(drv, f"{kind}_zeros_like"):
        other = like(array)
        assert (other.shape, other.dtype, other.strides) == ((2, 3), array.dtype, array.strides)
    assert (empty(5, float).shape, zeros(0, int).shape, zeros((), int)[()]) == ((5,), (0,), 0)
    with pytest.raises(ValueError, match="negative"):
        empty(-1, float)
    array.base.free()
    with pytest.raises(drv.LogicError):
        array.base.free()


def test_alignment():
    assert drv.aligned_empty(3, "f4").ctypes.data % 4096 == 0
    assert drv.aligned_zeros(3, "f4", alignment=1 << 16).ctypes.data % (1 << 16) == 0
    with pytest.raises(drv.LogicError, match="power of two"):
        drv.aligned_empty(3, "f4", alignment=3)


def test_kernels_reach_mapped_registered_and_managed_memory(increment):
    mapped = drv.pagelocked_zeros(4, np.int32, mem_flags=drv.host_alloc_flags.DEVICEMAP)
    assert isinstance(mapped.base, drv.HostAllocation)
    assert isinstance(mapped.base, drv.HostPointer)
    assert mapped.base.get_flags() & drv.host_alloc_flags.DEVICEMAP
    plain = drv.aligned_zeros(1024, np.int32)
    registered = drv.register_host_memory(plain, drv.mem_host_register_flags.DEVICEMAP)
    assert isinstance(registered.base, drv.RegisteredHostMemory)
    managed, stream = (
        drv.managed_zeros(4, np.int32, mem_flags=drv.mem_attach_flags.HOST),
        drv.Stream(),
    )
    managed.base.attach(drv.mem_attach_flags.SINGLE, stream)
    for array in mapped, registered, managed:
        increment(np.intp(array.base.get_device_pointer()), block=(3, 1, 1), stream=stream)
    stream.synchronize()
    assert mapped.tolist() == plain[:4].tolist() == managed.tolist() == [1, 1, 1, 0]

    registered.base.unregister()
    drv.register_host_memory(plain)  # Dropped at once, which unregisters it too.
    assert drv.register_host_memory(plain)[0] == 1


def test_a_plain_fill_of_host_memory_is_done_on_return(gate):
    pinned = drv.pagelocked_zeros(4, np.uint8)
    gate.hold()
    gate.open_soon()
    drv.memset_d8(pinned.base.get_device_pointer(), 9, 4)
    assert pinned.tolist() == [9] * 4


@pytest.mark.gpu_only
def test_another_process_opens_memory_and_events():
    memory = drv.to_device(BYTES)
    event = drv.Event(drv.event_flags.INTERPROCESS | drv.event_flags.DISABLE_TIMING).record()
    child = f"""
from cukiln.compat.pycuda import driver as drv
drv.Event.from_ipc_handle({event.ipc_handle()!r}).synchronize()
memory = drv.IPCMemoryHandle({drv.mem_get_ipc_handle(memory)!r})
drv.memcpy_dtod(memory, int(memory) + 50, 2)
drv.Context.synchronize()
memory.close()"""
    subprocess.run([sys.executable, "-c", child], check=True)
    assert read(memory, 3) == [50, 51, 2]


@pytest.mark.cpu_only
def test_the_cpu_device_says_that_it_has_no_ipc():
    event = drv.Event(drv.event_flags.INTERPROCESS | drv.event_flags.DISABLE_TIMING)
    for use in (
        lambda: drv.mem_get_ipc_handle(drv.mem_alloc(4)),
        lambda: drv.IPCMemoryHandle(bytearray(64)),
        event.ipc_handle,
        lambda: drv.Event.from_ipc_handle(bytearray(64)),
    ):
        with pytest.raises(drv.LogicError, match="operation not supported - .*CPU device"):
            use()
    with pytest.raises(drv.LogicError, match="a handle is 64 bytes"):
        drv.IPCMemoryHandle(b"short")


def test_rectangles():
    source, target = BYTES.reshape(10, 10), np.zeros((4, 5), np.uint8)
    memory, pitch = drv.mem_alloc_pitch(10, 10, 4)
    copy = drv.Memcpy2D()
    copy.set_src_host(source[0])
    copy.set_dst_device(memory)
    copy.src_pitch, copy.dst_pitch, copy.width_in_bytes, copy.height = 10, pitch, 10, 10
    copy(aligned=True)
    assert (copy.dst_device, copy.src_memory_type) == (int(memory), drv.memory_type.HOST)

    copy, stream = drv.Memcpy2D(), drv.Stream()
    copy.src_memory_type, copy.src_device = drv.memory_type.DEVICE, int(memory)
    copy.set_dst_host(target)
    copy.src_pitch, copy.src_x_in_bytes, copy.src_y = pitch, 3, 2
    copy.dst_pitch, copy.dst_x_in_bytes, copy.dst_y = 5, 1, 1
    copy.width_in_bytes, copy.height = 4, 3
    copy(stream)
    stream.synchronize()
    np.testing.assert_array_equal(target, np.pad(source[2:5, 3:7], ((1, 0), (1, 0))))
    copy.height = 4
    with pytest.raises(drv.LogicError, match="past the end of the host's buffer"):
        copy(False)


@pytest.mark.parametrize("kind", [drv.Memcpy3D, drv.Memcpy3DPeer])
def test_boxes_in_unified_memory(kind):
    source, target = drv.managed_empty((4, 5, 5), np.uint8), drv.managed_zeros((3, 2, 5), np.uint8)
    source.flat = BYTES
    copy = kind()
    copy.set_src_unified(source)
    copy.set_dst_unified(target)
    if kind is drv.Memcpy3DPeer:
        copy.set_src_context(drv.Context.get_device().retain_primary_context())
        copy.set_dst_context(drv.Context.get_device().retain_primary_context())
    copy.src_pitch = copy.dst_pitch = copy.width_in_bytes = copy.src_height = 5
    copy.dst_height = copy.height = copy.depth = 2
    copy.src_z, copy.dst_z, copy.src_lod, copy.dst_lod = 2, 1, 0, 0
    copy()
    np.testing.assert_array_equal(target, np.pad(source[2:, :2], ((1, 0), (0, 0), (0, 0))))


def contents(array, dtype):
    shape = array.get_descriptor_3d()
    host = np.empty((max(shape.depth, 1), shape.height, shape.width), dtype)
    copy = drv.Memcpy3D()
    copy.set_src_array(array)
    copy.set_dst_host(host)
    copy.width_in_bytes = copy.dst_pitch = host.strides[1]
    copy.height = copy.dst_height = shape.height
    copy.depth = len(host)
    copy()
    return host


def test_cuda_arrays_from_numpy():
    matrix = np.arange(6, dtype=np.float32).reshape(2, 3)
    assert drv.dtype_to_array_format(np.float32) == drv.array_format.FLOAT
    np.testing.assert_array_equal(contents(drv.matrix_to_array(matrix, "C"), "f4")[0], matrix)
    np.testing.assert_array_equal(contents(drv.matrix_to_array(matrix, "F"), "f4")[0], matrix.T)
    doubles = drv.matrix_to_array(matrix.astype(float), "C", allow_double_hack=True)
    assert doubles.get_descriptor() == drv.ArrayDescriptor(3, 2, drv.array_format.SIGNED_INT32, 2)
    with pytest.raises(TypeError, match="cannot convert dtype 'float64'"):
        drv.matrix_to_array(matrix.astype(float), "C")

    image = np.arange(30, dtype=np.float32).reshape(3, 5, 2)
    for array in (
        drv.make_multichannel_2d_array(image, "C"),
        drv.make_multichannel_2d_array(image.T, "F"),
    ):
        np.testing.assert_array_equal(contents(array, "c8").view("f4").reshape(3, 5, 2), image)

    volume = image.astype(np.complex128)
    np.testing.assert_array_equal(contents(drv.np_to_array(volume, "C"), "c16"), volume)
    layered = drv.np_to_array(matrix, "C", allowSurfaceBind=True).get_descriptor_3d()
    assert (layered.width, layered.height, layered.depth, layered.flags) == (3, 2, 1, 3)

    class OnDevice:
        shape, dtype, flags, ptr = image.shape, image.dtype, image.flags, drv.to_device(image)

    np.testing.assert_array_equal(contents(drv.gpuarray_to_array(OnDevice, "C"), "f4"), image)


def test_linear_copies_with_cuda_arrays():
    descriptor = drv.ArrayDescriptor()
    descriptor.width, descriptor.num_channels = 100, 1
    descriptor.format = drv.array_format.UNSIGNED_INT8
    first, second, memory = drv.Array(descriptor), drv.Array(descriptor), drv.to_device(BYTES)
    drv.memcpy_htoa(first, 0, BYTES)
    drv.memcpy_dtoa(first, 1, int(memory) + 50, 2)
    drv.memcpy_atoa(second, 10, first, 0, 4)
    drv.memcpy_atod(memory, second, 11, 3)
    host = np.zeros(4, np.uint8)
    drv.memcpy_atoh(host, second, 10)
    assert (host.tolist(), read(memory, 4)) == ([0, 50, 51, 3], [50, 51, 3, 3])
    assert (drv.py_memcpy_htoa, drv.py_memcpy_atoh) == (drv.memcpy_htoa, drv.memcpy_atoh)
    with pytest.raises(drv.LogicError, match="cuMemcpyHtoA failed: invalid argument"):
        drv.memcpy_htoa(first, 1, BYTES)
    assert first.handle != second.handle
    first.free()
    with pytest.raises(drv.LogicError, match="freed"):
        drv.memcpy_atoh(host, first, 0)
    assert (
        drv.Array(drv.ArrayDescriptor3D(2, 2, descriptor.format, 1, 2)).get_descriptor_3d().depth
        == 2
    )


def test_bins():
    pool = tools.DeviceMemoryPool()
    assert [pool.bin_number(size) for size in (1, 7, 100, 4096, 10**6)] == [0, 44, 105, 192, 318]
    for size in [*range(200), *(3**n for n in range(40))]:
        rounded = pool.alloc_size(pool.bin_number(size))
        assert size <= rounded <= max(1, size + size // 16)
        assert pool.bin_number(rounded) == pool.bin_number(size)
    assert [tools.bitlog2(n) for n in (0, 1, 1000, 1024)] == [0, 0, 9, 10]


def test_a_pool_reuses_and_counts(increment):
    pool = tools.DeviceMemoryPool()

    def usage():
        return pool.active_blocks, pool.held_blocks, pool.active_bytes, pool.managed_bytes

    block = pool.allocate(1000)
    assert isinstance(block, drv.PooledDeviceAllocation)
    assert (len(block), usage()) == (1000, (1, 0, 1000, 1023))
    drv.memset_d32(block, 1, 1)
    increment(block, block=(1, 1, 1))
    assert read(block, 1, np.int32) == [2]
    address = int(block)
    block.free()
    assert usage() == (0, 1, 0, 1023)
    block, other = pool.allocate(1010), pool.allocate(0)
    assert (int(block), usage()) == (address, (2, 0, 1010, 1024))
    del other
    pool.free_held()
    assert usage() == (1, 0, 1010, 1023)
    pool.stop_holding()
    del block
    assert usage() == (0, 0, 0, 0)
    with pytest.raises(drv.MemoryError):
        pool.allocate(1 << 50)


def test_a_pinned_pool_gives_arrays():
    pool = tools.PageLockedMemoryPool(tools.PageLockedAllocator(drv.host_alloc_flags.PORTABLE))
    array = pool.allocate((2, 3), np.float32, "F")
    address = array.ctypes.data
    assert (array.strides, len(array.base), pool.active_blocks) == ((4, 8), 24, 1)
    del array
    assert pool.allocate(6, np.int32).ctypes.data == address
    assert tools.PageLockedMemoryPool().allocate(2, bool).shape == (2,)


def test_the_debug_pool_logs_the_caller():
    log = io.StringIO()
    assert len(tools.DebugMemoryPool(interactive=False, logfile=log).allocate(12)) == 12
    assert log.getvalue().startswith(f"Allocating 12 bytes at {__file__}:")
