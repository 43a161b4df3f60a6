"""Measure copies between the host and a device, and check every byte that arrives."""

import argparse
from pathlib import Path

import cukiln
from cukiln._terminal import Styled, print_json, print_line, print_table
from cukiln.cli.bandwidth import plot, sizes
from cukiln.cli.bandwidth.copies import DIRECTIONS, MEMORIES, Copy, Route, measure, routes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "A size is a number of bytes, or has a suffix: 64K, 32MiB, 1G (powers of 1024). "
        "The exit status is 0 for PASS and 1 for FAIL."
    )
    parser.add_argument("--device", help="cpu, gpu or gpu:N (default: where kernels would run)")
    parser.add_argument(
        "--direction",
        action="append",
        choices=DIRECTIONS,
        help="measure only this direction; may be repeated",
    )
    parser.add_argument(
        "--memory",
        action="append",
        choices=MEMORIES,
        help="use only this kind of host memory, where pipeline is pageable memory that cukiln "
        "stages on several threads; may be repeated",
    )
    for flag, text in (
        ("--start", "the smallest copy (default: 4K)"),
        ("--end", "the largest copy (default: 256M)"),
        ("--increment", "add this at each step, instead of multiplying by 4"),
    ):
        parser.add_argument(flag, type=sizes.parse, metavar="SIZE", help=text)
    parser.add_argument("--json", action="store_true", help="print JSON instead")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="also draw a PNG, SVG or PDF; needs Matplotlib"
    )


def run(arguments: argparse.Namespace) -> int:
    chosen_sizes = sizes.in_range(arguments.start, arguments.end, arguments.increment)
    chosen_routes = routes(arguments.direction or DIRECTIONS, arguments.memory or MEMORIES)
    if arguments.plot:
        plot.refuse_if_impossible(arguments.plot)
    device = cukiln.device(arguments.device)
    title = f"{device.id}: {device.name}"

    results = measure(device, chosen_routes, chosen_sizes)
    passed = not any(copy.wrong_bytes for copies in results.values() for copy in copies)
    if arguments.json:
        print_json(_document(device, results, passed))
    else:
        _print_results(title, results, passed)
    if arguments.plot:
        plot.draw(arguments.plot, title if passed else f"{title}: FAIL", results)
    return 0 if passed else 1


def _document(device: cukiln.Device, results: dict[Route, list[Copy]], passed: bool) -> object:
    return {
        "version": 1,
        "device": {"id": device.id, "name": device.name},
        "result": "PASS" if passed else "FAIL",
        "copies": [
            {**route._asdict(), **copy._asdict()}
            for route, copies in results.items()
            for copy in copies
        ],
    }


def _print_results(title: str, results: dict[Route, list[Copy]], passed: bool) -> None:
    print_line(Styled(title, "title"))
    print_line("Rates in GB/s. A copy within the device counts twice: it is read and written.\n")
    print_table(
        [
            [sizes.text(row[0].bytes), *map(_rate_cell, row)]
            for row in zip(*results.values(), strict=True)
        ],
        header=["\nSize", *(_column_title(route) for route in results)],
        right_aligned=True,
    )
    print_line()
    for route, copies in results.items():
        for copy in copies:
            if copy.wrong_bytes:
                print_line(f"{route}: {copy.wrong_bytes} of {copy.bytes} bytes arrived wrong")
    print_line("Result: ", Styled("PASS", "good") if passed else Styled("FAIL", "bad"))


def _column_title(route: Route) -> str:
    if route.memory is None:
        return "within\ndevice"
    return f"to {route.direction.rpartition('-')[2]}\n{route.memory}"


def _rate_cell(copy: Copy) -> str | Styled:
    return Styled("WRONG", "bad") if copy.wrong_bytes else f"{copy.gigabytes_per_second:.2f}"
