"""The `cukiln` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import sys
from collections.abc import Sequence

import cukiln
from cukiln.cli import compile, demo, run

_COMMANDS = {"demo": demo, "run": run, "compile": compile}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="cukiln", description=cukiln.__doc__)
    parser.add_argument("--version", action="version", version=f"cukiln {cukiln.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, command in _COMMANDS.items():
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)

    words = sys.argv[1:] if arguments is None else arguments
    options = run.claim(words) or parser.parse_args(words)
    try:
        status: int = options.run(options)
    except (cukiln.Error, OSError) as error:
        print(f"cukiln: {error}", file=sys.stderr)
        return 1
    return status
