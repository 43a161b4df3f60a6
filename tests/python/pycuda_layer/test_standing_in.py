"""`cukiln.compat.install()` and `cukiln run` make `import pycuda` give the layer."""

import os
import shutil
import signal
import subprocess
import sys
import textwrap
import venv
from pathlib import Path

import pytest

from cukiln.cli import main

LAYER = "cukiln.compat.pycuda"


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(text))


@pytest.fixture
def other_pycuda(tmp_path):
    """A folder in which another PyCUDA is installed."""
    folder = tmp_path / "packages"
    write(folder / "pycuda/__init__.py", "")
    write(folder / "pycuda/driver.py", "")
    write(folder / "pycuda-2019.1.dist-info/METADATA", "Name: pycuda\nVersion: 2019.1\n")
    return folder


@pytest.fixture
def start(tmp_path):
    """Runs `cukiln run`, or plain Python, in the test's folder."""

    def run(*words, plain=False, stdin="", **variables):
        return subprocess.run(
            [sys.executable, *([] if plain else ["-m", "cukiln", "run"]), *words],
            cwd=tmp_path,
            env={**os.environ, **{name: str(value) for name, value in variables.items()}},
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )

    return run


def test_install_wins_over_an_installed_pycuda(python, other_pycuda):
    result = python(
        """
        import importlib.metadata, importlib.util, sys
        import cukiln
        assert "cukiln.compat" not in sys.modules
        assert importlib.metadata.version("pycuda") == "2019.1"
        cukiln.compat.install()
        finders = len(sys.meta_path)
        assert "compat" in importlib.util.find_spec("pycuda").origin
        assert importlib.util.find_spec("pycuda.absent") is None

        import pycuda
        cukiln.compat.install()
        assert len(sys.meta_path) == finders
        assert pycuda is cukiln.compat.pycuda is sys.modules["pycuda"]
        assert pycuda.__spec__.name == pycuda.__name__ == "cukiln.compat.pycuda"
        assert (pycuda.VERSION, pycuda.VERSION_STATUS) == ((2026, 1), "")
        assert importlib.metadata.version("PyCUDA") == pycuda.VERSION_TEXT == "2026.1"
        assert not hasattr(pycuda, "autoinit") and not hasattr(cukiln, "absent")

        import pycuda.debug
        assert sys.modules["pycuda.debug"] is sys.modules["cukiln.compat.pycuda.debug"]
        for name, reason in ("gl.autoinit", "OpenGL"), ("sparse.cg", "texture"), ("x", "pycuda.x"):
            try:
                importlib.import_module(f"pycuda.{name}")
            except ImportError as error:
                print(reason in str(error))
        """,
        PYTHONPATH=other_pycuda,
    )
    assert (result.stdout, result.stderr) == ("True\n" * 3, "")


def test_install_after_the_other_pycuda_is_an_error(python, other_pycuda):
    result = python("import pycuda, cukiln; cukiln.compat.install()", PYTHONPATH=other_pycuda)
    assert "ImportError" in result.stderr
    assert str(other_pycuda) in result.stderr
    assert "before anything imports pycuda" in result.stderr


@pytest.mark.parametrize("program", [["my tools/show.py"], ["-u", "-m", "my tools.show"]])
def test_a_program_sees_what_it_would_under_python(start, tmp_path, program):
    write(
        tmp_path / "my tools/show.py",
        """
        import sys
        print(sys.argv, sys.path, sys.flags, __name__, __file__, __spec__ and __spec__.name)
        print(input(), [name for name in sys.modules if "cukiln." in name or name == "numpy"])
        raise ValueError("the program's own")
        """,
    )
    words = [*program, "--help", "--", "-I", "--ver", "", "-m", "a b"]
    ours, plain = (start(*words, plain=plain, stdin="typed\n") for plain in (False, True))
    assert "typed []" in plain.stdout
    assert (ours.returncode, ours.stdout, ours.stderr) == (1, plain.stdout, plain.stderr)


def test_submodules_have_one_copy_and_pickles_find_them(start):
    code = """if True:
        import pickle, sys
        error = pickle.loads(b"cpycuda._driver\\nLogicError\\n.")
        import pycuda._driver, pycuda.compiler
        from cukiln.compat.pycuda import compiler, driver
        assert pycuda._driver is pycuda.driver is sys.modules["pycuda._driver"] is driver
        assert pycuda.compiler is compiler
        print(error is pickle.loads(pickle.dumps(error)) is driver.LogicError)"""
    result = start("-c", code)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_debug_runs_a_script_in_debug_mode(start, tmp_path):
    write(tmp_path / "folder/beside.py", "import pycuda; debugging = pycuda.driver.CUDA_DEBUGGING")
    write(
        tmp_path / "folder/s.py", "import beside, sys; print(beside.debugging, sys.argv, __name__)"
    )
    result = start("-m", "pycuda.debug", "folder/s.py", "-h")
    assert (result.stdout, result.stderr) == ("True ['folder/s.py', '-h'] __main__\n", "")


def test_exit_status_and_signals(start):
    assert start("-c", "raise SystemExit(7)").returncode == 7
    assert start("-c", "import os; os.kill(os.getpid(), 15)").returncode == -signal.SIGTERM


def test_children_get_the_layer_and_the_user_keeps_their_settings(start, tmp_path, other_pycuda):
    write(other_pycuda / "sitecustomize.py", "import builtins; builtins.customised = 'mine'")
    write(
        tmp_path / "family.py",
        """
        import multiprocessing, subprocess, sys
        import pycuda, sitecustomize

        def report():
            print(pycuda.__name__, customised, "packages" in sitecustomize.__file__, flush=True)

        if __name__ == "__main__":
            report()
            subprocess.run([sys.executable, "-c", "import family; family.report()"])
            for method in "spawn", "forkserver":
                child = multiprocessing.get_context(method).Process(target=report)
                child.start()
                child.join()
        """,
    )
    result = start("family.py", PYTHONPATH=other_pycuda)
    assert (result.stdout, result.stderr) == (f"{LAYER} mine True\n" * 4, "")


def test_a_child_with_no_cukiln_keeps_its_own_pycuda(start, tmp_path, other_pycuda):
    venv.create(tmp_path / "bare", symlinks=True)
    others = [tmp_path / "bare/bin/python"]
    for older in filter(None, map(shutil.which, ("python2", "python3.8"))):
        if subprocess.run([older, "-V"], capture_output=True, check=False).returncode == 0:
            others.append(Path(older))
    code = """if True:
        import subprocess, sys
        for other in sys.argv[1:]:
            subprocess.run([other, "-B", "-c", "import pycuda.driver as d; print(d.__name__)"])"""
    result = start("-c", code, *others, PYTHONPATH=other_pycuda)
    assert (result.stdout, result.stderr) == ("pycuda.driver\n" * len(others), "")


@pytest.mark.parametrize("options", [["-I"], ["-uE"], ["-W", "error", "-S"]])
def test_options_that_would_lose_the_layer_are_refused(options, capsys, monkeypatch):
    monkeypatch.delattr(os, "execve")
    assert main(["run", *options, "script.py"]) == 1
    assert f"-{options[-1][-1]} would keep the PyCUDA layer out" in capsys.readouterr().err


@pytest.mark.parametrize(("words", "status"), [([], 2), (["--help"], 0)])
def test_usage(words, status, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["run", *words])
    assert stop.value.code == status
    assert "-m MODULE" in "".join(capsys.readouterr())
