"""Choosing a device for a program that names none, and what is kept for each context."""

import atexit
import functools
import os
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from . import driver

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_ContextMaker = Callable[[driver.Device], driver.Context]

_memoized: dict[tuple[Any, ...], Any] = {}


def _saved_choice() -> str:
    try:
        saved = (Path.home() / ".cuda_device").read_bytes()
    except (OSError, RuntimeError):  # The latter if there is no home.
        return ""
    is_wide = saved.startswith((b"\xff\xfe", b"\xfe\xff"))
    return saved.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")


def _chosen_ordinal() -> int | None:
    source, text = "CUDA_DEVICE", os.environ.get("CUDA_DEVICE", "").strip()
    if not text:
        source, text = "~/.cuda_device", _saved_choice().strip()
    if not text:
        gpu = re.fullmatch(r"gpu:([0-9]+)", os.environ.get("CUKILN_DEVICE", "").lower())
        return int(gpu[1]) if gpu else None
    try:
        return int(text)
    except ValueError:
        raise TypeError(f"the device number in {source} must be an integer, not {text!r}") from None


def get_default_device(default: int = 0) -> driver.Device:
    warnings.warn(
        "get_default_device is deprecated; use make_default_context",
        DeprecationWarning,
        stacklevel=2,
    )
    driver.init()
    ordinal = _chosen_ordinal()
    return driver.Device(default if ordinal is None else ordinal)


def make_default_context(ctx_maker: _ContextMaker | None = None) -> driver.Context:
    """Makes a context and leaves it current.

    Its device is the one named by CUDA_DEVICE, ~/.cuda_device or CUKILN_DEVICE, in that order, or
    else the first that works.
    """
    make = ctx_maker or (lambda device: device.make_context())
    driver.init()
    ordinal = _chosen_ordinal()
    if ordinal is not None:
        return make(driver.Device(ordinal))
    failures = []
    for ordinal in range(driver.Device.count()):
        try:
            return make(driver.Device(ordinal))
        except driver.Error as error:
            failures.append(f"device {ordinal}: {error}")
    causes = "; ".join(failures) or "there is none"
    raise RuntimeError(f"make_default_context() could not make a context on any device ({causes})")


def context_dependent_memoize(
    func: Callable[_Parameters, _Result],
) -> Callable[_Parameters, _Result]:
    """Calls `func` once for each context and set of arguments."""

    @functools.wraps(func)
    def memoized(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> Any:
        # A thread with no context still has a device that its calls use.
        owner = driver.Context.get_current() or driver.Context.get_device()
        key = (func, owner, args, frozenset(kwargs.items()))
        with suppress(KeyError):
            return _memoized[key]
        return _memoized.setdefault(key, func(*args, **kwargs))

    return memoized


def clear_context_caches() -> None:
    _memoized.clear()


def _leave(leave: Callable[[], None]) -> None:
    with suppress(driver.LogicError):  # The program may have done so already.
        leave()
    clear_context_caches()


def make_lasting_context(ctx_maker: _ContextMaker | None = None) -> driver.Context:
    """The default context, current on this thread until the program ends."""
    context = make_default_context(ctx_maker)
    atexit.register(_leave, context.pop)
    return context


def init_cuda_context_fixture() -> Iterator[driver.Context]:
    """The body of a pytest fixture that gives each test a context of its own."""
    context = make_default_context()
    try:
        yield context
    finally:
        _leave(context.detach)


def mark_cuda_test(inner_f: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Runs a test in a context of its own."""
    return contextmanager(init_cuda_context_fixture)()(inner_f)
