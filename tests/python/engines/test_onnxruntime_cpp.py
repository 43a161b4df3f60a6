"""examples/run_onnx.cpp runs an exported model, with no Python in its process."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import cukiln
from cukiln.engines import export_onnx, ort_library
from source_package import ROOT, run

torch = pytest.importorskip("torch")
ort = pytest.importorskip("onnxruntime")
pytest.importorskip("onnxscript")

from models import TaylorNetwork  # noqa: E402

CONDA = ROOT / "build/onnxruntime"
HEADERS = CONDA / "include/onnxruntime/core/session"


def build(folder):
    """Gives the program, linked with each copy of ONNX Runtime's library that is here."""
    if not HEADERS.is_dir():
        pytest.skip("needs ONNX Runtime's headers, which `make setup` fetches with micromamba")
    compiler = shutil.which(os.environ.get("CXX", "g++")) or pytest.skip("needs g++")
    code = folder / "run_onnx.o"
    run(compiler, "-std=c++20", "-I", HEADERS, "-c", ROOT / "examples/run_onnx.cpp", "-o", code)

    homes = {"conda": CONDA / "lib"} if (CONDA / "lib/libonnxruntime.so.1").exists() else {}
    # A wheel lacks the link that has the library's own name. Its release must know our headers'.
    if tuple(map(int, ort.__version__.split(".")[:2])) >= (1, 24):
        (library,) = Path(ort.__file__).parent.glob("capi/libonnxruntime.so.*")
        (folder / "libonnxruntime.so.1").symlink_to(library)
        homes["pypi"] = folder
    for name, home in homes.items():
        linking = ("-L", home, f"-Wl,-rpath,{home}", "-l:libonnxruntime.so.1")
        run(compiler, code, *linking, "-o", folder / name)
    return [folder / name for name in homes] or pytest.skip("needs ONNX Runtime 1.24 or later")


def test_the_taylor_network_agrees_with_plain_pytorch(tmp_path):
    programs = build(tmp_path)
    torch.manual_seed(0)
    ours, plain = TaylorNetwork(), TaylorNetwork(is_plain=True)
    plain.load_state_dict(ours.state_dict())
    export_onnx(ours, (torch.randn(4, 3),), tmp_path / "taylor.onnx")

    bare = {
        "CUKILN_DEVICE": cukiln.device().id,
        "CUKILN_CUDA_ROOT": str(tmp_path / "no toolkit"),
        "CUKILN_CACHE_DIR": str(tmp_path / "no cache"),
        "ORT_DISABLE_TELEMETRY": "1",
        "LD_DEBUG": "files",
    }
    bare |= {
        n: v for n, v in os.environ.items() if n in ("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
    }
    for program in programs:
        for rows in (1, 300):
            x = torch.randn(rows, 3)
            command = (program, ort_library(), tmp_path / "taylor.onnx", str(rows), "3")
            result = run(*command, input=" ".join(map(str, x.flatten().tolist())), env=bare)
            expected = plain(x).detach().flatten().numpy()
            actual = np.float32(result.stdout.split())
            np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-4)

            loaded = {Path(name).name for name in re.findall(r"calling init: (.+)", result.stderr)}
            assert {"libcukiln.so", "libcukiln_onnxruntime.so"} <= loaded
            assert not [name for name in loaded if re.search("python|nvrtc|torch", name)]

    (tmp_path / "damaged.onnx").write_bytes(
        (tmp_path / "taylor.onnx").read_bytes().replace(b".entry", b".Entry")
    )
    command = (programs[0], ort_library(), tmp_path / "damaged.onnx", "1", "3")
    result = subprocess.run(command, input="1 2 3", capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert re.search("CukilnOp node .* damaged", result.stderr)
