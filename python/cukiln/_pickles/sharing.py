"""Makes all the pickles of one thing give one object in each process, so that it is built once."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakValueDictionary

_T = TypeVar("_T")

MOST_KEPT = 128

_identities: WeakKeyDictionary[Any, str] = WeakKeyDictionary()
_living: WeakValueDictionary[str, Any] = WeakValueDictionary()
_kept: dict[str, Any] = {}  # Oldest first. A worker holds nothing between two tasks.
_turn = threading.RLock()


def identity_of(value: object) -> str:
    """A name that it shares only with its copies in other processes."""
    with _turn:
        if value not in _identities:
            _identities[value] = identity = os.urandom(16).hex()
            _living[identity] = value
        return _identities[value]


def shared(identity: str, make: Callable[[], _T]) -> _T:
    """The object of this name, which is made if this process has none."""
    with _turn:
        value: _T | None = _living.get(identity)
    if value is None:
        value = make()
    with _turn:
        found: _T = _living.setdefault(identity, value)
        _identities.setdefault(found, identity)
        _kept.pop(identity, None)
        _kept[identity] = found
        oldest = _kept.pop(next(iter(_kept))) if len(_kept) > MOST_KEPT else None
    del oldest  # Outside the lock, since unloading waits for the device.
    return found
