"""The kernel for the CUDA provider. Only the last test has the provider itself."""

import ctypes
import os
import shutil
import threading
from functools import partial

import numpy as np
import pytest
from onnx_graphs import model, node, tensor

import cukiln
from cukiln.engines import ort_library, ort_session
from source_package import ROOT, run

ort = pytest.importorskip("onnxruntime")

X = np.arange(1000, dtype="float32")


@pytest.fixture(scope="module")
def content():
    form = cukiln.Op.elementwise("triple", "3 * x", dtypes=["float32"]).serialize()
    return model([node(form)], [tensor("x", ["n"])], [tensor("y", ["n"])])


@pytest.fixture(scope="module")
def session_on(content, tmp_path_factory):
    """Gives a CPU provider's session whose node takes its tensors to be on the first GPU."""
    compiler = shutil.which(os.environ.get("CXX", "g++")) or pytest.skip("needs g++")
    library = tmp_path_factory.mktemp("cuda_as_cpu") / "cuda_as_cpu.so"
    source, headers = ROOT / "tests/cpp/onnxruntime/cuda_as_cpu.cpp", ROOT / "plugins/onnxruntime"
    run(compiler, "-std=c++20", "-shared", "-fPIC", "-I", headers, source, "-o", library)

    def make(stream):
        entry = ctypes.CDLL(ort_library()).RegisterCustomOps
        ctypes.CDLL(library).configure(entry, ctypes.c_void_p(stream))
        options = ort.SessionOptions()
        options.register_custom_ops_library(str(library))
        return ort.InferenceSession(content, options, providers=["CPUExecutionProvider"])

    return make


def test_it_never_falls_back_to_the_cpu_device(session_on):
    if cukiln.gpus():
        pytest.skip("needs a machine with no GPU")
    with pytest.raises(cukiln.SetupError) as cause:
        cukiln.device("gpu:0")
    with pytest.raises(Exception, match="CukilnOp node") as refusal:
        session_on(0)
    assert str(cause.value) in str(refusal.value)


@pytest.mark.gpu_only
def test_it_queues_on_the_given_stream_with_device_pointers(session_on, gate):
    stream, other = cukiln.Stream(), cukiln.Stream()
    session = session_on(stream.handle)
    x, y = cukiln.asarray(X), cukiln.zeros(X.shape, "float32")
    cukiln.synchronize()
    binding = session.io_binding()  # The CPU provider passes these on without reading them.
    binding.bind_input("x", "cpu", 0, np.float32, X.shape, x.address)
    binding.bind_output("y", "cpu", 0, np.float32, X.shape, y.address)
    session.run_with_iobinding(binding)
    stream.synchronize()
    np.testing.assert_array_equal(y.numpy(), 3 * X)

    def returns_while_held(held, *steps):
        (rescue := threading.Timer(10, gate.open)).start()
        gate.hold(held)
        try:
            for step in steps:
                step()
            return not gate.is_open
        finally:
            rescue.cancel()
            gate.open()
            cukiln.synchronize()

    launch = partial(session.run_with_iobinding, binding)
    assert returns_while_held(stream, launch)
    # A launch on the default stream would wait for the other one, and the event for that launch.
    event = cukiln.Event()
    assert returns_while_held(other, launch, partial(event.record, stream), event.synchronize)


@pytest.mark.gpu_only
def test_on_the_provider_itself(content):
    if "CUDAExecutionProvider" not in ort.get_available_providers():
        pytest.skip("needs onnxruntime-gpu")
    session = ort_session(content)
    assert session.get_providers()[0] == "CUDAExecutionProvider"
    np.testing.assert_array_equal(session.run(None, {"x": X})[0], 3 * X)
