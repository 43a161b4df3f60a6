"""Two ways to call a plugin that TensorRT's real registry holds, with the same methods.

Neither is TensorRT's builder or engine. They make the calls that those are documented to make.
"""

import ctypes
import functools
import operator
from dataclasses import dataclass

import numpy as np
import tensorrt_sdk

import cukiln

trt = tensorrt_sdk.package()
TYPES = {"float32": trt.float32, "float16": trt.float16, "bfloat16": trt.bfloat16}
TYPES |= {"int32": trt.int32, "int64": trt.int64, "fp8": trt.fp8}
DTYPES = {int(theirs): ours for ours, theirs in TYPES.items()}
CONSTANT = -2
OPERATIONS = {"SUM": operator.add, "SUB": operator.sub, "PROD": operator.mul}
OPERATIONS |= {"FLOOR_DIV": operator.floordiv, "MIN": min, "MAX": max}
BYTES = {"CHAR": 1, "INT32": 4, "FLOAT32": 4, "FLOAT64": 8}


@dataclass(frozen=True)
class Field:
    name: str | None
    data: object  # A buffer, or None for a null pointer.
    type: str
    length: int | None = None

    @property
    def size(self):
        return len(self.data) if self.length is None else self.length


@dataclass(frozen=True)
class Tensor:
    dtype: str = "float32"
    shape: tuple = ()
    dynamic: tuple = ()  # The axes whose extents are unknown while building.
    address: int = 0
    format: int = 0

    @classmethod
    def of(cls, array):
        return cls(array.dtype.name, array.shape, address=array.address)


class RefusedError(Exception):
    """A null plugin or a status that is not 0. The reason has gone to standard error."""


class FromPython:
    """Calls the Python adapter's methods itself, with the real bindings' descriptors."""

    def __init__(self, plugin):
        self._plugin = plugin

    @classmethod
    def create(cls, name, fields, namespace="cukiln", phase="BUILD"):
        made = [cls._field(field) for field in fields or []]
        collection = None if fields is None else trt.PluginFieldCollection(made)
        creator = trt.get_plugin_registry().get_creator(name, "1", namespace)
        return cls(creator.create_plugin("layer", collection, getattr(trt.TensorRTPhase, phase)))

    @staticmethod
    def _field(field):
        made = trt.PluginField(field.name)
        if field.data is not None:
            made.data = field.data
        made.type, made.size = getattr(trt.PluginFieldType, field.type), field.size
        return made

    @staticmethod
    def _fixed(tensor, wildcards=()):
        desc = trt.PluginTensorDesc()
        desc.type = TYPES[tensor.dtype]
        desc.dims = [-1 if axis in wildcards else n for axis, n in enumerate(tensor.shape)]
        return desc

    def _dynamic(self, tensor):
        desc = trt.DynamicPluginTensorDesc()
        desc.desc = self._fixed(tensor, tensor.dynamic)
        desc.min = desc.opt = desc.max = tensor.shape
        return desc

    def clone(self):
        return FromPython(self._plugin.clone())

    def attach(self):
        return FromPython(self._plugin.attach_to_context(None))

    def destroy(self):
        self._plugin.destroy()

    def identity(self):
        core = self._plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
        return core.plugin_name, core.plugin_version, core.plugin_namespace

    def output_count(self):
        return self._plugin.num_outputs

    def serialise(self):
        return [
            Field(field.name, field.data.tobytes(), field.type.name, field.size)
            for field in self._plugin.get_fields_to_serialize()
        ]

    def output_types(self, dtypes):
        types = self._plugin.get_output_data_types([TYPES[dtype] for dtype in dtypes])
        return [DTYPES[int(dtype)] for dtype in types]

    def output_shapes(self, inputs):
        """Python cannot make an `IExprBuilder`, so this works out the steps that one would get."""
        known = [[None if i in t.dynamic else n for i, n in enumerate(t.shape)] for t in inputs]
        steps, outputs = self._plugin._layer.output_shapes(known)
        values = []
        for kind, a, b in steps:
            if kind < 0:
                values.append(a if kind == CONSTANT else inputs[a].shape[b])
            else:
                values.append(OPERATIONS[trt.DimensionOperation(kind).name](values[a], values[b]))
        return [
            (
                tuple(values[step] for step in axes),
                tuple(axis for axis, step in enumerate(axes) if steps[step][0] != CONSTANT),
            )
            for axes in outputs
        ]

    def supports(self, position, inputs, outputs):
        tensors = [self._dynamic(tensor) for tensor in (*inputs, *outputs)]
        return self._plugin.supports_format_combination(position, tensors, len(inputs))

    def configure(self, inputs, outputs):
        self._plugin.configure_plugin(
            *([self._dynamic(t) for t in side] for side in (inputs, outputs))
        )

    def change_shape(self, inputs, outputs):
        self._plugin.set_tactic(0)
        self._plugin.on_shape_change(
            *([self._fixed(t) for t in side] for side in (inputs, outputs))
        )

    def enqueue(self, inputs, outputs, stream):
        descs = [[self._fixed(tensor) for tensor in side] for side in (inputs, outputs)]
        addresses = [[tensor.address for tensor in side] for side in (inputs, outputs)]
        self._plugin.enqueue(*descs, *addresses, 0, stream.handle)


class CField(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("data", ctypes.c_void_p),
        ("type", ctypes.c_int32),
        ("length", ctypes.c_int32),
    )


class CCollection(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int32), ("fields", ctypes.POINTER(CField)))


class CTensor(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int32) for name in ("type", "format", "rank", "dynamic_axes")),
        ("extents", ctypes.c_int64 * 8),
        ("address", ctypes.c_uint64),
    )


@functools.cache
def _caller():
    library = ctypes.CDLL(tensorrt_sdk.caller())
    for name in ("create", "clone_plugin", "attach"):
        getattr(library, name).restype = ctypes.c_void_p
    for name in ("name_of", "version_of", "namespace_of"):
        getattr(library, name).restype = ctypes.c_char_p
    library.serialise.restype = ctypes.POINTER(CCollection)
    return library


class FromCpp:
    """Calls either adapter through the C++ interfaces, and so Python's through its trampolines."""

    def __init__(self, pointer):
        if not pointer:
            raise RefusedError
        self._plugin = ctypes.c_void_p(pointer)

    @classmethod
    def create(cls, name, fields, namespace="cukiln", phase="BUILD"):
        if fields is None or isinstance(fields, CCollection):
            collection, copies = fields, []
        else:
            copies = [
                None if f.data is None else np.frombuffer(f.data, np.uint8).copy() for f in fields
            ]
            made = [
                CField(
                    field.name and field.name.encode(),
                    None if copy is None else copy.ctypes.data,
                    int(getattr(trt.PluginFieldType, field.type)),
                    field.size,
                )
                for field, copy in zip(fields, copies, strict=True)
            ]
            collection = CCollection(len(made), (CField * len(made))(*made))
        pointer = _caller().create(
            name.encode(),
            namespace.encode(),
            None if collection is None else ctypes.byref(collection),
            int(getattr(trt.TensorRTPhase, phase)),
        )
        for copy in copies:
            if copy is not None:
                copy[:] = 0xFF  # A plugin must not go on using its fields' memory.
        return cls(pointer)

    def _call(self, name, inputs, outputs, *more):
        tensors = (CTensor * (len(inputs) + len(outputs)))(
            *(
                CTensor(
                    int(TYPES[tensor.dtype]),
                    tensor.format,
                    len(tensor.shape),
                    sum(1 << axis for axis in tensor.dynamic),
                    tensor.shape,
                    tensor.address,
                )
                for tensor in (*inputs, *outputs)
            )
        )
        call = getattr(_caller(), name)
        return call(self._plugin, tensors, len(inputs), len(outputs), *more), tensors[len(inputs) :]

    def _succeed(self, name, inputs, outputs, *more):
        status, outputs = self._call(name, inputs, outputs, *more)
        if status != 0:
            raise RefusedError
        return outputs

    def clone(self):
        return FromCpp(_caller().clone_plugin(self._plugin))

    def attach(self):
        return FromCpp(_caller().attach(self._plugin))

    def destroy(self):
        _caller().destroy(self._plugin)

    def identity(self):
        calls = (_caller().name_of, _caller().version_of, _caller().namespace_of)
        return tuple(call(self._plugin).decode() for call in calls)

    def output_count(self):
        return _caller().output_count(self._plugin)

    def serialise(self):
        collection = _caller().serialise(self._plugin).contents
        fields = []
        for field in collection.fields[: collection.count]:
            kind = trt.PluginFieldType(field.type).name
            data = ctypes.string_at(field.data, field.length * BYTES[kind])
            fields.append(Field(field.name.decode(), data, kind, field.length))
        return fields

    def output_types(self, dtypes):
        inputs = [Tensor(dtype) for dtype in dtypes]
        outputs = self._succeed("output_types", inputs, [Tensor()] * self.output_count())
        return [DTYPES[output.type] for output in outputs]

    def output_shapes(self, inputs):
        """Each output's extents, and the axes on which they are not constants."""
        outputs = self._succeed("output_shapes", inputs, [Tensor()] * self.output_count())
        return [
            (
                tuple(output.extents[: output.rank]),
                tuple(axis for axis in range(8) if output.dynamic_axes >> axis & 1),
            )
            for output in outputs
        ]

    def supports(self, position, inputs, outputs):
        return bool(self._call("supports", inputs, outputs, position)[0])

    def configure(self, inputs, outputs):
        self._succeed("configure", inputs, outputs)

    def change_shape(self, inputs, outputs):
        self._succeed("change_shape", inputs, outputs)

    def enqueue(self, inputs, outputs, stream):
        self._succeed("enqueue", inputs, outputs, ctypes.c_void_p(stream.handle))


def run(plugin, inputs, shapes=None, stream=None):
    """One inference, on NumPy's arrays. By default there is one output, of the input's shape."""
    stream = stream or cukiln.Stream()
    dtypes = plugin.output_types([array.dtype.name for array in inputs])
    with stream:
        given = [cukiln.asarray(array) for array in inputs]
        shapes = shapes or [inputs[0].shape]
        made = [cukiln.full(shape, 99, dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]
        sides = [list(map(Tensor.of, side)) for side in (given, made)]
        plugin.change_shape(*sides)
        plugin.enqueue(*sides, stream)
        return [array.numpy() for array in made]
