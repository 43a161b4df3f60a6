"""The engines' packages, none of which cukiln installs."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

from cukiln._core import SetupError


def require(name: str, *others: str) -> Any:
    """Gives the first package. One error names all that are missing, so one command mends it."""
    if missing := [package for package in (name, *others) if not is_installed(package)]:
        raise SetupError(
            f"{' and '.join(missing)} {'is' if len(missing) == 1 else 'are'} not installed. "
            f"Run: pip install {' '.join(missing)}"
        )
    try:
        return import_module(name)
    except (ImportError, OSError) as error:
        raise SetupError(f"{name} is installed, but cannot be imported: {error}") from error


def is_installed(name: str) -> bool:
    return find_spec(name) is not None
