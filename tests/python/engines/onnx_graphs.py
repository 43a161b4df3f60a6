"""Small ONNX models around cukiln's node, written without PyTorch."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx")
helper = onnx.helper


def node(definition, inputs=("x",), outputs=("y",), name="ours", **fields):
    """A field that is None is left out."""
    fields = {
        "definition": definition,
        "plugin_namespace": "cukiln",
        "plugin_version": "1",
    } | fields
    given = {key: value for key, value in fields.items() if value is not None}
    return helper.make_node("CukilnOp", inputs, outputs, name, domain="cukiln", **given)


def tensor(name, shape=None, dtype="float32"):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def model(nodes, inputs, outputs, **more):
    """Its bytes. It has no value_info, unless that is given."""
    graph = helper.make_graph(nodes, "test", inputs, outputs, **more)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("cukiln", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets).SerializeToString()
