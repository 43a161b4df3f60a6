"""Kernels that run a piece of C for each index of an array."""

import builtins
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike

import cukiln

from . import _native, _user_code, driver
from ._c_arguments import Argument, ScalarArg, VectorArg
from ._dead import refuse_reference
from ._engine import run
from ._strided import splay
from ._user_code import Arguments, Parameter, Signature
from .compiler import SourceModule

__all__ = [
    "ElementwiseKernel",
    "ScalarArg",
    "VectorArg",
    "get_elwise_kernel",
    "get_elwise_kernel_and_types",
    "get_elwise_module",
    "get_elwise_range_module",
    "get_linear_combination_kernel",
]

_Options = Iterable[str] | None

_KERNEL = """{preamble}
extern "C" __global__ void {name}({parameters}) {{
  [[maybe_unused]] {index} tid = threadIdx.x;
  [[maybe_unused]] {index} total_threads = gridDim.x * blockDim.x;
  [[maybe_unused]] {index} cta_start = blockDim.x * blockIdx.x;
  {index} i;
  {loop_prep}
  ;
  for ({loop}) {{
    {operation}
    ;
  }}
  {after_loop}
  ;
}}
"""
_WHOLE_LOOP = "i = cta_start + tid; i < n; i += total_threads"
_RANGE_LOOP = (
    "i = start + (cta_start + tid) * step; step < 0 ? i > stop : i < stop; "
    "i += total_threads * step"
)

# Below this, a launch takes no longer than its call, so a second kernel is not worth compiling.
_LEAST_FOR_WIDE_ACCESS = 1 << 20


def _with_bounds(parameters: list[Parameter], use_range: bool) -> list[Parameter]:
    """Adds the hidden parameters, unless the list ends with them already."""
    names, dtype = (("start", "stop", "step"), np.intp) if use_range else (("n",), np.uintp)
    given = [parameter.argument.name for parameter in parameters]
    if tuple(given[-len(names) :]) == names:
        return parameters
    return parameters + _user_code.parse([ScalarArg(dtype, name) for name in names])


def _compile(
    parameters: list[Parameter],
    use_range: bool,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: _Options = None,
    preamble: str = "",
    loop_prep: str = "",
    after_loop: str = "",
) -> SourceModule:
    declared = _user_code.declare(_with_bounds(parameters, use_range))
    source = _KERNEL.format(
        preamble=_user_code.with_headers(
            preamble, [p.argument.dtype for p in parameters], declared
        ),
        name=_user_code.require_name(name),
        parameters=declared,
        index="long" if use_range else "size_t",
        loop_prep=loop_prep,
        loop=_RANGE_LOOP if use_range else _WHOLE_LOOP,
        operation=operation,
        after_loop=after_loop,
    )
    return SourceModule(source, options=options, keep=keep, no_extern_c=True)


def get_elwise_module(
    arguments: Arguments, operation: str, *more: Any, **named: Any
) -> SourceModule:
    """Takes what ElementwiseKernel does. The kernel's last parameter is `n`."""
    return _compile(_user_code.parse(arguments), False, operation, *more, **named)


def get_elwise_range_module(
    arguments: Arguments, operation: str, *more: Any, **named: Any
) -> SourceModule:
    """The kernel's last parameters are `start`, `stop` and `step`."""
    return _compile(_user_code.parse(arguments), True, operation, *more, **named)


def get_elwise_kernel_and_types(
    arguments: Arguments,
    operation: str,
    name: str = "kernel",
    keep: bool = False,
    options: _Options = None,
    use_range: bool = False,
    **kwargs: str,
) -> tuple[SourceModule, driver.Function, list[Argument]]:
    """The module, its prepared kernel, and all of that kernel's parameters."""
    parameters = _with_bounds(_user_code.parse(arguments), use_range)
    module = _compile(parameters, use_range, operation, name, keep, options, **kwargs)
    types: list[Any] = [parameter.argument for parameter in parameters]
    return module, module.get_function(name).prepare([each.struct_char for each in types]), types


def get_elwise_kernel(
    arguments: Arguments, operation: str, *more: Any, **named: Any
) -> driver.Function:
    """A prepared kernel that takes `n` last, for an array's `_grid` and `_block`."""
    return get_elwise_kernel_and_types(arguments, operation, *more, **named)[1]


def get_linear_combination_kernel(
    summand_descriptors: Sequence[tuple[bool, DTypeLike, DTypeLike]], dtype_z: DTypeLike
) -> tuple[driver.Function, list[object]]:
    """A prepared kernel of `a0, x0, a1, x1, ..., z, n`, and its texture references: none.

    Each descriptor says whether the factor is on the device, then gives its dtype and the array's.
    """
    arguments: list[Argument] = []
    for k, (is_on_device, factor, array) in enumerate(summand_descriptors):
        if is_on_device:
            refuse_reference("get_linear_combination_kernel")
        arguments += [ScalarArg(factor, f"a{k}"), VectorArg(array, f"x{k}")]
    total = " + ".join(f"a{k} * x{k}[i]" for k in range(len(summand_descriptors)))
    arguments.append(VectorArg(dtype_z, "z"))
    return get_elwise_kernel(arguments, f"z[i] = {total}", "linear_combination"), []


class ElementwiseKernel:
    """`operation` runs for each index `i` of the first array. It is compiled on the first call."""

    def __init__(
        self,
        arguments: Arguments,
        operation: str,
        name: str = "kernel",
        keep: bool = False,
        options: _Options = None,
        preamble: str = "",
        loop_prep: str = "",
        after_loop: str = "",
    ) -> None:
        self._arguments = arguments if isinstance(arguments, str) else list(arguments)
        self._operation, self._name, self._keep, self._options = operation, name, keep, options
        self._preamble, self._loop_prep, self._after_loop = preamble, loop_prep, after_loop
        self._functions: dict[tuple[cukiln.Device, bool], driver.Function] = {}

    def get_texref(self, name: str, use_range: bool = False) -> NoReturn:
        refuse_reference("get_texref")

    @cached_property
    def _signature(self) -> Signature:
        """Not made until the first call, since a struct may be registered in between."""
        code = None if self._loop_prep else self._operation  # A preparation may change the range.
        return Signature(self._name, self._arguments, code, self._preamble)

    def _function(self, use_range: bool) -> driver.Function:
        key = _native.current_device(), use_range
        if key not in self._functions:
            parameters = self._signature.parameters
            hidden = {"start", "stop", "step"} if use_range else {"n"}
            if taken := hidden.intersection(p.argument.name for p in parameters):
                raise ValueError(
                    f"{self._name}: the name {min(taken)} is taken by the kernel's loop"
                )
            self._functions[key] = _compile(
                *(parameters, use_range, self._operation, self._name, self._keep, self._options),
                *(self._preamble, self._loop_prep, self._after_loop),
            ).get_function(self._name)
        return self._functions[key]

    @cached_property
    def _wide(self) -> tuple[cukiln.Elementwise, list[int]] | None:
        """The same work on the engine, if the code is simple enough, and the arrays it writes."""
        form = None if self._after_loop or self._keep else self._signature.by_element()
        if form is None:
            return None
        parameters, body, written = form
        preamble = self._signature.preamble()
        with suppress(driver.CompileError):  # The plain loop then compiles, or says what is wrong.
            how: dict[str, Any] = {"name": self._name, "options": self._options}
            kernel = _user_code.generate(
                cukiln.Elementwise, parameters, body, preamble=preamble, **how
            )
            return kernel, written
        return None

    def _suits_wide(self, values: Sequence[Any], written: Sequence[int]) -> bool:
        """The engine reads an index's elements before it writes any, so they must be apart."""
        is_one_statement = len(written) == 1 and ";" not in self._operation.rstrip("; \t\n")
        for k in written:
            for j in self._signature.arrays:
                a, b = values[k], values[j]
                overlap = j != k and a.ptr < b.ptr + b.nbytes and b.ptr < a.ptr + a.nbytes
                if overlap and not (is_one_statement and (a.ptr, a.dtype) == (b.ptr, b.dtype)):
                    return False
        return True

    def __call__(
        self,
        *args: object,
        range: builtins.slice | None = None,
        slice: builtins.slice | None = None,
        stream: object = None,
    ) -> None:
        """`slice` picks indices as it would of the first array. `range` gives them as they are."""
        signature = self._signature
        values = signature.convert(args)
        count = values[signature.arrays[0]].size
        use_range = range is not None or slice is not None
        if use_range:
            indices = self._indices(range, slice, count)
            count, bounds = len(indices), (indices.start, indices.stop, indices.step)
            if indices:
                signature.require_length(values, max(indices[0], indices[-1]) + 1)
        else:
            signature.require_length(values, count)
            wide = self._wide if count >= _LEAST_FOR_WIDE_ACCESS else None
            if wide and self._suits_wide(values, wide[1]):
                run(stream, wide[0], *signature.for_engine(values, count))
                return
        for k in signature.arrays:
            values[k] = values[k].ptr or None
        values += bounds if use_range else (count,)
        grid, block = splay(count)
        self._function(use_range)(*values, grid=grid, block=block, stream=stream)

    def _indices(self, given: Any, picked: Any, size: int) -> builtins.range:
        if (given is None) == (picked is None) or not isinstance(given or picked, slice):
            raise TypeError(f"{self._name} takes one slice object, as either range or slice")
        if given is None:
            return range(*picked.indices(size))
        stop = size if given.stop is None else given.stop
        return range(given.start or 0, stop, 1 if given.step is None else given.step)
