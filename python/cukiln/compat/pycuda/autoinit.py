"""Importing this makes a context on the default device current, until the program ends."""

from ._default_context import make_lasting_context

__all__ = ["context", "device"]

context = make_lasting_context()
device = context.get_device()
