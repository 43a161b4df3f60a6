"""The manual has each command, option and environment variable, and no others."""

import argparse
import re

from cukiln import cli

from .tables import ROOT, code_in, rows, sections

# NVIDIA's tools set the first kind for cukiln, and `cukiln run` the second for Python.
NOT_FOR_USERS = r"NV_\w+|PYTHONPATH"
READ_BY_RICH = {"NO_COLOR"}


def commands(parser):
    """Each command that can be run, with its options."""
    options = {flag for action in parser._actions for flag in action.option_strings}
    groups = [each for each in parser._actions if isinstance(each, argparse._SubParsersAction)]
    if (options := options - {"-h", "--help"}) or not groups:
        yield parser.prog, options
    for group in groups:
        for subparser in group.choices.values():
            yield from commands(subparser)


def test_commands_and_options():
    # A parser has the options of only the command that it is made for.
    actual = {
        command: options
        for name in cli._COMMANDS
        for command, options in commands(cli._parser_for([name]))
        if command.split()[1:2] in ([], [name])
    }
    overview = (ROOT / "docs/command-line.md").read_text().partition("\n## ")[0]
    listed = {
        re.match(r"[a-z]+( [a-z]+)*", code_in(command)[0])[0]: {
            re.match(r"[-\w]+", option)[0] for option in code_in(options)
        }
        for command, options, _ in rows(overview)
    }
    assert listed == actual


def variables_read():
    """Apart from the doctor's, which reads other libraries' to examine them."""
    ways = (
        r'(?:environment\(|getenv\(|environ\.get\(|environ\[)("\w+")',
        r'("\w+") in os\.environ',
        r"const char\* variable : \{(.*)\}",
        r'const char\* name = ("[A-Z_]+");',
    )
    for folder in ("src", "bindings", "plugins", "python"):
        for path in (ROOT / folder).rglob("*"):
            if path.suffix in (".cpp", ".hpp", ".py") and "cli/doctor" not in path.as_posix():
                text = path.read_text()
                if "environ" in text:
                    found = " ".join(each for way in ways for each in re.findall(way, text))
                    yield from re.findall(r'"(\w+)"', found)


def test_environment_variables():
    table = rows(sections("command-line.md")["Environment variables"])
    listed = {name for names, _ in table for name in code_in(names)}
    actual = {name for name in variables_read() if not re.fullmatch(NOT_FOR_USERS, name)}
    assert listed == actual | READ_BY_RICH
