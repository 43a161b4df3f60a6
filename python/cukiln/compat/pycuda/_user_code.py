"""What ElementwiseKernel, ReductionKernel and the scans share: parameters, checks and options."""

import operator
import os
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _native, _sources
from ._c_arguments import Argument, VectorArg, parse_c_arg
from ._dtypes import dtype_to_ctype
from ._gpu_array import GPUArray

Arguments = str | Iterable[Argument]
_Generator = TypeVar("_Generator")

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DECORATION = re.compile(r"\b(?:const|volatile|restrict|__restrict|__restrict__)\b|\*|\[.*\]")
_CONTROL = re.compile(r"\b(?:if|for|while|do|switch|goto|continue|break|return)\b|[?#]|&&|\|\|")
_THREADS = re.compile(r'\b(?:threadIdx|blockIdx|blockDim|gridDim|__\w*sync\w*)\b|#\s*include\s*"')
_MACRO = re.compile(r"#\s*define\b")


class Parameter(NamedTuple):
    """The type is spelled as its author did: `long long` and `long` have different overloads."""

    argument: Argument
    ctype: str

    @property
    def is_array(self) -> bool:
        return isinstance(self.argument, VectorArg)

    @property
    def declarator(self) -> str:
        return f"{self.ctype} {'*' if self.is_array else ''}{self.argument.name}"


def require_name(name: str) -> str:
    """A name goes into the kernel's source, where it must stay one name."""
    if not name.isidentifier():
        raise ValueError(f"{name!r} is not a C identifier")
    return name


def parse(arguments: Arguments) -> list[Parameter]:
    if not isinstance(arguments, str):
        given = list(arguments)
        for argument in given:
            require_name(argument.name)
        return [Parameter(argument, dtype_to_ctype(argument.dtype)) for argument in given]
    return [
        Parameter(parse_c_arg(text), " ".join(_DECORATION.sub(" ", text).split()[:-1]))
        for text in _COMMENT.sub(" ", arguments).split(",")
        if text.strip()
    ]


def declare(parameters: Iterable[Parameter]) -> str:
    return ", ".join(parameter.declarator for parameter in parameters)


def with_headers(preamble: str, dtypes: Iterable[np.dtype[Any]], types: str = "") -> str:
    """Adds the headers that the parameters need, unless the preamble makes its own arrangements."""
    headers = ["pycuda-complex.hpp"]
    if np.dtype(np.float16) in dtypes and "half" not in preamble:
        headers.append("cuda_fp16.h")
    if re.search(r"int(?:\d+|ptr)_t\b", types) and not re.search(
        r"typedef.*int\w+_t\s*;", preamble
    ):
        headers.append("cstdint")
    return "".join(f"#include <{header}>\n" for header in headers) + preamble + "\n"


def generate(
    kind: Callable[..., _Generator],
    *code: str | None,
    name: str,
    preamble: str,
    options: Iterable[str] | None,
) -> _Generator:
    """One of the engine's generators, with nvcc's options and PyCUDA's settings and errors."""
    source = _sources.prepare(b"", options, no_extern_c=True)._replace(name=f"{name}.cu")
    flags = [os.fsdecode(option) for option in source.options]
    with _native.current_device(), source.translating_errors():
        return kind(*code, name=name, preamble=preamble, options=flags)


def _component(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """What a complex number or a vector is made of."""
    if dtype.kind == "c":
        return np.empty(0, dtype).real.dtype
    parts = {field[0] for field in (dtype.fields or {}).values()}
    return parts.pop() if len(parts) == 1 else dtype


def stands_for(dtype: np.dtype[Any], declared: np.dtype[Any]) -> bool:
    """Whether the difference is one that C programs ignore: a sign, a struct's name, or lanes."""
    kinds = {dtype.kind, declared.kind}
    return _component(dtype) == _component(declared) or (
        dtype.itemsize == declared.itemsize and (kinds <= set("iub") or kinds <= set("Vc"))
    )


def _element(name: str) -> str:
    """Matches `name[i]`, unless it is a member of something else."""
    return rf"(?<![\w.])(?<!->){name}\s*\[\s*i\s*\]"


class Signature:
    """Checks a call's arguments against the parameters, and against the code's use of them."""

    def __init__(self, name: str, arguments: Arguments, code: str | None, preamble: str) -> None:
        """`code` is what runs for each index, or None if nothing can be told from it."""
        self.name, self._preamble = name, preamble
        self.parameters = parse(arguments)
        self.arrays = [k for k, parameter in enumerate(self.parameters) if parameter.is_array]
        if not self.arrays:
            raise ValueError(f"{name} needs at least one array argument, which gives its length")
        self._code = _COMMENT.sub(" ", code or "")
        # Only these are sure to be indexed over the whole range. Others may be tables, or guarded.
        indexed = [k for k in self.arrays if re.search(_element(self._name_of(k)), self._code)]
        may_branch = _CONTROL.search(self._code) or _MACRO.search(preamble)
        self._walked = [] if may_branch else indexed
        self._converters = [
            _converter(
                p, code is None or bool(re.search(rf"\b{p.argument.name}\b", code + preamble))
            )
            for p in self.parameters
        ]

    def _name_of(self, k: int) -> str:
        return self.parameters[k].argument.name

    def preamble(self, *more: np.dtype[Any]) -> str:
        dtypes = [*more, *(parameter.argument.dtype for parameter in self.parameters)]
        return with_headers(self._preamble, dtypes, declare(self.parameters))

    def convert(self, given: Sequence[Any]) -> list[Any]:
        """Contiguous GPUArrays, and numbers of the declared types."""
        if len(given) != len(self.parameters):
            raise TypeError(
                f"{self.name}({declare(self.parameters)}) takes {len(self.parameters)} arguments, "
                f"but got {len(given)}"
            )
        values = []
        for convert, value in zip(self._converters, given, strict=True):
            try:
                values.append(convert(value))
            except (TypeError, OverflowError, RuntimeError) as error:
                declarator = self.parameters[len(values)].declarator
                raise type(error)(f"{self.name}, argument `{declarator}`: {error}") from None
        return values

    def require_length(self, values: Sequence[Any], length: int) -> None:
        for k in self._walked:
            size = values[k].nbytes // self.parameters[k].argument.dtype.itemsize
            if size < length:
                raise ValueError(
                    f"{self.name}: i goes up to {length - 1}, but {self._name_of(k)} has only "
                    f"{size} elements"
                )

    def by_element(self) -> tuple[str, str, list[int]] | None:
        """Parameters and code that take elements for arrays, and which of those are written.

        The engine can then move 16 bytes at a time. None unless each array is only ever `x[i]`.
        """
        if self._walked != self.arrays or re.search(r"&[\s()>]*\w+\s*\[|[\"']", self._code):
            return None
        code, declared, written = self._code, [p.declarator for p in self.parameters], []
        for k in self.arrays:
            name, ctype = self._name_of(k), self.parameters[k].ctype
            if re.search(rf"\b{name}\b", re.sub(_element(name), "", code)):
                return None
            if re.search(rf"{_element(name)}\s*(?:[-+*/%&|^]|<<|>>)?=(?!=)", code):
                written.append(k)
            # Any other way of writing to it then fails to compile.
            declared[k] = f"{ctype}& {name}" if k in written else f"const {ctype} {name}"
            code = re.sub(_element(name), name, code)
        if re.search(r"\b[in]\b", code) or _THREADS.search(code + self._preamble):
            return None
        return ", ".join(declared), code, written

    def for_engine(self, values: Sequence[Any], length: int | None = None) -> list[Any]:
        """Each array flat, of exactly its declared dtype, and with any `length` cut to that."""
        flattened = list(values)
        for k in self.arrays:
            array, dtype = values[k]._flat(self.name), self.parameters[k].argument.dtype
            array = array if array.dtype == dtype else array.view(dtype)
            flattened[k] = array if length in (None, array.size) else array[:length]
        return flattened


def _converter(parameter: Parameter, is_read: bool) -> Callable[[Any], Any]:
    dtype = parameter.argument.dtype

    def array(value: GPUArray) -> GPUArray:
        if not isinstance(value, GPUArray):
            raise TypeError(f"expected a GPUArray, got {type(value).__name__}")
        if not value.flags.forc:
            raise RuntimeError("the kernel cannot deal with non-contiguous arrays. Use a copy.")
        if is_read and value.dtype is not dtype and not stands_for(value.dtype, dtype):
            raise TypeError(
                f"the array holds {value.dtype}, not {dtype}. Convert it with astype, or "
                "reinterpret it with view."
            )
        return value

    def integer(value: Any) -> Any:
        number = operator.index(value)
        if not least <= number <= most:
            raise OverflowError(f"{number} does not fit in {dtype}")
        return dtype.type(number)

    def record(value: Any) -> Any:
        data = np.asarray(value, dtype if isinstance(value, tuple) else None)
        if data.nbytes != dtype.itemsize:
            raise TypeError(f"expected one value of {dtype}, got {value!r}")
        return np.frombuffer(data.tobytes(), dtype).reshape(())

    def other(value: Any) -> Any:
        if isinstance(value, str | bytes | GPUArray) or value is None:
            raise TypeError(f"expected a number, got {type(value).__name__}")
        return dtype.type(python_type(value))

    if parameter.is_array:
        return array
    if dtype.kind in "iu":
        least, most = np.iinfo(dtype.name).min, np.iinfo(dtype.name).max
        return integer
    python_type = {"b": bool, "c": complex}.get(dtype.kind, float)
    return record if dtype.kind == "V" else other
