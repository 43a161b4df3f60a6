"""A model and its arguments as an engine sees them: named tensors in, and named tensors out."""

import dataclasses
import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import torch
from torch.utils import _pytree as pytree

from cukiln._core import ArgumentError
from cukiln._op import Op


class FlatModel(torch.nn.Module):  # type: ignore[misc]
    """Takes the tensors among `args`, at any depth. Other arguments become constants."""

    def __init__(self, model: Any, args: Any) -> None:
        super().__init__()
        if isinstance(model, torch.export.ExportedProgram):
            model = model.module()
        if isinstance(model, torch.jit.ScriptModule | torch.jit.ScriptFunction):
            raise ArgumentError("TorchScript cannot be exported. Pass the original model.")
        if not callable(model):
            raise ArgumentError(
                f"the model must be a torch.nn.Module or a function, not {type(model).__name__}"
            )
        self.model = getattr(model, "_orig_mod", model)  # What torch.compile has wrapped.
        named, by_keyword = _name_arguments(self.model, args)
        paths, structure = pytree.tree_flatten_with_path(named)
        inputs = [(_name_of(path), leaf) for path, leaf in paths if isinstance(leaf, torch.Tensor)]
        for path, leaf in paths:
            if not isinstance(leaf, torch.Tensor) and hasattr(leaf, "__dlpack__"):
                raise ArgumentError(
                    f"the input {_name_of(path)} is of type {type(leaf).__name__}, not a tensor. "
                    "Pass torch.from_dlpack of it."
                )
        if not inputs:
            raise ArgumentError("args holds no tensor, so the model would have no input")
        self.input_names = _made_unique([name for name, _ in inputs], taken=[])
        self._examples = [tensor for _, tensor in inputs]
        output_names: list[str] = []

        def call(inner: Any, tensors: Iterator[torch.Tensor]) -> tuple[torch.Tensor, ...]:
            leaves = [next(tensors) if torch.is_tensor(leaf) else leaf for _, leaf in paths]
            given = pytree.tree_unflatten(leaves, structure)
            result = inner(**given) if by_keyword else inner(*given.values())
            outputs = list(_tensors_in(result, ()))
            if not outputs:
                raise ArgumentError("the model returned no tensor")
            output_names[:] = [name for name, _ in outputs]
            return tuple(tensor for _, tensor in outputs)

        # The exporter undoes changes to a module's attributes, but not to a closure's.
        self._call = call
        self._last_names = output_names.copy

    def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self._call(self.model, iter(tensors))

    def output_names(self) -> list[str]:
        """Known once the model has been called."""
        return _made_unique(self._last_names(), taken=self.input_names)

    def examples(self) -> tuple[torch.Tensor, ...]:
        """Copies, since a model may write to them, and one tensor given twice must stay two."""
        layout = torch.contiguous_format
        return tuple(tensor.detach().clone(memory_format=layout) for tensor in self._examples)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        roots = _modules_of(self.model)
        was_training = [root.training for root in roots]
        modes = [(module, module.training) for root in roots for module in root.modules()]
        self.training = False
        try:
            for root in roots:
                _train(root, False)
            with torch.inference_mode(False), torch.no_grad():
                yield
        finally:
            # A module's own train() may do more than set its flag.
            for root, mode in zip(roots, was_training, strict=True):
                _train(root, mode)
            for module, mode in modes:
                module.training = mode


def _train(module: Any, mode: bool) -> None:
    with suppress(NotImplementedError):  # An exported program's mode is fixed.
        module.train(mode)


def _modules_of(model: Any) -> list[Any]:
    """The modules that it is, belongs to or names, also through the functions that it names."""
    modules, seen, waiting = [], set(), [model]
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, torch.nn.Module):
            modules.append(value)
        elif isinstance(value, partial):
            waiting += [value.func, *value.args, *value.keywords.values()]
        elif inspect.ismethod(value):
            waiting += [value.__self__, *getattr(value.__self__, "__dict__", {}).values()]
        elif inspect.isfunction(value):
            with suppress(ValueError):  # A variable of its closure may have no value yet.
                variables = inspect.getclosurevars(value)
                waiting += [*variables.nonlocals.values(), *variables.globals.values()]
    return modules


def _name_arguments(model: Any, args: Any) -> tuple[dict[str, Any], bool]:
    """The arguments by name, and whether the model takes them so."""
    signature = _signature_of(model)
    parameters = signature.parameters.values()
    if isinstance(args, Mapping):
        if not all(isinstance(name, str) and name for name in args):
            raise ArgumentError(f"the inputs' names must be text, but they are {list(args)}")
        named = dict(args)
        # An operator's keywords are its attributes.
        by_keyword = not isinstance(model, Op) and any(
            p.name in args or p.kind is p.VAR_KEYWORD for p in parameters
        )
    elif isinstance(args, torch.Tensor | tuple | list):
        args = (args,) if isinstance(args, torch.Tensor) else args
        names = [p.name for p in parameters if p.kind < p.VAR_POSITIONAL]
        names += [f"input_{position}" for position in range(len(names), len(args))]
        named, by_keyword = dict(zip(_made_unique(names, taken=[]), args, strict=False)), False
    else:
        raise ArgumentError(
            f"args must be a tensor, a tuple or a dict of named inputs, not {type(args).__name__}"
        )
    try:
        signature.bind(**named) if by_keyword else signature.bind(*named.values())
    except TypeError as error:
        raise ArgumentError(f"args does not suit the model: {error}") from None
    return named, by_keyword


def _signature_of(model: Any) -> inspect.Signature:
    try:
        return inspect.signature(model.forward if isinstance(model, torch.nn.Module) else model)
    except ValueError:  # PyTorch's own functions have none.
        return inspect.signature(lambda *inputs: None)


def _name_of(path: Any) -> str:
    """Each step has one field: an index, a key or an attribute's name."""
    return "_".join(str(*dataclasses.astuple(step)) for step in path)


def _tensors_in(value: Any, path: tuple[object, ...]) -> Iterator[tuple[str, torch.Tensor]]:
    name = "_".join(map(str, path if path and isinstance(path[0], str) else ("output", *path)))
    if isinstance(value, torch.Tensor):
        yield name, value
    elif value is not None:
        for key, item in _items_of(value, name):
            yield from _tensors_in(item, (*path, key))


def _items_of(value: Any, name: str) -> list[tuple[object, Any]]:
    if isinstance(value, Mapping):
        return list(value.items())
    if dataclasses.is_dataclass(value):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, tuple | list):
        return list(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    advice = " Give the model use_cache=False." if "Cache" in type(value).__name__ else ""
    raise ArgumentError(
        f"the model's result {name} is of type {type(value).__name__}, "
        f"but only tensors can be exported.{advice}"
    )


def _made_unique(names: list[str], taken: list[str]) -> list[str]:
    unique = list(taken)
    for name in names:
        while name in unique:
            name += "_"
        unique.append(name)
    return unique[len(taken) :]
