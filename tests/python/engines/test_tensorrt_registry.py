"""Programs as TensorRT's users write them, each in its own process, which must exit cleanly."""

import subprocess
import textwrap

import pytest
import tensorrt_sdk

import cukiln

trt = tensorrt_sdk.package()

OPENING = f"""
import numpy as np
import {tensorrt_sdk.NAME} as trt
import cukiln
from cukiln.engines import tensorrt

registry = trt.get_plugin_registry()
NAMES = ["AddScalar", "CukilnOp", "CustomGeluPlugin"]

def ours():
    return [creator for creator in registry.all_creators if creator.name in NAMES]
"""


@pytest.fixture
def run(python):
    def run(*parts):
        result = python("\n".join([OPENING, *map(textwrap.dedent, parts)]))
        assert result.returncode == 0, result.stderr
        return result

    return run


def load_library():
    return f"handle = registry.load_library({str(tensorrt_sdk.plugin_library())!r})"


@pytest.fixture(params=["python", "c++"])
def registering(request):
    return "tensorrt.register()" if request.param == "python" else load_library()


def test_creators_are_found_and_make_plugins(run, registering):
    result = run(
        registering,
        """
        assert sorted((c.plugin_namespace, c.name) for c in ours()) == [
            (namespace, name) for namespace in ("", "cukiln") for name in NAMES
        ]
        assert registry.get_creator("CustomGeluPlugin", "1").plugin_namespace == ""
        assert registry.get_creator("CukilnOp", "1", "cukiln").plugin_namespace == "cukiln"
        assert registry.get_creator("CukilnOp", "2", "cukiln") is None
        assert not any(c.name in NAMES for c in getattr(registry, "plugin_creator_list", []))
        assert {c.name: [(f.name, f.type.name) for f in c.field_names] for c in ours()} == {
            "CukilnOp": [("definition", "CHAR"), ("attributes", "CHAR")],
            "CustomGeluPlugin": [("type_id", "INT32"), ("typeId", "INT32"), ("bias", "FLOAT32")],
            "AddScalar": [("scalar", "FLOAT32")],
        }

        creator = next(c for c in registry.all_creators if c.name == "CustomGeluPlugin")
        type_id = trt.PluginField("typeId", np.array([0]), trt.PluginFieldType.INT32)
        bias = trt.PluginField("bias", np.array([1]), trt.PluginFieldType.INT32)
        for fields in [[type_id, bias], [bias], [], creator.field_names]:
            plugin = creator.create_plugin(
                name="gelu",
                field_collection=trt.PluginFieldCollection(fields),
                phase=trt.TensorRTPhase.BUILD,
            )
            core = plugin.get_capability_interface(trt.PluginCapabilityType.CORE)
            assert core.plugin_name == "CustomGeluPlugin"
        """,
    )
    assert result.stdout + result.stderr == ""


def test_a_wrong_field_is_reported_where_tensorrt_is_the_caller(run, registering):
    result = run(
        registering,
        """
        creator = registry.get_creator("AddScalar", "1")
        wrong = trt.PluginField("scaler", np.ones(1, np.float32), trt.PluginFieldType.FLOAT32)
        for fields in [None, trt.PluginFieldCollection([wrong])]:
            # The base class's method goes through C++.
            create = trt.IPluginCreatorV3One.create_plugin
            assert create(creator, "add", fields, trt.TensorRTPhase.BUILD) is None
        """,
    )
    assert "AddScalar: the field 'scalar' is missing" in result.stderr
    assert "AddScalar: there is no field 'scaler'. It takes: scalar" in result.stderr


def test_the_library_reports_to_the_logger_if_there_is_one(run):
    result = run(
        load_library(),
        f"""
        import ctypes
        library = ctypes.CDLL({str(tensorrt_sdk.plugin_library())!r})
        ctypes.CDLL({str(tensorrt_sdk.caller())!r}).log_to_stdout(library.setLoggerFinder)
        registry.get_creator("AddScalar", "1").create_plugin("add", None, trt.TensorRTPhase.BUILD)
        """,
    )
    severity = int(trt.ILogger.Severity.ERROR)
    assert result.stdout.startswith(
        f"logged at {severity}: AddScalar: the field 'scalar' is missing"
    )
    assert result.stderr == ""


def test_registering_twice_changes_nothing(run):
    result = run("""
        assert ours() == []
        assert tensorrt.register() is registry
        first = ours()
        assert tensorrt.register(trt) is registry
        assert ours() == first and len(first) == 6
    """)
    assert result.stdout + result.stderr == ""


def test_python_leaves_the_librarys_creators_in_place(run):
    run(
        load_library(),
        """
        tensorrt.register()
        assert [creator.api_language for creator in ours()] == [trt.APILanguage.CPP] * 6
        registry.deregister_library(handle)
        assert ours() == []
        tensorrt.register()
        assert [creator.api_language for creator in ours()] == [trt.APILanguage.PYTHON] * 6
        """,
    )


def test_the_library_is_refused_after_python_has_registered(run):
    run(
        "tensorrt.register()",
        load_library(),
        """
        assert handle is None
        assert [creator.api_language for creator in ours()] == [trt.APILanguage.PYTHON] * 6
        assert registry.get_creator("CustomGeluPlugin", "1").create_plugin("gelu").num_outputs == 1
        """,
    )


def test_a_program_with_no_python():
    command = [tensorrt_sdk.program(), tensorrt_sdk.plugin_library()]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert output.returncode == 0, output.stderr
    assert output.stdout.splitlines() == [
        f"{count} numbers agree on {cukiln.device().id}" for count in (15, 5000)
    ]


def test_what_is_no_collection_of_fields_is_refused(run):
    result = run("""
        creator = tensorrt.register().get_creator("AddScalar", "1")
        for fields in [3, {"scalar": 1}]:
            try:
                creator.create_plugin("add", fields)
            except cukiln.ArgumentError as error:
                print(error)
    """)
    assert result.stdout.splitlines() == [
        "AddScalar: expected a PluginFieldCollection, got 3",
        "AddScalar: expected a PluginField, got 'scalar'",
    ]


def test_without_tensorrt_the_error_says_what_to_install(python):
    result = python("""
        import sys
        sys.modules["tensorrt"] = sys.modules["tensorrt_lean"] = None
        import cukiln
        tensorrt = cukiln.engines.tensorrt
        for call in (tensorrt.register, lambda: tensorrt.build_engine("model.onnx")):
            try:
                call()
            except cukiln.SetupError as error:
                print(error)
    """)
    assert result.stdout == "tensorrt is not installed. Run: pip install tensorrt\n" * 2
