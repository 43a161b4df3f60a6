"""A Python kernel. Launching is C++'s job, which calls this when it finds no kernel that fits."""

from __future__ import annotations

import functools
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np

import cukiln
from cukiln import _core
from cukiln.cuda._compiler import types as t
from cukiln.cuda._compiler.errors import Refusal
from cukiln.cuda._compiler.options import Options
from cukiln.cuda._compiler.signatures import as_signature, as_type, choose_signature
from cukiln.cuda._compiler.source import remembered_source
from cukiln.cuda._compiler.translation import Translation, result_type, translate
from cukiln.cuda._failures import CheckedLaunch
from cukiln.cuda._linking import build
from cukiln.cuda._picklable import picklable

_Types = tuple[t.Type, ...]
_REBUILDS_BEFORE_WARNING = 8


def _type_of(kind: tuple[Any, ...]) -> t.Type:
    """From the launcher's description of an argument."""
    match kind:
        case "number", dtype:
            return t.from_dtype(dtype)
        case "array", dtype, ndim, layout, is_aligned:
            array = t.array_of(t.from_dtype(dtype), ndim, layout)
            return array if is_aligned else replace(array, alignment=1)
        case "record", dtype:
            return replace(t.array_of(t.from_dtype(dtype), 0), is_by_value=True)
        case "tuple", kinds, maker:
            return t.Tuple(tuple(map(_type_of, kinds)), getattr(maker, "_fields", ()))
    value = kind[1]
    if value is None or isinstance(value, str) or callable(value) or isinstance(value, np.dtype):
        return t.Static(as_type(value) or value)
    hint = "; make it a NumPy array" if isinstance(value, list) else ""
    raise Refusal(f"a kernel takes numbers, arrays and tuples, not {type(value).__name__}{hint}.")


def _as_dense(kind: t.Type) -> t.Type:
    return replace(kind, layout="C") if isinstance(kind, t.Array) and kind.layout == "A" else kind


@dataclass(frozen=True)
class _Build:
    translation: Translation
    module: cukiln.Module


@picklable
class Dispatcher(_core._Dispatcher):
    """A Python function as a kernel, `kernel[grid, block](...)`, and as a device function."""

    __name__: str

    def __init__(self, function: FunctionType, options: Options) -> None:
        code = function.__code__
        super().__init__(function.__name__, code.co_varnames[: code.co_argcount])
        functools.update_wrapper(self, function, updated=())
        remembered_source(function)
        self.py_func = function
        self._options = options
        self._builds: dict[_Types, _Build] = {}
        self._changes: Counter[str] = Counter()
        self._turn = threading.RLock()

    def __repr__(self) -> str:
        return f"<cuda.jit {self.__name__}>"

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        self._require_kernel()
        name = self.__name__
        raise cukiln.ArgumentError(
            f"a launch needs its size: write {name}[grid, block](...) or {name}.forall(n)(...)"
        )

    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """A launcher with at least `ntasks` threads, so the kernel must check its index."""
        if not all(hasattr(count, "__index__") for count in (ntasks, tpb)):
            raise cukiln.ArgumentError(f"forall takes integers, but got {ntasks!r} and {tpb!r}")
        if ntasks < 0 or tpb < 0:
            raise ValueError(f"forall takes no negative count, but got {min(ntasks, tpb)}")
        if tpb == 0:
            return self._over(ntasks, stream, sharedmem)
        return self[-(-ntasks // tpb), tpb, stream, sharedmem]

    @property
    def signatures(self) -> list[_Types]:
        """The argument types that the kernel has been compiled for."""
        return list(self._builds)

    def compile(self, sig: object) -> None:
        """Compiles the kernel for these types now, instead of at its first launch."""
        with self._refusing():
            declared = as_signature(sig).args
        self._build(tuple(map(_as_dense, declared)))

    def specialize(self, *arguments: object) -> Dispatcher:
        """Compiles the kernel for arguments like these now, and gives it back."""
        self._specialise(self._kinds(*arguments))
        return self

    def inspect_source(self, signature: object = None) -> str:
        """The CUDA C++ for a signature, or else for the types that were compiled last."""
        if signature is not None:
            with self._refusing():
                types = as_signature(signature).args
            return translate(self.py_func, types, self._options).source
        if not self._builds:
            raise cukiln.ArgumentError(
                f"{self.__name__} has no C++ until its types are known: launch it first, or give "
                'a signature such as "(float32[::1], int64)"'
            )
        return next(reversed(self._builds.values())).translation.source

    def _return_type(self, *types: t.Type) -> t.Type:
        return result_type(self.py_func, t.Signature(None, types))

    @contextmanager
    def _refusing(self, subject: str = "") -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise cukiln.ArgumentError(f"{self.__name__}{subject}: {refusal}") from None

    def _require_kernel(self) -> None:
        if self._options.is_device:
            raise cukiln.ArgumentError(
                f"{self.__name__} is a device function, so only a kernel can call it. "
                f"{self.__name__}.py_func runs it in Python."
            )

    def _types_of(self, kinds: Sequence[tuple[Any, ...]]) -> _Types:
        code, types = self.py_func.__code__, []
        for position, kind in enumerate(kinds):
            name = f" ({code.co_varnames[position]})" if position < code.co_argcount else ""
            with self._refusing(f", argument {position + 1}{name}"):
                types.append(_type_of(kind))
        if not self._options.signatures:
            return tuple(types)
        with self._refusing():
            return choose_signature("it", self._options.signatures, tuple(types)).args

    def _specialise(self, kinds: Sequence[tuple[Any, ...]]) -> _core._Specialisation:
        built = self._build(self._types_of(kinds))
        translation, module = built.translation, built.module
        return _core._Specialisation(
            module[translation.kernel_name],
            names=translation.argument_names,
            numbers=[number.dtype for number in translation.numbers],
            guards=translation.program.surroundings.guards,
            cooperative=translation.is_cooperative,
            around=CheckedLaunch(self.__name__, module, translation)
            if self._options.debug
            else None,
        )

    def _build(self, types: _Types) -> _Build:
        self._require_kernel()
        with self._turn:
            old = self._builds.get(types)
            try:
                translation = translate(self.py_func, types, self._options)
            except cukiln.CompileError as error:
                again = " again, since something that it uses has changed" if old else ""
                raise cukiln.CompileError(f"{error}{again}") from None
            if old and (old.translation.source, old.translation.link) == (
                translation.source,
                translation.link,
            ):
                module = old.module
            else:
                module = build(translation, self._options.for_nvrtc)
                if old is not None:
                    self._note_changes(old.translation, translation)
            self._builds.pop(types, None)
            self._builds[types] = built = _Build(translation, module)
            return built

    def _note_changes(self, old: Translation, new: Translation) -> None:
        before, after = old.program.surroundings.read, new.program.surroundings.read
        changed = [name for name in after if before.get(name) is not after[name]]
        for name in changed or [name for name in after if isinstance(after[name], np.ndarray)]:
            self._changes[name] += 1
            if self._options.signatures and self._changes[name] == 1:
                advice = (
                    f"`{name}` has changed since {self.__name__} was defined, and the new value is "
                    "used. Numba would keep the old one; to do so, pass it to a function that "
                    "makes the kernel."
                )
            elif self._changes[name] == _REBUILDS_BEFORE_WARNING:
                advice = (
                    f"{self.__name__} is compiled anew each time that `{name}` changes. Pass it as "
                    "an argument instead."
                )
            else:
                continue
            warnings.warn(advice, RuntimeWarning, stacklevel=4)
