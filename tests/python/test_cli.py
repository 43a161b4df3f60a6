import numpy as np
from PIL import Image

import cukiln
from cukiln.cli import demo, main


def test_demo_draws_the_set(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert cukiln.device().name in printed
    assert "4096 of 4096" in printed
    picture = np.asarray(Image.open("mandelbrot.png").convert("RGB"))
    # The set's area is about 1.5066, of the 3.375 x 2.25 shown.
    assert 1.50 < (picture.sum(axis=2) == 0).mean() * 3.375 * 2.25 < 1.55


def test_demo_fails_on_a_wrong_result(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo, "_steps_in_numpy", lambda rows, columns: 0 * rows)
    assert main(["demo", "-o", str(tmp_path / "out.png")]) == 1
    assert "wrong" in capsys.readouterr().err


def test_compile_prints_signatures(tmp_path, capsys):
    (tmp_path / "headers").mkdir()
    (tmp_path / "headers" / "real.h").write_text("typedef REAL real;")
    file = tmp_path / "kernels.cu"
    file.write_text("""
        #include <real.h>
        namespace ns { __global__ void scale(real* x, int n) {} }
        template <class T> __global__ void fill(T* x) {}""")
    assert main(["compile", str(file), "-DREAL=double", "-I", str(tmp_path / "headers")]) == 0
    assert capsys.readouterr().out == "ns::scale(double* x, int n)\nfill<...>\n"


def test_compile_prints_errors(tmp_path, capsys):
    file = tmp_path / "broken.cu"
    file.write_text("__global__ void k() {\n  undeclared = 1;\n}\n")
    assert main(["compile", str(file)]) == 1
    assert f"{file}(2)" in capsys.readouterr().err
    assert main(["compile", str(tmp_path / "absent.cu")]) == 1
    assert "absent.cu" in capsys.readouterr().err
