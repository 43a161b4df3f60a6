"""Show or clear the cache of compiled kernels."""

import argparse

import cukiln
from cukiln import _core
from cukiln._terminal import print_json, print_line, print_table, size_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "CUKILN_CACHE_DIR moves the cache to another folder."
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    info = actions.add_parser("info", help=_info.__doc__, description=_info.__doc__)
    info.add_argument("--json", action="store_true", help="print JSON instead")
    info.set_defaults(action=_info)
    clear = actions.add_parser("clear", help=_clear.__doc__, description=_clear.__doc__)
    clear.set_defaults(action=_clear)


def run(arguments: argparse.Namespace) -> int:
    status: int = arguments.action(arguments)
    return status


def _info(arguments: argparse.Namespace) -> int:
    """Show the cache's folder and how full it is."""
    cache = _core._cache_info()
    if arguments.json:
        print_json({"version": 1, **cache})
    elif cache["folder"] is None:
        print_line("There is no cache, as this user has no home folder. Set CUKILN_CACHE_DIR.")
    else:
        unwritable = "no, so new kernels are not kept. Set CUKILN_CACHE_DIR to another folder."
        print_table(
            [
                ("Folder", cache["folder"]),
                ("Entries", str(cache["entries"])),
                ("Size", f"{size_text(cache['bytes'])} of {size_text(cache['capacity_bytes'])}"),
                ("Writable", "yes" if cache["writable"] else unwritable),
                *([("Problem", cache["problem"])] if cache["problem"] else []),
            ]
        )
    return 0


def _clear(arguments: argparse.Namespace) -> int:
    """Remove the cache's entries. Other files in its folder stay."""
    entries, size, failure = _core._clear_cache()
    print_line(f"Removed {entries} {'entry' if entries == 1 else 'entries'} ({size_text(size)}).")
    if failure:
        raise cukiln.Error(failure)
    return 0
