"""What `importlib.metadata` learns about PyCUDA once the layer is installed."""

import os
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from cukiln.compat.pycuda import VERSION_TEXT

_FILES = {
    "METADATA": "Metadata-Version: 2.1\n"
    "Name: pycuda\n"
    f"Version: {VERSION_TEXT}\n"
    "Summary: PyCUDA's interface, provided by cukiln\n",
    "top_level.txt": "pycuda\n",
}


class PyCudaDistribution(Distribution):
    def read_text(self, filename: str) -> str | None:
        return _FILES.get(filename)

    def locate_file(self, path: str | os.PathLike[str]) -> Any:
        return Path(__file__).parent / path
