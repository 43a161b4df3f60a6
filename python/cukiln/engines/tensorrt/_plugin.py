"""The plugin and its creator. They derive from classes of whichever TensorRT package is in use."""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any

from cukiln._core import ArgumentError, _TensorRtLayer
from cukiln.engines.tensorrt import _fields

_CONSTANT, _EXTENT = -2, -1  # The other kinds of step are values of `DimensionOperation`.


@functools.cache
def creators(trt: Any) -> list[Any]:
    class Plugin(
        _Plugin,
        trt.IPluginV3,  # type: ignore[misc]
        trt.IPluginV3OneCore,  # type: ignore[misc]
        trt.IPluginV3OneBuild,  # type: ignore[misc]
        trt.IPluginV3OneRuntime,  # type: ignore[misc]
    ):
        _trt = trt

    class Creator(_Creator, trt.IPluginCreatorV3One):  # type: ignore[misc]
        _trt = trt
        _plugin_class = Plugin

    return [
        Creator(index, name, fields, namespace)
        for namespace in _TensorRtLayer.namespaces()
        for index, (name, fields) in enumerate(_TensorRtLayer.creators())
    ]


def keep_for_ever(item: object) -> None:
    """Unlike a list, this outlasts the interpreter's shutdown."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(item))


def _describe(tensors: Sequence[Any]) -> list[tuple[int, tuple[int, ...]]]:
    return [(int(tensor.type), tensor.dims[:]) for tensor in tensors]


class _Plugin:
    _trt: Any

    def __init__(self, layer: _TensorRtLayer, namespace: str) -> None:
        trt = self._trt
        trt.IPluginV3.__init__(self)
        trt.IPluginV3OneCore.__init__(self)
        trt.IPluginV3OneBuild.__init__(self)
        trt.IPluginV3OneRuntime.__init__(self)
        # When TensorRT deletes a plugin, the Python object still owns the freed memory, and
        # collecting it would free that again. So the object stays, and `destroy` empties it.
        keep_for_ever(self)
        self._live_layer: _TensorRtLayer | None = layer
        self._serialised: _fields.Collection | None = None
        self.plugin_name = layer.name
        self.plugin_version = layer.version()
        self.plugin_namespace = namespace
        self.num_outputs = layer.output_count
        self.metadata_string = layer.op_name

    @property
    def _layer(self) -> _TensorRtLayer:
        if self._live_layer is None:
            raise ArgumentError("the plugin has been destroyed")
        return self._live_layer

    def destroy(self) -> None:
        self._live_layer = self._serialised = None

    def get_capability_interface(self, type: object) -> "_Plugin":
        return self

    def clone(self) -> "_Plugin":
        return type(self)(self._layer, self.plugin_namespace)

    def attach_to_context(self, resource_context: object) -> "_Plugin":
        return self.clone()

    def get_fields_to_serialize(self) -> Any:
        if self._serialised is None:
            self._serialised = _fields.Collection(self._trt, self._layer.fields())
        return self._serialised.pointer

    def get_output_data_types(self, input_types: Sequence[Any]) -> list[Any]:
        types = self._layer.output_types([int(dtype) for dtype in input_types])
        return [self._trt.DataType(dtype) for dtype in types]

    def get_output_shapes(
        self, inputs: Sequence[Any], shape_inputs: object, expr_builder: Any
    ) -> list[Any]:
        steps, outputs = self._layer.output_shapes(
            [
                [extent.get_constant_value() if extent.is_constant() else None for extent in shape]
                for shape in inputs
            ]
        )
        made: list[Any] = []
        for kind, a, b in steps:
            if kind == _CONSTANT:
                made.append(expr_builder.constant(a))
            elif kind == _EXTENT:
                made.append(inputs[a][b])
            else:
                operation = self._trt.DimensionOperation(kind)
                made.append(expr_builder.operation(operation, made[a], made[b]))
        return [self._trt.DimsExprs([made[step] for step in axes]) for axes in outputs]

    def supports_format_combination(self, pos: int, in_out: Sequence[Any], num_inputs: int) -> bool:
        # The lean package, which never builds, cannot read a format.
        formats = getattr(self._trt, "TensorFormat", None)
        if formats is not None and in_out[pos].desc.format != formats.LINEAR:
            return False
        return self._layer.accepts([int(tensor.desc.type) for tensor in in_out[: pos + 1]])

    def configure_plugin(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._layer.check(_describe([tensor.desc for tensor in inputs]))

    def set_tactic(self, tactic: int) -> None:
        """There is only the default one, but TensorRT's bindings insist on the method."""

    def on_shape_change(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        self._layer.prepare(_describe(inputs))

    def enqueue(
        self,
        input_desc: Sequence[Any],
        output_desc: Sequence[Any],
        inputs: Sequence[int],
        outputs: Sequence[int],
        workspace: object,
        stream: int,
    ) -> None:
        self._layer.enqueue(_describe(input_desc), _describe(output_desc), inputs, outputs, stream)


class _Creator:
    _trt: Any
    _plugin_class: type[_Plugin]

    def __init__(
        self, index: int, name: str, fields: Sequence[tuple[str, int]], namespace: str
    ) -> None:
        self._trt.IPluginCreatorV3One.__init__(self)
        keep_for_ever(self)  # The registry outlives Python.
        self._index = index
        self._declared = _fields.Collection(self._trt, [(n, b"", kind, 0) for n, kind in fields])
        self.name = name
        self.plugin_version = _TensorRtLayer.version()
        self.plugin_namespace = namespace
        self.field_names = self._declared.pointer

    def create_plugin(
        self, name: str, field_collection: object = None, phase: object = None
    ) -> _Plugin:
        fields = _fields.read(self._trt, self.name, field_collection)
        return self._plugin_class(_TensorRtLayer(self._index, fields), self.plugin_namespace)
