"""Tidies an exported graph and writes it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx_ir as ir
from onnx_ir.passes import common as passes

# Protocol Buffers stop at 2 GiB, of which the graph itself needs a little.
_MOST_WEIGHT_BYTES = 2_000_000_000


def tidy(model: ir.Model, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    # The notes repeat each operator's code, and give away the paths of the user's files.
    passes.ClearMetadataAndDocStringPass()(model)
    graph = model.graph
    reserved = {*inputs, *outputs}
    taken = {value.name for value in _values(model)} | reserved
    ends = {*graph.inputs, *graph.outputs}
    for value in list(_values(model)):
        value.metadata_props.clear()
        if value.shape is not None:
            # An extent that turned out to be static may still be a symbol, named by its value.
            value.shape = ir.Shape([int(str(n)) if str(n).isdecimal() else n for n in value.shape])
        name = value.name.removeprefix("model.")  # FlatModel's attribute.
        if value not in ends and (name != value.name or name in reserved):
            while name in taken:
                name += "_"
            taken.add(name)
            value.name = name
    for value, name in zip([*graph.inputs, *graph.outputs], [*inputs, *outputs], strict=True):
        value.name = name


def name_dimensions(model: ir.Model, chosen: Sequence[Mapping[int, str | None]]) -> None:
    """Each symbol gets the first name chosen for it, or else that of its first input and axis."""
    names: dict[str, str] = {}
    defaults: dict[str, str] = {}
    for value, axes in zip(model.graph.inputs, chosen, strict=True):
        for axis, extent in enumerate(value.shape):
            if isinstance(extent, ir.SymbolicDim) and extent.value:
                if extent.value.isidentifier():
                    defaults.setdefault(extent.value, f"{value.name}_{axis}")
                if name := axes.get(axis):
                    names.setdefault(extent.value, name)
    names = defaults | names

    def renamed(extent: int | ir.SymbolicDim) -> int | str | None:
        if isinstance(extent, int):
            return extent
        text: str | None = extent.value
        if text is None or text in names:
            return text and names[text]
        return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)

    for value in _values(model):
        if value.shape is not None:
            value.shape = ir.Shape([renamed(extent) for extent in value.shape])


def write(model: ir.Model, path: Path) -> None:
    """Whatever is at `path` stays until the new model is complete."""
    weights = (value.const_value for value in model.graph.initializers.values())
    is_large = sum(weight.nbytes for weight in weights) > _MOST_WEIGHT_BYTES
    data = f"{path.name}.data" if is_large else None
    with TemporaryDirectory(dir=path.parent, prefix=".cukiln-") as folder:
        ir.save(model, Path(folder, path.name), format="protobuf", external_data=data)
        if data:
            Path(folder, data).replace(path.with_name(data))
        Path(folder, path.name).replace(path)


def dtypes(model: ir.Model) -> set[str]:
    return {value.dtype.name.lower() for value in _values(model) if value.dtype is not None}


def _values(model: ir.Model) -> Iterator[ir.Value]:
    for graph in model.graphs():
        yield from graph.inputs
        yield from graph.initializers.values()
        for node in graph:
            yield from node.outputs
