"""Modules, and the other things that hold code for a device."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import cukiln
from cukiln import Elementwise, Kernel, Module, Reduction, Scan, _core

from .envelope import Contents, digest
from .sharing import identity_of, shared

_GENERATORS: dict[str, Any] = {"Elementwise": Elementwise, "Reduction": Reduction, "Scan": Scan}


@contextmanager
def _reading_a_form() -> Iterator[None]:
    try:
        yield
    except (cukiln.ArgumentError, cukiln.CompileError) as error:
        raise ValueError(str(error)) from None


def module_contents(module: Module) -> Contents:
    return Contents("module", identity_of(module), _core._module_form(module))


def restore_module(identity: str, *form: bytes) -> Module:
    with _reading_a_form():
        return shared(identity, lambda: _core._module_from(form))


def kernel_contents(kernel: Kernel) -> Contents:
    module, form = _core._kernel_form(kernel)
    return Contents("kernel", identity_of(module), form, [module])


def restore_kernel(identity: str, module: Module, *form: bytes) -> Kernel:
    if identity != identity_of(module):
        raise ValueError("it comes with another module than its own")
    with _reading_a_form():
        return _core._kernel_from(module, form)


def restore_launcher(settings: Any, kernel: Any) -> Any:
    mode, grid, block, shared_bytes = settings
    if mode == "forall":
        return kernel._over(grid, None, shared_bytes)
    return (kernel.cooperative if mode == "cooperative" else kernel)[grid, block, 0, shared_bytes]


def operator_contents(op: cukiln.Op) -> Contents:
    return Contents("operator", None, [op.serialize().encode()])


def restore_operator(_: None, form: bytes) -> cukiln.Op:
    return shared(digest("operator", [form]), lambda: cukiln.Op.deserialize(form))


def generator_contents(generator: Elementwise | Reduction | Scan) -> Contents:
    name = next(name for name, kind in _GENERATORS.items() if isinstance(generator, kind))
    return Contents("generator", [identity_of(generator), name, *generator._recipe])


def restore_generator(description: Any) -> object:
    identity, kind, *code, name, preamble, options = description
    make = _GENERATORS[kind]
    return shared(identity, lambda: make(*code, name=name, preamble=preamble, options=options))
