"""Show the driver, the GPUs and every CUDA toolkit, then compile, launch and verify a kernel.
Also examine PyCUDA, Numba, CuPy, PyTorch, TensorRT, cuDNN and ONNX Runtime, if they are installed.
Each problem comes with its cause and its fix. Nothing is changed.
"""

import argparse
import sys
from pathlib import Path

from cukiln._terminal import print_json, print_line, progress
from cukiln.cli.doctor import clashes, others, own, report, variables
from cukiln.cli.doctor.explain import explain
from cukiln.cli.doctor.problem import Problem

_NOT_RECOGNISED = """\
No well-known error was recognised. These are known: a missing shared library, NVVM, libdevice,
nvcc or cl.exe; context errors; an unsupported PTX version; no kernel image; a driver that is old,
mismatched or a stub; and TensorRT's plugins and engines of another version.
Give the whole output, from its first error on. To examine this machine, run `cukiln doctor`."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "The exit code is 0 if cukiln's kernels run, whatever is wrong with other libraries. With "
        "--explain it is 0 if an error was recognised, as in: "
        "python train.py 2>&1 | cukiln doctor --explain"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead")
    parser.add_argument(
        "--explain",
        nargs="?",
        const="-",
        metavar="FILE",
        help="only explain the errors in FILE, or in standard input, from any CUDA program",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.explain is None:
        return _examine(arguments.json)
    problems = _errors_in(arguments.explain)
    if arguments.json:
        print_json(report.problems_as_json(problems))
    elif problems:
        report.print_problems(problems, separate_first=False)
    else:
        print_line(_NOT_RECOGNISED)
    return 0 if problems else 1


def _examine(as_json: bool) -> int:
    with progress(2) as begin:
        begin("Running kernels")
        ours = own.examine()
        begin("Examining other libraries")
        gpus, driver = ours.survey["gpus"], ours.survey["driver"]
        served = driver["version"] if driver else None
        theirs = others.examine(gpus[0]["capability"] if gpus else None, others.major_of(served))

    problems = [*ours.problems, *variables.examine()]
    if any(problem.id == "driver-stub" for problem in problems):
        problems = [problem for problem in problems if problem.id != "stub-driver"]
    problems += [problem for other in theirs for problem in other.problems]
    problems += clashes.examine(theirs, served)
    problems.sort(key=lambda problem: not problem.stops_kernels)
    if as_json:
        print_json(report.findings_as_json(ours, theirs, problems))
    else:
        report.print_findings(ours, theirs, problems)
    return 0 if ours.kernels_run else 1


def _errors_in(file: str) -> list[Problem]:
    if file != "-":
        try:
            with Path(file).open("rb") as stream:
                return explain(stream)
        except OSError as error:
            raise OSError(
                f"cannot read {file!r}: {error.strerror}. --explain takes the name of a file; give "
                "the error's text on standard input."
            ) from None
    if sys.stdin is None:
        return []
    if sys.stdin.isatty():
        end = "Ctrl-Z and Enter" if sys.platform == "win32" else "Ctrl-D"
        print(f"Paste the error, then press {end} on a line of its own.", file=sys.stderr)
    return explain(sys.stdin.buffer)
