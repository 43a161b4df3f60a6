"""Other libraries' interfaces, on top of cukiln."""

import sys as _sys

from cukiln.compat import _aliases

__all__ = ["install"]


def install() -> None:
    """Makes `import pycuda` give `cukiln.compat.pycuda` in this process, even if PyCUDA is there.

    Raises ImportError if another `pycuda` has been imported already.
    """
    imported = _sys.modules.get("pycuda")
    if imported is not None and imported is not _sys.modules.get("cukiln.compat.pycuda"):
        raise ImportError(
            f"cukiln cannot stand in for PyCUDA, because {imported!r} is already imported. Call "
            "cukiln.compat.install() before anything imports pycuda, or start the program with "
            "`cukiln run`.",
            name="pycuda",
        )
    _aliases.put_first()
