"""The findings, as text for people and as JSON for programs."""

import os
import platform
import re
import sys
from dataclasses import asdict
from typing import Any

import cukiln
from cukiln._terminal import Piece, Styled, print_line, print_table, size_text
from cukiln.cli.doctor.others import Other
from cukiln.cli.doctor.own import SetUp
from cukiln.cli.doctor.problem import Problem

_JSON_VERSION = 1
_CHECKS = {
    "kernel": "compile, launch and verify a kernel",
    "headers": "the same with CUDA's and CCCL's headers",
    "linking": "the same with NVVM IR and libdevice linked in",
}
_STATES: dict[str, Piece] = {
    "passed": Styled("passed", "good"),
    "failed": Styled("FAILED", "bad"),
    "works": Styled("works", "good"),
    "loads": Styled("loads", "good"),
    "broken": Styled("BROKEN", "warning"),
    "no-cuda": "built without CUDA",
    "absent": "not installed",
}


def findings_as_json(own: SetUp, others: list[Other], problems: list[Problem]) -> dict[str, Any]:
    def pick(entry: Any, *keys: str) -> dict[str, Any]:
        return {key: entry[key] for key in keys}

    survey, driver = own.survey, own.survey["driver"]
    return {
        "version": _JSON_VERSION,
        "kernels_run": own.kernels_run,
        "device": own.device,
        "checks": own.checks,
        "cukiln": cukiln.__version__,
        "python": sys.executable,
        "driver": {**pick(driver, "path", "version"), "release": _driver_release(driver["path"])}
        if driver and driver["path"]
        else None,
        "gpus": [pick(gpu, "name", "capability") for gpu in survey["gpus"]],
        "toolkits": [
            pick(toolkit, "kind", "root", "origin", "version", "chosen", "reason")
            for toolkit in survey["toolkits"]
        ],
        "looked_in": survey["looked_in"],
        "parts": [pick(part, "name", "path", "version") for part in survey["parts"]],
        "cache": pick(own.cache, "folder", "entries", "bytes", "writable"),
        "libraries": [pick(vars(o), "name", "status", "version", "cuda", "path") for o in others],
        **problems_as_json(problems),
    }


def problems_as_json(problems: list[Problem]) -> dict[str, Any]:
    return {"version": _JSON_VERSION, "problems": list(map(asdict, problems))}


def print_findings(own: SetUp, others: list[Other], problems: list[Problem]) -> None:
    python = f"Python {platform.python_version()} at {sys.executable}"
    print_line(Styled(f"cukiln {cukiln.__version__}", "title"), f", {python}")
    _section("Driver and GPUs", _driver_rows(own))
    _section("Toolkits", _toolkit_rows(own))
    _section("Parts in use", _part_rows(own))
    _section("Cache", [[_cache_text(own)]])
    checks = [[_STATES.get(state, state), _CHECKS[name]] for name, state in own.checks.items()]
    _section(f"Checks on {own.device}" if own.device else "Checks", checks)
    _section("Other libraries", list(map(_library_row, others)))
    print_problems(problems)
    print_line()
    _print_verdict(own, len(problems))


def print_problems(problems: list[Problem], separate_first: bool = True) -> None:
    for number, problem in enumerate(problems, 1):
        if separate_first or number > 1:
            print_line()
        names_it = problem.subject.lower() in problem.title.lower() or problem.stops_kernels
        title = problem.title if names_it else f"{problem.subject}: {problem.title}"
        print_line(Styled(f"{number}. {title}", "bad" if problem.stops_kernels else "warning"))
        print_table([("Cause", problem.cause), ("Fix", problem.fix)])
        for command in problem.commands:
            print_line("      ", Styled(command, "title"))


def _section(title: str, rows: list[list[Piece]]) -> None:
    if rows:
        print_line()
        print_line(Styled(title, "title"))
        print_table(rows)


def _driver_release(path: str | None) -> str | None:
    release = re.search(r"\.so\.(\d{3}\.[\d.]+)$", os.path.realpath(path or ""))
    return release[1] if release else None


def _driver_rows(own: SetUp) -> list[list[Piece]]:
    driver = own.survey["driver"]
    if driver is None:
        on_cpu = os.environ.get("CUKILN_DEVICE", "").lower().startswith("cpu")
        return [["Driver", "not examined, as CUKILN_DEVICE is cpu" if on_cpu else "unknown"]]
    release = _driver_release(driver["path"])
    facts = [release, driver["version"] and f"for CUDA {driver['version']}", driver["path"]]
    rows: list[list[Piece]] = [["Driver", ", ".join(filter(None, facts)) or "none"]]
    rows += [["Stub", f"{stub}, passed over"] for stub in driver["stubs"]]
    for number, gpu in enumerate(own.survey["gpus"]):
        rows.append([f"gpu:{number}", f"{gpu['name']}, compute capability {gpu['capability']}"])
    return rows if own.survey["gpus"] else [*rows, ["GPUs", "none"]]


def _toolkit_rows(own: SetUp) -> list[list[Piece]]:
    return [
        [
            Styled("chosen", "good") if toolkit["chosen"] else "found",
            f"CUDA {toolkit['version'] or '?'} ({toolkit['kind']}, by {toolkit['origin']}) in "
            f"{toolkit['root']}\n{toolkit['reason']}",
        ]
        for toolkit in own.survey["toolkits"]
    ]


def _part_rows(own: SetUp) -> list[list[Piece]]:
    return [
        [part["name"], part["version"] or "", part["path"] or Styled("missing", "warning")]
        for part in own.survey["parts"]
    ]


def _cache_text(own: SetUp) -> str:
    cache = own.cache
    if cache["folder"] is None:
        return "none"
    size = f"{size_text(cache['bytes'])} of {size_text(cache['capacity_bytes'])}"
    return f"{cache['folder']}: {size}" + ("" if cache["writable"] else ", not writable")


def _library_row(other: Other) -> list[Piece]:
    facts = [other.version, other.cuda and f"for CUDA {other.cuda}", other.path]
    return [other.name, _STATES[other.status], ", ".join(filter(None, facts))]


def _print_verdict(own: SetUp, problems: int) -> None:
    if not own.kernels_run:
        print_line(Styled("Kernels do not run.", "bad"), " Fix problem 1, and run this again.")
        return
    on_cpu = str(own.device).startswith("cpu")
    where = "the CPU, not on a GPU" if on_cpu else f"{own.device} ({own.device_name})"
    rest = {0: "No problem was found.", 1: "The problem above does not stop them."}
    print_line(
        Styled(f"Kernels run on {where}.", "good"),
        f" {rest.get(problems, f'The {problems} problems above do not stop them.')}",
    )
