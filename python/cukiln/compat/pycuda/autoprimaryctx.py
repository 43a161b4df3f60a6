"""Importing this makes the default device's primary context current, until the program ends."""

from . import driver
from ._default_context import make_lasting_context

__all__ = ["context", "device"]


def _push_primary(device: driver.Device) -> driver.Context:
    primary = device.retain_primary_context()
    primary.push()
    return primary


context = make_lasting_context(_push_primary)
device = context.get_device()
