"""Compile a file, and print its kernels or its errors."""

import argparse
import sys

import cukiln


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="CUDA C++ source")
    for flag, name, value, text in (
        ("-I", "include_dirs", "FOLDER", "look for headers here"),
        ("-D", "macros", "NAME[=VALUE]", "define a macro"),
        ("--option", "options", "OPTION", "pass an option to NVRTC, as in --option=-std=c++20"),
    ):
        parser.add_argument(flag, dest=name, metavar=value, action="append", default=[], help=text)


def run(arguments: argparse.Namespace) -> int:
    module = cukiln.compile_file(
        arguments.file,
        options=[*arguments.options, *(f"-D{macro}" for macro in arguments.macros)],
        include_dirs=arguments.include_dirs,
    )
    if module.log:
        print(module.log.rstrip(), file=sys.stderr)
    for kernel in module.kernels:
        print(kernel.signature)
    for name in module.templates:
        print(f"{name}<...>")
    if not module.kernels and not module.templates:
        print("cukiln: the file compiles, but has no __global__ function", file=sys.stderr)
    return 0
