"""The `cukiln` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import cukiln
from cukiln.cli import run

# Only the chosen command is imported, so that none waits for another's libraries.
_COMMANDS = {
    "demo": "draw a picture with a CUDA kernel, and check it",
    "run": "run a PyCUDA program on cukiln",
    "compile": "compile a file, and print its kernels or its errors",
    "doctor": "check the set-up, and say how to fix what is wrong",
    "devices": "show each device's properties",
    "bandwidth": "measure and verify copies between the host and a device",
    "cache": "show or clear the cache of compiled kernels",
    "verify": "check that a model's operators agree in PyTorch and each installed engine",
}

# What a shell reports for a program that SIGINT or SIGPIPE has ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if arguments is None else arguments
    options = run.claim(words) or _parser_for(words).parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A path or a name may have characters that the console's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = options.run(options)
        print(end="", flush=True)
    except BrokenPipeError:
        # The reader has all that it wants. Python would complain as it flushed the rest at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (cukiln.Error, OSError) as error:
        print(f"cukiln: {error}", file=sys.stderr)
        return 1
    return status


def _parser_for(words: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="cukiln", description=cukiln.__doc__)
    parser.add_argument("--version", action="version", version=f"cukiln {cukiln.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = next((word for word in words if word in _COMMANDS), None)
    for name, summary in _COMMANDS.items():
        subparser = commands.add_parser(name, help=summary)
        if name == chosen:
            command = import_module(f"{__name__}.{name}")
            subparser.description = command.__doc__
            subparser.set_defaults(run=command.run)
            command.add_arguments(subparser)
    return parser
