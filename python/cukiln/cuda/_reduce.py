"""`cuda.reduce`, which is itself a Python kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cukiln
from cukiln import _core
from cukiln.cuda import _intrinsics as cuda
from cukiln.cuda._arrays import device_array, to_device
from cukiln.cuda._jit import jit
from cukiln.cuda._picklable import picklable
from cukiln.cuda._streams import chosen_stream

_THREADS = 256
_MOST_BLOCKS = 1024


def reduce_blocks(combine: Any, values: Any, results: Any, initial: Any) -> None:
    """Each block gives one result. No block may be without a value."""
    partials = cuda.shared.array(_THREADS, values.dtype)
    thread, first, step = cuda.threadIdx.x, cuda.grid(1), cuda.gridsize(1)
    if first < values.size:
        partial = values[first]
        for i in range(first + step, values.size, step):
            partial = values.dtype.type(combine(partial, values[i]))
        partials[thread] = partial

    count = min(_THREADS, values.size - cuda.blockIdx.x * _THREADS)
    while count > 1:
        cuda.syncthreads()
        half = (count + 1) // 2
        if thread + half < count:
            partials[thread] = combine(partials[thread], partials[thread + half])
        count = half
    if thread == 0:
        results[cuda.blockIdx.x] = partials[0] if initial is None else combine(partials[0], initial)


@picklable
class Reduce:
    """Makes a function of two values into one of an array. It may combine them in any order."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        if not callable(functor):
            raise cukiln.ArgumentError(f"reduce takes a function, not {type(functor).__name__}")
        self._combine, self._fold = functor, jit(reduce_blocks)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: object = 0
    ) -> Any:
        """Combines `init` and the first `size` values. The result goes to `res[0]`, if given."""
        values = to_device(arr, stream)
        if values.ndim != 1:
            raise cukiln.ArgumentError(f"reduce takes one dimension, but got {values.ndim}")
        device = (chosen_stream(stream) or cukiln.current_stream()).device
        for name, array in (("the array", values), ("res", res)):
            if isinstance(array, cukiln.Array) and array.device != device:
                raise cukiln.ArgumentError(
                    f"reduce runs on {device.id}, but {name} is on {array.device.id}. Make that "
                    "device current, or copy it with to_device."
                )
        if isinstance(res, cukiln.Array) and _core._is_in_constant_memory(res):
            raise cukiln.ArgumentError(
                "reduce: a kernel cannot write to a __constant__ variable. Leave res out, and "
                "upload the result."
            )
        values, initial = values[:size], values.dtype.type(init)
        if values.size == 0:
            if res is None:
                return initial
            res[0] = initial
            return None
        blocks = min(-(-values.size // _THREADS), _MOST_BLOCKS)
        if blocks > 1:
            partials = device_array(blocks, values.dtype, stream=stream)
            self._fold[blocks, _THREADS, stream](self._combine, values, partials, None)
            values = partials
        result = device_array(1, values.dtype, stream=stream) if res is None else res
        self._fold[1, _THREADS, stream](self._combine, values, result, initial)
        return result.getitem(0, stream) if res is None else None


reduce = Reduce
