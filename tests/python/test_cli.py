import contextlib
import os
import pty
import re
import subprocess
import sys

import numpy as np
import pytest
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


@pytest.mark.parametrize(
    "command",
    ["demo", "run", "compile", "doctor", "devices", "bandwidth", "cache", "cache info", "verify"],
)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([*command.split(), "--help"])
    usage, description, *_ = capsys.readouterr().out.split("\n\n")
    assert usage.startswith(f"usage: cukiln {command}")
    assert len(description.split()) > 5


def test_help_imports_no_command(python):
    result = python("""
        import atexit, sys
        from cukiln.cli import main
        atexit.register(lambda: print({"rich", "IPython", "cukiln.cli.doctor"} & set(sys.modules)))
        main(["--help"])""")
    assert "bandwidth" in result.stdout
    assert result.stdout.endswith("set()\n")


def command_line(*words, **variables):
    inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    terminal = {"TERM": "xterm-256color", "COLUMNS": "300", "PYTHONIOENCODING": "utf-8"}
    return {
        "args": [sys.executable, "-m", "cukiln", *words],
        "env": {**inherited, **terminal, "CUKILN_DEVICE": "cpu", **variables},
    }


def on_a_terminal(*words, **variables):
    ours, theirs = pty.openpty()
    with subprocess.Popen(**command_line(*words, **variables), stdout=theirs, stderr=theirs) as run:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert run.returncode == 0, shown
    return shown.decode()


COLOUR = r"\x1b\[(\d+;)*(3|9)\d[;m]"


def test_a_terminal_gets_a_progress_bar_and_colour_unless_refused():
    coloured = on_a_terminal("bandwidth", "--end=4K")
    assert re.search(r"\d+%.*device to host, pinned, 4 KiB", coloured)
    assert re.search(COLOUR + "PASS", coloured)

    plain = on_a_terminal("bandwidth", "--end=4K", NO_COLOR="1", PYTHONIOENCODING="ascii")
    assert "PASS" in plain
    assert not re.search(COLOUR, plain)
    assert "\\u" not in plain


def test_text_is_shown_as_it_is(tmp_path):
    folder = "/[bold]x[/red] :smile: \x1b[2J é"
    shown = on_a_terminal("cache", "info", CUKILN_CACHE_DIR=f"{tmp_path}{folder}")
    assert "/[bold]x[/red] :smile: \\x1b[2J é" in shown


def test_a_pipe_gets_plain_unwrapped_text_in_any_encoding(tmp_path):
    folder = tmp_path / ("long " * 30)
    variables = {"CUKILN_CACHE_DIR": f"{folder}/é\udcff", "PYTHONIOENCODING": "ascii"}
    shown = subprocess.check_output(**command_line("cache", "info", FORCE_COLOR="1", **variables))
    assert f"  Folder    {folder}/\\xe9\\udcff\n" in shown.decode("ascii")
    assert b"\x1b" not in shown


def test_a_closed_pipe_ends_the_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run(**command_line("cache", "info"), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")
