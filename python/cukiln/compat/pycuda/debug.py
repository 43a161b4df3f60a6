"""Runs a script with its kernels compiled for a debugger, and their sources kept."""

import runpy
import sys
from pathlib import Path

from cukiln import compat

__all__: list[str] = []


def _main() -> None:
    if len(sys.argv) < 2 or sys.argv[1] in ("-h", "--help"):
        print(f"usage: cukiln run -m pycuda.debug SCRIPT [ARGUMENT ...]\n\n{__doc__}")
        sys.exit(0 if sys.argv[1:] else 2)
    del sys.argv[0]
    script = Path(sys.argv[0])
    if not script.exists():
        sys.exit(f"pycuda.debug: there is no file {sys.argv[0]!r}")
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = str(script.resolve().parent)
    compat.install()
    from cukiln.compat.pycuda import driver

    driver.set_debugging()
    runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main()
