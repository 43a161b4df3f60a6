"""The decorator, and its options."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, overload

import cukiln
from cukiln.cuda._compiler.errors import Refusal
from cukiln.cuda._compiler.options import Options
from cukiln.cuda._compiler.signatures import as_signature, is_numbas
from cukiln.cuda._compiler.types import Pointer, Signature, Type, none
from cukiln.cuda._dispatcher import Dispatcher
from cukiln.cuda._linking import as_link_inputs

_Function = Callable[..., Any]


@overload
def jit(
    func_or_sig: str | Signature | list[Any] | tuple[Any, ...] | None = None,
    device: bool = False,
    **options: Any,
) -> Callable[[_Function], Dispatcher]: ...
@overload
def jit(func_or_sig: _Function, device: bool = False, **options: Any) -> Dispatcher: ...
def jit(  # type: ignore[misc]
    func_or_sig: Any = None,
    device: bool = False,
    *,
    inline: bool | str = False,
    forceinline: bool = False,
    link: object = (),
    debug: bool | None = False,
    fastmath: object = False,
    lineinfo: bool = False,
    max_registers: int | None = None,
    launch_bounds: int | tuple[int, ...] | None = None,
    cache: bool = True,
    opt: bool | None = True,
    lto: bool | None = None,
) -> Any:
    """Makes a Python function a kernel, which other kernels can call as well.

    It is compiled for the types of each launch, or now for a signature or a list of them. `cache`,
    `opt` and `lto` are taken for Numba's sake and change nothing: all code is cached and optimised.
    """
    is_function = callable(func_or_sig) and not isinstance(func_or_sig, Type)
    is_function &= not is_numbas(func_or_sig) or hasattr(func_or_sig, "py_func")
    for_nvrtc = ["--use_fast_math"] * bool(fastmath) + ["-lineinfo"] * bool(lineinfo)
    if max_registers is not None:
        for_nvrtc.append(f"--maxrregcount={operator.index(max_registers)}")
    options = Options(
        signatures=[] if is_function else _signatures(func_or_sig, device),
        is_inlined=forceinline or inline not in (False, "never"),
        link=as_link_inputs(link),
        is_device=device,
        debug=bool(debug),
        launch_bounds=_launch_bounds(launch_bounds),
        for_nvrtc=tuple(for_nvrtc),
    )

    def decorate(function: Any) -> Dispatcher:
        function = getattr(function, "py_func", function)
        if not isinstance(function, FunctionType):
            raise cukiln.ArgumentError(
                f"jit takes a Python function, not {type(function).__name__}"
            )
        dispatcher = Dispatcher(function, options)
        for signature in [] if device else options.signatures:
            dispatcher.compile(signature)
        return dispatcher

    return decorate(func_or_sig) if is_function else decorate


def _signatures(given: object, is_device: bool) -> list[Signature]:
    try:
        every = given if isinstance(given, list) else [] if given is None else [given]
        signatures = [as_signature(each) for each in every]
    except Refusal as refusal:
        raise cukiln.ArgumentError(f"jit: {refusal}") from None
    for signature in signatures:
        if any(isinstance(kind, Pointer) for kind in signature.args):
            raise cukiln.ArgumentError("only declare_device takes a CPointer. Declare an array.")
        if not is_device and signature.return_type not in (None, none):
            raise cukiln.ArgumentError(
                f"a kernel returns void, but its signature is {signature}. For a device function, "
                "add device=True."
            )
    return signatures


def _launch_bounds(given: int | tuple[int, ...] | None) -> tuple[int, ...]:
    bounds = () if given is None else given if isinstance(given, tuple) else (given,)
    if len(bounds) > 3 or not all(isinstance(each, int) and each > 0 for each in bounds):
        raise cukiln.ArgumentError(f"launch_bounds is up to three positive integers, not {given!r}")
    return bounds
