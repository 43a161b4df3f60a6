"""The Python face of an operator. It is Python so that `torch.compile` can follow a call."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any

from cukiln._core import _Op

_Rule = str | int
_Extents = _Rule | Sequence[_Rule]
_Attributes = Mapping[str, type | bool | int | float]

# torch.compile can guard on a string, but not on a C++ object. No key is ever used again.
_BY_KEY: weakref.WeakValueDictionary[str, Op] = weakref.WeakValueDictionary()
_SERIAL_NUMBERS = itertools.count()


class Op:
    """A kernel, with the rules that PyTorch, ONNX Runtime and TensorRT need to run it.

    Each of the kernel's parameters is filled by its name: an input, an output, an extent, an
    attribute or a scalar. The code is compiled at the first use of each dtype.
    """

    __module__ = "cukiln"

    def __init__(
        self,
        name: str,
        source: str,
        *,
        inputs: Mapping[str, str],
        outputs: Mapping[str, str],
        attributes: _Attributes | None = None,
        dtypes: Sequence[object] = ("float32",),
        scalars: Mapping[str, _Rule] | None = None,
        threads: _Extents = (),
        grid: _Extents = (),
        block: _Extents = (),
        shared_bytes: _Rule = 0,
        zeroed: Sequence[str] = (),
        backward: Op | None = None,
        kernel: str = "",
        capability: int = 75,
        options: Sequence[str] = (),
        include_dirs: Sequence[str | PathLike[str]] = (),
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self._adopt(
            _Op(
                name,
                source,
                inputs=inputs,
                outputs=outputs,
                attributes=attributes,
                dtypes=dtypes,
                scalars=scalars,
                threads=threads,
                grid=grid,
                block=block,
                shared_bytes=shared_bytes,
                zeroed=zeroed,
                backward=backward._native if isinstance(backward, Op) else backward,
                kernel=kernel,
                capability=capability,
                options=options,
                include_dirs=include_dirs,
                headers=headers,
            )
        )

    @classmethod
    def elementwise(
        cls,
        name: str,
        expression: str,
        *,
        inputs: Sequence[str] = ("x",),
        attributes: _Attributes | None = None,
        derivatives: Mapping[str, str] | None = None,
        dtypes: Sequence[object] = ("float32", "float16", "bfloat16", "float64"),
        preamble: str = "",
        capability: int = 75,
        options: Sequence[str] = (),
        include_dirs: Sequence[str | PathLike[str]] = (),
        headers: Mapping[str, str] | None = None,
    ) -> Op:
        """An operator that is one C++ expression in an element of each input.

        `derivatives` gives the expression's derivative by each input that has a gradient.
        """
        return cls._of(
            _Op.elementwise(
                name,
                expression,
                inputs=inputs,
                attributes=attributes,
                derivatives=derivatives,
                dtypes=dtypes,
                preamble=preamble,
                capability=capability,
                options=options,
                include_dirs=include_dirs,
                headers=headers,
            )
        )

    @classmethod
    def deserialize(cls, text: str | bytes) -> Op:
        """Reads what `serialize` gave. It holds code, so it needs the same trust as a program."""
        return cls._of(_Op.deserialize(text))

    def serialize(self, dtype: object = None, *, backward: bool = True) -> str:
        """Text that holds the rules and PTX, for `dtype` or else for all of them, but no source."""
        return self._native.serialize(dtype, backward)

    def __call__(self, /, *inputs: Any, **attributes: bool | int | float) -> Any:
        """Gives the output, or a tuple of several: tensors for tensors, NumPy's for NumPy's, and
        otherwise Arrays."""
        outputs = _call(self, inputs, attributes)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    @property
    def name(self) -> str:
        return self._name

    @property
    def backward(self) -> Op | None:
        """The operator that gives this one's gradients."""
        return self._backward

    def __reduce__(self) -> tuple[object, ...]:
        from cukiln._pickles import reduce

        return reduce(self)

    def __copy__(self) -> Op:
        return self

    def __deepcopy__(self, memo: object) -> Op:
        return self

    def __repr__(self) -> str:
        return f"<cukiln.Op {self._native.signature}>"

    @classmethod
    def _of(cls, native: _Op) -> Op:
        op = cls.__new__(cls)
        op._adopt(native)
        return op

    def _adopt(self, native: _Op) -> None:
        self._native = native
        self._name = native.name
        self._key = f"{self._name}:{next(_SERIAL_NUMBERS)}"
        _BY_KEY[self._key] = self
        backward = native.backward
        self._backward = None if backward is None else Op._of(backward)


def _call_before_torch(
    op: Op, inputs: Sequence[Any], attributes: Mapping[str, Any]
) -> Sequence[Any]:
    for value in inputs:
        if hasattr(value, "__torch_function__"):
            from cukiln.engines import pytorch

            return pytorch._call(op, inputs, attributes)
    return op._native.call_on_arrays(inputs, attributes)


# Importing cukiln.engines.pytorch replaces this, so that no later call meets an import.
_call: Callable[[Op, Sequence[Any], Mapping[str, Any]], Sequence[Any]] = _call_before_torch
