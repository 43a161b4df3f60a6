"""`pycuda.driver`, gathered from a private module for each of its topics."""

# ruff: noqa: F403

from . import _native
from ._boxes import *
from ._contexts import *
from ._copies import *
from ._cuda_arrays import *
from ._dead import *
from ._enums import *
from ._errors import *
from ._functions import *
from ._host_memory import *
from ._linking import *
from ._memory import *
from ._modules import *
from ._pools import *

Event = _native.Event
Stream = _native.Stream
get_driver_version = _native.driver_version
start_profiler = _native.start_profiler
stop_profiler = _native.stop_profiler

CUDA_DEBUGGING = False


def init(flags: int = 0) -> None:
    """Raises if there is no device to use. Nothing else needs it to be called."""
    _native.init()


def set_debugging(flag: bool = True) -> None:
    global CUDA_DEBUGGING
    CUDA_DEBUGGING = flag


def get_version() -> tuple[int, int, int]:
    """The release of CUDA whose interface this layer follows."""
    return 13, 0, 0


def have_gl_ext() -> bool:
    return False
