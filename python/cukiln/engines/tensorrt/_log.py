"""TensorRT explains a failure only to its logger. This puts the explanation into the exception."""

import functools
import logging
from collections import deque
from typing import Any

from cukiln.engines.tensorrt._plugin import keep_for_ever

_log = logging.getLogger("cukiln.engines.tensorrt")
_errors: deque[str] = deque(maxlen=10)


@functools.cache
def logger(trt: Any) -> Any:
    """TensorRT goes on using the first logger that it is given, so there is only one."""
    severities = trt.ILogger.Severity
    levels = {
        severities.WARNING: logging.WARNING,
        severities.INFO: logging.INFO,
        severities.VERBOSE: logging.DEBUG,
    }

    class Logger(trt.ILogger):  # type: ignore[misc]
        def log(self, severity: object, message: str) -> None:
            if severity not in levels:
                _errors.append(message)
            _log.log(levels.get(severity, logging.ERROR), "%s", message)

    made = Logger()
    keep_for_ever(made)
    return made


def forget_errors() -> None:
    _errors.clear()


def explained(failure: str) -> str:
    return "\n  ".join([failure, *_errors.copy()])
