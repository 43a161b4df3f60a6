"""One thing for each kind of pickle. `python -m pickling.samples` stores those not yet stored."""

import pickle
from pathlib import Path

import numpy as np

import cukiln
from cukiln.cuda._failures import restore_fault

STORED = Path(__file__).parents[1] / "stored"

SOURCE = """#include "step.h"
__device__ int callee();
__global__ void plain(int* out) { *out = STEP + callee(); }
template <int N> __global__ void times(int* out) { *out = N * STEP; }
"""

CALLEE = """.version 7.0
.target sm_75
.address_size 64
.visible .func (.param .b32 out) _Z6calleev() {
    st.param.b32 [out], 30;
    ret;
}"""

IMAGE = """.version 7.0
.target sm_75
.address_size 64
.visible .entry seven(.param .u64 out) {
    .reg .u64 %a;
    ld.param.u64 %a, [out];
    st.u32 [%a], 7;
    ret;
}"""

# Under a name of its own, so that the sample does not hold this machine's folders.
PYTHON = """import enum, math
from collections import namedtuple
from types import SimpleNamespace
import numpy as np
from cukiln import cuda, float32

TABLE, PAIR = np.int8([1, 2]), namedtuple("Pair", "a b")(np.float32(0.5), 2j)
Level, settings = enum.IntEnum("Level", "LOW HIGH"), SimpleNamespace(scale=10.0)
source = cuda.CUSource('extern "C" __device__ float half(float x) { return x / 2; }')
half = cuda.declare_device("half", float32(float32), link=source, abi="c")

def factorial(n, last=1):
    return last if n < 2 else n * factorial(n - 1, last)

@cuda.jit("void(int32[::1])")
def kernel(out):
    i = cuda.grid(1)
    out[i] = settings.scale * (factorial(4) + TABLE[1] + Level.HIGH + PAIR.a + PAIR.b.imag)
    out[i] += half(math.floor(8.5))
"""


def python_kernel():
    import linecache

    linecache.cache["sample.py"] = len(PYTHON), None, PYTHON.splitlines(True), "sample.py"
    exec(compile(PYTHON, "sample.py", "exec"), scope := {"__name__": "sample"})
    return scope["kernel"]


def samples():
    module = cukiln.link(SOURCE, CALLEE, headers={"step.h": "#define STEP N0"}, options=["-DN0=4"])
    records = np.array([[(1, 0.5), (2, 1.5)]] * 3, [("a", "i2"), ("b", "f4")])
    return {
        "array": cukiln.asarray(records).T,
        "fault": restore_fault([["builtins", "IndexError", "IndexError"], "too far"]),
        "fused": cukiln.fuse(lambda x, by=2: (abs(x) * by + 0.5).astype("float32") - 1),
        "generator": cukiln.Elementwise("float x, float& y", "y = K * x", options=["-DK=3"]),
        "kernel": module["times<2>"],
        "launcher": cukiln.load(IMAGE)["seven"][2, (1, 3)],
        "module": module,
        "operator": cukiln.Op.elementwise("twice", "2 * x", dtypes=["float32"]),
        "python-kernel": python_kernel(),
    }


if __name__ == "__main__":
    for kind, sample in samples().items():
        version = sample.__reduce_ex__(4)[1][0].split()[-1]
        if not (file := STORED / f"{kind}-{version}.pickle").exists():
            file.write_bytes(pickle.dumps(sample, 4))
