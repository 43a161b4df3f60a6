"""A fused function travels as its traces, so it reads none of the receiver's globals."""

from __future__ import annotations

import inspect
import numbers
from collections.abc import Iterable
from inspect import Parameter
from typing import Any

import numpy as np

import cukiln
from cukiln import _core

from .envelope import Contents
from .sharing import identity_of, shared

MOST_VARIADIC = 16  # With *args, it is traced for up to so many, and for as many as it has had.


class _Replay:
    """Stands for the sender's function."""

    def __init__(self, name: str, signature: inspect.Signature) -> None:
        self.__name__, self.__signature__ = name, signature
        self._traces: dict[int, Any] = {}

    def __call__(self, *arguments: object) -> object:
        if len(arguments) not in self._traces:
            raise cukiln.ArgumentError(
                f"{self.__name__} was pickled with traces for {sorted(self._traces)} arguments, "
                f"but got {len(arguments)}. If it takes that many, call it so before pickling it."
            )
        steps, results, gives_tuple = self._traces[len(arguments)]
        values = _core._replay(arguments, steps, results)
        return tuple(values) if gives_tuple else values[0]


def _parameters_of(function: Any) -> list[Parameter]:
    try:
        return list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return [Parameter("args", Parameter.VAR_POSITIONAL)]


def _counts_for(parameters: list[Parameter]) -> range:
    positional = [each for each in parameters if each.kind <= Parameter.POSITIONAL_OR_KEYWORD]
    least = max(1, sum(each.default is Parameter.empty for each in positional))
    is_variadic = any(each.kind == Parameter.VAR_POSITIONAL for each in parameters)
    return range(least, max(least, len(positional), MOST_VARIADIC * is_variadic) + 1)


def _traces_of(fused: Any, counts: Iterable[int]) -> dict[int, Any]:
    """Not every count need work, as when a default is the length of a loop."""
    traces, failures = {}, []
    for count in sorted({*counts, *_core._traced_counts(fused)}):
        try:
            traces[count] = _core._trace_form(fused, count)
        except MemoryError:
            raise
        except Exception as failure:
            failures.append(failure)
    if not traces:
        raise failures[0]
    return traces


def contents_of(fused: Any) -> Contents:
    function = fused.__wrapped__
    parameters = _parameters_of(function)
    is_copy = isinstance(function, _Replay)
    traces = function._traces if is_copy else _traces_of(fused, _counts_for(parameters))
    description = {
        "identity": identity_of(fused),
        "name": str(getattr(function, "__name__", "fused")),
        "parameters": [[p.name, p.kind.name, p.default is not p.empty] for p in parameters],
        "traces": sorted(traces.items()),
    }
    # A call with keywords passes the defaults as operands, so no other kind of default matters.
    operands = (numbers.Number, np.generic, np.ndarray, cukiln.Array, list, tuple)
    defaults = [each.default for each in parameters if each.default is not Parameter.empty]
    sent = [each if isinstance(each, operands) else None for each in defaults]
    return Contents("fused", description, objects=sent)


def restore(description: Any, *defaults: object) -> object:
    remaining = list(defaults)
    parameters = [
        Parameter(
            name,
            getattr(Parameter, kind),
            default=remaining.pop(0) if has_default else Parameter.empty,
        )
        for name, kind, has_default in description["parameters"]
    ]
    replay = _Replay(description["name"], inspect.Signature(parameters))
    replay._traces.update(description["traces"])
    fused: Any = shared(description["identity"], lambda: cukiln.fuse(replay))
    if isinstance(fused.__wrapped__, _Replay):  # A later pickle may bring more traces.
        fused.__wrapped__._traces.update(description["traces"])
    return fused
