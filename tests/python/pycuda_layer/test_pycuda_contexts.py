"""Devices, the context stack, streams and events, and living beside other libraries."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln
from cukiln.compat.pycuda import driver as drv


def in_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_the_device_and_its_attributes():
    drv.init()
    drv.init(0)
    device, ours = drv.Device(0), cukiln.device()
    assert drv.Device.count() == max(len(cukiln.gpus()) * ours.is_gpu, 1)
    assert (device.name(), device.total_memory()) == (ours.name, ours.total_memory)
    assert {device, drv.Device(np.int32(0)), drv.Device(device.pci_bus_id())} == {device}
    attributes = {str(key): value for key, value in device.get_attributes().items()}
    capability = attributes["COMPUTE_CAPABILITY_MAJOR"], attributes["COMPUTE_CAPABILITY_MINOR"]
    assert device.compute_capability() == capability == ours.compute_capability
    assert device.warp_size == device.WARP_SIZE == attributes["WARP_SIZE"] == 32
    assert device.get_attribute(drv.device_attribute.MAX_THREADS_PER_BLOCK) == 1024
    assert device.compute_mode is drv.compute_mode.DEFAULT
    assert not device.can_access_peer(device)
    assert not hasattr(device, "colour")
    with pytest.raises(drv.LogicError, match="cuDeviceGet failed: invalid device ordinal"):
        drv.Device(drv.Device.count())
    with pytest.raises(drv.LogicError, match="cuDeviceGetByPCIBusId failed"):
        drv.Device("nonsense")


def test_versions_and_switches(monkeypatch):
    assert drv.get_version() >= (13, 0, 0)
    assert drv.get_driver_version() >= 12040
    assert not drv.have_gl_ext()
    monkeypatch.setattr(drv, "CUDA_DEBUGGING", False)
    drv.set_debugging()
    assert drv.CUDA_DEBUGGING
    assert (drv.start_profiler(), drv.stop_profiler()) == (None, None)


def test_the_stack():
    def work():
        device, current = drv.Device(0), drv.Context.get_current
        assert current() is None
        primary = device.retain_primary_context()
        assert current() is None
        assert {primary, device.retain_primary_context()} == {primary}
        first = device.make_context()
        second = device.make_context(drv.ctx_flags.MAP_HOST)
        assert first != second == current()
        assert first.handle == primary.handle != 0

        first.pop()  # Whatever is on top.
        assert current() == first
        first.push()
        primary.push()
        assert in_new_thread(current) is None
        primary.detach()
        second.detach()
        assert current() == first
        drv.Context.pop()
        assert current() == first
        first.detach()
        assert current() is None
        for refused in first.pop, first.detach, first.push:
            with pytest.raises(drv.LogicError, match="invalid device context"):
                refused()

    in_new_thread(work)


def test_attach_takes_the_context_that_another_library_made_current():
    def work():
        with pytest.raises(drv.LogicError, match="cuCtxAttach failed"):
            drv.Context.attach()
        cukiln.zeros(1, "int32")
        context = drv.Context.attach()
        assert context == drv.Context.get_current() == drv.Device(0).retain_primary_context()
        context.detach()

    in_new_thread(work)


def test_a_thread_with_no_context_works_and_memory_outlives_contexts():
    def allocate():
        context = drv.Device(0).make_context()
        memory = drv.to_device(np.int32([1, 2]))
        context.detach()
        return memory

    def read():
        drv.Context.synchronize()
        assert drv.Context.get_device() == drv.Device(0)
        return drv.from_device(memory, 2, np.int32).tolist()

    memory = in_new_thread(allocate)
    assert in_new_thread(read) == [1, 2]


def test_settings():
    context = drv.Device(0).retain_primary_context()
    assert context.get_api_version() >= 3020
    before = context.get_limit(drv.limit.STACK_SIZE)
    context.set_limit(drv.limit.STACK_SIZE, before + 1024)
    assert context.get_limit(drv.limit.STACK_SIZE) == before + 1024
    context.set_limit(drv.limit.STACK_SIZE, before)
    context.set_cache_config(drv.func_cache.PREFER_L1)
    assert context.get_cache_config() is drv.func_cache.PREFER_L1
    context.set_cache_config(drv.func_cache.PREFER_NONE)
    context.set_shared_config(drv.shared_config.FOUR_BYTE_BANK_SIZE)
    assert context.get_shared_config() is drv.shared_config.FOUR_BYTE_BANK_SIZE
    with pytest.raises(drv.LogicError, match="cuCtxEnablePeerAccess failed"):
        context.enable_peer_access(context)
    with pytest.raises(drv.LogicError, match="cuCtxDisablePeerAccess failed"):
        context.disable_peer_access(context)


def test_streams_and_events(gate):
    stream, follower, start, end = drv.Stream(), drv.Stream(flags=1), drv.Event(), drv.Event()
    assert 0 != stream.handle != follower.handle
    assert start.record(stream) is start
    gate.hold(stream)
    follower.wait_for_event(end.record(stream))
    later = drv.Event(drv.event_flags.DISABLE_TIMING).record(follower)
    assert (stream.is_done(), end.query(), later.query()) == (False, False, False)
    with pytest.raises(drv.RuntimeError, match="cuEventElapsedTime failed: device not ready"):
        end.time_since(start)
    gate.open_soon()
    assert later.synchronize() is later
    assert (gate.is_open, stream.is_done(), end.query()) == (True, True, True)
    assert end.time_since(start) == start.time_till(end) > 0
    with pytest.raises(drv.LogicError, match="invalid resource handle"):
        drv.Event().time_since(start)


@pytest.mark.parametrize("wait", ["context", "stream", "copy"])
def test_waits_let_other_threads_run(gate, wait):
    stream, memory = drv.Stream(), drv.mem_alloc(1)
    gate.hold(stream)
    gate.open_soon()
    if wait == "copy":
        drv.memcpy_dtoh(bytearray(1), memory)
    else:
        (stream if wait == "stream" else drv.Context).synchronize()
    assert gate.is_open


PROBE = """
    from cukiln.compat.pycuda import driver as drv
    for probe in drv.init, drv.Device.count, lambda: drv.Device(0).compute_capability():
        try:
            print(probe())
        except drv.Error as error:
            print(type(error).__name__, str(error).split(" - ")[0])
"""


def test_with_no_gpu_the_cpu_device_is_device_0_unless_a_gpu_is_demanded(python):
    result = python(PROBE, CUKILN_DEVICE=None, CUDA_VISIBLE_DEVICES="")
    assert result.stdout.splitlines() == ["None", "1", "(8, 0)"]
    result = python(PROBE, CUKILN_DEVICE="gpu", CUDA_VISIBLE_DEVICES="")
    assert result.stdout.splitlines() == [
        "RuntimeError cuInit failed: no CUDA-capable device is detected",
        "LogicError cuDeviceGetCount failed: initialization error",
        "LogicError cuDeviceGet failed: initialization error",
    ]


def test_whatever_is_left_at_exit_is_harmless(python):
    result = python("""
        import os, threading
        from cukiln.compat.pycuda import autoinit, driver as drv

        def leave_things():
            global kept
            drv.Device(0).make_context()
            pool = drv.DeviceMemoryPool()
            kept = pool.allocate(8), drv.Stream(), drv.Event(), drv.pagelocked_empty(1, int)

        thread = threading.Thread(target=leave_things)
        thread.start()
        thread.join()
        leave_things()
    """)
    assert (result.stderr, result.returncode) == ("", 0)


def test_use_after_a_fork_says_to_spawn(python):
    result = python("""
        import os, warnings
        from cukiln.compat.pycuda import autoinit, driver as drv
        memory = drv.mem_alloc(8)
        warnings.simplefilter("ignore")
        if os.fork() == 0:
            try:
                drv.mem_alloc(8)
            except drv.LogicError as error:
                print(error)
        else:
            os.wait()
    """)
    assert "initialization error" in result.stdout
    assert "spawn" in result.stdout
    assert (result.stderr, result.returncode) == ("", 0)


@pytest.mark.gpu_only
def test_other_libraries_see_a_pushed_context():
    def work():
        context, current = drv.Device(0).make_context(), ctypes.c_void_p()
        assert ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(current)) == 0
        assert current.value == context.handle

    in_new_thread(work)


LIBRARIES = {
    "torch": ("torch.ones(4, device='cuda')", "torch.cuda.Stream()", "x.data_ptr()"),
    "cupy": ("cupy.ones(4, 'f4')", "cupy.cuda.Stream(non_blocking=True)", "x.data.ptr"),
}
ON_OUR_STREAM = {
    "torch": "torch.cuda.stream(torch.cuda.ExternalStream(ours.handle))",
    "cupy": "cupy.cuda.Stream.from_external(ours)",
}


@pytest.mark.gpu_only
@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("we_come_first", [False, True])
def test_torch_and_cupy_share_memory_and_streams(python, library, we_come_first):
    pytest.importorskip(library)
    ones, stream, address = LIBRARIES[library]
    starts = [f"import {library}; x = {ones}", "import pycuda.autoinit"]
    first, second = starts[::-1] if we_come_first else starts
    result = python(f"""
        import cukiln.compat; cukiln.compat.install()
        {first}
        {second}
        import pycuda.driver as drv
        from pycuda.compiler import SourceModule
        module = SourceModule("__global__ void twice(float* x) {{ x[threadIdx.x] *= 2; }}")
        twice, theirs, ours = module.get_function("twice"), {stream}, drv.Stream(1)
        drv.Context.synchronize()
        twice(x, block=(4, 1, 1), stream=theirs)
        theirs.synchronize()
        with {ON_OUR_STREAM[library]}:
            x += 1
            twice(x, block=(4, 1, 1), stream=ours)
        ours.synchronize()
        print(drv.from_device({address}, 4, "f4").tolist())
        drv.Context.pop()
        print((x + 1).tolist())
    """)
    assert (result.stderr, result.stdout) == ("", f"{[6.0] * 4}\n{[7.0] * 4}\n")
