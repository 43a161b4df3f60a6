"""Gives each module of cukiln.compat.pycuda a second name, under `pycuda`.

`cukiln run` loads this file by its path into every Python that the program starts, so it imports
little, and nothing of cukiln until PyCUDA is asked for.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import find_spec, spec_from_file_location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from importlib.metadata import Distribution, DistributionFinder
    from types import ModuleType


def _our_spec(alias: str) -> ModuleSpec | None:
    """None also in a Python that has no cukiln, which keeps whatever PyCUDA it has."""
    name = "pycuda.driver" if alias == "pycuda._driver" else alias
    try:
        return find_spec(f"cukiln.compat.{name}")
    except ModuleNotFoundError:
        return None


class _Loader(SourceFileLoader):
    """Hands over our module itself. The base class serves `python -m`, which asks for the code."""

    def __init__(self, alias: str, ours: ModuleSpec) -> None:
        super().__init__(alias, str(ours.origin))
        self._ours = ours

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = import_module(self._ours.name)
        self._ours = module.__spec__ or self._ours
        return module

    def exec_module(self, module: ModuleType) -> None:
        module.__spec__ = self._ours  # The import system has just replaced it with the alias's.


class _Finder:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "pycuda" or (ours := _our_spec(name)) is None:
            return None
        return spec_from_file_location(name, ours.origin, loader=_Loader(name, ours))

    @staticmethod
    def find_distributions(
        context: DistributionFinder.Context | None = None,
    ) -> Iterator[Distribution]:
        """Answers only when asked by name, so that pip does not list what it cannot uninstall."""
        if context and (context.name or "").lower() == "pycuda" and _our_spec("pycuda"):
            from cukiln.compat._distribution import PyCudaDistribution

            yield PyCudaDistribution()


def put_first() -> None:
    """Puts the aliases ahead of every other way to import."""
    sys.meta_path[:] = [_Finder, *(finder for finder in sys.meta_path if finder is not _Finder)]
