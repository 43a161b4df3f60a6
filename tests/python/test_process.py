"""Threads, forks, exits and the choice of device."""

import queue
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import cukiln


def test_16_threads_use_and_free_each_others_objects(python, saxpy_source):
    # In a new process, so that the threads also race to open the device and load the compiler.
    result = python(f"""
        import queue, threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np, cukiln

        THREADS, ROUNDS = 16, 12
        inboxes = [queue.Queue() for _ in range(THREADS)]
        together = threading.Barrier(THREADS)

        def work(me):
            together.wait()
            for round in range(ROUNDS):
                inboxes[(me + 1 + round) % THREADS].put((
                    me,
                    cukiln.compile({saxpy_source!r} + f"// {{me}}")["saxpy"],
                    cukiln.asarray(np.full(999, me, np.float32)),
                    cukiln.Stream(),
                    cukiln.Event(),
                ))
                sender, kernel, x, stream, event = inboxes[me].get(timeout=100)
                y = cukiln.zeros(999, np.float32)
                kernel.over(999, stream)(2, x, y, 999)
                event.record(stream)
                del kernel, x, stream, event
                assert (y.numpy() == 2 * sender).all()
            return ROUNDS

        with ThreadPoolExecutor(THREADS) as pool:
            print(sum(pool.map(work, range(THREADS))))
    """)
    assert (result.stdout, result.stderr, result.returncode) == ("192\n", "", 0)


def test_threads_share_one_launcher_and_one_array():
    count = cukiln.compile("__global__ void count(int* n) { atomicAdd(n, 1); }")["count"][2, 32]
    total, streams = cukiln.zeros(1, np.int32), queue.Queue()

    def work(_):
        with cukiln.Stream() as stream:
            for _ in range(50):
                count(total)
        streams.put(stream)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(work, range(16)))
    assert total.numpy()[0] == 16 * 50 * 64


def test_compiling_releases_the_gil(python):
    # With switching off, the other thread runs only if the compile lets go.
    result = python("""
        import sys, threading, cukiln
        cukiln.synchronize()
        sys.setswitchinterval(1000)
        go, events = threading.Lock(), []
        go.acquire()
        threading.Thread(target=lambda: go.acquire() and events.append("other")).start()
        go.release()
        cukiln.compile("__global__ void lets_go() {}")
        print(events)
    """)
    assert result.stdout == "['other']\n"


ALIVE = """
import atexit, ctypes, itertools, sys, threading, time
import numpy as np, cukiln
module = cukiln.compile('''
    __device__ int counter;
    __global__ void touch(float* x) { x[threadIdx.x] += 1; }
    __global__ void spin(const volatile float* x) { while (*x == 0) {} }''')
touch, x = module["touch"], cukiln.zeros(32, np.float32)
stream, event = cukiln.Stream(), cukiln.Event()
things = [touch[1, 32], module.variable("counter"), cukiln.pinned_empty(8), x.__dlpack__(),
          cukiln.from_dlpack(np.ones(3))]
def daemons(work):
    def loop():
        while True:
            work()
    for _ in range(4):
        threading.Thread(target=loop, daemon=True).start()
    time.sleep(0.2)
"""


@pytest.mark.parametrize(
    "ending",
    [
        "pass",
        "things.append(things)",
        "ctypes.pythonapi.Py_IncRef(ctypes.py_object([things, module, x, stream, event]))",
        "stream.__enter__(); cukiln.device().__enter__()",
        "[touch[1, 32, stream](x) for _ in range(500)]",
        "module['spin'][1, 1, stream](x)",
        "touch[1, 1](None)",
        "atexit.register(lambda: touch[1, 32](np.ones(32, np.float32)))",
        "daemons(lambda: touch[1, 32](np.ones(32, np.float32)))",
        "daemons(lambda: cukiln.asarray(np.ones((300, 300)).T).numpy())",
        "n = itertools.count(); daemons(lambda: cukiln.compile(f'__device__ int v{next(n)};'))",
        "ctypes.CDLL(None).exit(7)",
    ],
)
def test_the_process_exits_with_its_own_code_in_silence(python, ending):
    result = python(f"{ALIVE}\n{ending}\nsys.exit(7)")
    assert (result.stdout, result.stderr, result.returncode) == ("", "", 7)


def test_a_kernel_prints_even_if_nothing_waits_for_it(python):
    result = python(r"""
        import cukiln
        hello = cukiln.compile('__global__ void hello() { printf("hello\\n"); }')["hello"]
        hello[1, 1]()
    """)
    assert result.stdout == "hello\n"


def test_a_fork_works_before_first_use_and_is_explained_after(python):
    result = python("""
        import os, sys, warnings, cukiln
        warnings.simplefilter("ignore", DeprecationWarning)

        def in_child():
            if os.fork() == 0:
                try:
                    print(cukiln.zeros(2, "int32").numpy())
                except cukiln.SetupError as error:
                    print("spawn" in str(error))
                sys.exit(0)
            assert os.wait()[1] == 0

        in_child()
        array = cukiln.zeros(3, "int32")
        in_child()
        print(array.numpy())
    """)
    assert (result.stdout, result.stderr) == ("[0 0]\nTrue\n[0 0 0]\n", "")


def test_a_fork_works_after_a_compile_that_used_no_device(python, tmp_path):
    result = python(
        """
        import os, sys, warnings, numpy as np, cukiln
        warnings.simplefilter("ignore", DeprecationWarning)
        twice = cukiln.Op.elementwise("twice", "2 * x", dtypes=["float32"])
        twice.serialize()
        if os.fork() == 0:
            print(twice(np.ones(2, np.float32)))
            sys.exit(0)
        assert os.wait()[1] == 0
        """,
        CUKILN_CACHE_DIR=tmp_path,
    )
    assert (result.stdout, result.stderr) == ("[2. 2.]\n", "")


def test_importing_loads_no_nvidia_library(python):
    result = python("""
        import cukiln
        maps = open("/proc/self/maps").read()
        print([name for name in ("libcukiln", "libcuda", "libnvrtc") if name in maps])
    """)
    assert result.stdout == "['libcukiln']\n"


SHOW_DEVICE = """
    import cukiln
    try:
        print(cukiln.gpus(), cukiln.device().id, cukiln.device().id)
    except cukiln.SetupError as error:
        print(cukiln.gpus(), error)
"""


def test_with_no_gpu_the_cpu_is_used_with_one_notice(python):
    result = python(SHOW_DEVICE, CUKILN_DEVICE=None, CUDA_VISIBLE_DEVICES="")
    assert result.stdout == "[] cpu cpu\n"
    assert result.stderr.count("\n") == result.stderr.count("run on the CPU") == 1


@pytest.mark.parametrize(
    ("asked", "expected"),
    [("cpu", "cpu cpu"), ("gpu", "no NVIDIA GPU"), ("cuda", "must be cpu, gpu or gpu:N")],
)
def test_the_variable_chooses_the_device(python, asked, expected):
    result = python(SHOW_DEVICE, CUKILN_DEVICE=asked, CUDA_VISIBLE_DEVICES="")
    assert expected in result.stdout
    assert result.stderr == ""


def test_an_unusable_gpu_is_never_replaced_by_the_cpu(python, tmp_path):
    # A driver with one GPU, but too old to have the functions that cukiln needs.
    source = """extern "C" {
        int cuInit(unsigned) { return 0; }
        int cuDeviceGetCount(int* count) { *count = 1; return 0; }
        int cuDriverGetVersion(int* version) { *version = 11020; return 0; }
    }"""
    command = ["c++", "-shared", "-fPIC", "-x", "c++", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(command, input=source, text=True, check=True)
    result = python(SHOW_DEVICE, CUKILN_DEVICE=None, LD_LIBRARY_PATH=tmp_path)
    assert result.stdout.startswith("[] ")
    assert "its driver, for CUDA 11.2" in result.stdout
